package tables

import (
	"context"

	"tidemark/eventstore/event"
	"tidemark/projections"
	"tidemark/projections/fleet"
	"tidemark/projections/table"
)

// Jobs adds up each job's tasks.
var Jobs = &Table{
	Name:    "jobs",
	Summary: "each job's tasks, slot-hours and waits",
	About: "One row per job and pool. Counts and waits are of the tasks that ended in the window, and slot-hours of the part of " +
		"their runs that lies in it. A run whose end was not heard of adds no time.",
	Params: withFilters(labelParam, fromParam, toParam, jobParam),
	Shapes: []Shape{shapeOf(jobsColumns(), askJobs).omitting(jobsOmits)},
	Priced: true,

	readsTasks: true,
	readsSums:  true,
}

func askJobs(_ context.Context, r *Request) (*projections.Answer[projections.JobRow], error) {
	return r.View.Jobs(projections.JobsQuestion{Filter: r.Filter, Window: r.Window, Jobs: r.jobs, Labels: r.labels, OmitCosts: r.OmitCosts})
}

func jobsOmits(r *Request) []string {
	if r.OmitCosts {
		return []string{"cost", "currency", "unpriced_hours"}
	}
	return nil
}

func jobsColumns() []table.Column[projections.JobRow] {
	type row = projections.JobRow
	wait := func(name, doc string, get func(*row) event.Duration) table.Column[row] {
		return millisColumn(name, doc, func(r *row) (event.Duration, bool) { return get(r), r.Waits > 0 })
	}
	return append(poolColumns(func(r *row) *fleet.Folded { return r.Pool }),
		table.Texts("job", "its id; for Azure ML, its name", func(r *row) string { return r.Job }).Shown(),
		table.Times("first_at", "when its first task was submitted or, if that is not known, started",
			func(r *row) event.Time { return r.FirstAt }).Shown(),
		table.Times("last_at", "when its tasks were last heard of", func(r *row) event.Time { return r.LastAt }),
		table.Totals("tasks", "the tasks that ended", func(r *row) int64 { return r.Ended }).Shown(),
		table.Totals("failed", "those of them that failed", func(r *row) int64 { return r.Failed }).Shown(),
		table.Totals("unended", "the tasks that wait, run, or whose end was lost", func(r *row) int64 { return r.Unended }).Shown(),
		table.Numbers("slot_hours", "run time by slots; null where the system has no slots",
			func(r *row) (float64, bool) { return r.SlotHours.Value, r.SlotHours.Known }).Shown(),
		table.Totals("waits", "the ended tasks whose wait is known", func(r *row) int64 { return r.Waits }),
		wait("wait_mean_ms", "their mean wait", func(r *row) event.Duration { return r.WaitMean }).Shown(),
		wait("wait_p50_ms", "their median wait", func(r *row) event.Duration { return r.WaitP50 }),
		wait("wait_p95_ms", "the 95th percentile of their waits", func(r *row) event.Duration { return r.WaitP95 }).Shown(),
		table.Numbers("cost", "that of its share of the nodes, as in usage --by job; null without a price, or in several currencies",
			func(r *row) (float64, bool) { return r.Cost.Value, r.Cost.Known }).Shown(),
		table.Texts("currency", "of the cost", func(r *row) string { return r.Currency }).Shown(),
		table.Numbers("unpriced_hours", "its node-hours that have no price, and are not in the cost",
			func(r *row) (float64, bool) { return r.UnpricedHours.Value, r.UnpricedHours.Known }).ShownIf(hasNumberAboveZero("unpriced_hours")),
	)
}
