package work

import (
	"cmp"
	"iter"

	"tidemark/eventstore/event"
	"tidemark/projections/coverage"
)

// Waits yields the times in which the task is known to have lacked a node. A wait for other tasks is none.
func (t *Task) Waits() iter.Seq[coverage.Span] {
	return func(yield func(coverage.Span) bool) {
		_, isKnown := t.Wait()
		endedUnplaced := len(t.Runs) == 0 && t.Ended != 0 && t.Submitted != 0
		if (isKnown || endedUnplaced) && !t.Dependent && !yield(coverage.Span{Since: t.Submitted, Until: cmp.Or(t.Started(), t.Ended)}) {
			return
		}
		for i := 1; i < len(t.Runs); i++ {
			before := &t.Runs[i-1]
			if before.Requeued && !yield(coverage.Span{Since: before.Until, Until: t.Runs[i].Start}) {
				return
			}
		}
	}
}

// OpenWait returns the wait whose end was not heard of, for as long as it is believed. It needs Demand.Finish, and may be empty.
func (t *Task) OpenWait() coverage.Span {
	last := t.LastRun()
	until := cmp.Or(t.GoneBy, event.Forever)
	switch {
	case t.Ended != 0:
	case last == nil && !t.Dependent:
		return coverage.Span{Since: cmp.Or(t.Submitted, t.FirstHeard), Until: until}
	case last != nil && last.Requeued:
		return coverage.Span{Since: last.Until, Until: until}
	}
	return coverage.Span{}
}
