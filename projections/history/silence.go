package history

import (
	"slices"

	"tidemark/eventstore/event"
	"tidemark/projections/coverage"
)

// What the time between a pool's observations, and after the last, is taken to mean. docs/silence.md states the rules.
const (
	// closePolls is how far apart two polls may be to confirm the time between them: 15 minutes, and some slack for cron.
	closePolls = 15*event.Minute + 30*event.Second
	// deletionTakes is how long after its start a deletion is taken to be over.
	deletionTakes = event.Hour
	// A pool lapses once it has missed so many turns, and is silent for so long.
	missedTurns    = 3
	missedTurnsFor = event.Hour
	// autoPoolLasts is how long a silent auto pool is believed to be there.
	autoPoolLasts = event.Day
	// creationSlack is how much later than a pool's first observation its own creation may be dated.
	creationSlack = 10 * event.Minute
)

// cadence is how often something happens to a pool: the last few intervals between its turns.
type cadence struct {
	last      event.Time
	intervals [5]event.Duration
	count     int
}

func (c *cadence) add(at event.Time) {
	if c.last != 0 && at.Sub(c.last) < coverage.TurnLength {
		return
	}
	if c.last != 0 {
		copy(c.intervals[1:], c.intervals[:])
		c.intervals[0] = at.Sub(c.last)
		c.count = min(c.count+1, len(c.intervals))
	}
	c.last = at
}

// usual returns the median interval, or 0 if there is none.
func (c *cadence) usual() event.Duration {
	sorted := c.intervals
	slices.Sort(sorted[:c.count])
	return sorted[c.count/2]
}

// patience is how long a pool with this cadence may be silent.
func (c *cadence) patience() event.Duration { return max(missedTurns*c.usual(), missedTurnsFor) }

// verdict is what becomes of a pool in a silence. A time is Forever for what does not happen.
type verdict struct {
	lapsedAt, deletedAt event.Time
	// deletedBy is the position of the event that shows the deletion.
	deletedBy int64
}

var nothingHappens = verdict{lapsedAt: event.Forever, deletedAt: event.Forever}

// judge decides on the silence from the last observation until a time, and notes the doubts that come with it.
// next is the observation that ends it, or nil. A silence that nothing ends is judged as of until, and lasts for ever.
func (s *sweeper) judge(until event.Time, next *event.Event) verdict {
	silence := coverage.Span{Since: s.observedAt.WholeMilli(), Until: until.WholeMilli()}
	v := nothingHappens
	listed := s.judgeDeletion(&v, silence, next)
	sameLife := next != nil && v.deletedAt == event.Forever

	doubted := reason{Span: coverage.Span{Since: s.observedAt, Until: v.deletedAt}}
	if sameLife {
		doubted.Until = until
	}
	logged := s.scope.Log.Covered.Covers(silence)
	if next != nil && (!logged || s.state.Status == event.Deleting) && !s.reachesBack(silence, next) {
		s.unloggedUntil = silence.Until
	}
	if s.counted.Total != 0 {
		s.doubt(reason{Span: doubted.Span, bounds: bounds{}.with(s.counted)})
	}
	switch {
	case s.Definitions[s.state.Definition].Configured || s.state.Status == event.Failed:
		return v
	case sameLife && (logged || s.reachesBack(silence, next)):
		return v
	case listed && v.deletedAt.Sub(silence.Since) <= closePolls:
		return v
	}

	silence.Until = min(silence.Until, v.deletedAt)
	if s.state.Status != event.Deleting {
		v.lapsedAt = s.lapseIn(silence, next != nil)
	}
	doubted.assumed = true
	s.doubt(doubted)
	switch {
	case sameLife:
		s.uncover(coverage.Span{Since: s.observedAt, Until: max(until, next.Seen)})
	case listed:
		s.uncover(coverage.Span{Since: s.observedAt, Until: min(v.lapsedAt, v.deletedAt)})
	case s.polls.last != 0 && s.pollsAreSparse():
		s.uncover(coverage.Span{Since: s.observedAt.Add(closePolls), Until: min(v.lapsedAt, v.deletedAt)})
	}
	return v
}

// pollsAreSparse goes by the pool's own polls or, if it has had only one, by its scope's.
func (s *sweeper) pollsAreSparse() bool {
	if s.polls.count > 0 {
		return s.polls.usual() > closePolls
	}
	return s.polls.last.Sub(s.scope.Polls.TurnBefore(s.polls.last)) > closePolls &&
		s.scope.Polls.TurnAfter(s.polls.last, 1).Sub(s.polls.last) > closePolls
}

