package history

import (
	"slices"
	"sort"

	"tidemark/eventstore/event"
)

// Join returns the history of periods that follow each other, the last of which may be the open one. It changes none of them.
// The result is made in spare, unless that is nil.
func Join(periods []*History, spare *History) *History {
	last := periods[len(periods)-1]
	if len(periods) == 1 {
		return last
	}
	h := spare
	if h == nil {
		h = new(History)
	}
	h.reset()
	h.Since = periods[0].Since
	h.Earlier = periods[0].Earlier
	h.Definitions = []Definition{{}}
	h.ClosedAt = last.ClosedAt
	h.FirstEventAt = last.FirstEventAt
	h.LastEventAt = last.LastEventAt
	h.LastSeenAt = last.LastSeenAt
	h.judgedAt = last.judgedAt
	h.reserveFor(periods)
	var definition int32
	for _, period := range periods {
		definition = h.extendBy(period)
	}
	if last.tail != nil {
		h.tail = new(*last.tail)
		h.tail.state.Definition = definition
	}
	h.listTimings()
	h.listMarks()
	return h
}

// reset empties the history, and keeps the memory of its long lists.
func (h *History) reset() {
	*h = History{
		Points: h.Points[:0], Resizes: h.Resizes[:0], Readings: h.Readings[:0], Doubts: h.Doubts[:0],
		newsAt: h.newsAt[:0], repeatsAt: h.repeatsAt[:0],
	}
}

func (h *History) reserveFor(periods []*History) {
	var points, resizes, readings, doubts, news, repeats int
	for _, period := range periods {
		points += len(period.Points)
		resizes += len(period.Resizes)
		readings += len(period.Readings)
		doubts += len(period.Doubts)
		news += len(period.newsAt)
		repeats += len(period.repeatsAt)
	}
	h.Points = slices.Grow(h.Points, points)
	h.Resizes = slices.Grow(h.Resizes, resizes)
	h.Readings = slices.Grow(h.Readings, readings)
	h.Doubts = slices.Grow(h.Doubts, doubts)
	h.newsAt = slices.Grow(h.newsAt, news)
	h.repeatsAt = slices.Grow(h.repeatsAt, repeats)
}

// extendBy adds the next period, without what that carried over. It returns the definition of the last point.
func (h *History) extendBy(next *History) int32 {
	continues := len(h.Points) > 0
	definitions := make([]int32, len(next.Definitions))
	for i := 1; i < len(definitions); i++ {
		if continues && int32(i) == next.Points[0].Definition {
			definitions[i] = h.Points[len(h.Points)-1].Definition
			continue
		}
		definitions[i] = int32(len(h.Definitions))
		h.Definitions = append(h.Definitions, next.Definitions[i])
	}

	var after event.Time
	if continues {
		h.Points = h.Points[:len(h.Points)-1]
		after = next.Since
	}
	firstPoint := int32(len(h.Points))
	for _, p := range next.Points {
		p.Definition = definitions[p.Definition]
		h.Points = append(h.Points, p)
	}
	for _, d := range next.Doubts {
		d.Point += firstPoint
		h.Doubts = append(h.Doubts, d)
	}
	for _, r := range next.Resizes {
		r.Definition = definitions[r.Definition]
		r.Remark += int32(len(h.Remarks))
		h.Resizes = append(h.Resizes, r)
	}
	h.Remarks = append(h.Remarks, next.Remarks...)
	h.Readings = append(h.Readings, next.Readings[next.ReadingAt(after)+1:]...)
	h.newsAt = append(h.newsAt, timesAfter(next.newsAt, after)...)
	h.repeatsAt = append(h.repeatsAt, timesAfter(next.repeatsAt, after)...)
	for _, episode := range next.Episodes {
		open := -1
		if episode.Since <= after {
			open = h.openEpisode(episode.Kind)
		}
		if open >= 0 {
			h.Episodes[open] = episode
		} else {
			h.Episodes = append(h.Episodes, episode)
		}
	}
	return h.Points[len(h.Points)-1].Definition
}

func timesAfter(times []event.Time, t event.Time) []event.Time {
	return times[sort.Search(len(times), func(i int) bool { return times[i] > t }):]
}

// openEpisode returns the index of the episode of a kind that has not ended, or -1.
func (h *History) openEpisode(kind EpisodeKind) int {
	for i, episode := range slices.Backward(h.Episodes) {
		if episode.Kind == kind && episode.Until == 0 {
			return i
		}
	}
	return -1
}

func (s *sweeper) findOpenEpisodes() {
	for kind := range episodeKinds {
		s.open[kind] = s.openEpisode(kind) + 1
	}
}
