package log

import (
	"bytes"
	"strings"

	"tidemark/eventstore/event"
	"tidemark/eventstore/internal/sqlite"
)

// Base is the events of a key row: a row that rests on no other, and from which later rows may store only their deltas.
// It never changes, so any number of goroutines may pack against it.
type Base struct {
	// Seq is the row's number, and Bytes about the memory that the Base takes.
	Seq   int64
	Bytes int

	events    []Draft
	bySubject map[event.Subject][]int
}

// NewBase returns the Base of a row with the given events, which it copies.
func NewBase(seq int64, events []Draft) *Base {
	b := &Base{Seq: seq, events: make([]Draft, len(events)), bySubject: make(map[event.Subject][]int, len(events))}
	for i, e := range events {
		e.Subject.Pool = strings.Clone(e.Subject.Pool)
		e.Fact.Own = bytes.Clone(e.Fact.Own)
		e.Record.Own = bytes.Clone(e.Record.Own)
		b.events[i] = e
		b.bySubject[e.Subject] = append(b.bySubject[e.Subject], i)
		b.Bytes += eventOverhead + e.Fact.Len() + e.Record.Len()
	}
	return b
}

// ReadBase returns the Base of a row, or a Damage if that is not a sound key row.
func ReadBase(db sqlite.Querier, seq int64) (*Base, error) {
	events, err := readKeyRow(db, seq, WithText)
	if err != nil {
		return nil, err
	}
	return NewBase(seq, DraftsOf(events)), nil
}

// counterpart returns the index of the event that e is best stored as a delta from: one of the same subject.
// Polls list their pools in the same order, so that is usually the event at next. A nil Base has none.
func (b *Base) counterpart(e *Draft, next int) (index int, found bool) {
	if b == nil {
		return 0, false
	}
	if next < len(b.events) && b.events[next].Subject == e.Subject {
		return next, true
	}
	distance := func(i int) int {
		difference := b.events[i].Record.Len() - e.Record.Len()
		return max(difference, -difference)
	}
	const maxCompared = 16
	candidates := b.bySubject[e.Subject]
	for _, candidate := range candidates[:min(len(candidates), maxCompared)] {
		if !found || distance(candidate) < distance(index) {
			index = candidate
			found = true
		}
	}
	return index, found
}
