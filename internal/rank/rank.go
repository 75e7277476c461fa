// Package rank finds exact percentiles without sorting.
package rank

import (
	"math/bits"
	"slices"
)

// Percentiles returns the nearest-rank percentiles of values, which must not be empty and which it reorders.
// The percents must ascend, from 1 to 100.
func Percentiles(values []int64, percents ...int) []int64 {
	found := make([]int64, len(percents))
	done := 0 // nothing before it is larger than anything after
	for i, percent := range percents {
		n := (len(values)*percent+99)/100 - 1
		found[i] = selectNth(values[done:], n-done)
		done = n
	}
	return found
}

// selectNth returns the value that sorting would put at index n, and moves it there, with
// no larger value before it and no smaller one after. It takes linear time.
func selectNth(values []int64, n int) int64 {
	// Input that defeats the pivots runs out of tries, and is sorted.
	for tries := 2 * bits.Len(uint(len(values))); len(values) > 8 && tries > 0; tries-- {
		pivot := medianOf(values[0], values[len(values)/2], values[len(values)-1])
		below := moveBelow(values, pivot)
		if n < below {
			values = values[:below]
			continue
		}
		if below == 0 { // the pivot is the least value, perhaps of many
			below = moveBelow(values, pivot+1)
			if n < below {
				return pivot
			}
		}
		values = values[below:]
		n -= below
	}
	slices.Sort(values)
	return values[n]
}

func medianOf(a, b, c int64) int64 { return max(min(a, b), min(max(a, b), c)) }

// moveBelow moves the values under limit to the front, and counts them. Its loop has no branch to mispredict.
func moveBelow(values []int64, limit int64) (below int) {
	for i, value := range values {
		values[i] = values[below]
		values[below] = value
		below += int(uint64(value-limit) >> 63)
	}
	return below
}
