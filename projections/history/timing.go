package history

import (
	"slices"
	"sort"

	"tidemark/eventstore/event"
)

// A question about a fleet visits thousands of histories, none of which is in a cache, and mostly waits for memory.
// So a History also has, packed close, what such a question searches and what it adds up.

// Timing is when a resize started and how it ended, in a sixth of the memory.
type Timing struct {
	// Start is Forever for an undated start.
	Start event.Time
	// packed has the outcome in its low byte, and above that the milliseconds, or -1 if there is no end.
	packed int64
}

// Ended reports whether the resize has an end.
func (t Timing) Ended() bool { return t.packed >= 0 }

// Outcome is that of the resize.
func (t Timing) Outcome() Outcome { return Outcome(t.packed) }

// Milliseconds is the duration of a resize that has ended.
func (t Timing) Milliseconds() int64 { return t.packed >> 8 }

func (h *History) listTimings() {
	h.Timings = slices.Grow(h.Timings, len(h.Resizes))[:len(h.Resizes)]
	for i := range h.Resizes {
		r, millis := &h.Resizes[i], int64(-1)
		if r.End != 0 {
			millis = max(0, r.Duration().Milliseconds())
		}
		h.Timings[i] = Timing{r.order(), millis<<8 | int64(r.Outcome)}
	}
}

// Started returns the indexes of the resizes that started in [from, to). Undated ones belong only to the whole of time.
func (h *History) Started(from, to event.Time) (first, end int) {
	if from == 0 && to == event.Forever {
		return 0, len(h.Timings)
	}
	search := func(t event.Time) int {
		return sort.Search(len(h.Timings), func(i int) bool { return h.Timings[i].Start >= t })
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
	first := pointsPerMark * sort.Search(len(h.marks), func(i int) bool { return h.marks[i] > t })
	index, near := first-1, h.Points[first:min(first+pointsPerMark, len(h.Points))]
	for i := range near {
		if near[i].At <= t {
			index++
		}
	}
	return index
}
