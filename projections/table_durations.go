package projections

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"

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

var percentiles = [...]struct {
	name    string
	percent int
}{{"p50_ms", 50}, {"p95_ms", 95}, {"p99_ms", 99}, {"max_ms", 100}}

type durationTally struct {
	count, failed int64
	// millis has the durations of the successes until finish turns them into ranked.
	millis    []int64
	succeeded bool
	ranked    [len(percentiles)]int64
}

func durationsRows(q *Query) (table.Source[group[durationTally]], error) {
	by := q.grouping()
	return grouped(q, by, aggregation[durationTally]{
		scope: history.Scope(by.vmSize),
		add: func(f *Folded, into *groups[durationTally]) error {
			key := by.keyOf(f)
			var tally *durationTally
			resizes := f.ResizesIn(q.From, q.To)
			for i := range resizes {
				r := &resizes[i]
				if r.End == 0 {
					continue
				}
				if tally == nil || by.vmSize || by.direction || by.byTime() {
					if by.setPeriod(&key, r.Start); by.vmSize {
						key.vmSize = strings.ToLower(f.Definitions[r.Definition].VMSize)
					}
					if by.direction {
						key.direction = r.Direction()
					}
					if tally = into.at(&key); len(into.list) == 1 && !by.byTime() {
						tally.millis = slices.Grow(tally.millis, len(resizes)-i)
					}
				}
				tally.count++
				switch r.Outcome {
				case history.Failed:
					tally.failed++
				case history.Succeeded:
					tally.millis = append(tally.millis, r.Duration().Milliseconds())
				}
			}
			return nil
		},
		merge: func(into, from *durationTally) {
			into.count, into.failed, into.millis = into.count+from.count, into.failed+from.failed, append(into.millis, from.millis...)
		},
		finish: func(t *durationTally) {
			if t.succeeded = len(t.millis) > 0; t.succeeded {
				done := 0 // nothing before it is larger than anything after
				for i, p := range percentiles {
					rank := (len(t.millis)*p.percent+99)/100 - 1
					t.ranked[i], done = selectNth(t.millis[done:], rank-done), rank
				}
			}
			t.millis = nil
		},
	})
}

// selectNth returns the value that sorting would put at index n, and moves it there, with
// no larger value before it and no smaller one after. It takes linear time.
func selectNth(values []int64, n int) int64 {
	// Input that defeats the pivots runs out of tries, and is sorted.
	for tries := 2 * bits.Len(uint(len(values))); len(values) > 8 && tries > 0; tries-- {
		a, b, c := values[0], values[len(values)/2], values[len(values)-1]
		pivot := max(min(a, b), min(max(a, b), c))
		below := moveBelow(values, pivot)
		if n < below {
			values = values[:below]
			continue
		}
		if below == 0 { // the pivot is the least value, perhaps of many
			if below = moveBelow(values, pivot+1); n < below {
				return pivot
			}
		}
		values, n = values[below:], n-below
	}
	slices.Sort(values)
	return values[n]
}

// moveBelow moves the values under limit to the front, and counts them. Its loop has no branch to mispredict.
func moveBelow(values []int64, limit int64) (below int) {
	for i, value := range values {
		values[i], values[below] = values[below], value
		below += int(uint64(value-limit) >> 63)
	}
	return below
}

func durationsColumns() []table.Column[group[durationTally]] {
	type row = group[durationTally]
	columns := append(keyColumns[durationTally](),
		table.Texts("direction", "with --by direction", func(r *row) string { return r.direction.String() }).Shown(),
		table.Totals("count", "resizes that ended", func(r *row) int64 { return r.tally.count }).Shown(),
		table.Totals("failed", "those of them that failed", func(r *row) int64 { return r.tally.failed }).Shown(),
	)
	for i, p := range percentiles {
		doc := fmt.Sprintf("%d%% of the successes took no longer", p.percent)
		columns = append(columns, table.Integers(p.name, doc, func(r *row) (int64, bool) { return r.tally.ranked[i], r.tally.succeeded }).As(table.Millis).Shown())
	}
	return columns
}
