package tables

import (
	"context"
	"slices"

	"tidemark/eventstore/event"
	"tidemark/projections"
	"tidemark/projections/table"
)

// Sizes is each pool over time.
var Sizes = &Table{
	Name:    "sizes",
	Summary: "every change of a pool's size, target or settings",
	About: "One row per change, cut at the edges of the window. With a step, one row per bucket: " +
		"buckets are aligned to UTC, weeks to Monday, and they end by default at the store's newest event or poll.",
	Params: withFilters(fromParam, toParam, stepParam, cutParam),
	Shapes: []Shape{
		shapeOf(bucketColumns(), askBuckets).when("with step", func(r *Request) bool { return r.Step != 0 }),
		shapeOf(sizesColumns(), askSizes),
	},
}

var cutParam = choiceParam("cut", "without a step, also begin a new row with each", []string{"month"},
	func(r *Request, _ int) { r.CutAtMonths = true })

func askSizes(_ context.Context, r *Request) (*projections.Answer[projections.SizeRow], error) {
	return r.View.Sizes(projections.SizesQuestion{Filter: r.Filter, Window: r.Window, CutAtMonths: r.CutAtMonths})
}

func askBuckets(_ context.Context, r *Request) (*projections.Answer[projections.BucketRow], error) {
	return r.View.Buckets(projections.BucketsQuestion{Filter: r.Filter, Window: r.Window, Step: r.Step})
}

func sizesColumns() []table.Column[projections.SizeRow] {
	type row = projections.SizeRow
	state := stateOf[row](func(r *row) projections.PoolState { return r.PoolState })
	status := state.status()
	status.Doc = "at the change: " + status.Doc
	counts := state.counts()
	counts[0] = counts[0].As(table.Size)
	return slices.Concat(
		state.names(),
		[]table.Column[row]{
			table.Times("since", "when the change came, or the window began", func(r *row) event.Time { return r.Since }).Shown(),
			table.Times("until", "when the next change came, or the window ended; null while it lasts",
				func(r *row) event.Time { return r.Until }).Shown(),
		},
		counts,
		state.definition(),
		[]table.Column[row]{
			table.IDs("event", "position of the event behind the change", func(r *row) int64 { return r.Point.Event }),
			status,
			state.lastSize(),
			state.formula(),
		},
	)
}

func bucketColumns() []table.Column[projections.BucketRow] {
	type row = projections.BucketRow
	state := stateOf[row](func(r *row) projections.PoolState { return r.PoolState })
	atEnd := append(state.counts(), state.status(), state.lastSize())
	for i := range atEnd {
		atEnd[i].Doc = "at the bucket's end: " + atEnd[i].Doc
		atEnd[i].Brief = atEnd[i].Name == "target"
	}
	return slices.Concat(
		state.names(),
		[]table.Column[row]{
			table.Times("since", "the bucket's start, cut at the window and at the pool's first event",
				func(r *row) event.Time { return r.Since }).Shown(),
			table.Times("until", "the bucket's end", func(r *row) event.Time { return r.Until }),
		},
		extentColumns(func(r *row) *projections.Extent { return &r.Size }),
		[]table.Column[row]{
			table.Counts("max_dedicated", "the most dedicated nodes in the bucket", func(r *row) event.Count { return r.MaxDedicated }),
			table.Counts("max_spot", "the most Spot nodes in the bucket", func(r *row) event.Count { return r.MaxSpot }),
			table.Counts("max_target", "the greatest target in the bucket", func(r *row) event.Count { return r.MaxTarget }),
		},
		atEnd,
	)
}
