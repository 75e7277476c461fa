package output

import (
	"io"

	"github.com/apache/arrow/go/v15/arrow/ipc"

	"tidemark/internal/offset"
	"tidemark/projections/output/parquet"
	"tidemark/projections/table"
)

func newArrowStream(w io.Writer, rows *table.Rows) (encoder, error) {
	return ipc.NewWriter(w, ipc.WithSchema(rows.Schema)), nil
}

func newArrowFile(w io.Writer, rows *table.Rows) (encoder, error) {
	return ipc.NewFileWriter(&offset.Writer{Writer: w}, ipc.WithSchema(rows.Schema))
}

func newParquet(w io.Writer, rows *table.Rows) (encoder, error) {
	return parquet.NewWriter(w, rows.Schema)
}
