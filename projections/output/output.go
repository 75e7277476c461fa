// Package output writes record batches in each of the formats that Tidemark offers.
package output

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"
	"golang.org/x/sync/errgroup"

	"tidemark/projections/table"
)

// Format is one way to write a table.
type Format struct {
	Name, MediaType string
	extensions      []string
	// Binary formats are no use on a terminal.
	Binary bool
	open   func(io.Writer, *table.Rows) (encoder, error)
}

// encoder writes one table. Close is called only if every batch was written, so that
// output which was cut short never looks whole. A batch that is kept past Write must be retained.
type encoder interface {
	Write(arrow.Record) error
	Close() error
}

// The formats.
var (
	Table     = &Format{Name: "table", MediaType: "text/plain; charset=utf-8", extensions: []string{".txt"}, open: newTerminal}
	JSON      = &Format{Name: "json", MediaType: "application/json", extensions: []string{".json"}, open: newJSONArray}
	JSONLines = &Format{Name: "jsonl", MediaType: "application/x-ndjson", extensions: []string{".jsonl", ".ndjson"}, open: newJSONLines}
	CSV       = &Format{Name: "csv", MediaType: "text/csv; charset=utf-8", extensions: []string{".csv"}, open: newCSV}

	Arrow = &Format{
		Name: "arrow", MediaType: "application/vnd.apache.arrow.stream", extensions: []string{".arrows"},
		Binary: true, open: newArrowStream,
	}
	Parquet = &Format{
		Name: "parquet", MediaType: "application/vnd.apache.parquet", extensions: []string{".parquet"},
		Binary: true, open: newParquet,
	}
	// arrowFile is chosen by a file's extension only.
	arrowFile = &Format{Name: "arrow", extensions: []string{".arrow", ".feather"}, Binary: true, open: newArrowFile}

	// Formats can be asked for by name.
	Formats = []*Format{Table, JSON, JSONLines, CSV, Arrow, Parquet}
)

// Names lists the names of Formats.
func Names() []string {
	names := make([]string, len(Formats))
	for i, f := range Formats {
		names[i] = f.Name
	}
	return names
}

// Named returns the format of that name, or nil.
func Named(name string) *Format {
	i := slices.Index(Names(), strings.ToLower(name))
	if i < 0 {
		return nil
	}
	return Formats[i]
}

// ForFile returns the format that a file's extension stands for, or nil.
func ForFile(path string) *Format {
	for _, f := range append([]*Format{arrowFile}, Formats...) {
		if slices.Contains(f.extensions, strings.ToLower(filepath.Ext(path))) {
			return f
		}
	}
	return nil
}

// ForMediaType returns the format of a media type, or nil. No type stands for the terminal's
// table, since many clients accept text/plain without wanting it.
func ForMediaType(mediaType string) *Format {
	if mediaType == "application/jsonl" {
		return JSONLines
	}
	for _, f := range Formats {
		if f.BareMediaType() == mediaType && f != Table {
			return f
		}
	}
	return nil
}

// BareMediaType returns the media type without its parameters.
func (f *Format) BareMediaType() string {
	bare, _, _ := strings.Cut(f.MediaType, ";")
	return bare
}

// Extension returns the usual ending of a file of this format.
func (f *Format) Extension() string { return f.extensions[0] }

// Written says what Write wrote.
type Written struct {
	Rows int64
	Next *table.PageCursor
}

// Write writes a page of rows, or all if limit is 0. It writes nothing before the first batch is
// computed. After a table.IncompleteError the output is well-formed; after any other it is cut short.
func (f *Format) Write(ctx context.Context, w io.Writer, rows *table.Rows, from table.PageCursor, limit int) (Written, error) {
	out, err := f.NewWriter(w, rows)
	if err != nil {
		return Written{}, err
	}
	terminal, isTerminal := out.encoder.(*terminal)
	if isTerminal && limit > 0 {
		terminal.totals = totals{} // that of one page would pass for the whole
	}
	// One batch is encoded while the next is built.
	var encoding errgroup.Group
	next, err := rows.Page(ctx, from, limit, func(record arrow.Record) error {
		if err := encoding.Wait(); err != nil {
			return err
		}
		encoding.Go(func() error {
			defer record.Release()
			return out.Write(record)
		})
		return nil
	})
	err = cmp.Or(encoding.Wait(), err)
	var incomplete *table.IncompleteError
	if err == nil || errors.As(err, &incomplete) {
		if err := out.Close(); err != nil {
			return Written{}, err
		}
	}
	return Written{out.rows, next}, err
}

// Writer writes the record batches of one table.
type Writer struct {
	encoder encoder
	buffer  *bufio.Writer
	rows    int64
}

// bufferSize is more than any format's preamble, so nothing leaves before the first batch.
const bufferSize = 64 << 10

// NewWriter returns a writer for batches with the schema of rows.
func (f *Format) NewWriter(w io.Writer, rows *table.Rows) (*Writer, error) {
	buffer := bufio.NewWriterSize(w, bufferSize)
	e, err := f.open(buffer, rows)
	return &Writer{encoder: e, buffer: buffer}, err
}

// Write adds a batch.
func (w *Writer) Write(record arrow.Record) error {
	w.rows += record.NumRows()
	return w.encoder.Write(record)
}

// Close ends the output. Do not call it after a failure.
func (w *Writer) Close() error {
	if err := w.encoder.Close(); err != nil {
		return err
	}
	return w.buffer.Flush()
}
