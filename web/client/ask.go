package client

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"mime"
	"mime/multipart"
	"net/http"

	"tidemark/projections/command"
	"tidemark/web"
)

// Ask runs a table's command, and copies its output to w. After an error that is cut short.
func (c *Client) Ask(ctx context.Context, table string, question *command.Question, w io.Writer) (command.Outcome, error) {
	response, err := c.postJSON(ctx, web.CommandRoot+table, nil, question)
	if err != nil {
		return command.Outcome{}, err
	}
	defer response.Body.Close()
	end, err := readAnswer(response, w)
	switch {
	case errors.As(err, new(*fs.PathError)): // of w
		return command.Outcome{}, err
	case err != nil:
		return command.Outcome{}, c.unreadableReply(err)
	case end.Problem != nil:
		return command.Outcome{}, errorOf(end.Problem)
	}
	return end.Outcome, nil
}

func readAnswer(response *http.Response, w io.Writer) (end web.CommandEnd, err error) {
	_, typeParams, _ := mime.ParseMediaType(response.Header.Get("Content-Type")) // without a boundary, no part is found
	parts := multipart.NewReader(response.Body, typeParams["boundary"])
	part, err := parts.NextRawPart()
	if err != nil {
		return end, err
	}
	_, err = io.Copy(w, part)
	if err != nil {
		return end, err
	}
	part, err = parts.NextRawPart()
	if err != nil {
		return end, err
	}
	err = json.NewDecoder(part).Decode(&end)
	return end, err
}
