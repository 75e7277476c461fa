package event_test

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"

	"tidemark/eventstore/event"
)

func randomTaskEvent(random *rand.Rand) event.TaskEvent {
	texts := []string{"", "", "requeue", "a", "b", strings.Repeat("long", 50)}
	text := func() string { return texts[random.IntN(len(texts))] }
	count := func() event.Count { return event.Count(random.IntN(2) * random.IntN(300)) }
	instant := func() event.Time { return event.Time(random.Int64N(2) * (1<<50 + random.Int64N(1<<40))) }
	e := event.TaskEvent{At: instant(), Kind: event.TaskWait + event.Kind(random.IntN(6)), Logged: random.IntN(2) == 0}
	e.Task = event.Task{
		Job: text(), Name: text(), Node: text(), JobPool: text(), Error: text(), Labels: event.Labels(text()),
		Submitted: instant(), Started: instant(), Slots: count(), Retries: count(), ExitCode: -random.Int32N(2),
	}
	if random.IntN(10) == 0 {
		e.Task = event.Task{} // its fact ends after the kind
	}
	return e
}

func TestPackedTasksGiveTheirFactsAndEvents(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var packer event.TaskPacker
	var unpacker event.TaskUnpacker
	for range 5000 {
		want := randomTaskEvent(random)
		fact := event.Encode(nil, &event.Event{At: want.At, Kind: want.Kind, Logged: want.Logged, Extra: &event.Extra{Task: &want.Task}})
		if err := unpacker.Next(packer.Append(nil, fact)); err != nil {
			t.Fatal(err)
		}
		if got := unpacker.AppendFact(nil, want.At.Milli()); !bytes.Equal(got, fact) {
			t.Fatalf("the fact %x came back as %x", fact, got)
		}
		var got event.TaskEvent
		if err := unpacker.Decode(&got, want.At.Milli()); err != nil || got != want {
			t.Fatalf("got %+v (%v), want %+v", got, err, want)
		}
	}
}

func TestAPackedTaskCannotNameAnUnknownPart(t *testing.T) {
	var unpacker event.TaskUnpacker
	if unpacker.Next([]byte{1, 1}) == nil {
		t.Error("no error")
	}
}
