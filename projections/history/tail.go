package history

import (
	"slices"
	"sync"

	"tidemark/eventstore/event"
	"tidemark/projections/coverage"
)

// tail is what a history keeps of its sweep, so that the silence after the last observation can be judged again as of a later time.
type tail struct {
	scope *coverage.Scope
	sweepState
	unsettled unsettled
	at        event.Time
}

var tailSweepers = sync.Pool{New: func() any { return new(sweeper) }}

// AsOf returns the history if nothing more was heard until t. It differs from h only where the pool lapses or goes by then.
// It may then lack what ended before from, and is made in spare unless that is nil. A spare must serve for nothing else.
func (h *History) AsOf(t, from event.Time, spare *History) *History {
	if h.tail == nil || t <= h.judgedAt {
		return h
	}
	s := tailSweepers.Get().(*sweeper)
	defer tailSweepers.Put(s)
	s.resumeTail(h.tail, h, t)
	if s.judge(t, nil) == nothingHappens {
		return h
	}
	if spare == nil {
		spare = new(History)
	}
	spare.copyFrom(h, min(from, s.observedAt))
	s.resumeTail(h.tail, spare, t)
	s.findOpenEpisodes()
	s.Doubts = s.Doubts[:len(s.Doubts)-len(s.DoubtsFrom(s.observedAt))]
	s.finish(t)
	s.listMarks()
	return spare
}

func (s *sweeper) resumeTail(t *tail, h *History, asOf event.Time) {
	*s = sweeper{
		History: h, sharesResizes: true, scope: t.scope.AsOf(asOf),
		sweepState: t.sweepState, unsettled: t.unsettled, at: t.at, reasons: s.reasons[:0],
	}
}

// copyFrom makes h the part of whole from a time on, with points, doubts and episodes of its own, and as yet no marks.
func (h *History) copyFrom(whole *History, from event.Time) {
	reading := whole.ReadingAt(from)
	if reading >= 0 {
		from = whole.Readings[reading].At // the points since then say how long it holds
	}
	first := max(0, whole.PointAt(from-1))
	own := *h
	*h = *whole
	h.tail = nil
	h.marks = own.marks[:0]
	h.Points = own.Points[:0]
	h.Doubts = own.Doubts[:0]
	h.Points = append(h.Points, whole.Points[first:]...)
	h.Episodes = slices.Clone(whole.Episodes)
	if first > 0 {
		h.Since = max(h.Since, h.Points[0].At)
	}
	h.Doubts = append(h.Doubts, whole.DoubtsFrom(h.Since)...)
	for i := range h.Doubts {
		h.Doubts[i].Point -= int32(first)
	}
}
