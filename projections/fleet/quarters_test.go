package fleet_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"

	"tidemark/eventstore/event"
	"tidemark/projections/coverage"
	"tidemark/projections/fleet"
	"tidemark/projections/work"
	"tidemark/test/harness"
)

// randomTasks returns events of few names around one time, which contradict each other in every way. Some runs last for days.
func randomTasks(random *rand.Rand, around event.Time) (events []subjectEvent) {
	kinds := []event.Kind{event.TaskWait, event.TaskStart, event.TaskRequeue, event.TaskEnd, event.TaskEnd}
	minutes := func(most int64) event.Duration { return event.Duration(random.Int64N(most)) * event.Minute }
	for range 20 {
		task := &event.Task{Job: fmt.Sprint(random.IntN(2)), Name: fmt.Sprint(random.IntN(6)), Node: fmt.Sprint(random.IntN(2))}
		task.Slots = event.CountOf(1)
		e := event.Event{Kind: kinds[random.IntN(len(kinds))], At: around.Add(minutes(2000)), Logged: true, Extra: &event.Extra{Task: task}}
		if e.Kind != event.TaskWait && e.Kind != event.TaskStart && random.IntN(4) > 0 {
			task.Started = e.At.Add(-minutes(60 << random.IntN(8)))
		}
		events = append(events, subjectEvent{pool: "web", Event: e})
	}
	return events
}

func quartersOf(t *testing.T, reader *fleet.Reader, position int64, window coverage.Span) work.Quarters {
	present, err := reader.Present()
	must(t, err)
	view, err := present.View().AtPosition(position)
	must(t, err)
	f, err := present.At(view)
	must(t, err)
	pool, err := f.OwnerOfTasks(event.Subject{System: event.Batch, Account: "main", Pool: "web"})
	must(t, err)
	quarters, err := f.Quarters(pool, window)
	must(t, err)
	return quarters
}

func TestStoredSumsGoWithTheOnlyLongRun(t *testing.T) {
	const end = event.Time(1_772_323_200 * event.Second)
	runOf := func(name string, length event.Duration) []subjectEvent {
		task := &event.Task{Job: "job", Name: name, Slots: event.CountOf(1), Started: end.Add(-length)}
		return []subjectEvent{{pool: "web", Event: event.Event{Kind: event.TaskEnd, At: end, Extra: &event.Extra{Task: task}}}}
	}
	store := newStore(t)
	before := load(t, store, runOf("short", work.QuarterHour))
	load(t, store, runOf("long", event.Week))
	reader := fleet.NewReader(store, 0, short)
	must(t, reader.CatchUp(t.Context()))
	quarters := quartersOf(t, reader, before.Position, coverage.Span{Until: event.Forever})
	if len(quarters) != 1 {
		t.Errorf("%d quarters, want 1", len(quarters))
	}
}

// Stored sums equal those of the events, after late events and retractions, at any position and in any window.
func TestSimulationOfQuarters(t *testing.T) {
	const start, days = event.Time(1_772_323_200 * event.Second), 30
	harness.EachSeed(t, 4, func(t *testing.T, seed uint64) {
		random := rand.New(rand.NewPCG(seed, 2))
		anyTime := func() event.Time {
			return start.Add(event.Duration(random.Int64N(int64(days * event.Day)))).WholeMilli()
		}
		store := newStore(t)
		keeping, folding := fleet.NewReader(store, 0, short), fleet.NewReader(store, 0, never)
		compared := 0
		for round := range 12 {
			stored := load(t, store, randomTasks(random, anyTime()))
			if random.IntN(2) == 0 {
				must(t, keeping.CatchUp(t.Context()))
			}
			if round%4 == 3 {
				_, err := store.Retract(t.Context(), stored.Import-random.Int64N(3), "wrong")
				must(t, err)
			}
			must(t, keeping.Verify(t.Context()))
			from := anyTime()
			for _, window := range []coverage.Span{{Until: event.Forever}, {Since: from, Until: from.Add(5 * event.Day)}} {
				position := stored.Position - random.Int64N(stored.Position)/2
				got, want := quartersOf(t, keeping, position, window), quartersOf(t, folding, position, window)
				if len(got)+len(want) > 0 && !reflect.DeepEqual(got, want) {
					t.Fatalf("round %d, position %d, window %v: the stored sums differ", round, position, window)
				}
				compared += len(want)
			}
		}
		if compared == 0 {
			t.Error("nothing was compared")
		}
	})
}
