// Package coverage works out when a scope was being collected, from the times at which it was heard from.
//
// Like a pool's history, it is a pure function of the set of events. docs/silence.md states the rules.
package coverage

import (
	"cmp"
	"slices"
	"sort"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/internal/nearsort"
)

// Scope is what is known of the collection of one scope. It must not be changed. The zero Scope was never heard from.
type Scope struct {
	Log, Polls Feed
	// First and Newest are the times of the first and the last record of either feed.
	First, Newest event.Time
	// Covered is when either feed was.
	Covered Spans
	// lists are the complete ones, in order.
	lists []List
}

// List is a complete list of a scope's pools, whose pages were polled from Since to At.
type List struct {
	Since, At event.Time
	Event     int64
}

// The names of the feeds.
const (
	LogName   = "log"
	PollsName = "polls"
)

// Of returns the coverage that a scope's contacts show, as of the newest of them. It reorders them.
func Of(contacts []eventstore.Contact) *Scope {
	nearsort.Stable(contacts,
		func(c *eventstore.Contact) int64 { return c.At.Milli() },
		func(a, b *eventstore.Contact) int { return cmp.Compare(a.At, b.At) })
	s := &Scope{}
	log := feedBuilder{Feed: Feed{Name: LogName}, habit: habit{feedRules: &logRules}}
	polls := feedBuilder{Feed: Feed{Name: PollsName}, habit: habit{feedRules: &pollRules}}
	for i := range contacts {
		c := &contacts[i]
		switch c.Kind {
		case event.NoContact:
			continue
		case event.LogContact:
			log.record(c.At, c.Position)
		case event.CaughtUpContact:
			log.mark(c.At, c.Position)
		case event.PollContact:
			polls.record(c.At, c.Position)
		case event.ListContact:
			polls.record(c.At, c.Position)
			s.lists = append(s.lists, List{cmp.Or(c.Since, c.At), c.At, c.Position})
		}
		s.First = cmp.Or(s.First, c.At)
		s.Newest = c.At
	}
	s.Log, s.Polls = log.finish(), polls.finish()
	s.judgeAsOf(s.Newest)
	return s
}

// Feeds returns those that have records.
func (s *Scope) Feeds() []*Feed {
	return slices.DeleteFunc([]*Feed{&s.Log, &s.Polls}, func(f *Feed) bool { return f.First == 0 })
}

// AsOf returns the coverage if nothing more was heard until t.
func (s *Scope) AsOf(t event.Time) *Scope {
	if !s.Log.stopsBy(t) && !s.Polls.stopsBy(t) {
		return s
	}
	later := *s
	later.judgeAsOf(t)
	return &later
}

func (s *Scope) judgeAsOf(t event.Time) {
	for _, feed := range s.Feeds() {
		if feed.stopsBy(t) {
			feed.stop()
		}
	}
	s.Covered = Union(slices.Concat(s.Log.Covered, s.Polls.Covered))
}

// GapFrom returns the first time from t on that lies in a gap of all feeds, or Forever.
func (s *Scope) GapFrom(t event.Time) event.Time {
	if s.First == 0 {
		return event.Forever
	}
	return s.Covered.FirstOutside(max(t, s.First))
}

// CoveredSince returns the start of the covered stretch that t lies in, or t.
func (s *Scope) CoveredSince(t event.Time) event.Time {
	if rest := s.Covered.from(t); len(rest) > 0 {
		return min(t, rest[0].Since)
	}
	return t
}

// Gaps returns the gaps that no feed covers. One that has not ended lasts until Forever.
func (s *Scope) Gaps() (gaps []Gap) {
	if s.First == 0 {
		return nil
	}
	for _, span := range s.Covered.Outside(Span{s.First, event.Forever}) {
		gaps = append(gaps, Gap{span, s.recordAt(span.Since), s.recordAt(span.Until)})
	}
	return gaps
}

// recordAt returns the position of a record at which a feed's gap began or ended at t, or 0.
func (s *Scope) recordAt(t event.Time) int64 {
	for _, feed := range s.Feeds() {
		i := sort.Search(len(feed.Gaps), func(i int) bool { return feed.Gaps[i].Until >= t })
		switch {
		case i == len(feed.Gaps):
		case feed.Gaps[i].Since == t:
			return feed.Gaps[i].Before
		case feed.Gaps[i].Until == t:
			return feed.Gaps[i].After
		}
	}
	return 0
}

// ListsIn returns the complete lists that were polled wholly after one time and before another.
func (s *Scope) ListsIn(after, before event.Time) []List {
	lists := s.lists[s.listsUpTo(after):]
	for len(lists) > 0 && lists[0].Since <= after {
		lists = lists[1:]
	}
	return lists[:sort.Search(len(lists), func(i int) bool { return lists[i].At >= before })]
}

func (s *Scope) listsUpTo(t event.Time) int {
	return sort.Search(len(s.lists), func(i int) bool { return s.lists[i].At > t })
}
