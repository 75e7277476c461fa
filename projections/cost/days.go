package cost

import (
	"tidemark/eventstore/event"
	"tidemark/internal/codec"
	"tidemark/projections/coverage"
	"tidemark/projections/history"
)

// Days is the sums of a period by definition and by day in UTC, with readings that last for ReadingLasts.
// They stay encoded, since a question only adds them up, and decoded they take many times the room.
type Days []byte

// Day is the sums of one day under one definition.
type Day struct {
	// Start is the day's, even if the period began later.
	Start      event.Time
	Definition *history.Definition
	Sums
}

// DaysOf adds up the history of a period that has ended.
func DaysOf(h *history.History) Days {
	type key struct {
		start      event.Time
		definition *history.Definition
	}
	var days []Day
	indexes := map[key]int{}
	sumsAt := func(d *history.Definition, at event.Time) (*Sums, event.Time) {
		k := key{at.Truncate(event.Day), d}
		_, known := indexes[k]
		if !known {
			indexes[k] = len(days)
			days = append(days, Day{Start: k.start, Definition: d})
		}
		return &days[indexes[k]].Sums, k.start.Add(event.Day)
	}
	Walk{Window: coverage.Span{Until: event.Forever}, ReadingLasts: ReadingLasts, SumsAt: sumsAt}.Add(h)
	return codec.Encode(func(c *codec.Codec) {
		codec.List(c, &days, func(day, previous *Day) { day.describe(c, previous.Start, previous.Definition) })
	})
}

// describe takes the start and the definition of the day before.
func (day *Day) describe(c *codec.Codec, start event.Time, definition *history.Definition) {
	codec.Delta(c, &day.Start, start)
	changes := codec.Present(c, day.Definition != definition)
	if changes && c.Reading() {
		day.Definition = new(history.Definition)
	}
	if changes {
		day.Definition.Describe(c)
	}
	day.Describe(c)
}

// Each visits the days. Each lasts until visit returns, but for its definition.
func (days Days) Each(visit func(*Day)) error {
	if days == nil {
		return nil
	}
	return codec.Decode(days, func(c *codec.Codec) {
		var day Day
		for range c.Length(0) {
			day.Uncovered = nil
			day.describe(c, day.Start, day.Definition)
			if day.Definition == nil {
				c.Fail()
				return
			}
			visit(&day)
		}
	})
}

// AddDays adds the sums of whole days.
func (w Walk) AddDays(days Days) error {
	return days.Each(func(day *Day) {
		sums, _ := w.SumsAt(day.Definition, day.Start)
		sums.Merge(&day.Sums)
	})
}