// uncover notes that the pool was not covered in a span, except where the log was.
func (s *sweeper) uncover(span coverage.Span) {
	for _, part := range s.scope.Log.Covered.Outside(span) {
		s.doubt(reason{Span: part, uncovered: true})
	}
}

// reachesBack reports whether polls, or the event that ends a silence, show what the pool did throughout it.
func (s *sweeper) reachesBack(silence coverage.Span, next *event.Event) bool {
	return s.confirmed.Covers(silence) || next != nil && next.Began != 0 && next.Began.WholeMilli() <= silence.Since
}

// judgeDeletion notes in v when the pool went in a silence, if it did. It reports whether a list shows that.
func (s *sweeper) judgeDeletion(v *verdict, silence coverage.Span, next *event.Event) (listed bool) {
	created := s.recreatedAt(next)
	if created != 0 {
		v.deletedAt = min(created, silence.Until)
		v.deletedBy = next.Position
	}
	if s.state.Status == event.Deleting && !s.reachesBack(silence, next) {
		over := s.deletingSince.Add(deletionTakes)
		if over <= s.observedAt {
			over = s.observedAt.Add(deletionTakes)
		}
		if over <= min(silence.Until, v.deletedAt) {
			v.deletedAt = over
			v.deletedBy = s.observedBy
		}
	}
	before := silence.Until
	if next == nil {
		before = event.Forever
	}
	lists := s.scope.ListsIn(silence.Since, min(before, v.deletedAt))
	if len(lists) == 0 {
		return false
	}
	if next != nil {
		s.lackedAt = append(s.lackedAt, lists[0].At)
	}
	if s.existedAt(lists[0].At, next) {
		return false
	}
	v.deletedAt = lists[0].At
	v.deletedBy = lists[0].Event
	return true
}

// recreatedAt returns when the pool that an event speaks of was made, if that is not the pool in hand, and else 0.
func (s *sweeper) recreatedAt(next *event.Event) event.Time {
	if next == nil {
		return 0
	}
	created := createdAt(next)
	isLater := created.Sub(s.firstObservedAt) > creationSlack || s.state.Status == event.Deleting
	if created <= s.observedAt || !isLater {
		return 0
	}
	return created
}

func createdAt(e *event.Event) event.Time {
	if e.Kind == event.Create {
		return e.At
	}
	return extraOf(e).Created
}

// existedAt reports whether later observations, of which next is the first, show that the pool was still there at t.
func (s *sweeper) existedAt(t event.Time, next *event.Event) bool {
	switch {
	case s.existed.FirstOutside(t) > t:
		return true
	case next == nil || next.Contact().Kind != event.LogContact || s.recreatedAt(next) != 0:
		return false
	case next.Kind == event.DeleteStart || next.Kind == event.DeleteComplete:
		return true
	case next.Kind == event.ResizeStart && next.Current.Total.Int() > 0 || next.Began != 0 && next.Began <= t:
		return true
	}
	// The log would have told of a new pool's creation.
	return s.scope.Log.Covered.Covers(coverage.Span{Since: t, Until: next.At.WholeMilli()})
}

// lapseIn returns when the size lapses in a silence, or Forever.
func (s *sweeper) lapseIn(silence coverage.Span, heardAgain bool) event.Time {
	since := silence.Since
	at := s.scope.GapFrom(since)
	if s.autoPool {
		at = min(at, since.Add(autoPoolLasts))
	}
	missed := func(c *cadence, feed *coverage.Feed) event.Time {
		return max(since.Add(c.patience()), feed.TurnAfter(since, missedTurns))
	}
	// One poll shows no cadence. If another follows, the pool may only be polled less often than others.
	if s.polls.count > 0 || s.polls.last != 0 && !heardAgain {
		at = min(at, s.scope.Log.Covered.FirstOutside(missed(&s.polls, &s.scope.Polls)))
	}
	runs := &s.evaluations
	if runs.count >= 2 && s.state.Autoscale != event.No && since.Sub(runs.last) <= runs.patience() {
		at = min(at, missed(runs, &s.scope.Log))
	}
	at = max(at, since.Add(event.Millisecond)) // the observation itself stands
	if at > silence.Until || at == silence.Until && heardAgain {
		return event.Forever
	}
	return at
}
