package history

import (
	"cmp"
	"slices"
	"sync"

	"tidemark/eventstore/event"
	"tidemark/internal/nearsort"
	"tidemark/projections/coverage"
)

// fold is the working state of Fold. Events are referred to by their index.
type fold struct {
	history *History
	events  []event.Event
	scope   *coverage.Scope
	// opening is that of the period before, if any, and endsPeriod says that the last event ends this one.
	opening    *Closing
	endsPeriod bool
	polls      pollState
	follow     followState
	swept      sweeper

	// moments is the timeline: first one per dated event, then moved and added to by the later steps.
	moments []moment
	// spare is memory for sorting them.
	spare []moment
	// starts, completes and snapshots index moments, as sortEvents left them.
	starts, completes, snapshots []int32
	allocations, undated         []int32 // these index events
	// partner gives each paired event the other of its pair, and every other event none.
	partner []int32
	// readings counts the moments that are one.
	readings int

	candidates         []candidate
	polled             []polledResize
	endsInPolledResize bool
	// polledErrors are the steady snapshots that show an error.
	polledErrors []*event.Event
	// confirmed and existed are for the sweeper, and reasons is its memory.
	confirmed, existed []coverage.Span
	reasons            []reason
	pending            int32
	skipRemarks        bool
}

const none = -1

// moment is one step of the timeline.
type moment struct {
	at    event.Time
	milli int64
	event int32
	// rank orders moments of equal time and step.
	rank int32
	step step
}

// step says what a moment does. Its order is that of event.Kind, with room for what events imply.
type step uint8

const (
	stepComplete step = iota + 1
	stepDeleted
	stepCreate
	stepEvaluate
	stepStart
	stepSnapshot
	stepSeen // a poll's own time, where what it shows is dated from earlier
	stepRelease
	stepHold
	stepReading
	stepDeleting
	stepEnd
	stepNothing // a moment that turned out to change nothing
)

var stepOfKind = [...]step{
	event.ResizeComplete: stepComplete, event.DeleteComplete: stepDeleted, event.Create: stepCreate, event.Autoscale: stepEvaluate,
	event.ResizeStart: stepStart, event.Snapshot: stepSnapshot, event.Allocation: stepHold, event.DeleteStart: stepDeleting,
	event.End: stepEnd,
}

// isObservation is false for the last evaluation that a poll mentions: the pool was not heard from then.
func (m *moment) isObservation(e *event.Event) bool {
	return m.step != stepNothing && (m.step != stepEvaluate || e.Kind != event.Snapshot || m.milli > e.Newest().Milli())
}

// nextObservation returns the first from the moment with the given index on. A moment that is none is always followed by one.
func (f *fold) nextObservation(index int) *moment {
	for !f.moments[index].isObservation(&f.events[f.moments[index].event]) {
		index++
	}
	return &f.moments[index]
}

var foldPool = sync.Pool{New: func() any { return new(fold) }}

func newFold(h *History, events []event.Event, scope *coverage.Scope) *fold {
	f := foldPool.Get().(*fold)
	*f = fold{
		history: h, events: events, scope: scope, pending: none, reasons: f.reasons, spare: f.spare,
		moments: slices.Grow(f.moments[:0], len(events)), starts: f.starts[:0], completes: f.completes[:0], candidates: f.candidates[:0],
		snapshots: f.snapshots[:0], partner: slices.Grow(f.partner[:0], len(events))[:len(events)],
	}
	for i := range f.partner {
		f.partner[i] = none
	}
	return f
}

func (f *fold) recycle() {
	*f = fold{
		moments: f.moments, starts: f.starts, completes: f.completes, snapshots: f.snapshots,
		candidates: f.candidates, partner: f.partner, reasons: f.reasons, spare: f.spare,
	}
	foldPool.Put(f)
}

func (m *moment) moveTo(at event.Time) { m.at, m.milli = at, at.Milli() }

func (f *fold) addMoment(at event.Time, s step, index int32) {
	f.moments = append(f.moments, moment{at: at, milli: at.Milli(), event: index, rank: int32(len(f.moments)), step: s})
}

// eventAt returns the event of the moment with the given index.
func (f *fold) eventAt(moment int32) *event.Event { return &f.events[f.moments[moment].event] }

// sortEvents puts the dated events in their fixed order, and keeps one of each set of equal ones.
func (f *fold) sortEvents() {
	for i := range f.events {
		e := &f.events[i]
		f.history.LastSeenAt = max(f.history.LastSeenAt, e.Newest())
		if e.At == 0 {
			f.undated = append(f.undated, int32(i))
		} else {
			f.addMoment(e.At, stepOfKind[e.Kind], int32(i))
		}
	}
	nearsort.StableIn(&f.spare, f.moments, milliOfMoment, func(a, b *moment) int {
		if a.milli != b.milli {
			return cmp.Compare(a.milli, b.milli)
		}
		if a.step != b.step {
			return cmp.Compare(a.step, b.step)
		}
		return compareValues(&f.events[a.event], &f.events[b.event])
	})

	distinct := f.moments[:0]
	for i := range f.moments {
		m := &f.moments[i]
		index := int32(len(distinct))
		if index > 0 && f.mergeInto(&distinct[index-1], m) {
			continue
		}
		switch m.step {
		case stepStart:
			f.starts = append(f.starts, index)
		case stepComplete:
			f.completes = append(f.completes, index)
		case stepSnapshot:
			f.snapshots = append(f.snapshots, index)
		case stepHold:
			f.allocations = append(f.allocations, m.event)
			continue
		}
		distinct = append(distinct, *m)
		distinct[index].rank = index
	}
	f.moments = distinct
}

// mergeInto reports whether m is another form of the event of kept. If so, kept takes in what it says, and the earlier arrival.
func (f *fold) mergeInto(kept, m *moment) bool {
	if kept.milli != m.milli || kept.step != m.step || !sameEvent(&f.events[kept.event], &f.events[m.event]) {
		return false
	}
	merged := f.events[kept.event]
	absorb(&merged, &f.events[m.event])
	kept.event = min(kept.event, m.event)
	merged.Import = f.events[kept.event].Import
	f.events[kept.event] = merged
	return true
}

func compareMoments(a, b *moment) int {
	if a.milli != b.milli {
		return cmp.Compare(a.milli, b.milli)
	}
	return cmp.Or(int(a.step)-int(b.step), int(a.rank-b.rank))
}

func milliOfMoment(m *moment) int64 { return m.milli }
