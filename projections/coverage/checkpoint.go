package coverage

import (
	"slices"
	"sort"

	"tidemark/eventstore/event"
	"tidemark/internal/codec"
)

// Checkpoint stands for all of a scope's contacts before a time. Coverage that is worked out from it has all gaps,
// but single records and lists only from that time on.
type Checkpoint struct {
	At event.Time
	builder
}

// checkpoint returns the builder's state, without what no later time needs.
func (b *builder) checkpoint(at event.Time) *Checkpoint {
	c := &Checkpoint{at, *b}
	c.lists = slices.Clone(b.lists[max(0, len(b.lists)-1):])
	c.log.trim(at)
	c.polls.trim(at)
	return c
}

func (b *feedBuilder) trim(at event.Time) {
	recent := sort.Search(len(b.records), func(i int) bool { return b.records[i] > at.Add(-TurnLength) })
	b.records = slices.Clone(b.records[max(0, recent-1):])
	b.Gaps = slices.Clone(b.Gaps)
	h := &b.habit
	h.turns = slices.Clone(h.turns[max(0, len(h.turns)-habitTurns):])
	h.silences = slices.DeleteFunc(slices.Clone(h.silences), func(s silence) bool { return s.until <= h.since() })
}

// Describe is for package codec.
func (c *Checkpoint) Describe(code *codec.Codec) {
	if code.Reading() {
		c.builder = newBuilder()
	}
	codec.Int(code, &c.At)
	codec.Int(code, &c.first)
	codec.Int(code, &c.newest)
	codec.List(code, &c.lists, func(list, _ *List) {
		codec.Int(code, &list.Since)
		codec.Int(code, &list.At)
		codec.Int(code, &list.Event)
	})
	c.log.describe(code)
	c.polls.describe(code)
}

func (b *feedBuilder) describe(c *codec.Codec) {
	codec.Int(c, &b.First)
	codec.Int(c, &b.Last)
	codec.Int(c, &b.LastEvent)
	codec.Bool(c, &b.gapSinceRecord)
	codec.Rising(c, &b.records)
	codec.List(c, &b.Gaps, func(gap, previous *Gap) {
		gap.Describe(c, previous.Until)
		codec.Int(c, &gap.Before)
		codec.Int(c, &gap.After)
	})
	codec.Int(c, &b.habit.first)
	codec.Int(c, &b.habit.last)
	codec.Rising(c, &b.habit.turns)
	codec.List(c, &b.habit.silences, func(s, previous *silence) {
		codec.Delta(c, &s.until, previous.until)
		codec.Int(c, &s.weekdays)
		codec.Int(c, &s.weekend)
		codec.Bool(c, &s.wasGap)
	})
}

// Describe is for package codec. The span takes least room if it begins near base.
func (s *Span) Describe(c *codec.Codec, base event.Time) {
	codec.Delta(c, &s.Since, base)
	codec.Delta(c, &s.Until, s.Since)
}

// DescribeSpans is for package codec.
func DescribeSpans[S ~[]Span](c *codec.Codec, spans *S) {
	codec.List(c, spans, func(span, previous *Span) { span.Describe(c, previous.Until) })
}
