package table

import (
	"cmp"
	"context"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
)

// Sortable reports whether rows can be ordered by a column of this kind.
func (k Kind) Sortable() bool { return k != Positions && k != Chart && k != JSON }

// Sorted computes all of a source's rows, and returns them ordered by one column. Nulls come
// last in both directions, and rows that tie keep their order.
func Sorted[R any](ctx context.Context, source Source[R], by Column[R], descending bool) (Source[R], int, error) {
	var rows []R
	if err := Each(ctx, source, func(part []R) { rows = append(rows, part...) }); err != nil {
		return source, 0, err
	}
	var order []int32
	column := by.build(rows)
	switch values := column.(type) {
	case *array.Int64:
		order = orderBy(column, descending, values.Value)
	case *array.Float64:
		order = orderBy(column, descending, values.Value)
	case *array.Timestamp:
		order = orderBy(column, descending, values.Value)
	case *array.String:
		if by.Ranks != nil {
			order = orderBy(column, descending, func(row int) int { return slices.Index(by.Ranks, values.Value(row)) })
		} else {
			order = orderBy(column, descending, values.Value)
		}
	default:
		order = orderBy(column, descending, column.ValueStr)
	}

	const unitRows = 1024
	sorted := Source[R]{Units: (len(order) + unitRows - 1) / unitRows, BatchRows: source.BatchRows, Done: source.Done}
	sorted.Append = func(dst []R, unit int) ([]R, error) {
		for _, row := range order[unit*unitRows : min(len(order), (unit+1)*unitRows)] {
			dst = append(dst, rows[row])
		}
		return dst, nil
	}
	return sorted, len(rows), nil
}

func orderBy[V cmp.Ordered](column arrow.Array, descending bool, value func(row int) V) []int32 {
	type keyed struct {
		key V
		row int32
	}
	keys := make([]keyed, 0, column.Len())
	var nulls []int32
	for row := range column.Len() {
		if column.IsNull(row) {
			nulls = append(nulls, int32(row))
		} else {
			keys = append(keys, keyed{value(row), int32(row)})
		}
	}
	slices.SortFunc(keys, func(a, b keyed) int {
		order := cmp.Compare(a.key, b.key)
		if descending {
			order = -order
		}
		return cmp.Or(order, cmp.Compare(a.row, b.row))
	})
	order := make([]int32, len(keys), column.Len())
	for i := range keys {
		order[i] = keys[i].row
	}
	return append(order, nulls...)
}
