package projections

import (
	"bytes"
	"context"
	"encoding/json"
	"net/url"

	"tidemark/projections/output"
	"tidemark/projections/table"
)

// EachRow gives Go code a table's rows, decoded into Row as they would be from JSON. It is for small answers.
func EachRow[Row any](ctx context.Context, r *Reader, t *Table, params url.Values, visit func(Row)) error {
	answer, err := r.Ask(ctx, t, params, nil)
	if err != nil {
		return err
	}
	var lines bytes.Buffer
	if _, err := output.JSONLines.Write(ctx, &lines, answer.Rows, table.Place{}, 0); err != nil {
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
