package projections

import (
	"slices"

	"tidemark/eventstore/event"
	"tidemark/projections/history"
	"tidemark/projections/table"
)

var nodesTable = &Table{
	Name:    "nodes",
	Summary: "how many nodes were in each state, at every poll",
	About:   "One row per reading and priority. No log event gives node states, so they are only as frequent as the polls.",
	Params:  withFilters(fromParam, toParam),
	Shapes:  []Shape{shapeOf(nodesColumns, nodesRows)},
}

type nodesRow struct {
	pool    *Folded
	reading *history.Reading
	part    *event.Reading
}

func nodesRows(q *Query) (table.Source[nodesRow], error) {
	return perPool(q, history.Everything, func(dst []nodesRow, f *Folded) ([]nodesRow, error) {
		for i := f.ReadingAt(q.From-1) + 1; i < len(f.Readings) && f.Readings[i].At < q.To; i++ {
			for j := range f.Readings[i].Parts {
				dst = append(dst, nodesRow{f, &f.Readings[i], &f.Readings[i].Parts[j]})
			}
		}
		return dst, nil
	})
}

func nodesColumns() []table.Column[nodesRow] {
	type row = nodesRow
	return slices.Concat(
		poolColumns(func(r *row) *Folded { return r.pool }),
		[]table.Column[row]{
			table.Times("at", "the time of the poll", func(r *row) event.Time { return r.reading.At }).Shown(),
			table.Texts("priority", "dedicated or spot; null if nothing says which", func(r *row) string { return r.part.Priority.String() }).Shown(),
		},
		nodeStateColumns(func(r *row) *event.StateCounts { return &r.part.States }),
		[]table.Column[row]{
			table.Counts("total", "the sum of the states", func(r *row) event.Count { return r.part.States.Total() }).Shown(),
			table.Texts("details", "Batch's own counts, for the states that have nodes", func(r *row) string { return r.part.Native }).As(table.JSON),
			table.IDs("event", "position of the poll", func(r *row) int64 { return r.reading.Event }),
		},
	)
}
