package history

import (
	"slices"
	"sort"
	"unsafe"

	"tidemark/eventstore/event"
)

// Join returns the history of periods that follow each other, the last of which may be the open one. It changes none of them.
func Join(periods []*History) *History {
	last := periods[len(periods)-1]
	if len(periods) == 1 {
		return last
	}
	h := &History{
		Since: periods[0].Since, ClosedAt: last.ClosedAt, Earlier: periods[0].Earlier, Definitions: []Definition{{}},
		FirstEventAt: last.FirstEventAt, LastEventAt: last.LastEventAt, LastSeenAt: last.LastSeenAt, judgedAt: last.judgedAt,
	}
	h.reserveFor(periods)
	var definition int32
	for _, period := range periods {
		definition = h.extendBy(period)
	}
	if last.tail != nil {
		h.tail = last.tail.within(h, definition)
	}
	h.listTimings()
	h.listMarks()
	return h
}

func (h *History) reserveFor(periods []*History) {
	var points, resizes, readings, doubts int
	for _, period := range periods {
		points += len(period.Points)
		resizes += len(period.Resizes)
		readings += len(period.Readings)
		doubts += len(period.Doubts)
	}
	h.Points = make([]Point, 0, points)
	h.Resizes = make([]Resize, 0, resizes)
	h.Readings = make([]Reading, 0, readings)
	h.Doubts = make([]Doubt, 0, doubts)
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

// within returns the sweeper as it would be in a longer history, in which its state has the given definition.
func (s *sweeper) within(h *History, definition int32) *sweeper {
	moved := *s
	moved.History = h
	moved.state.Definition = definition
	moved.findOpenEpisodes()
	return &moved
}

func (s *sweeper) findOpenEpisodes() {
	for kind := range episodeKinds {
		s.open[kind] = s.openEpisode(kind) + 1
	}
}

// Bytes estimates the memory that the history holds.
func (h *History) Bytes() int64 {
	const perText = 256
	size := int64(unsafe.Sizeof(*h)) + bytesOf(h.Points) + bytesOf(h.marks) + bytesOf(h.Resizes) + bytesOf(h.Timings) +
		bytesOf(h.Readings) + bytesOf(h.Doubts) + bytesOf(h.newsAt) + bytesOf(h.repeatsAt) + bytesOf(h.Remarks) + bytesOf(h.Definitions)
	size += int64(len(h.Definitions)-1+len(h.Episodes)) * perText
	if h.tail != nil {
		size += int64(unsafe.Sizeof(*h.tail))
	}
	for i := range h.Readings {
		if i == 0 || &h.Readings[i].Parts[0] != &h.Readings[i-1].Parts[0] {
			size += bytesOf(h.Readings[i].Parts)
		}
	}
	return size
}

func bytesOf[T any](list []T) int64 {
	var element T
	return int64(cap(list)) * int64(unsafe.Sizeof(element))
}
