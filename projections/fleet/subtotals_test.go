package fleet_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"tidemark/eventstore/event"
	"tidemark/projections/cost"
	"tidemark/projections/coverage"
	"tidemark/projections/fleet"
	"tidemark/projections/history"
	"tidemark/test/harness"
)

// sumsByStep adds up a window by VM size and by steps of time, with some subtotals.
func sumsByStep(h *history.History, subtotals *cost.Subtotals, window coverage.Span, step event.Duration) (lines []string) {
	byKey := map[string]*cost.Sums{}
	walk := cost.Walk{Window: window, ReadingLasts: cost.ReadingLasts}
	walk.SumsAt = func(d *history.Definition, at event.Time) (*cost.Sums, event.Time) {
		start := at.Truncate(step)
		key := fmt.Sprint(start, d.VMSize)
		if byKey[key] == nil {
			byKey[key] = new(cost.Sums)
		}
		return byKey[key], start.Add(step)
	}
	walk.AddWith(h, subtotals)
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		sums := byKey[key]
		sums.Uncovered = coverage.Union(sums.Uncovered)
		lines = append(lines, fmt.Sprintf("%s %+v", key, *sums))
	}
	return lines
}

func TestSimulationOfSubtotals(t *testing.T) {
	harness.EachSeed(t, 6, func(t *testing.T, seed uint64) {
		random := rand.New(rand.NewPCG(seed, 0))
		store := newStore(t)
		events := chaosEvents(random, 4000)
		load(t, store, events)
		length := int64(events[len(events)-1].Newest().Add(event.Day) - march1)
		someTime := func() event.Time { return march1 + event.Time(random.Int64N(length)) }

		f, err := fleet.NewReader(store, 64<<20, never).Present()
		must(t, err)
		pools, err := f.All()
		must(t, err)
		for _, p := range pools {
			folded, err := f.Fold(p, fleet.Need{Depth: history.Everything, To: event.Forever})
			must(t, err)
			if folded.Subtotals.Bytes() == 0 {
				t.Fatalf("pool %s has %d points and no subtotals", p.Key(), len(folded.Points))
			}
			for range 20 {
				a, b := someTime(), someTime()
				window := coverage.Span{Since: min(a, b) * event.Time(random.IntN(2)), Until: max(a, b)}
				step := []event.Duration{event.Day, 4 * event.Week}[random.IntN(2)]
				got := sumsByStep(folded.History, &folded.Subtotals, window, step)
				harness.Same(t, fmt.Sprint(p.Key(), window), got, sumsByStep(folded.History, new(cost.Subtotals), window, step))
			}
		}
	})
}
