package period_test

import (
	"testing"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/projections/coverage"
	"tidemark/projections/period"
)

// oneBuffer gives events in the same memory each time, as a pool's own Source does.
type oneBuffer struct {
	events, buffer []event.Event
}

func (s *oneBuffer) Events(from, to event.Time) ([]event.Event, string, error) {
	s.buffer = s.buffer[:0]
	for _, e := range s.events {
		if from <= e.Newest() && e.Newest() < to {
			s.buffer = append(s.buffer, e)
		}
	}
	return s.buffer, "web", nil
}

func (s *oneBuffer) Coverage(event.Time) (*coverage.Scope, error) {
	var contacts []eventstore.Contact
	for _, e := range s.events {
		contacts = append(contacts, eventstore.Contact{Contact: e.Contact(), Position: e.Position})
	}
	return coverage.Of(nil, contacts), nil
}

// The first period ends with a count of nodes after a silence, which the next reply settles. So that period is read again.
func TestCuttingGoesOnAfterItTookInAnEarlierPeriod(t *testing.T) {
	const (
		start = event.Time(20_000 * event.Day)
		first = 40
		all   = 140
	)
	size := event.Split(event.CountOf(2), event.CountOf(0))
	counts := &event.Extra{Readings: []event.Reading{{Priority: event.Dedicated, States: event.StateCounts{event.Idle: size.Total}}}}
	var events []event.Event
	at := start
	for position := int64(1); position <= all; position++ {
		at = at.Add(5 * event.Minute)
		e := event.Event{Position: position, Kind: event.Snapshot, At: start, Began: start, Seen: at, Status: event.Steady, Current: size}
		if position == first {
			at = at.Add(30 * event.Minute)
			e = event.Event{Position: position, Kind: event.Snapshot, At: at, Seen: at, Extra: counts}
		}
		events = append(events, e)
	}

	source := &oneBuffer{events: events[:first], buffer: make([]event.Event, 0, all)}
	old, _, err := period.Lengths{Events: first}.Cut(source, nil, nil, event.Forever)
	if err != nil || len(old) != 1 {
		t.Fatalf("%d periods: %v", len(old), err)
	}
	source.events = events
	periods, open, err := period.Lengths{Events: 24}.Cut(source, old, nil, event.Forever)
	if err != nil {
		t.Fatal(err)
	}
	if periods[0].Events != first+24 || open != 0 || periods[len(periods)-1].Until != at {
		t.Fatalf("%d periods, the first of %d events, and %d events open", len(periods), periods[0].Events, open)
	}
}
