package projections

import (
	"fmt"

	"tidemark/internal/grow"
	"tidemark/internal/rank"
	"tidemark/projections/history"
	"tidemark/projections/table"
)

var durationsTable = &Table{
	Name:    "durations",
	Summary: "how long resizes take, as exact percentiles",
	About:   "One row per group of resizes that ended, selected by their start. Percentiles are nearest-rank, over those that succeeded.",
	Params:  withFilters(fromParam, toParam, byParam("direction")),
	Shapes:  []Shape{shapeOf(durationsColumns, durationsRows)},
}

var percents = []int{50, 95, 99, 100}

type durationTally struct {
	count, failed int64
	// millis has the durations of the successes, until finish turns them into their percentiles.
	millis []int64
}

func durationsRows(q *Query) (table.Source[group[durationTally]], error) {
	by := q.grouping()
	keyVaries := by.vmSize || by.direction || by.byTime()
	scope := history.ResizeTimes
	if by.vmSize {
		scope = history.Everything
	}
	return grouped(q, by, aggregation[durationTally]{
		scope: scope,
		add: func(f *Folded, into *groups[durationTally]) error {
			key := by.keyOf(f)
			var tally *durationTally
			first, end := f.Started(q.From, q.To)
			for i, timing := range f.Timings[first:end] {
				if !timing.Ended() {
					continue
				}
				if tally == nil || keyVaries {
					r := &f.Resizes[first+i]
					if by.setPeriod(&key, timing.Start); by.vmSize {
						by.setVMSize(&key, &f.Definitions[r.Definition])
					}
					if by.direction {
						key.direction = r.Direction()
					}
					if tally = into.at(&key); len(into.list) == 1 && !by.byTime() {
						tally.millis = grow.Doubled(tally.millis, end-first-i)
					}
				}
				tally.count++
				switch timing.Outcome() {
				case history.Failed:
					tally.failed++
				case history.Succeeded:
					tally.millis = append(tally.millis, timing.Milliseconds())
				}
			}
			return nil
		},
		merge: func(into, from *durationTally) {
			into.count, into.failed, into.millis = into.count+from.count, into.failed+from.failed, appendAll(into.millis, from.millis)
		},
		finish: func(t *durationTally) bool {
			if len(t.millis) > 0 {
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
	return columns
}
