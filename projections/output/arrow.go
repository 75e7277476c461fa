package output

import (
	"io"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/ipc"

	"tidemark/internal/offset"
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
	file, err := ipc.NewFileWriter(&offset.Writer{Writer: w}, ipc.WithSchema(rows.Schema))
	if err != nil {
		return nil, err
	}
	return library{file.Write, file.Close}, nil
}

func newParquet(w io.Writer, rows *table.Rows) (encoder, error) {
	file, err := parquet.NewWriter(w, rows.Schema)
	if err != nil {
		return nil, err
	}
	return library{file.Write, file.Close}, nil
}
