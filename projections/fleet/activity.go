package fleet

import (
	"slices"

	"tidemark/eventstore/event"
	"tidemark/projections/coverage"
	"tidemark/projections/work"
)

// runLead is how long before a known run a pool's tasks are taken to have been collected. After it, they are for work.Reach.
const runLead = event.Hour

// Activity is what ran in a pool within a window.
type Activity struct {
	work.Quarters
	// NearRuns is the time around known runs, which may lie outside the window. It is made of whole quarters.
	NearRuns coverage.Spans
}

// Activity is zero for a pool that is not known to have run anything in or near the window.
func (f *Fleet) Activity(p *Pool, window coverage.Span) (a Activity, err error) {
	streams, err := f.TaskStreams(p)
	if err != nil || len(streams) == 0 {
		return a, err
	}
	a.Quarters, err = f.Quarters(p, window)
	near := a.Quarters
	inner := work.WholeQuarters(window)
	margins := []coverage.Span{{Since: max(0, inner.Since.Add(-work.Reach-work.QuarterHour)), Until: inner.Since}}
	if window.Until != event.Forever {
		margins = append(margins, coverage.Span{Since: inner.Until, Until: inner.Until.Add(runLead + work.QuarterHour)})
	}
	for i := 0; i < len(margins) && err == nil; i++ {
		var more work.Quarters
		if margins[i].Length() > 0 {
			more, err = f.Quarters(p, margins[i])
		}
		near = slices.Concat(near, more)
	}
	spans := make([]coverage.Span, len(near))
	for i := range near {
		spans[i] = coverage.Span{Since: near[i].Start.Add(-runLead), Until: near[i].Start.Add(work.QuarterHour + work.Reach)}
	}
	a.NearRuns = coverage.Union(spans)
	return a, err
}

// StillRunning returns the runs of the last week that are the last on their node, and were not heard to end.
// They are in no Quarter, and yet their nodes are not idle. It may leave out those that started at or after until.
func (f *Fleet) StillRunning(p *Pool, until event.Time) ([]work.NodeRun, error) {
	newest, err := f.view.Newest()
	since := max(0, newest.Add(-work.Reach))
	if err != nil || until <= since {
		return nil, err
	}
	// Whole quarters need no fold.
	sums, err := f.sums(p, coverage.Span{Since: since.Truncate(work.QuarterHour), Until: event.Forever})
	return slices.DeleteFunc(sums.StillRunning(), func(run work.NodeRun) bool { return run.At < since }), err
}
