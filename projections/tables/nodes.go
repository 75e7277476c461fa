package tables

import (
	"context"
	"slices"

	"tidemark/eventstore/event"
	"tidemark/projections"
	"tidemark/projections/fleet"
	"tidemark/projections/table"
)

// Nodes is the counts of nodes by state.
var Nodes = &Table{
	Name:    "nodes",
	Summary: "how many nodes were in each state, at every poll",
	About: "One row per reading and priority. No log event gives node states, so they are only as frequent as the polls. " +
		"With a step, only one reading of each bucket is given: the one with the most nodes and, of those, the fewest running.",
	Params: withFilters(fromParam, toParam, stepParam),
	Shapes: []Shape{shapeOf(nodesColumns(), askNodes)},
}

func askNodes(_ context.Context, r *Request) (*projections.Answer[projections.NodesRow], error) {
	return r.View.Nodes(projections.NodesQuestion{Filter: r.Filter, Window: r.Window, Step: r.Step})
}

func nodesColumns() []table.Column[projections.NodesRow] {
	type row = projections.NodesRow
	return slices.Concat(
		poolColumns(func(r *row) *fleet.Folded { return r.Pool }),
		[]table.Column[row]{
			table.Times("at", "the time of the poll", func(r *row) event.Time { return r.Reading.At }).Shown(),
			table.Texts("priority", "dedicated or spot; null if nothing says which",
				func(r *row) string { return r.Part.Priority.String() }).Shown(),
		},
		nodeStateColumns(func(r *row) *event.StateCounts { return &r.Part.States }),
		[]table.Column[row]{
			table.Counts("total", "the sum of the states", func(r *row) event.Count { return r.Part.States.Total() }).Shown(),
			table.Texts("details", "Batch's own counts, for the states that have nodes",
				func(r *row) string { return r.Part.Native }).As(table.JSON),
			table.IDs("event", "position of the poll", func(r *row) int64 { return r.Reading.Event }),
		},
	)
}
