package log

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"

	"tidemark/eventstore/event"
	"tidemark/eventstore/internal/wire"
)

func randomEvents(random *rand.Rand, count int) []Event {
	events := make([]Event, count)
	for i := range events {
		events[i] = Event{
			Subject: event.Subject{System: event.Batch, Account: fmt.Sprint(random.IntN(2)), Pool: fmt.Sprint("pool", random.IntN(4))},
			Line:    random.Int64N(100),
			Fact:    fmt.Appendf(nil, "a fact with %d in it", random.IntN(200)),
			Record:  fmt.Appendf(nil, `{"nodes":%d,"state":"steady"}`, random.IntN(200)),
		}
	}
	return events
}

func TestEventsUnpackAsTheyWerePacked(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		key := randomEvents(random, random.IntN(8))
		want := randomEvents(random, 1+random.IntN(8))
		e := Entry{Count: int64(len(want))}
		e.Pack(DraftsOf(want), NewBase(1, DraftsOf(key)))
		got, err := e.Unpack(key, WithText)
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %v (%v)\nwant %v", got, err, want)
		}
	}
}

// Whatever a damaged row holds, reading it gives its own number of events or an error.
func FuzzUnpack(f *testing.F) {
	random := rand.New(rand.NewPCG(3, 4))
	key := randomEvents(random, 3)
	var p packer
	p.encode(DraftsOf(randomEvents(random, 3)), NewBase(1, DraftsOf(key)))
	f.Add(p.facts, p.records)
	f.Fuzz(func(t *testing.T, facts, records []byte) {
		e := Entry{Count: 3, Facts: wire.Compress(nil, facts), Records: wire.Compress(nil, records)}
		events, err := e.Unpack(key, WithText)
		if err == nil && len(facts) > 0 && len(events) != 3 {
			t.Errorf("got %d events", len(events))
		}
	})
}
