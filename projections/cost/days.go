package cost

import (
	"bytes"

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
	Start event.Time
	// Definition lacks its formula.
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
		codec.List(c, &days, func(day, previous *Day) {
			var definition []byte
			if day.Definition != previous.Definition {
				definition = encodeWithoutFormula(*day.Definition)
			}
			day.describe(c, previous.Start, &definition)
		})
	})
}

// encodeWithoutFormula leaves out what would be most of a period's days, and has no bearing on cost.
func encodeWithoutFormula(d history.Definition) []byte {
	d.Formula = ""
	return codec.Encode(d.Describe)
}

// describe takes the start of the day before. definition is encoded, and is empty where it is that day's too.
func (day *Day) describe(c *codec.Codec, previous event.Time, definition *[]byte) {
	codec.Delta(c, &day.Start, previous)
	codec.Bytes(c, definition)
	day.Describe(c)
}

// DayReader reads the Days of one pool's periods. They mostly repeat one definition, which it decodes only once.
type DayReader struct {
	day     Day
	encoded []byte
}

// Each visits the days. Each lasts until visit returns, but for its definition.
func (r *DayReader) Each(days Days, visit func(*Day)) error {
	if days == nil {
		return nil
	}
	return codec.Decode(days, func(c *codec.Codec) {
		r.day.Start = 0
		for range c.Length(0) {
			var definition []byte
			r.day.describe(c, r.day.Start, &definition)
			if r.define(definition) != nil || r.day.Definition == nil {
				c.Fail()
				return
			}
			visit(&r.day)
		}
	})
}

func (r *DayReader) define(encoded []byte) error {
	if len(encoded) == 0 || bytes.Equal(encoded, r.encoded) {
		return nil
	}
	r.encoded = encoded
	r.day.Definition = new(history.Definition)
	return codec.Decode(encoded, r.day.Definition.Describe)
}

// AddDay adds the sums of a whole day.
func (w Walk) AddDay(day *Day) {
	sums, _ := w.SumsAt(day.Definition, day.Start)
	sums.Merge(&day.Sums)
}
