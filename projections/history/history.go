// Package history folds one pool's events into what the pool did.
//
// Fold is a pure function of the set of events: their order and repetition do not matter, but for
// undated starts, which have only their position. So late arrivals, retractions, rebuilds and
// "as known at" need no logic of their own. docs/meanings.md states the rules.
package history

import (
	"sort"

	"tidemark/eventstore/event"
)

// History is what is known of one pool. It must not be changed once it is folded.
type History struct {
	// FirstEventAt and LastEventAt are unknown if all events are undated.
	// LastSeenAt also moves with polls that show nothing new.
	FirstEventAt, LastEventAt, LastSeenAt event.Time

	// Points are in order of time. Each differs from the one before, and holds until the next.
	Points []Point
	// marks has the time of every pointsPerMark-th point, but for the first.
	marks []event.Time
	// Pending is the state under an undated start, which is part of the present and of no past.
	Pending *Point
	// Definitions are indexed by points and resizes. The first is empty.
	Definitions []Definition
	// Resizes are in order of their start; undated ones come last. Timings has one for each.
	Resizes  []Resize
	Timings  []Timing
	Remarks  []Remark
	Readings []Reading
	Spells   []Spell
}

// State is what a pool is like at one time.
type State struct {
	Current, Target event.Size
	Used            event.Count
	Definition      int32
	Status          event.Status
	Autoscale       event.Flag
}

// Point is a change of state.
type Point struct {
	At event.Time
	// Event is the position of the event that made the change.
	Event int64
	State
	// Short is how far Current is short of Target.
	Short event.Count
	// From OpenAt, if that is known, until the next point, a resize was under way:
	// the true size was anywhere from Low to High.
	Low, High event.Count
	OpenAt    event.Time
}

// Definition is how the pool was set up, with the settings as one JSON object.
type Definition struct {
	event.Definition
	Details string
}

// Reading is one poll's count of nodes by state.
type Reading struct {
	At    event.Time
	Event int64
	Parts []event.Reading
}

// Sum returns the counts of all priorities together.
func (r *Reading) Sum() (sum event.StateCounts) {
	for i := range r.Parts {
		for state, count := range r.Parts[i].States {
			sum[state] = sum[state].Plus(count)
		}
	}
	return sum
}

// Usable returns how many nodes could run work.
func (r *Reading) Usable() event.Count {
	sum := r.Sum()
	return sum[event.Idle].Plus(sum[event.Running])
}

// SpellKind names something that the events show and the state has no place for.
type SpellKind uint8

// The kinds of spell.
const (
	EvaluationError   SpellKind = iota // the autoscale formula fails
	StandingError                      // polls show an error of the last resize
	TargetRefused                      // a cap lies outside the range; To is the cap
	UnexplainedChange                  // the size went From one value To another with no resize
	spellKinds
)

// Spell is a stretch of time. Until is unknown while it lasts.
type Spell struct {
	Kind         SpellKind
	Since, Until event.Time
	Events       []int64
	Error        event.Result
	From, To     event.Count
}

// StateAt returns the point that holds at t, or nil. If t is unknown, it returns the present one.
func (h *History) StateAt(t event.Time) *Point {
	i := len(h.Points) - 1
	if t != 0 {
		i = h.PointAt(t)
	} else if h.Pending != nil {
		return h.Pending
	}
	if i < 0 {
		return nil
	}
	return &h.Points[i]
}

// Until returns when point i ends: Forever for the last.
func (h *History) Until(i int) event.Time {
	if i+1 < len(h.Points) {
		return h.Points[i+1].At
	}
	return event.Forever
}

// ReadingAt returns the index of the latest reading at or before t, or -1.
func (h *History) ReadingAt(t event.Time) int {
	return sort.Search(len(h.Readings), func(i int) bool { return h.Readings[i].At > t }) - 1
}

// CurrentReading returns the latest reading at or before t, or nil if the pool has been deleted since.
func (h *History) CurrentReading(t event.Time) *Reading {
	i := h.ReadingAt(t)
	if i < 0 || h.DeletedBetween(h.Readings[i].At, t) != 0 || h.StateAt(t).Status == event.Deleted {
		return nil
	}
	return &h.Readings[i]
}

// DeletedBetween returns the first time in (from, to] at which the pool was deleted, or 0.
func (h *History) DeletedBetween(from, to event.Time) event.Time {
	for i := h.PointAt(from) + 1; i < len(h.Points) && h.Points[i].At <= to; i++ {
		if h.Points[i].Status == event.Deleted {
			return h.Points[i].At
		}
	}
	return 0
}

// Scope says how much of a History is wanted.
type Scope uint8

// The scopes. With any but Everything, only the resizes and remarks may be made.
const (
	// ResizeTimes leaves out a resize's Remark, Ready and Definition, and Resizes only the last.
	ResizeTimes Scope = iota
	Resizes
	Everything
)

// Fold makes h the history of the pool that the events belong to. It reuses the memory
// of what h was before, and keeps no reference to the slice.
func (h *History) Fold(events []event.Event, scope Scope) {
	*h = History{Points: h.Points[:0], marks: h.marks[:0], Resizes: h.Resizes[:0], Timings: h.Timings[:0], Remarks: h.Remarks[:0]}
	f := newFold(h, events)
	defer f.recycle()
	f.sortEvents()
	f.pairStarts()
	f.placeUndated()
	f.datePolls()
	f.addAllocations()
	sortNearlySorted(f.moments, milliOfMoment, compareMoments)
	f.skipRemarks = scope == ResizeTimes && len(f.snapshots) == 0
	f.listResizes()
	h.listTimings()
	if scope == Everything || scope == Resizes && len(f.snapshots) > 0 {
		f.sweep()
		h.listMarks()
		f.relateResizes()
	}
}
