package projections

import (
	"fmt"
	"math/bits"

	"tidemark/internal/grow"
	"tidemark/internal/rank"
	"tidemark/projections/fleet"
	"tidemark/projections/history"
	"tidemark/projections/table"
)

var durationsTable = &Table{
	Name:    "durations",
	Summary: "how long resizes take, as exact percentiles",
	About: "One row per group of resizes that ended, selected as in resizes. Percentiles are nearest-rank, over the successes whose start is known. " +
		"Growing and shrinking take different times: where a row has both, its directions are mixed, and --by direction parts them.",
	Params: withFilters(fromParam, toParam, byParam("direction")),
	Shapes: []Shape{shapeOf(durationsColumns, durationsRows)},
}

var percents = []int{50, 95, 99, 100}

type durationTally struct {
	count, failed, timed int64
	// directions has a bit for the direction of each resize in the percentiles, and for those of unknown direction.
	directions uint8
	// millis has the durations of the successes, until finish turns them into their percentiles.
	millis []int64
}

func (t *durationTally) add(timing history.Timing) {
	t.count++
	millis, timed := timing.Milliseconds()
	switch {
	case timing.Outcome() == history.Failed:
		t.failed++
	case timing.Outcome() == history.Succeeded && timed:
		t.millis = append(t.millis, millis)
		t.directions |= 1 << timing.Direction()
	}
}

// directionsOf says which way the resizes in a row's percentiles went.
func directionsOf(r *group[durationTally]) string {
	switch directions := r.tally.directions; bits.OnesCount8(directions) {
	case 0:
		return ""
	case 1:
		return history.Direction(bits.TrailingZeros8(directions)).String()
	}
	return "mixed"
}

func durationsRows(q *Query) (table.Source[group[durationTally]], error) {
	by := q.grouping()
	if by.direction {
		q.omit("directions")
	}
	keyVaries := by.vmSize || by.direction || by.byTime()
	depth := history.ResizeTimes
	if by.vmSize {
		depth = history.Everything
	}
	return grouped(q, by, aggregation[durationTally]{
		depth: depth,
		add: func(f *fleet.Folded, into *groups[durationTally]) error {
			key := by.keyOf(f)
			var tally *durationTally
			first, end := f.Started(q.From, q.To)
			for i, timing := range f.Timings[first:end] {
				if !timing.Ended() {
					continue
				}
				if tally == nil || keyVaries {
					by.setPeriod(&key, timing.At)
					if by.vmSize {
						by.setVMSize(&key, &f.Definitions[f.Resizes[first+i].Definition])
					}
					if by.direction {
						key.direction = timing.Direction()
					}
					if tally = into.at(&key); len(into.list) == 1 && !by.byTime() {
						tally.millis = grow.Doubled(tally.millis, end-first-i)
					}
				}
				tally.add(timing)
			}
			return nil
		},
		merge: func(into, from *durationTally) {
			into.count += from.count
			into.failed += from.failed
			into.directions |= from.directions
			into.millis = appendAll(into.millis, from.millis)
		},
		finish: func(t *durationTally) bool {
			t.timed = int64(len(t.millis))
			if t.timed > 0 {
				t.millis = rank.Percentiles(t.millis, percents...)
			}
			return true
		},
	})
}

func durationsColumns() []table.Column[group[durationTally]] {
	type row = group[durationTally]
	columns := append(keyColumns[durationTally](),
		table.Texts("direction", "with --by direction", func(r *row) string { return r.direction.String() }).Shown(),
		table.Totals("count", "resizes that ended", func(r *row) int64 { return r.tally.count }).Shown(),
		table.Totals("failed", "those of them that failed", func(r *row) int64 { return r.tally.failed }).Shown(),
	)
	for i, percent := range percents {
		name, doc := fmt.Sprintf("p%d_ms", percent), fmt.Sprintf("%d%% of the successes took no longer", percent)
		if percent == 100 {
			name, doc = "max_ms", "the longest success"
		}
		columns = append(columns, table.Integers(name, doc, func(r *row) (int64, bool) {
			if len(r.tally.millis) == 0 {
				return 0, false
			}
			return r.tally.millis[i], true
		}).As(table.Millis).Shown())
	}
	return append(columns,
		table.Totals("timed", "the successes whose start is known, which make the percentiles",
			func(r *row) int64 { return r.tally.timed }).Shown().After("failed"),
		table.Texts("directions", "without --by direction: that of the resizes in the percentiles, or mixed", directionsOf).Shown(),
	)
}
