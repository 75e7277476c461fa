package web

import (
	"cmp"
	"net/http"

	"github.com/labstack/echo/v4"

	"tidemark/ingest"
)

func (s *Server) postEvents(c echo.Context) error {
	params, err := queryOf(c)
	if err != nil {
		return err
	}
	var options ingest.Options
	for _, option := range options.Fields() {
		*option.Value, _ = take(params, option.Name)
	}
	for name := range params {
		return badParameter(name, "there is no such parameter here")
	}
	load, err := s.Pipeline.Begin(c.Request().Context(), "http", options)
	if err != nil {
		return err
	}
	readErr := load.ReadStream("http", c.Request().Body)
	summary, storeErr := load.Finish()
	if err := cmp.Or(storeErr, readErr); err != nil {
		return err
	}
	if summary.Rejected > 0 {
		return c.JSON(http.StatusUnprocessableEntity, summary)
	}
	return c.JSON(http.StatusOK, summary)
}
