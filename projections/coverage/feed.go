package coverage

import (
	"slices"
	"sort"

	"tidemark/eventstore/event"
)

// Feed is a scope's log, or its polls. The zero Feed has no records.
type Feed struct {
	Name string
	// First and Last are the times of its first and last records, and LastEvent is the position of the last.
	First, Last event.Time
	LastEvent   int64
	// OverdueAt is when the silence after Last becomes a gap. HasHabit says that it follows from the feed's own habit.
	OverdueAt event.Time
	HasHabit  bool
	// Gaps are in order. One that has not ended lasts until Forever.
	Gaps    []Gap
	Covered Spans

	// records has the distinct times of its records.
	records []event.Time
}

// Gap is a silence far outside a feed's habit, or a loss that its source reported.
type Gap struct {
	Span
	// Before and After are the positions of the records on either side. A loss stands in for those.
	Before, After int64
}

// Events returns the positions on either side of the gap.
func (g *Gap) Events() []int64 {
	if g.After == 0 || g.After == g.Before {
		return []int64{g.Before}
	}
	return []int64{g.Before, g.After}
}

// feedBuilder takes a feed's records in order of time.
type feedBuilder struct {
	Feed
	habit habit
	// gapSinceRecord says that there was a gap since the habit's last record.
	gapSinceRecord bool
}

// mark takes a sign that the feed works. It ends a silence, and says nothing of the habit.
func (b *feedBuilder) mark(at event.Time, position int64) {
	if b.First == 0 {
		b.First = at
	} else if at.Sub(b.Last) > b.habit.shortestGap && at > b.habit.overdueAt(b.Last) {
		b.Gaps = append(b.Gaps, Gap{Span{b.Last, at}, b.LastEvent, position})
		b.gapSinceRecord = true
	}
	b.Last = at
	b.LastEvent = position
}

// lose makes a gap of a span that ends no earlier than the last record, whatever records and marks lie in it.
func (b *feedBuilder) lose(span Span, position int64) {
	gap := Gap{Span{max(span.Since, b.First), span.Until}, position, position}
	if gap.Since >= b.Last {
		gap.Before = b.LastEvent
	}
	b.mark(span.Until, position)
	if gap.Length() == 0 {
		return
	}
	overlapped := sort.Search(len(b.Gaps), func(i int) bool { return b.Gaps[i].Until > gap.Since })
	if overlapped < len(b.Gaps) && b.Gaps[overlapped].Since <= gap.Since {
		gap.Since = b.Gaps[overlapped].Since
		gap.Before = b.Gaps[overlapped].Before
	}
	b.Gaps = append(b.Gaps[:overlapped], gap)
	b.gapSinceRecord = true
}

func (b *feedBuilder) record(at event.Time, position int64) {
	b.mark(at, position)
	b.habit.record(at, b.gapSinceRecord)
	b.gapSinceRecord = false
	n := len(b.records)
	if n == 0 || b.records[n-1] != at {
		b.records = append(b.records, at)
	}
}

func (b *feedBuilder) finish() Feed {
	f := b.Feed
	if f.First == 0 {
		return f
	}
	f.HasHabit = b.habit.formed()
	f.OverdueAt = b.habit.overdueAt(f.Last)
	f.findCovered()
	return f
}

func (f *Feed) findCovered() {
	gaps := make(Spans, 0, len(f.Gaps))
	for _, gap := range f.Gaps {
		gaps = gaps.With(gap.Span)
	}
	f.Covered = gaps.Outside(Span{f.First, event.Forever})
}

// Stopped reports whether the silence after the feed's last record is a gap.
func (f *Feed) Stopped() bool { return len(f.Gaps) > 0 && f.Gaps[len(f.Gaps)-1].Until == event.Forever }

func (f *Feed) stopsBy(t event.Time) bool { return f.First != 0 && t > f.OverdueAt && !f.Stopped() }

// stop makes the silence after the last record a gap. It changes no memory that copies of the feed share.
func (f *Feed) stop() {
	f.Gaps = append(slices.Clip(f.Gaps), Gap{Span: Span{f.Last, event.Forever}, Before: f.LastEvent})
	f.findCovered()
}

// TurnAfter returns when the nth turn after one that began at t did, or Forever.
func (f *Feed) TurnAfter(t event.Time, n int) event.Time {
	for range n {
		next := f.recordsUpTo(t.Add(TurnLength) - 1)
		if next == len(f.records) {
			return event.Forever
		}
		t = f.records[next]
	}
	return t
}

// TurnBefore returns the time of the last record before the turn that t may be part of, or 0.
func (f *Feed) TurnBefore(t event.Time) event.Time { return f.LastRecord(t.Add(-TurnLength)) }

// LastRecord returns the time of the last record up to t, or 0.
func (f *Feed) LastRecord(t event.Time) event.Time {
	n := f.recordsUpTo(t)
	if n == 0 {
		return 0
	}
	return f.records[n-1]
}

func (f *Feed) recordsUpTo(t event.Time) int {
	return sort.Search(len(f.records), func(i int) bool { return f.records[i] > t })
}
