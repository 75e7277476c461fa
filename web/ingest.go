package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"tidemark/ingest"
)

// bodyEncodings are those that ingest recognises by itself, whatever the header says.
var bodyEncodings = []string{"", "identity", "gzip", "x-gzip", "zstd"}

func (s *Server) postEvents(c echo.Context) error {
	request := c.Request()
	options, name, err := loadParams(c, "name")
	if err != nil {
		return err
	}
	switch {
	case request.ContentLength > s.config.MaxBody:
		return s.tooLarge()
	case !slices.Contains(bodyEncodings, strings.ToLower(request.Header.Get(echo.HeaderContentEncoding))):
		return problemf(http.StatusUnsupportedMediaType, "the body's Content-Encoding must be gzip or zstd")
	}

	// A client that leaves or stalls shows as a failed read, which says more than a cancelled context.
	load, err := s.Pipeline.Begin(context.WithoutCancel(request.Context()), strings.TrimSpace("http "+name), options)
	if err != nil {
		return err
	}
	load.MaxBytes = s.config.MaxBody
	var readErr error
	if name == "" {
		readErr = load.ReadStream("http", s.bodyOf(c))
	} else {
		readErr = load.ReadUpload(name, s.bodyOf(c))
	}
	summary, err := s.finishLoad(c, load, readErr)
	switch {
	case err != nil:
		return err
	case summary.Incomplete():
		return c.JSON(http.StatusUnprocessableEntity, summary)
	}
	return c.JSON(http.StatusOK, summary)
}

// loadParams reads the options of a load, and the one other parameter that its route has.
func loadParams(c echo.Context, other string) (options ingest.Options, value string, err error) {
	params, err := queryOf(c)
	if err != nil {
		return options, "", err
	}
	options, err = takeOptions(params)
	value, _ = take(params, other)
	return options, value, cmp.Or(err, refuseOthers(params))
}

// finishLoad waits for the commit. Its error is a Problem that says what was stored.
func (s *Server) finishLoad(c echo.Context, load *ingest.Load, readErr error) (ingest.Summary, error) {
	summary, err := load.Finish()
	var failure *Problem
	switch {
	case err != nil:
		failure = problemf(http.StatusServiceUnavailable, "%v", err)
	case errors.Is(readErr, ingest.ErrTooLarge):
		failure = s.tooLarge()
	case errors.Is(readErr, os.ErrDeadlineExceeded):
		failure = problemf(http.StatusRequestTimeout, "nothing came for %s", s.config.StallTimeout)
	case errors.As(readErr, new(*fs.PathError)): // of a client's file
		failure = problemf(http.StatusBadRequest, "%v", readErr)
	case readErr != nil:
		failure = problemf(http.StatusBadRequest, "the body is cut off: %v", readErr)
	default:
		return summary, nil
	}
	failure.Stored = &summary
	c.Response().Header().Set(echo.HeaderConnection, "close") // the rest of the body is not read
	return summary, failure
}

// takeOptions reads a switch that has no value as on, as the command line does.
func takeOptions(params url.Values) (ingest.Options, error) {
	var options ingest.Options
	for _, option := range options.Fields() {
		*option.Value, _ = take(params, option.Name)
	}
	for _, option := range options.Switches() {
		value, given := take(params, option.Name)
		on, err := strconv.ParseBool(cmp.Or(value, "true"))
		if err != nil {
			return options, &ingest.OptionError{Option: option.Name, Problem: fmt.Sprintf("%q is neither true nor false", value)}
		}
		*option.On = given && on
	}
	return options, nil
}

func (s *Server) tooLarge() *Problem {
	const detail = "the body, decompressed, is longer than the limit of %d bytes: send it in parts"
	return problemf(http.StatusRequestEntityTooLarge, detail, s.config.MaxBody)
}
