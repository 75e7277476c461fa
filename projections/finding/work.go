package finding

import (
	"cmp"
	"slices"

	"tidemark/eventstore/event"
	"tidemark/projections/coverage"
	"tidemark/projections/history"
	"tidemark/projections/work"
)

// Work is the little that the checks need of a pool's tasks. Give it every task, and then call Finish.
type Work struct {
	// Demand is set by Finish.
	Demand *work.Demand

	pool       Pool
	thresholds *Thresholds
	// since is the start of a day. What is known of the time before it may be incomplete.
	since event.Time
	// heardAt is the time of the newest record of the scope, or of the pool's tasks, which are no part of its coverage.
	heardAt event.Time

	// waits has those that are long enough for a finding.
	waits    []wait
	requeues []requeue
	// unended tasks have a wait or a run whose end was not heard of, and oversized ones fit no node.
	unended, oversized []*work.Task
}

// taskEvidence is a task's last event.
type taskEvidence struct {
	job      string
	heardAt  event.Time
	position int64
}

func evidenceOf(t *work.Task) taskEvidence { return taskEvidence{t.Job, t.LastHeard, t.Event} }

// cite leaves out an event that is later than the moment in question.
func (c *checker) cite(events []int64, e taskEvidence) []int64 {
	if e.heardAt > c.now {
		return events
	}
	return history.AddEvidence(events, e.position)
}

// NewWork returns an empty Work for the time from the start of a day on. The pool's history must reach back work.Reach before that.
func NewWork(pool Pool, since event.Time, thresholds *Thresholds) *Work {
	return &Work{pool: pool, thresholds: thresholds, since: since, heardAt: pool.Coverage.Newest}
}

// Add takes a task.
func (w *Work) Add(t *work.Task) {
	if t.Type != event.UserTask || t.LastHeard == 0 {
		return
	}
	w.heardAt = max(w.heardAt, t.LastHeard)
	if len(t.Runs) == 0 && t.Slots.Int() > 1 && w.fitsNoNode(t) {
		w.oversized = append(w.oversized, t)
		return
	}
	for span := range t.Waits() {
		if span.Length() >= w.thresholds.WaitFor {
			w.waits = append(w.waits, wait{Span: span, taskEvidence: evidenceOf(t), confirmedUntil: span.Until})
		}
	}
	for i := range t.Runs {
		if t.Runs[i].Requeued {
			w.requeues = append(w.requeues, requeueOf(t, &t.Runs[i]))
		}
	}
	if t.IsOpen() {
		w.unended = append(w.unended, t)
	}
}

// Finish takes the finished Demand of the same tasks.
func (w *Work) Finish(demand *work.Demand) {
	w.Demand = demand
	w.addOpenWaits()
	slices.SortStableFunc(w.waits, func(a, b wait) int { return cmp.Compare(a.Since, b.Since) })
	slices.SortStableFunc(w.requeues, func(a, b requeue) int { return cmp.Compare(a.at, b.at) })
	slices.SortFunc(w.oversized, work.Compare)
}

// NeedsEarlier reports whether an episode may have begun before the time that the Work is for.
// None runs over the start of a month, so that a queue which never ends does not make each check read more than the last.
func (w *Work) NeedsEarlier() bool {
	if w.since == 0 || w.since == coverage.MonthOf(w.since).Since {
		return false
	}
	goesOn := func(span coverage.Span) bool { return span.Since <= w.since && w.since <= span.Until }
	return slices.ContainsFunc(w.waits, func(wait wait) bool { return goesOn(wait.Span) }) ||
		slices.ContainsFunc(w.oversized, func(t *work.Task) bool { return goesOn(lifeOf(t)) })
}

// heardUntil is the last moment of which the records can say anything.
func (c *checker) heardUntil() event.Time { return min(c.now, c.Work.heardAt) }

// byMonth returns the parts of some spans that the Work is for, cut at the starts of months. One that lasts ends at Forever.
func (c *checker) byMonth(spans coverage.Spans) (parts []coverage.Span) {
	heard := c.heardUntil()
	for _, span := range spans.Inside(coverage.Span{Since: c.Work.since, Until: event.Forever}) {
		for span.Since <= heard && span.Length() > 0 {
			part := span.Within(coverage.MonthOf(span.Since))
			span.Since = part.Until
			if part.Until > heard {
				part.Until = event.Forever
			}
			parts = append(parts, part)
		}
	}
	return parts
}

// slotsPerNodeAt is unknown while there is no pool.
func slotsPerNodeAt(h *history.History, t event.Time) event.Count {
	p := h.StateAt(t)
	if p == nil || p.Gone() {
		return 0
	}
	return work.SlotsPerNode(&h.Definitions[p.Definition])
}

// roomFor returns the slots of a node when a task came or, if its job came before its pool, when that was first seen.
func (w *Work) roomFor(t *work.Task) event.Count {
	return slotsPerNodeAt(w.pool.History, max(t.At(), w.pool.FirstEventAt))
}

func (w *Work) fitsNoNode(t *work.Task) bool {
	room := w.roomFor(t)
	return room.Known() && t.Slots > room
}

// lifeOf returns how long a task that never ran was there.
func lifeOf(t *work.Task) coverage.Span {
	return coverage.Span{Since: t.At(), Until: cmp.Or(t.Ended, t.GoneBy, event.Forever)}
}

// Oversized counts the tasks that fit no node at a time.
func (w *Work) Oversized(at event.Time) (count int64) {
	for _, t := range w.oversized {
		life := lifeOf(t)
		if life.Since <= at && at < life.Until {
			count++
		}
	}
	return count
}

func (c *checker) taskTooLarge() {
	var lives coverage.Spans
	for _, t := range c.Work.oversized {
		lives = lives.With(lifeOf(t))
	}
	for _, span := range c.byMonth(lives) {
		var count int64
		var events []int64
		var largest *work.Task
		for _, t := range c.Work.oversized {
			if t.At() > c.now || lifeOf(t).Within(span).Length() == 0 {
				continue
			}
			count++
			events = c.cite(events, evidenceOf(t))
			if largest == nil || t.Slots > largest.Slots {
				largest = t
			}
		}
		c.raise(span.Since, span.Until, events, "%s can never run: %s of job %s needs %d slots, and a node has %d.",
			Tasks(count), largest.Name, largest.Job, largest.Slots.Int(), c.Work.roomFor(largest).Int())
	}
}
