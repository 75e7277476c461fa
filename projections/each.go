package projections

import (
	"bytes"
	"context"
	"encoding/json"

	"tidemark/projections/output"
	"tidemark/projections/table"
)

// EachRow gives Go code an answer's rows, decoded into Row as they would be from JSON. It is for
// small answers, or for the first limit rows; 0 gives all.
func EachRow[Row any](ctx context.Context, answer *Answer, limit int, visit func(Row)) error {
	var lines bytes.Buffer
	if _, err := output.JSONLines.Write(ctx, &lines, answer.Rows, table.Place{}, limit); err != nil {
		return err
	}
	for line := range bytes.Lines(lines.Bytes()) {
		var row Row
		if err := json.Unmarshal(line, &row); err != nil {
			return err
		}
		visit(row)
	}
	return nil
}
