package web

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"mime/multipart"
	"net/http"

	"github.com/labstack/echo/v4"

	"tidemark/internal/inorder"
	"tidemark/projections/command"
	"tidemark/projections/tables"
)

// CommandRoot begins the routes behind --server. A command's name follows it.
const CommandRoot = APIRoot + "commands/"

// maxQuestion bounds a question in bytes. Only its prices can be long.
const maxQuestion = 8 << 20

// CommandEnd is the last part of the reply to a table's command. Trailers would not do, since many proxies drop them.
type CommandEnd struct {
	command.Outcome
	// Problem is set if the output was cut short.
	Problem *Problem `json:"problem,omitempty"`
}

// serveCommand answers a command.Question in two parts: the command's output, and a CommandEnd.
func (s *Server) serveCommand(t *tables.Table) echo.HandlerFunc {
	return func(c echo.Context) error {
		question, err := s.readQuestion(c)
		if err != nil {
			return err
		}
		prepared, err := command.Prepare(s.Reader, t, question)
		if err != nil {
			return err
		}
		return s.runInTurn(c, prepared)
	}
}

func (s *Server) readQuestion(c echo.Context) (*command.Question, error) {
	body, err := io.ReadAll(http.MaxBytesReader(nil, io.NopCloser(s.bodyOf(c)), maxQuestion))
	if errors.As(err, new(*http.MaxBytesError)) {
		const detail = `the question is longer than the limit of %d MiB: keep so many prices in the store, with "tidemark prices load"`
		return nil, problemf(http.StatusRequestEntityTooLarge, detail, maxQuestion>>20)
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields() // a later version's flag must not be ignored
	var question command.Question
	err = errors.Join(err, decoder.Decode(&question))
	if err != nil {
		return nil, problemf(http.StatusBadRequest, "the server cannot read the question: %v", err)
	}
	return &question, nil
}

func (s *Server) runInTurn(c echo.Context, prepared *command.Command) error {
	ctx := inorder.WithMaxAhead(c.Request().Context(), tasksAhead)
	weight := prepared.Weight()
	turn, err := s.budget.wait(ctx, weight)
	if err != nil {
		return err
	}
	defer turn.end()
	var unsent spool
	defer unsent.close()
	parts := multipart.NewWriter(s.streamInTurn(c, weight, turn, &unsent))
	c.Response().Header().Set(echo.HeaderContentType, "multipart/mixed; boundary="+parts.Boundary())
	part, err := parts.CreatePart(nil)
	if err != nil {
		return err
	}
	outcome, err := prepared.Run(ctx, part)
	end := CommandEnd{Outcome: outcome}
	if err != nil {
		end.Problem = problemOf(err)
	}
	part, err = parts.CreatePart(nil)
	if err != nil {
		return err
	}
	err = errors.Join(json.NewEncoder(part).Encode(end), parts.Close())
	if err != nil {
		return err
	}
	turn.end()
	_, err = io.Copy(c.Response(), unsent.reader())
	return err
}
