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
	// DetailedFrom is the time from which it knows single records and lists.
	DetailedFrom event.Time
	// lists are the complete ones, in order.
	lists []List
	// later is the coverage once the next feed is overdue. All pools of the scope share it. It is nil if all feeds have stopped.
	later *Scope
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
// If from is not nil, they are those from its time on.
func Of(from *Checkpoint, contacts []eventstore.Contact) *Scope {
	b := resume(from, contacts)
	for i := range contacts {
		b.add(&contacts[i])
	}
	s := &Scope{Log: b.log.finish(), Polls: b.polls.finish(), First: b.first, Newest: b.newest, lists: b.lists}
	if from != nil {
		s.DetailedFrom = from.At
	}
	s.judgeAsOf(s.Newest)
	return s
}

// Checkpoints takes what Of takes, and returns a Checkpoint after about every so many contacts, up to a time.
func Checkpoints(from *Checkpoint, contacts []eventstore.Contact, every int, upTo event.Time) (checkpoints []*Checkpoint) {
	b := resume(from, contacts)
	var since event.Time
	if from != nil {
		since = from.At
	}
	taken := 0
	for i := 0; i < len(contacts) && contacts[i].At <= upTo; i++ {
		if taken >= every && contacts[i].At > contacts[i-1].At {
			checkpoints = append(checkpoints, b.checkpoint(since, contacts[i].At))
			since = contacts[i].At
			taken = 0
		}
		b.add(&contacts[i])
		taken++
	}
	return checkpoints
}

// CheckpointsAt returns the Checkpoint at each of some times, which are in order. It reorders the contacts, which must be all.
func CheckpointsAt(contacts []eventstore.Contact, times []event.Time) (checkpoints []*Checkpoint) {
	b := resume(nil, contacts)
	var since event.Time
	for _, at := range times {
		for ; len(contacts) > 0 && contacts[0].At < at; contacts = contacts[1:] {
			b.add(&contacts[0])
		}
		checkpoints = append(checkpoints, b.checkpoint(since, at))
		since = at
	}
	return checkpoints
}

// builder takes a scope's contacts in order of time.
type builder struct {
	log, polls    feedBuilder
	first, newest event.Time
	lists         []List
}

func newBuilder() builder {
	return builder{
		log:   feedBuilder{Feed: Feed{Name: LogName}, habit: habit{feedRules: &logRules}},
		polls: feedBuilder{Feed: Feed{Name: PollsName}, habit: habit{feedRules: &pollRules}},
	}
}

// resume sorts the contacts, and returns a builder that is ready for them.
func resume(from *Checkpoint, contacts []eventstore.Contact) *builder {
	nearsort.Stable(contacts,
		func(c *eventstore.Contact) int64 { return c.At.Milli() },
		func(a, b *eventstore.Contact) int {
			if a.At != b.At {
				return cmp.Compare(a.At, b.At)
			}
			return cmp.Compare(a.Position, b.Position)
		})
	if from == nil {
		b := newBuilder()
		return &b
	}
	return &from.checkpoint(from.At, from.At).builder // a copy
}

func (b *builder) add(c *eventstore.Contact) {
	switch c.Kind {
	case event.NoContact:
		return
	case event.LogContact:
		b.log.record(c.At, c.Position)
	case event.CaughtUpContact:
		b.log.mark(c.At, c.Position)
	case event.LossContact:
		if b.log.First == 0 {
			return // nothing was covered yet
		}
		b.log.lose(Span{c.Since, c.At}, c.Position)
	case event.PollContact:
		b.polls.record(c.At, c.Position)
	case event.ListContact:
		b.polls.record(c.At, c.Position)
		b.lists = append(b.lists, List{cmp.Or(c.Since, c.At), c.At, c.Position})
	}
	b.first = cmp.Or(b.first, c.At)
	b.newest = c.At
}

// Feeds returns those that have records.
func (s *Scope) Feeds() []*Feed {
	return slices.DeleteFunc([]*Feed{&s.Log, &s.Polls}, func(f *Feed) bool { return f.First == 0 })
}

// WithDetail returns the coverage with other single records and lists in place of its own.
func (s *Scope) WithDetail(d Detail) *Scope {
	mixed := *s
	mixed.DetailedFrom = d.from
	mixed.Log.records = d.log
	mixed.Polls.records = d.polls
	mixed.lists = d.lists
	mixed.foresee()
	return &mixed
}

// AsOf returns the coverage if nothing more was heard until t.
func (s *Scope) AsOf(t event.Time) *Scope {
	for s.later != nil && (s.Log.stopsBy(t) || s.Polls.stopsBy(t)) {
		s = s.later
	}
	return s
}

func (s *Scope) foresee() {
	due := event.Forever
	for _, feed := range s.Feeds() {
		if feed.stopsBy(due) {
			due = feed.OverdueAt
		}
	}
	s.later = nil
	if due != event.Forever {
		later := *s
		later.judgeAsOf(due + 1)
		s.later = &later
	}
}

func (s *Scope) judgeAsOf(t event.Time) {
	for _, feed := range s.Feeds() {
		if feed.stopsBy(t) {
			feed.stop()
		}
	}
	s.Covered = Union(slices.Concat(s.Log.Covered, s.Polls.Covered))
	s.foresee()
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
	rest := s.Covered.from(t)
	if len(rest) > 0 {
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
