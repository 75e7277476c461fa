package web

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"

	"github.com/klauspost/compress/gzip"
	"github.com/labstack/echo/v4"

	"tidemark/ingest"
)

// UnreadableHeader marks the part of a file that the client could not open. It has the cause, escaped as in a query.
const UnreadableHeader = "Tidemark-Unreadable"

// maxListingBytes allows for about a million files.
const maxListingBytes = 256 << 20

// Loaded is the reply to the command ingest.
type Loaded struct {
	Summary *ingest.Summary `json:"summary"`
	// Unrecognised is the summary's, which its JSON lacks.
	Unrecognised int64 `json:"unrecognised,omitempty"`
}

// postFiles loads a client's files as one import. The body is multipart, in gzip: a JSON array of ingest.Listing, then a part for each.
func (s *Server) postFiles(c echo.Context) error {
	options, origin, err := loadParams(c, "origin")
	if err != nil {
		return err
	}
	_, typeParams, _ := mime.ParseMediaType(c.Request().Header.Get(echo.HeaderContentType)) // without a boundary, no part is found
	body, err := gzip.NewReader(s.bodyOf(c))
	if err != nil {
		return problemf(http.StatusBadRequest, "the body must be in gzip: %v", err)
	}
	sent := &sentFiles{parts: multipart.NewReader(body, typeParams["boundary"])}
	err = sent.readListings()
	if err != nil {
		return problemf(http.StatusBadRequest, "the list of files is malformed, or longer than %d MiB: %v", maxListingBytes>>20, err)
	}
	load, err := s.Pipeline.Begin(context.WithoutCancel(c.Request().Context()), origin, options)
	if err != nil {
		return err
	}
	load.MaxBytes = s.config.MaxBody
	readErr := load.ReadListed(sent.listings, sent.open)
	if readErr == nil {
		_, readErr = io.Copy(io.Discard, body) // the last files may be unchanged, and the client is still sending those
	}
	summary, err := s.finishLoad(c, load, readErr)
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, Loaded{Summary: &summary, Unrecognised: summary.Unrecognised})
}

// sentFiles reads the parts of a body in order.
type sentFiles struct {
	parts    *multipart.Reader
	listings []ingest.Listing
	// next is the index of the file whose part comes next.
	next int
}

func (f *sentFiles) readListings() error {
	part, err := f.parts.NextRawPart()
	if err != nil {
		return err
	}
	return json.NewDecoder(io.LimitReader(part, maxListingBytes)).Decode(&f.listings)
}

// open passes over the files before the one of that index.
func (f *sentFiles) open(index int) (io.ReadCloser, error) {
	for {
		part, err := f.parts.NextRawPart()
		if err != nil {
			return nil, err
		}
		f.next++
		if f.next <= index {
			continue
		}
		cause, _ := url.QueryUnescape(part.Header.Get(UnreadableHeader))
		if cause != "" {
			return nil, &fs.PathError{Op: "open", Path: f.listings[index].Name, Err: errors.New(cause)}
		}
		return io.NopCloser(part), nil // to close a part is to read the rest of it
	}
}
