package acceptance

import (
	"slices"
	"time"

	"tidemark/internal/simulate"
)

const (
	oneDay  = 24 * time.Hour
	oneWeek = 7 * oneDay
)

// modelScope is what was heard of one account.
type modelScope struct {
	log, polls feed
	lists      []time.Time
}

// feed has the times of its records in order.
type feed struct {
	isLog   bool
	records []time.Time
}

func (s *modelScope) hear(observations []observation) {
	for _, o := range observations {
		switch {
		case o.at.IsZero():
		case o.logged():
			s.log.records = append(s.log.records, o.at)
		default:
			s.polls.records = append(s.polls.records, o.at)
		}
	}
	for _, f := range []*feed{&s.log, &s.polls} {
		slices.SortFunc(f.records, time.Time.Compare)
		f.records = slices.Compact(f.records)
	}
}

// newest returns the time of the scope's newest record, or t if that is later.
func (s *modelScope) newest(t time.Time) time.Time {
	return slices.MaxFunc(slices.Concat(s.log.records, s.polls.records, []time.Time{t}), time.Time.Compare)
}

// turns returns the records that begin one.
func turns(records []time.Time) (turns []time.Time) {
	for _, at := range records {
		if len(turns) == 0 || at.Sub(turns[len(turns)-1]) >= time.Minute {
			turns = append(turns, at)
		}
	}
	return turns
}

// silence is the time between two records of a feed.
type silence struct {
	simulate.Period
	// weekend is the part of it on Saturdays and Sundays, in a log.
	weekday, weekend time.Duration
	gap              bool
}

func (f feed) silence(from, to time.Time) silence {
	s := silence{Period: simulate.Period{From: from, To: to}}
	for midnight := from.Truncate(oneDay); midnight.Before(to); midnight = midnight.Add(oneDay) {
		part := s.Overlap(simulate.Period{From: midnight, To: midnight.Add(oneDay)})
		if f.isLog && (midnight.Weekday() == time.Saturday || midnight.Weekday() == time.Sunday) {
			s.weekend += part
		} else {
			s.weekday += part
		}
	}
	return s
}

// gaps judges each silence by those before it. The last runs until asOf.
// The model is for less than four weeks, so a habit forgets nothing.
func (f feed) gaps(asOf time.Time) (gaps []simulate.Period) {
	var past []silence
	for i, at := range f.records {
		end := never
		if i+1 < len(f.records) {
			end = f.records[i+1]
		}
		s := f.silence(at, earlier(end, asOf))
		s.gap = s.To.Sub(at) > time.Hour && f.isGap(s, f.records[:i+1], past)
		if s.gap {
			gaps = append(gaps, simulate.Period{From: at, To: end})
		}
		past = append(past, s)
	}
	return gaps
}

func (f feed) isGap(s silence, before []time.Time, past []silence) bool {
	least, hasHabit := time.Hour, len(turns(before)) >= 6
	if f.isLog {
		least, hasHabit = 2*time.Hour, len(turns(before)) >= 30 && s.From.Sub(before[0]) >= oneDay
	}
	if !hasHabit {
		return s.To.Sub(s.From) > oneWeek
	}

	weekday := max(least, 3*longestUsual(past, func(s silence) time.Duration { return s.weekday }))
	weekend := max(least, 3*longestUsual(past, func(s silence) time.Duration { return s.weekend }))
	if s.weekend > 0 && f.silence(before[0], s.From).weekend < 2*oneDay {
		return s.weekday > weekday+12*time.Hour
	}
	return s.weekday > weekday || s.weekend > weekend
}

// longestUsual returns the greatest of one part of some silences. A gap counts only if three were as long.
func longestUsual(silences []silence, part func(silence) time.Duration) (longest time.Duration) {
	var gaps []time.Duration
	for _, s := range silences {
		if s.gap {
			gaps = append(gaps, part(s))
		} else {
			longest = max(longest, part(s))
		}
	}
	if len(gaps) >= 3 {
		slices.Sort(gaps)
		longest = max(longest, gaps[len(gaps)-3])
	}
	return longest
}

// coverage is a scope's feeds, judged as of one time.
type coverage struct {
	*modelScope
	asOf              time.Time
	logGaps, pollGaps []simulate.Period
}

func (s *modelScope) coverage(asOf time.Time) coverage {
	return coverage{s, asOf, s.log.gaps(asOf), s.polls.gaps(asOf)}
}

// logCovers reports whether the log was covered throughout a period.
func (c coverage) logCovers(from, to time.Time) bool {
	overlaps := func(gap simulate.Period) bool { return gap.From.Before(to) && gap.To.After(from) }
	return len(c.log.records) > 0 && !c.log.records[0].After(from) && !slices.ContainsFunc(c.logGaps, overlaps)
}

// logUncoveredFrom returns the first time from t on at which the log is not covered, or never.
func (c coverage) logUncoveredFrom(t time.Time) time.Time {
	if !c.logCovers(t, t.Add(time.Microsecond)) {
		return t
	}
	for _, gap := range c.logGaps {
		if gap.From.After(t) {
			return gap.From
		}
	}
	return never
}

// silentAt reports whether all the feeds that had begun by t were in a gap then.
func (c coverage) silentAt(t time.Time) bool {
	silent := func(f feed, gaps []simulate.Period) bool {
		inGap := slices.ContainsFunc(gaps, func(gap simulate.Period) bool { return gap.Contains(t) })
		return inGap || len(f.records) == 0 || f.records[0].After(t)
	}
	return silent(c.log, c.logGaps) && silent(c.polls, c.pollGaps)
}

// firstGap returns the start of the first gap in all feeds from t on, or never.
func (c coverage) firstGap(t time.Time) time.Time {
	first := never
	for _, gap := range slices.Concat(c.logGaps, c.pollGaps) {
		start := later(gap.From, t)
		if gap.Contains(start) && c.silentAt(start) {
			first = earlier(first, start)
		}
	}
	return first
}

var never = time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)

func earlier(a, b time.Time) time.Time { return slices.MinFunc([]time.Time{a, b}, time.Time.Compare) }

func later(a, b time.Time) time.Time { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) }
