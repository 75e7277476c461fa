package web

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"tidemark/internal/inorder"
	"tidemark/projections/output"
	"tidemark/projections/table"
	"tidemark/projections/tables"
)

// question is a request for a table, with its parameters read.
type question struct {
	table   *tables.Table
	request *tables.Request
	format  *output.Format
	// page has no limit unless the format is JSON.
	page *pageToken
}

// answerInTurn computes a reply within the budget. Only a heavy stream is sent during its turn;
// any other reply is spooled, and sent afterwards at whatever pace the client takes it.
func (s *Server) answerInTurn(c echo.Context, q question) error {
	ctx := inorder.WithMaxAhead(c.Request().Context(), tasksAhead)
	weight := q.table.Weigh(q.request, q.page.Limit)
	turn, err := s.budget.wait(ctx, weight)
	if err != nil {
		return err
	}
	defer turn.end()
	answer, err := q.table.Answer(ctx, q.request)
	if err != nil {
		return err
	}
	s.setHeaders(c.Response().Header(), q)
	if c.Request().Method == http.MethodHead {
		return c.NoContent(http.StatusOK)
	}

	var unsent spool
	defer unsent.close()
	var out io.Writer = &unsent
	if q.format != output.JSON {
		out = s.streamInTurn(c, weight, turn, &unsent)
	}
	written, err := q.format.Write(ctx, out, answer.Rows, q.page.Cursor, q.page.Limit)
	if errors.Is(err, table.ErrNoSuchRow) {
		return badParameter("cursor", "%v", err)
	}
	body := unsent.reader()
	if q.format == output.JSON {
		body = pageBody(&unsent, answer, q.page, written.Next)
	}
	turn.end()
	if err != nil && !keepsRows(q.format, err) {
		return err
	}
	_, sendErr := io.Copy(c.Response(), body)
	return cmp.Or(err, sendErr)
}

// streamInTurn returns where to write a stream during its turn. What is then in unsent must follow.
func (s *Server) streamInTurn(c echo.Context, weight tables.Weight, turn *turn, unsent *spool) io.Writer {
	if weight == tables.Light {
		return unsent
	}
	return &impatientWriter{client: c.Response(), spool: unsent, turn: turn, patience: s.config.Patience}
}

// keepsRows reports whether the rows before an error are still sent. Those of a damaged log are, in a reply that is then cut.
func keepsRows(format *output.Format, err error) bool {
	var incomplete *table.IncompleteError
	return format != output.JSON && errors.As(err, &incomplete)
}

func (s *Server) setHeaders(header http.Header, q question) {
	header.Set(positionHeader, strconv.FormatInt(q.page.Anchor.Position, 10))
	header.Add(echo.HeaderVary, echo.HeaderAccept)
	header.Set(echo.HeaderContentType, q.format.MediaType)
	if q.format == output.JSON {
		return
	}
	damage, _ := s.Store.KnownDamage() // JSON has it among its notes
	if len(damage) > 0 {
		header.Set(warningHeader, damage[0].Error())
	}
	if q.format != output.Table {
		header.Set(echo.HeaderContentDisposition, mime.FormatMediaType("attachment", map[string]string{"filename": q.fileName()}))
	}
}

// pageBody puts the rows, which are a JSON array, into the object of a page.
func pageBody(rows *spool, answer *tables.Answer, page *pageToken, next *table.PageCursor) io.Reader {
	cursor := "null"
	if next != nil {
		page.Cursor = *next
		cursor = strconv.Quote(page.String())
	}
	end := fmt.Sprintf(`,"position":%d,"next":%s`, page.Anchor.Position, cursor)
	if answer.Total != nil {
		end += fmt.Sprintf(`,"total":%d`, answer.Total())
	}
	notes := answer.Notes()
	if len(notes) > 0 {
		list, _ := json.Marshal(notes) // strings always marshal
		end += fmt.Sprintf(`,"notes":%s`, list)
	}
	array := io.LimitReader(rows.reader(), rows.size-int64(len("\n")))
	return io.MultiReader(strings.NewReader(`{"rows":`), array, strings.NewReader(end+"}\n"))
}
