// Package parquet writes Arrow record batches as a Parquet file.
//
// Arrow writes the page headers and the footer. The contents of the pages
// are made here, a whole column at a time: Arrow's own column writers go value by value, and take several times as long.
// They use only what every reader knows: version 1 data pages, plain and dictionary encoding, and Snappy.
package parquet

import (
	"encoding/binary"
	"io"
	"math"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/parquet"
	"github.com/apache/arrow/go/v15/parquet/compress"
	"github.com/apache/arrow/go/v15/parquet/metadata"

	"tidemark/internal/offset"
)

const (
	magic = "PAR1"
	// A row group is what the writer holds in memory, and what a reader can skip at a time.
	rowGroupRows  = 128 << 10
	rowGroupBytes = 32 << 20
)

// Writer writes one file. It takes columns of strings, 64-bit integers and floats, microseconds in UTC,
// booleans, and lists of 64-bit integers. All are nullable.
type Writer struct {
	out    offset.Writer
	footer *metadata.FileMetaDataBuilder
	chunks []chunk
	// page is the memory in which each page is made.
	page page
	// rows are in the chunks, and groups have been written.
	rows, groups int
}

// NewWriter returns a writer for batches with the given schema.
func NewWriter(w io.Writer, schema *arrow.Schema) (*Writer, error) {
	properties := parquet.NewWriterProperties(parquet.WithCompression(compress.Codecs.Snappy))
	converted, err := schemaOf(schema)
	if err != nil {
		return nil, err
	}
	file := &Writer{
		out:    offset.Writer{Writer: w},
		footer: metadata.NewFileMetadataBuilder(converted, properties, nil),
		chunks: make([]chunk, schema.NumFields()),
	}
	_, err = io.WriteString(&file.out, magic)
	return file, err
}

// Write adds a batch, and keeps no reference to it.
func (w *Writer) Write(record arrow.Record) error {
	if record.NumRows() == 0 {
		return nil
	}
	size := 0
	for i, column := range record.Columns() {
		w.chunks[i].add(column, &w.page)
		size += w.chunks[i].size
	}
	w.rows += int(record.NumRows())
	if w.rows < rowGroupRows && size < rowGroupBytes {
		return nil
	}
	return w.endRowGroup()
}

func (w *Writer) endRowGroup() error {
	group := w.footer.AppendRowGroup()
	group.SetNumRows(w.rows)
	var uncompressed int64
	for i := range w.chunks {
		size, err := w.chunks[i].writeTo(&w.out, group.NextColumnChunk())
		if err != nil {
			return err
		}
		uncompressed += size
		w.chunks[i] = chunk{}
	}
	ordinal := int16(min(w.groups, math.MaxInt16)) // only encrypted files need it
	w.rows = 0
	w.groups++
	return group.Finish(uncompressed, ordinal)
}

// Close ends the file.
func (w *Writer) Close() error {
	if w.rows > 0 {
		if err := w.endRowGroup(); err != nil {
			return err
		}
	}
	footer, err := w.footer.Finish()
	if err != nil {
		return err
	}
	size, err := footer.WriteTo(&w.out, nil)
	if err != nil {
		return err
	}
	_, err = w.out.Write(append(binary.LittleEndian.AppendUint32(nil, uint32(size)), magic...))
	return err
}
