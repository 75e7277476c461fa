package tables

import (
	"context"
	"slices"

	"tidemark/eventstore/event"
	"tidemark/projections"
	"tidemark/projections/fleet"
	"tidemark/projections/history"
	"tidemark/projections/table"
)

// Resizes lists the resizes.
var Resizes = &Table{
	Name:    "resizes",
	Summary: "every resize: what it asked for, what it got and how long it took",
	About: "One row per resize, in the order of their starts, by which the window selects; one whose start is not known goes by its end. " +
		"The shortfall comes from the counts, since Batch can report success short of the target.",
	Params: withFilters(fromParam, toParam, outcomeParam, directionParam),
	Shapes: []Shape{shapeOf(resizesColumns(), askResizes)},
}

var outcomeParam = choiceParam("outcome", "only resizes with this outcome", history.OutcomeNames,
	func(r *Request, index int) { r.outcomes = append(r.outcomes, history.Outcome(index)) })

var directionParam = choiceParam("direction", "only resizes in this direction", history.DirectionNames[history.Up:],
	func(r *Request, index int) { r.directions = append(r.directions, history.Up+history.Direction(index)) })

func askResizes(_ context.Context, r *Request) (*projections.Answer[projections.ResizeRow], error) {
	return r.View.Resizes(projections.ResizesQuestion{Filter: r.Filter, Window: r.Window, Outcomes: r.outcomes, Directions: r.directions})
}

func basisOf(r *projections.ResizeRow) string {
	if r.Polled {
		return "polled"
	}
	return "logged"
}

func resizesColumns() []table.Column[projections.ResizeRow] {
	type row = projections.ResizeRow
	sizeColumns := func(name, doc string, size func(*row) event.Size) []table.Column[row] {
		return []table.Column[row]{
			table.Counts(name, "size "+doc, func(r *row) event.Count { return size(r).Total }).Shown(),
			table.Counts(name+"_dedicated", "dedicated nodes "+doc, func(r *row) event.Count { return size(r).Dedicated }),
			table.Counts(name+"_spot", "Spot nodes "+doc, func(r *row) event.Count { return size(r).Spot }),
		}
	}
	return slices.Concat(
		poolColumns(func(r *row) *fleet.Folded { return r.Pool }),
		[]table.Column[row]{
			table.Times("started_at", "when it started; null for an undated start, and where no poll saw it begin",
				func(r *row) event.Time { return r.Start }).SplitBy(func(r *row) event.Time { return r.At }).Shown(),
			table.Times("ended_at", "when it ended", func(r *row) event.Time { return r.End }).ShownIf(hasNullIn("started_at")),
			table.Integers("duration_ms", "from start to end, rounded down",
				func(r *row) (int64, bool) { return r.Duration().Milliseconds(), r.Timed() }).As(table.Millis).Shown(),
			table.Texts("outcome", "succeeded, failed, superseded, unknown or in_progress",
				func(r *row) string { return r.Outcome.String() }).Shown(),
			table.Texts("direction", "up, down, swap (of priorities) or none; null without a start",
				func(r *row) string { return r.Direction().String() }),
		},
		sizeColumns("from", "at the start", func(r *row) event.Size { return r.From }),
		sizeColumns("target", "asked for", func(r *row) event.Size { return r.Target }),
		sizeColumns("to", "at the end", func(r *row) event.Size { return r.To }),
		[]table.Column[row]{
			table.Counts("shortfall", "nodes asked for and not got, added up over the priorities",
				func(r *row) event.Count { return r.To.ShortOf(r.Target) }).Shown(),
			table.Texts("deallocation", "what happens to the tasks of removed nodes, in lower case",
				func(r *row) string { return r.Remarks().Deallocation }),
			table.Flags("autoscale", "whether the pool scaled by itself", func(r *row) event.Flag { return r.Autoscale }),
			table.Texts("error_code", "the code of a failure, where a poll or the event gave one",
				func(r *row) string { return r.Remarks().ErrorCode }).Shown(),
			table.Texts("message", "the service's message", func(r *row) string { return r.Remarks().Message }),
			table.Texts("basis", "logged, or polled if its times come from polls", basisOf),
			table.Integers("ready_ms", "from the start of a growth until its nodes were usable, where polls show it",
				func(r *row) (int64, bool) { return r.Ready.Sub(r.Start).Milliseconds(), r.Ready != 0 }).As(table.Millis).Shown(),
			table.IDs("start_event", "position of the event that shows the start", func(r *row) int64 { return r.StartEvent }),
			table.IDs("complete_event", "position of the event that shows the end", func(r *row) int64 { return r.CompleteEvent }),
			table.Texts("vm_size", "the pool's VM size then, where a poll or its create event gave one",
				func(r *row) string { return r.Pool.Definitions[r.Definition].VMSize }),
			table.Texts("trigger", "autoscale, manual, creation or deletion; null where the records leave it open",
				func(r *row) string { return r.Trigger.String() }).Shown().After("outcome"),
		},
	)
}
