package history

import (
	"cmp"
	"slices"

	"tidemark/eventstore/event"
	"tidemark/projections/coverage"
)

// Trigger says what set a resize off. It is 0 where the records leave that open.
type Trigger uint8

// The triggers of a resize.
const (
	ByAutoscale Trigger = iota + 1
	ByHand
	ByCreation
	ByDeletion
)

var triggerNames = [...]string{ByAutoscale: "autoscale", ByHand: "manual", ByCreation: "creation", ByDeletion: "deletion"}

func (t Trigger) String() string { return triggerNames[t] }

// triggerLateness is how long after the start of a resize the creation or deletion that set it off may be logged.
const triggerLateness = event.Duration(pairLateness) * event.Millisecond

// hasOnlyResizes reports whether nothing can create, define or end the pool, so that its resizes need no sweep.
func (f *fold) hasOnlyResizes() bool {
	isOther := func(m moment) bool { return m.step != stepStart && m.step != stepComplete && m.step != stepEvaluate }
	return f.scope.Polls.First == 0 && !slices.ContainsFunc(f.moments, isOther)
}

// findTriggers needs the sweep, unless the fold hasOnlyResizes.
func (f *fold) findTriggers() {
	h := f.history
	deletions := f.deletions()
	previous := h.Earlier.Resize
	for i := range h.Resizes {
		r := &h.Resizes[i]
		switch {
		case r.Target.Total == event.CountOf(0) && r.At != 0 && (deletions.FirstOutside(r.At) > r.At || h.isDeletingAtStartOf(r)):
			r.Trigger = ByDeletion
		case r.Autoscale == event.Yes:
			r.Trigger = ByAutoscale
		case r.From.Total.Int() == 0 && f.followsCreation(r, previous):
			r.Trigger = ByCreation
		case r.Autoscale == event.No && r.Direction() != Level && !f.mayBeFirst(r):
			r.Trigger = ByHand
		}
		previous = r.At
	}
}

// deletions returns the times that the complete events of deletions cover, since their starts may be lost.
func (f *fold) deletions() coverage.Spans {
	var spans []coverage.Span
	for i := range f.moments {
		m := &f.moments[i]
		if m.step == stepDeleted && f.events[m.event].Began != 0 {
			spans = append(spans, coverage.Span{Since: f.events[m.event].Began.Add(-triggerLateness), Until: m.at})
		}
	}
	return coverage.Union(spans)
}

func (h *History) isDeletingAtStartOf(r *Resize) bool {
	p := h.StateAt(min(r.At.Add(triggerLateness), cmp.Or(r.End, r.At)))
	return p != nil && p.Status == event.Deleting
}

// followsCreation reports whether a resize is the first since a creation just before it, and has that one's target.
// A record from after its end does not count, since that may be of a later period.
func (f *fold) followsCreation(r *Resize, previous event.Time) bool {
	heardBy := cmp.Or(r.End, r.At)
	if r.Outcome == InProgress {
		heardBy = r.At.Add(creationSlack)
	}
	for i := f.momentAfter(r.At.Add(-creationSlack)); i < len(f.moments) && f.moments[i].milli <= heardBy.Milli(); i++ {
		e := &f.events[f.moments[i].event]
		created, soon := createdAt(e), creationSlack
		if e.Kind != event.Create {
			soon = pairSpan // a poll shows the target of its own time, and not the first
		}
		isFirst := created != 0 && previous < created.Add(-triggerLateness)
		if isFirst && e.Target.Total == r.Target.Total && r.At >= created.Add(-triggerLateness) && r.At <= created.Add(soon) {
			return true
		}
	}
	return false
}

// mayBeFirst reports whether a resize may be that of a creation which is not on record.
func (f *fold) mayBeFirst(r *Resize) bool {
	h := f.history
	if r.From.Total.Int() > 0 {
		return false
	}
	if len(h.Points) == 0 {
		return len(f.moments) == 0 || f.moments[0].milli >= r.order().Milli()
	}
	before := h.PointAt(r.order().WholeMilli() - 1)
	return before < 0 || h.Points[before].Status == event.Deleted
}
