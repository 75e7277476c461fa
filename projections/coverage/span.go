package coverage

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"tidemark/eventstore/event"
)

// Span is the time from Since up to, and without, Until.
type Span struct {
	Since, Until event.Time
}

// MonthOf returns the month, in UTC, that t lies in.
func MonthOf(t event.Time) Span {
	year, month, _ := t.UTC().Date()
	first := time.Date(year, month, 1, 0, 0, 0, 0, time.UTC)
	return Span{Since: event.TimeOf(first), Until: event.TimeOf(first.AddDate(0, 1, 0))}
}

// Length is 0 for a span that ends before it begins.
func (s Span) Length() event.Duration { return max(0, s.Until.Sub(s.Since)) }

// Within returns the part of s that lies in window.
func (s Span) Within(window Span) Span {
	return Span{max(s.Since, window.Since), min(s.Until, window.Until)}
}

// Spans is a set of times. Its spans are sorted, not empty, and do not touch.
type Spans []Span

// Union sorts and joins spans in place.
func Union(spans []Span) Spans {
	slices.SortFunc(spans, func(a, b Span) int { return cmp.Compare(a.Since, b.Since) })
	joined := Spans(spans[:0])
	for _, span := range spans {
		joined = joined.With(span)
	}
	return joined
}

// With adds a span that begins no earlier than the set's last. It may reuse the set's memory.
func (ss Spans) With(span Span) Spans {
	last := len(ss) - 1
	switch {
	case span.Length() == 0:
		return ss
	case last >= 0 && span.Since <= ss[last].Until:
		ss[last].Until = max(ss[last].Until, span.Until)
		return ss
	}
	return append(ss, span)
}

// Insert adds any span that is not empty. It may reuse the set's memory.
func (ss Spans) Insert(span Span) Spans {
	first := len(ss) - len(ss.from(span.Since-1))
	end := first
	for ; end < len(ss) && ss[end].Since <= span.Until; end++ {
		span = Span{min(span.Since, ss[end].Since), max(span.Until, ss[end].Until)}
	}
	return slices.Replace(ss, first, end, span)
}

// from returns the spans that end after t.
func (ss Spans) from(t event.Time) Spans {
	return ss[sort.Search(len(ss), func(i int) bool { return ss[i].Until > t }):]
}

// FirstOutside returns the first time from t on that is not in the set.
func (ss Spans) FirstOutside(t event.Time) event.Time {
	rest := ss.from(t)
	if len(rest) > 0 && rest[0].Since <= t {
		return rest[0].Until
	}
	return t
}

// FirstInside returns the first time from t on that is in the set, or Forever.
func (ss Spans) FirstInside(t event.Time) event.Time {
	rest := ss.from(t)
	if len(rest) == 0 {
		return event.Forever
	}
	return max(t, rest[0].Since)
}

// Covers reports whether all of a span is in the set.
func (ss Spans) Covers(span Span) bool { return ss.FirstOutside(span.Since) >= span.Until }

// Inside returns the parts of window that are in the set.
func (ss Spans) Inside(window Span) (parts Spans) {
	for _, span := range ss.from(window.Since) {
		if span.Since >= window.Until {
			break
		}
		parts = parts.With(span.Within(window))
	}
	return parts
}

// Outside returns the parts of window that are not in the set.
func (ss Spans) Outside(window Span) (parts Spans) {
	for _, span := range ss.Inside(window) {
		parts = parts.With(Span{window.Since, span.Since})
		window.Since = span.Until
	}
	return parts.With(window)
}

// Length adds up the spans.
func (ss Spans) Length() (total event.Duration) {
	for _, span := range ss {
		total += span.Length()
	}
	return total
}

// LengthIn adds up the parts of the spans that lie in window.
func (ss Spans) LengthIn(window Span) (total event.Duration) {
	for _, span := range ss {
		total += span.Within(window).Length()
	}
	return total
}

// Difference returns the times that are in one set and not in the other.
func Difference(a, b Spans) (spans []Span) {
	for _, span := range a {
		spans = append(spans, b.Outside(span)...)
	}
	for _, span := range b {
		spans = append(spans, a.Outside(span)...)
	}
	return spans
}
