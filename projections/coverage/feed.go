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

	turns []event.Time
}

// Gap is a silence far outside a feed's habit.
type Gap struct {
	Span
	// Before and After are the positions of the records on either side.
	Before, After int64
}

// Events returns the positions on either side of the gap.
func (g *Gap) Events() []int64 {
	if g.After == 0 {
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
	b.Last, b.LastEvent = at, position
}

func (b *feedBuilder) record(at event.Time, position int64) {
	b.mark(at, position)
	b.habit.record(at, b.gapSinceRecord)
	b.gapSinceRecord = false
}

func (b *feedBuilder) finish() Feed {
	f := b.Feed
	if f.First == 0 {
		return f
	}
	f.turns = b.habit.turns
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

// TurnAfter returns when the nth turn that began after t did, or Forever.
func (f *Feed) TurnAfter(t event.Time, n int) event.Time {
	i := f.turnsUpTo(t) + n - 1
	if i >= len(f.turns) {
		return event.Forever
	}
	return f.turns[i]
}

// TurnBefore returns when the last turn that was over by t began, or 0.
func (f *Feed) TurnBefore(t event.Time) event.Time { return f.LastTurn(t.Add(-TurnLength)) }

// LastTurn returns when the last turn that had begun by t did, or 0.
func (f *Feed) LastTurn(t event.Time) event.Time {
	n := f.turnsUpTo(t)
	if n == 0 {
		return 0
	}
	return f.turns[n-1]
}

func (f *Feed) turnsUpTo(t event.Time) int {
	return sort.Search(len(f.turns), func(i int) bool { return f.turns[i] > t })
}
