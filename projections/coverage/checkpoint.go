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
	// It has the single records and lists from Since on, which is the time of the checkpoint before, or 0.
	Since, At event.Time
	builder
}

// checkpoint returns the builder's state, without what no time from since on needs.
func (b *builder) checkpoint(since, at event.Time) *Checkpoint {
	c := &Checkpoint{since, at, *b}
	c.lists = slices.Clone(b.lists[max(0, listsBefore(b.lists, since)-1):])
	c.log.trim(since)
	c.polls.trim(since)
	return c
}

func listsBefore(lists []List, t event.Time) int {
	return sort.Search(len(lists), func(i int) bool { return lists[i].At >= t })
}

// Detail is the single records and lists of a stretch of time.
type Detail struct {
	from       event.Time
	log, polls []event.Time
	lists      []List
}

// DetailOf joins that of checkpoints which follow each other.
func DetailOf(checkpoints []*Checkpoint) Detail {
	var parts []Detail
	for _, c := range checkpoints {
		parts = append(parts, Detail{c.Since, c.log.records, c.polls.records, c.lists})
	}
	return joinDetails(parts)
}

// Then adds the detail of coverage that begins where d ends.
func (d Detail) Then(s *Scope) Detail {
	return joinDetails([]Detail{d, {s.DetailedFrom, s.Log.records, s.Polls.records, s.lists}})
}

// joinDetails leaves out the few records that each part repeats of the one before.
func joinDetails(parts []Detail) Detail {
	var log, polls [][]event.Time
	var lists [][]List
	for i, part := range parts {
		if i == 0 {
			part.from = 0
		}
		log = append(log, timesFrom(part.log, part.from))
		polls = append(polls, timesFrom(part.polls, part.from))
		lists = append(lists, part.lists[listsBefore(part.lists, part.from):])
	}
	return Detail{parts[0].from, slices.Concat(log...), slices.Concat(polls...), slices.Concat(lists...)}
}

func timesFrom(times []event.Time, t event.Time) []event.Time {
	first, _ := slices.BinarySearch(times, t)
	return times[first:]
}

func (b *feedBuilder) trim(since event.Time) {
	recent := sort.Search(len(b.records), func(i int) bool { return b.records[i] > since.Add(-TurnLength) })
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
	codec.Int(code, &c.Since)
	codec.Int(code, &c.At)
	codec.Int(code, &c.first)
	codec.Int(code, &c.newest)
	codec.List(code, &c.lists, func(list, previous *List) {
		codec.Delta(code, &list.At, previous.At)
		codec.Delta(code, &list.Since, list.At)
		codec.Delta(code, &list.Event, previous.Event)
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
