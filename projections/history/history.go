// Package history folds one pool's events into what the pool did.
//
// Fold is a pure function of the set of events and of their scope's coverage: order and repetition do not matter,
// but for undated starts, which have only their place in the log. So late arrivals, retractions, rebuilds and
// "as known at" need no logic of their own. docs/meanings.md and docs/silence.md state the rules.
package history

import (
	"slices"
	"sort"

	"tidemark/eventstore/event"
	"tidemark/internal/nearsort"
	"tidemark/projections/coverage"
)

// History is what is known of one pool. It must not be changed once it is folded.
type History struct {
	// Since is 0 unless it goes on from a period that ended then. It begins with what held at that time,
	// and Earlier says a little of the rest.
	// ClosedAt is 0 unless it ends with a period.
	Since, ClosedAt event.Time
	Earlier         Earlier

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
	Episodes []Episode
	// Doubts are in order of time, and do not overlap.
	Doubts []Doubt

	// newsAt has the times of the events that told something new, and repeatsAt those of the other observations.
	newsAt, repeatsAt []event.Time
	// judgedAt is the time as of which the silence after the last observation was judged.
	// tail is the sweep just before that, if the pool may yet lapse or go.
	judgedAt event.Time
	tail     *tail
}

// State is what a pool is like at one time.
type State struct {
	Current, Target event.Size
	Used            event.Count
	// LastSize is the size that is no longer believed, from a lapse until the next report of one.
	LastSize   event.Count
	Definition int32
	Status     event.Status
	Autoscale  event.Flag
}

// Point is a change of state.
type Point struct {
	At event.Time
	// Event is the position of the event that made the change.
	Event int64
	State
	// Short is how far Current is short of Target.
	Short event.Count
}

// Gone reports whether the pool is deleted or has lapsed, so that nothing from before holds any more.
func (s *State) Gone() bool { return s.Status == event.Deleted || s.Status == event.Lapsed }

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
	// Error is the commonest among the nodes, or nil.
	Error *event.Result
	// In one that a period carried over, outdated says that it had stopped holding, and gone that the pool had gone since.
	outdated, gone bool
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

// Total returns how many nodes were counted.
func (r *Reading) Total() (total event.Count) {
	for i := range r.Parts {
		total = total.Plus(r.Parts[i].States.Total())
	}
	return total
}

// In returns how many nodes were in a state.
func (r *Reading) In(state event.NodeState) (count event.Count) {
	for i := range r.Parts {
		count = count.Plus(r.Parts[i].States[state])
	}
	return count
}

// Usable returns how many nodes could run work.
func (r *Reading) Usable() event.Count { return r.In(event.Idle).Plus(r.In(event.Running)) }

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

// ReadingUntil returns when reading i stops holding, however young it is: at the next, when the pool goes,
// or when the pool shrinks below the nodes that it counted. That may be Forever.
func (h *History) ReadingUntil(i int) event.Time {
	r := &h.Readings[i]
	until := event.Forever
	if r.outdated {
		return r.At
	}
	if i+1 < len(h.Readings) {
		until = h.Readings[i+1].At
	}
	for p := h.PointAt(max(r.At, h.Since)) + 1; p < len(h.Points) && h.Points[p].At < until; p++ {
		size := h.Points[p].Current.Total
		changed := p == 0 || size != h.Points[p-1].Current.Total
		if h.Points[p].Gone() || changed && size.Known() && size < r.Total() {
			return h.Points[p].At
		}
	}
	return until
}

// CurrentReading returns the latest reading at or before t, or nil if the pool has been deleted or has lapsed since.
func (h *History) CurrentReading(t event.Time) *Reading {
	i := h.ReadingAt(t)
	if i < 0 || h.Readings[i].gone || h.GoneBetween(h.Readings[i].At, t) != 0 || h.StateAt(t).Gone() {
		return nil
	}
	return &h.Readings[i]
}

// GoneBetween returns the first time in (from, to] at which the pool was deleted or lapsed, or 0.
func (h *History) GoneBetween(from, to event.Time) event.Time {
	for i := h.PointAt(from) + 1; i < len(h.Points) && h.Points[i].At <= to; i++ {
		if h.Points[i].Gone() {
			return h.Points[i].At
		}
	}
	return 0
}

// Depth says how much of a History is wanted.
type Depth uint8

// The depths. Each has all that the one before has.
const (
	// ResizeTimes has the resizes without their Remark, Ready, Trigger and Definition, and Resizes has them whole.
	ResizeTimes Depth = iota
	Resizes
	// Sizes adds the points, and Doubts the doubts. Most of a polled pool's history is the rest: its readings and times of observations.
	Sizes
	Doubts
	Everything
)

// Fold makes h the history of the pool that the events belong to, as of its scope's newest record. If any event is undated,
// they must be in the order of their arrival. Fold may change them, and keeps no reference to the slice.
// It reuses the memory of what h was before.
func (h *History) Fold(events []event.Event, scope *coverage.Scope, depth Depth) {
	f := h.startFold(nil, events, scope)
	defer f.recycle()
	_ = f.run(depth) // with no period before, nothing can reach back
}

// FoldOpen is Fold for the events after the last period. Its only error is ErrReachesBack.
func (h *History) FoldOpen(opening *Closing, events []event.Event, scope *coverage.Scope) error {
	f := h.startFold(opening, events, scope)
	defer f.recycle()
	return f.run(Everything)
}

func (h *History) startFold(opening *Closing, events []event.Event, scope *coverage.Scope) *fold {
	*h = History{
		Points: h.Points[:0], marks: h.marks[:0], Resizes: h.Resizes[:0], Timings: h.Timings[:0], Definitions: noDefinitions,
		Remarks: append(h.Remarks[:0], Remark{}), Doubts: h.Doubts[:0], newsAt: h.newsAt[:0], repeatsAt: h.repeatsAt[:0],
	}
	f := newFold(h, events, scope)
	if opening != nil {
		h.continueFrom(&opening.carried)
		f.opening = opening
		f.polls = opening.polls
		f.follow = opening.follow
	}
	return f
}

func (f *fold) run(depth Depth) error {
	h := f.history
	f.sortEvents()
	f.pairStarts()
	f.placeUndated()
	f.datePolls()
	f.addAllocations()
	nearsort.StableIn(&f.spare, f.moments, milliOfMoment, compareMoments)
	f.confirmClosePolls()
	if f.opening != nil && f.eventsReachBack() {
		return ErrReachesBack
	}
	f.followPolls()
	f.skipRemarks = depth == ResizeTimes && len(f.snapshots) == 0
	f.listResizes()
	h.listTimings()
	if depth >= Sizes || depth == Resizes && (!f.hasOnlyResizes() || h.isResizing()) {
		f.sweep()
		h.listMarks()
		f.relateResizes()
	}
	if depth >= Resizes {
		f.findTriggers()
	}
	if f.opening != nil && f.sweepReachesBack() {
		return ErrReachesBack
	}
	return nil
}

func (h *History) isResizing() bool {
	return slices.ContainsFunc(h.Timings, func(t Timing) bool { return t.Outcome() == InProgress })
}
