package tables

import (
	"context"
	"slices"

	"tidemark/eventstore/event"
	"tidemark/projections"
	"tidemark/projections/table"
)

// Totals is the pools together over time.
var Totals = &Table{
	Name:    "totals",
	Summary: "the size of many pools together, over time",
	About: "One row per unit and bucket, for the selected pools whose size is observed. " +
		"The least and the greatest are of their sum at one moment. Without a step, one is chosen that gives a few hundred buckets.",
	Params: withFilters(fromParam, toParam, stepParam),
	Shapes: []Shape{shapeOf(totalsColumns(), askTotals)},
}

func askTotals(ctx context.Context, r *Request) (*projections.Answer[projections.TotalRow], error) {
	return r.View.Totals(ctx, projections.TotalsQuestion{Filter: r.Filter, Window: r.Window, Step: r.Step})
}

func totalsColumns() []table.Column[projections.TotalRow] {
	type row = projections.TotalRow
	return slices.Concat(
		[]table.Column[row]{
			table.Texts("unit", "what the sizes count", func(r *row) string { return r.Unit }).Shown(),
			table.Times("since", "the bucket's start", func(r *row) event.Time { return r.Since }).Shown(),
			table.Times("until", "the bucket's end", func(r *row) event.Time { return r.Until }),
		},
		extentColumns(func(r *row) *projections.Extent { return &r.Size }),
		[]table.Column[row]{
			table.Counts("max_target", "the greatest sum of targets; a pool with none counts with its size",
				func(r *row) event.Count { return r.Target.Max }).Shown(),
			table.Counts("pools", "the most pools at one moment that exist and have a known size",
				func(r *row) event.Count { return r.Pools.Max }).Shown(),
			table.Counts("lapsed_pools", "the most pools at one moment that have lapsed, and so are not in the sizes",
				func(r *row) event.Count { return r.Lapsed.Max }).Shown(),
			table.Counts("size", "the sum of sizes at the bucket's end", func(r *row) event.Count { return r.Size.Last }),
			table.Counts("target", "the sum of targets at the bucket's end", func(r *row) event.Count { return r.Target.Last }),
			table.Counts("assumed_pools", "the most pools at one moment whose size is only assumed",
				func(r *row) event.Count { return r.Assumed.Max }),
		},
	)
}
