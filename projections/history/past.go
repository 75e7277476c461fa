package history

import (
	"slices"
	"sort"

	"tidemark/eventstore/event"
)

// UpTo returns what had happened by t, for an answer about that moment. Resizes and episodes that ended later
// are under way in it. Its sizes are those of h, so a later observation has still settled them. It has no doubts.
func (h *History) UpTo(t event.Time) *History {
	past := &History{
		Since: h.Since, Earlier: h.Earlier,
		Points:      h.Points[:h.PointAt(t)+1],
		Readings:    h.Readings[:h.ReadingAt(t)+1],
		Definitions: h.Definitions,
		Remarks:     h.Remarks,
		LastEventAt: lastUpTo(h.newsAt, t),
	}
	past.marks = h.marks[:max(0, len(past.Points)-1)/pointsPerMark]
	past.LastSeenAt = h.LastSeenBy(t)
	past.newsAt = h.newsAt
	past.repeatsAt = h.repeatsAt
	if h.FirstEventAt <= t {
		past.FirstEventAt = h.FirstEventAt
	}
	past.takeResizes(h, t)
	for _, episode := range h.Episodes {
		if episode.Since <= t {
			past.Episodes = append(past.Episodes, episode.upTo(t))
		}
	}
	return past
}

// LastSeenBy returns the time of the last observation up to t, or 0.
func (h *History) LastSeenBy(t event.Time) event.Time {
	return max(lastUpTo(h.newsAt, t), lastUpTo(h.repeatsAt, t))
}

func lastUpTo(times []event.Time, t event.Time) event.Time {
	n := sort.Search(len(times), func(i int) bool { return times[i] > t })
	if n == 0 {
		return 0
	}
	return times[n-1]
}

func (h *History) takeResizes(whole *History, t event.Time) {
	_, end := whole.Started(1, t+1)
	h.Resizes = slices.Clone(whole.Resizes[:end])
	h.Timings = whole.Timings[:end]
	for i := range h.Resizes {
		r := &h.Resizes[i]
		if r.Ready > t {
			r.Ready = 0
		}
		switch {
		case r.End > t:
			r.Outcome = InProgress
			r.Remark = 0
			r.End = 0
			r.CompleteEvent = 0
			r.To = event.Size{}
		case r.Outcome == Unknown && r.End == 0 && i == end-1 && h.StateAt(t) != nil && isMoving(h.StateAt(t).Status):
			r.Outcome = InProgress
		}
	}
}

func (s Episode) upTo(t event.Time) Episode {
	if s.Until > t {
		s.Until = 0
	}
	n := sort.Search(len(s.reports), func(i int) bool { return s.reports[i].at > t })
	if n > 0 && n < len(s.reports) {
		last := s.reports[n-1]
		s.Events = s.Events[:n]
		s.Error = last.error
		s.To = last.refused
	}
	return s
}
