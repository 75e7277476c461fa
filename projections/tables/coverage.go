package tables

import (
	"context"

	"github.com/apache/arrow/go/v15/arrow"

	"tidemark/eventstore/event"
	"tidemark/projections"
	"tidemark/projections/table"
)

// Coverage is when each feed was being collected.
var Coverage = &Table{
	Name:    "coverage",
	Summary: "when each account's log and polls were being collected, and the gaps",
	About: "One row per scope, feed and stretch, from the feed's first record on. A gap is a silence far outside the feed's habit, " +
		"or a loss that a live source reported. The window ends by default at the store's newest event or poll. " +
		"With a step, one row per bucket, for all the scopes together.",
	Params: withFilters(fromParam, toParam, stepParam),
	Shapes: []Shape{
		shapeOf(coverageStepColumns(), askCoverageSteps).when("with step", func(r *Request) bool { return r.Step != 0 }),
		shapeOf(coverageColumns(), askCoverage),
	},
}

func askCoverageSteps(_ context.Context, r *Request) (*projections.Answer[projections.CoverageStepRow], error) {
	question := projections.CoverageQuestion{Filter: r.Filter, Window: r.Window}
	return r.View.CoverageSteps(projections.CoverageStepsQuestion{CoverageQuestion: question, Step: r.Step})
}

func coverageStepColumns() []table.Column[projections.CoverageStepRow] {
	type row = projections.CoverageStepRow
	return []table.Column[row]{
		table.Times("since", "the bucket's start", func(r *row) event.Time { return r.Since }).Shown(),
		table.Times("until", "the bucket's end", func(r *row) event.Time { return r.Until }).Shown(),
		table.Counts("scopes", "the scopes that had been heard from by then", func(r *row) event.Count { return r.Scopes.Max }).Shown(),
		table.Numbers("scopes_in_gap", "how many of them no feed covered, as a mean over the bucket",
			func(r *row) (float64, bool) { return r.InGap.Mean() }).Shown(),
	}
}

func askCoverage(_ context.Context, r *Request) (*projections.Answer[projections.CoverageRow], error) {
	return r.View.Coverage(projections.CoverageQuestion{Filter: r.Filter, Window: r.Window})
}

func coverageStatus(r *projections.CoverageRow) string {
	if r.IsGap {
		return "gap"
	}
	return "covered"
}

func coverageColumns() []table.Column[projections.CoverageRow] {
	type row = projections.CoverageRow
	return []table.Column[row]{
		table.Texts("system", systemDoc, func(r *row) string { return string(r.Scope.System()) }).Shown(),
		table.Texts("account", "the scope: a Batch account, a workspace, a Vertex AI project and location, or an HPC cluster",
			func(r *row) string { return r.Scope.Account() }).As(table.Account).Shown(),
		table.Texts("feed", "log or polls", func(r *row) string { return r.Feed }).Shown(),
		table.Times("since", "when the stretch began, or the window did", func(r *row) event.Time { return r.Since }).Shown(),
		table.Times("until", "when it ended, or the window did; null for a gap that lasts", func(r *row) event.Time { return r.Until }).Shown(),
		table.Texts("status", "covered or gap", coverageStatus).Shown(),
		table.Integers("duration_ms", "from since to until",
			func(r *row) (int64, bool) { return r.Length().Milliseconds(), r.Until != event.Forever }).As(table.Millis).Shown(),
		table.Times("last_heard_at", "time of the feed's last record in or before the stretch", func(r *row) event.Time { return r.LastHeardAt }),
		table.Lists("events", "positions of the records on either side of a gap, or of its loss", table.Positions,
			func(r *row) []int64 { return r.Events }),
		table.Texts("error", "how the poller was failing for the scope when the stretch ended, or is failing still",
			func(r *row) string { return r.Failure }).ShownIf(hasAnError),
	}
}

func hasAnError(record arrow.Record) bool {
	return int64(columnOf[arrow.Array](record, "error").NullN()) < record.NumRows()
}
