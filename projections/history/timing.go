package history

import (
	"slices"
	"sort"

	"tidemark/eventstore/event"
)

// A question about a fleet visits thousands of histories, none of which is in a cache, and mostly waits for memory.
// So a History also has, packed close, what such a question searches and what it adds up.

// Timing is what a table of durations needs of a resize, in a sixth of the memory.
type Timing struct {
	// At is Forever for an undated start.
	At event.Time
	// packed has the outcome and the direction in its low bytes, and above those the milliseconds, or one of the two marks.
	packed int64
}

const (
	notEnded = -2
	notTimed = -1
)

// Ended reports whether the resize has an end.
func (t Timing) Ended() bool { return t.packed>>16 != notEnded }

// Outcome is that of a resize that has ended.
func (t Timing) Outcome() Outcome { return Outcome(t.packed) }

// Direction is that of the resize.
func (t Timing) Direction() Direction { return Direction(t.packed >> 8) }

// Milliseconds is the duration, if the start and the end are both known.
func (t Timing) Milliseconds() (millis int64, timed bool) { return t.packed >> 16, t.packed >= 0 }

func (h *History) listTimings() {
	h.Timings = slices.Grow(h.Timings, len(h.Resizes))[:len(h.Resizes)]
	for i := range h.Resizes {
		r := &h.Resizes[i]
		millis := int64(notEnded)
		if r.Timed() {
			millis = max(0, r.Duration().Milliseconds())
		} else if r.End != 0 {
			millis = notTimed
		}
		h.Timings[i] = Timing{r.order(), millis<<16 | int64(r.Direction())<<8 | int64(r.Outcome)}
	}
}

// Started returns the indexes of the resizes whose At is in [from, to). Undated ones belong only to the whole of time.
func (h *History) Started(from, to event.Time) (first, end int) {
	if from == 0 && to == event.Forever {
		return 0, len(h.Timings)
	}
	search := func(t event.Time) int {
		return sort.Search(len(h.Timings), func(i int) bool { return h.Timings[i].At >= t })
	}
	return search(from), search(max(from, to))
}

// ResizesIn returns the resizes that Started picks.
func (h *History) ResizesIn(from, to event.Time) []Resize {
	first, end := h.Started(from, to)
	return h.Resizes[first:end]
}

// pointsPerMark is as many points as can be fetched from memory at once.
const pointsPerMark = 16

func (h *History) listMarks() {
	h.marks = slices.Grow(h.marks, len(h.Points)/pointsPerMark)
	for i := pointsPerMark; i < len(h.Points); i += pointsPerMark {
		h.marks = append(h.marks, h.Points[i].At)
	}
}

// PointAt returns the index of the point that holds at t, or -1 before the first.
func (h *History) PointAt(t event.Time) int {
	mark := sort.Search(len(h.marks), func(i int) bool { return h.marks[i] > t })
	first := mark * pointsPerMark
	near := h.Points[first:]
	if mark < len(h.marks) {
		near = near[:pointsPerMark]
	}
	return first + sort.Search(len(near), func(i int) bool { return near[i].At > t }) - 1
}
