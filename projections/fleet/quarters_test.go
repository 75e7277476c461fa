package fleet_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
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

func poolOfTasks(t *testing.T, reader *fleet.Reader, position int64) (*fleet.Fleet, *fleet.Pool) {
	present, err := reader.Present()
	must(t, err)
	view, err := present.View().AtPosition(position)
	must(t, err)
	f, err := present.At(view)
	must(t, err)
	pool, err := f.OwnerOfTasks(event.Subject{System: event.Batch, Account: "main", Pool: "web"})
	must(t, err)
	return f, pool
}

func quartersOf(t *testing.T, reader *fleet.Reader, position int64, window coverage.Span) work.Quarters {
	f, pool := poolOfTasks(t, reader, position)
	quarters, err := f.Quarters(pool, window)
	must(t, err)
	return quarters
}

func TestStoredSumsGoWithTheOnlyLongRun(t *testing.T) {
	runOf := func(name string, length event.Duration) []subjectEvent {
		task := &event.Task{Job: "job", Name: name, Slots: event.CountOf(1), Started: march1.Add(-length)}
		return []subjectEvent{{pool: "web", Event: event.Event{Kind: event.TaskEnd, At: march1, Extra: &event.Extra{Task: task}}}}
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
	const days = 30
	harness.EachSeed(t, 4, func(t *testing.T, seed uint64) {
		random := rand.New(rand.NewPCG(seed, 2))
		anyTime := func() event.Time {
			return march1.Add(event.Duration(random.Int64N(int64(days * event.Day)))).WholeMilli()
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

// nodeLog returns the events of runs that follow each other on a few nodes, in order of time, with some ends lost.
// It also returns the starts of the runs that are the last on their node, and have no end.
func nodeLog(random *rand.Rand, start event.Time) (events []subjectEvent, open []event.Time) {
	for node := range 6 {
		at, isLost := start, false
		for run := range 1 + random.IntN(8) {
			at = at.Add(event.Duration(1+random.Int64N(3000)) * event.Minute).Add(event.Duration(node) * event.Millisecond)
			task := event.Task{Job: fmt.Sprint(node), Name: fmt.Sprint(run), Node: fmt.Sprint(node), Slots: event.CountOf(1)}
			add := func(kind event.Kind, task event.Task) {
				e := event.Event{Kind: kind, At: at, Logged: true, Extra: &event.Extra{Task: &task}}
				events = append(events, subjectEvent{pool: "web", Event: e})
			}
			add(event.TaskStart, task)
			isLost = random.IntN(2) == 0
			if !isLost {
				task.Started = at
				at = at.Add(event.Duration(1+random.Int64N(3000)) * event.Minute)
				add(event.TaskEnd, task)
			}
		}
		if isLost {
			open = append(open, at)
		}
	}
	slices.SortFunc(events, func(a, b subjectEvent) int { return int(a.At - b.At) })
	slices.Sort(open)
	return events, open
}

// What still runs is known for a week, whether the sums are stored, partly outdated or folded.
func TestSimulationOfStillRunning(t *testing.T) {
	harness.EachSeed(t, 20, func(t *testing.T, seed uint64) {
		random := rand.New(rand.NewPCG(seed, 3))
		events, want := nodeLog(random, march1)
		weekAgo := events[len(events)-1].At.Add(-event.Week)
		want = slices.DeleteFunc(want, func(start event.Time) bool { return start < weekAgo })

		store := newStore(t)
		keeping, folding := fleet.NewReader(store, 0, short), fleet.NewReader(store, 0, never)
		check := func(reader *fleet.Reader) {
			f, pool := poolOfTasks(t, reader, int64(len(events)))
			runs, err := f.StillRunning(pool, event.Forever)
			must(t, err)
			if !slices.EqualFunc(runs, want, func(run work.NodeRun, start event.Time) bool { return run.At == start }) {
				t.Fatalf("got %v, want the starts %v", runs, want)
			}
		}
		cut := 1 + random.IntN(len(events)-1)
		load(t, store, events[:cut])
		must(t, keeping.CatchUp(t.Context()))
		load(t, store, events[cut:])
		check(folding)
		check(keeping)
		must(t, keeping.CatchUp(t.Context()))
		check(keeping)
	})
}
