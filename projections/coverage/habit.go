package coverage

import (
	"cmp"
	"slices"
	"time"

	"tidemark/eventstore/event"
)

// TurnLength is how long after the first record of a turn others belong to it. One round of polls is several requests.
const TurnLength = event.Minute

const (
	// gapFactor is how many times the longest usual silence makes a gap.
	gapFactor = 3
	// silenceWithoutHabit makes a gap in a feed that has too few records to have a habit.
	silenceWithoutHabit = event.Week
	// A habit is that of the last habitSpan, or of the last habitTurns if those reach further back.
	habitSpan  = 4 * event.Week
	habitTurns = 200
	// usualGaps is how many gaps within a habit make silences of their length usual, so that a feed which has slowed down
	// is not taken for broken for ever.
	usualGaps = 3
	// weekendShift is how far a local weekend can lie from Saturday and Sunday in UTC.
	weekendShift = 12 * event.Hour
	weekend      = 2 * event.Day
)

// feedRules are what differs between a log, which follows people's work, and polls, which follow a clock.
type feedRules struct {
	shortestGap event.Duration
	// A feed has a habit after minTurns that span minAge.
	minTurns int
	minAge   event.Duration
	// restsAtWeekends gives Saturday and Sunday a habit of their own.
	restsAtWeekends bool
}

var (
	logRules  = feedRules{shortestGap: 2 * event.Hour, minTurns: 30, minAge: event.Day, restsAtWeekends: true}
	pollRules = feedRules{shortestGap: event.Hour, minTurns: 6}
)

// habit learns from a feed's records, in order of time, how long it may be silent. It never looks ahead.
type habit struct {
	*feedRules
	// turns has the time of each turn's first record.
	turns []event.Time
	// first and last are the times of the first and the last record.
	first, last event.Time
	// silences has those that are long enough to raise the limit above shortestGap.
	silences []silence
}

// silence is the time between two records, in two parts.
type silence struct {
	until             event.Time
	weekdays, weekend event.Duration
	wasGap            bool
}

// record takes the next record, and whether the silence before it had a gap.
func (h *habit) record(at event.Time, afterGap bool) {
	if h.last != 0 && gapFactor*at.Sub(h.last) > h.shortestGap {
		s := silence{until: at, wasGap: afterGap}
		if h.restsAtWeekends {
			s.weekend = weekendTime(Span{h.last, at})
		}
		s.weekdays = at.Sub(h.last) - s.weekend
		h.silences = append(h.silences, s)
	}
	if len(h.turns) == 0 || at.Sub(h.turns[len(h.turns)-1]) >= TurnLength {
		h.turns = append(h.turns, at)
	}
	h.first = cmp.Or(h.first, at)
	h.last = at
}

func (h *habit) formed() bool {
	return len(h.turns) >= h.minTurns && h.last.Sub(h.first) >= h.minAge
}

// overdueAt returns the time after which a silence that began at since is a gap.
func (h *habit) overdueAt(since event.Time) event.Time {
	if !h.formed() {
		return since.Add(silenceWithoutHabit)
	}
	limit := max(h.shortestGap, gapFactor*h.longest(func(s *silence) event.Duration { return s.weekdays }))
	if !h.restsAtWeekends {
		return since.Add(limit)
	}
	rest := gapFactor * h.longest(func(s *silence) event.Duration { return s.weekend })
	sawWeekend := weekendTime(Span{h.first, h.last}) >= weekend
	if !sawWeekend && weekendTime(Span{since, since.Add(limit + weekendShift)}) > 0 {
		limit += weekendShift
		rest = weekend
	}
	return addSkippingWeekends(since, limit, rest)
}

// since returns the time from which silences make the habit.
func (h *habit) since() event.Time {
	return min(h.last.Add(-habitSpan), h.turns[max(0, len(h.turns)-habitTurns)])
}

// longest returns the greatest usual value of one part of the recent silences.
func (h *habit) longest(part func(*silence) event.Duration) (usual event.Duration) {
	from := h.since()
	var gaps []event.Duration
	for i := len(h.silences) - 1; i >= 0 && h.silences[i].until > from; i-- {
		s := &h.silences[i]
		if s.wasGap {
			gaps = append(gaps, part(s))
		} else {
			usual = max(usual, part(s))
		}
	}
	if len(gaps) >= usualGaps {
		slices.Sort(gaps)
		usual = max(usual, gaps[len(gaps)-usualGaps])
	}
	return usual
}

// weekendTime returns how much of a span lies on Saturdays and Sundays.
func weekendTime(span Span) event.Duration {
	const firstSaturday = event.Time(-5 * event.Day) // 1970 began on a Thursday
	upTo := func(t event.Time) event.Duration {
		elapsed := t.Sub(firstSaturday)
		return elapsed/event.Week*weekend + min(elapsed%event.Week, weekend)
	}
	return upTo(span.Until) - upTo(span.Since)
}

// addSkippingWeekends returns t plus a duration, of which up to rest of weekend time is no part.
func addSkippingWeekends(t event.Time, duration, rest event.Duration) event.Time {
	for duration > 0 && rest > 0 {
		today := event.Day - event.Duration(t)%event.Day
		step := min(today, duration)
		day := t.UTC().Weekday()
		if day == time.Saturday || day == time.Sunday {
			step = min(today, rest)
			rest -= step
		} else {
			duration -= step
		}
		t = t.Add(step)
	}
	return t.Add(duration)
}
