package projections

import (
	"slices"

	"tidemark/eventstore/event"
	"tidemark/projections/coverage"
	"tidemark/projections/fleet"
	"tidemark/projections/history"
	"tidemark/projections/table"
)

var sizesTable = &Table{
	Name:    "sizes",
	Summary: "every change of a pool's size, target or settings",
	About: "One row per change, cut at the edges of the window. With a step, one row per bucket: buckets are aligned to UTC, weeks to Monday, " +
		"and they end by default at the store's newest event or poll.",
	Params: withFilters(fromParam, toParam, stepParam, cutParam),
	Shapes: []Shape{
		shapeOf(bucketColumns, bucketRows).when("with step", func(q *Query) bool { return q.Step != 0 }),
		shapeOf(sizesColumns, sizesRows),
	},
}

var cutParam = choiceParam("cut", "without a step, also begin a new row with each", []string{"month"})

type sizesRow struct {
	poolState
	since, until event.Time
}

// sameSize reports whether two states differ in nothing that the table shows.
func sameSize(a, b poolState) bool {
	x, y := a.definition(), b.definition()
	return a.point.Current == b.point.Current && a.point.Target == b.point.Target && a.point.Used == b.point.Used &&
		a.point.Gone() == b.point.Gone() && a.point.LastSize == b.point.LastSize &&
		(x == y || x.Min == y.Min && x.Max == y.Max && x.Unit == y.Unit && x.VMSize == y.VMSize &&
			x.Details == y.Details && x.Formula == y.Formula && x.Configured == y.Configured)
}

func sizesRows(q *Query) (table.Source[sizesRow], error) {
	end, err := q.end()
	if err != nil {
		return table.Source[sizesRow]{}, err
	}
	return perPool(q, history.Everything, func(dst []sizesRow, f *fleet.Folded) ([]sizesRow, error) {
		first := len(dst)
		for i := max(0, f.PointAt(q.From)); i < len(f.Points) && max(f.Points[i].At, q.From) < q.To; i++ {
			row := sizesRow{poolState{f, &f.Points[i]}, max(f.Points[i].At, q.From), min(f.Until(i), q.To)}
			if last := len(dst) - 1; last >= first && sameSize(dst[last].poolState, row.poolState) {
				dst[last].until = row.until
			} else {
				dst = append(dst, row)
			}
		}
		if q.chosen[cutParam.Name] != nil {
			dst = appendByMonth(dst[:first], slices.Clone(dst[first:]), end)
		}
		return dst, nil
	})
}

// appendByMonth cuts rows at the start of each month up to end. A pool that is deleted or has lapsed has no size to carry on.
func appendByMonth(dst, rows []sizesRow, end event.Time) []sizesRow {
	var month coverage.Span
	for _, row := range rows {
		for !row.point.Gone() {
			if row.since >= month.Until {
				month = monthOf(row.since)
			}
			if month.Until >= row.until || month.Until > end {
				break
			}
			dst = append(dst, sizesRow{row.poolState, row.since, month.Until})
			row.since = month.Until
		}
		dst = append(dst, row)
	}
	return dst
}

func sizesColumns() []table.Column[sizesRow] {
	type row = sizesRow
	state := func(r *row) poolState { return r.poolState }
	status := statusColumn(state)
	status.Doc = "at the change: " + status.Doc
	counts := countColumns(state)
	counts[0] = counts[0].As(table.Size)
	return slices.Concat(
		poolColumns(func(r *row) *fleet.Folded { return r.pool }),
		[]table.Column[row]{
			table.Times("since", "when the change came, or the window began", func(r *row) event.Time { return r.since }).Shown(),
			table.Times("until", "when the next change came, or the window ended; null while it lasts", func(r *row) event.Time { return r.until }).Shown(),
		},
		counts, definitionColumns(state),
		[]table.Column[row]{
			table.IDs("event", "position of the event behind the change", func(r *row) int64 { return r.point.Event }),
			status, lastSizeColumn(state), formulaColumn(state),
		},
	)
}
