package projections

import (
	"cmp"
	"slices"

	"tidemark/eventstore/event"
	"tidemark/projections/fleet"
	"tidemark/projections/history"
	"tidemark/projections/table"
)

var nodesTable = &Table{
	Name:    "nodes",
	Summary: "how many nodes were in each state, at every poll",
	About: "One row per reading and priority. No log event gives node states, so they are only as frequent as the polls. " +
		"With a step, only one reading of each bucket is given: the one with the most nodes and, of those, the fewest running.",
	Params: withFilters(fromParam, toParam, stepParam),
	Shapes: []Shape{shapeOf(nodesColumns, nodesRows)},
}

type nodesRow struct {
	pool    *fleet.Folded
	reading *history.Reading
	part    *event.Reading
}

func nodesRows(q *Query) (table.Source[nodesRow], error) {
	return perPool(q, history.Everything, func(dst []nodesRow, f *fleet.Folded) ([]nodesRow, error) {
		for i := f.ReadingAt(q.From-1) + 1; i < len(f.Readings) && f.Readings[i].At < q.To; i++ {
			reading := &f.Readings[i]
			for ; q.Step != 0 && i+1 < len(f.Readings) && f.Readings[i+1].At < min(q.To, floor(reading.At, q.Step).Add(q.Step)); i++ {
				if next, best := f.Readings[i+1].Sum(), reading.Sum(); cmp.Or(cmp.Compare(next.Total(), best.Total()), cmp.Compare(best[event.Running], next[event.Running])) > 0 {
					reading = &f.Readings[i+1]
				}
			}
			for j := range reading.Parts {
				dst = append(dst, nodesRow{f, reading, &reading.Parts[j]})
			}
		}
		return dst, nil
	})
}

func nodesColumns() []table.Column[nodesRow] {
	type row = nodesRow
	return slices.Concat(
		poolColumns(func(r *row) *fleet.Folded { return r.pool }),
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
