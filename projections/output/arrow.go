package output

import (
	"errors"
	"io"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/ipc"

	"tidemark/projections/output/parquet"
	"tidemark/projections/table"
)

// library adapts a writer of another package.
type library struct {
	writeRecord func(arrow.Record) error
	end         func() error
}

func (l library) write(record arrow.Record) error { return l.writeRecord(record) }
func (l library) close() error                    { return l.end() }

func newArrowStream(w io.Writer, rows *table.Rows) (encoder, error) {
	stream := ipc.NewWriter(w, ipc.WithSchema(rows.Schema))
	return library{stream.Write, stream.Close}, nil
}

func newArrowFile(w io.Writer, rows *table.Rows) (encoder, error) {
	file, err := ipc.NewFileWriter(&offsetWriter{Writer: w}, ipc.WithSchema(rows.Schema))
	if err != nil {
		return nil, err
	}
	return library{file.Write, file.Close}, nil
}

// offsetWriter answers the one seek that the IPC file writer makes, which asks where it is.
type offsetWriter struct {
	io.Writer
	offset int64
}

func (o *offsetWriter) Write(p []byte) (int, error) {
	n, err := o.Writer.Write(p)
	o.offset += int64(n)
	return n, err
}

func (o *offsetWriter) Seek(offset int64, whence int) (int64, error) {
	if offset != 0 || whence != io.SeekCurrent {
		return 0, errors.ErrUnsupported
	}
	return o.offset, nil
}

func newParquet(w io.Writer, rows *table.Rows) (encoder, error) {
	file, err := parquet.NewWriter(w, rows.Schema)
	if err != nil {
		return nil, err
	}
	return library{file.Write, file.Close}, nil
}
