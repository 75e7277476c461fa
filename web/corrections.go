package web

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/ingest"
	"tidemark/projections/tables"
)

const (
	maxReasonBytes = 4096
	// maxObjectBytes leaves room for the longest reason with each byte escaped.
	maxObjectBytes = 8 * maxReasonBytes
)

// readObject reads a body that is one small JSON object. members names them for the error.
func readObject[T any](c echo.Context, members string) (object T, err error) {
	body, err := io.ReadAll(io.LimitReader(c.Request().Body, maxObjectBytes))
	if err != nil || json.Unmarshal(body, &object) != nil {
		return object, problemf(http.StatusBadRequest, "the body must be a JSON object with %s, of at most %d bytes", members, maxObjectBytes)
	}
	return object, nil
}

func checkReason(reason string) error {
	switch {
	case strings.TrimSpace(reason) == "":
		return badParameter("reason", "say why, for the log")
	case len(reason) > maxReasonBytes:
		return badParameter("reason", "it is longer than the limit of %d bytes", maxReasonBytes)
	}
	return nil
}

func (s *Server) previewRetraction(c echo.Context) error {
	params, err := queryOf(c)
	if err != nil {
		return err
	}
	text, _ := take(params, "import")
	importID, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return badParameter("import", "%q is not the number of an import", text)
	}
	if err := refuseOthers(params); err != nil {
		return err
	}
	preview, err := s.Store.PreviewRetraction(importID)
	return answerRetraction(c, preview, err)
}

func (s *Server) postRetraction(c echo.Context) error {
	wanted, err := readObject[struct {
		Import int64
		Reason string
	}](c, `"import" and "reason"`)
	if err != nil {
		return err
	}
	if err := checkReason(wanted.Reason); err != nil {
		return err
	}
	done, err := s.Store.Retract(c.Request().Context(), wanted.Import, wanted.Reason)
	return answerRetraction(c, done, err)
}

func answerRetraction(c echo.Context, retraction eventstore.Retraction, err error) error {
	switch {
	case errors.Is(err, eventstore.ErrNoImport):
		return problemf(http.StatusNotFound, "%v", err)
	case errors.Is(err, eventstore.ErrRetracted), errors.Is(err, eventstore.ErrOfPruning):
		return problemf(http.StatusConflict, "%v", err)
	case err != nil:
		return err
	}
	return c.JSON(http.StatusOK, retraction)
}

// postEnding records that a pool is gone. The parameters tell pools of one name apart.
func (s *Server) postEnding(c echo.Context) error {
	wanted, err := readObject[struct{ Pool, At, Reason string }](c, `"pool", "at" and "reason"`)
	if err != nil {
		return err
	}
	if err := checkReason(wanted.Reason); err != nil {
		return err
	}
	request, err := s.parseQuery(c, tables.ScopeParams)
	if err != nil {
		return err
	}
	at, err := event.ParseTime(wanted.At, request.View.Now)
	switch {
	case err != nil:
		return badParameter("at", "%v", err)
	case at > request.View.Now:
		return badParameter("at", "%s is in the future", at)
	}
	pool, err := request.View.FindPool(wanted.Pool, request.Filter)
	switch {
	case err != nil:
		return badParameter("pool", "%v", err)
	case at < pool.FirstEventAt:
		return badParameter("at", "%s is before the pool's first event, at %s", at, pool.FirstEventAt)
	}
	stored, err := ingest.End(c.Request().Context(), s.Store, pool.Subject(), at, wanted.Reason)
	if err != nil {
		return err
	}
	summary := ingest.Summary{Accepted: stored.Accepted, Duplicates: stored.Duplicates, Import: stored.Import, Position: stored.Position}
	return c.JSON(http.StatusOK, summary)
}
