// Package ranges holds sets of integers, such as positions of the log, as sorted ranges.
package ranges

import (
	"cmp"
	"slices"
	"sort"
)

// Range is the numbers from Range[0] to Range[1], both included.
type Range [2]int64

// Overlaps reports whether the ranges share a number.
func (r Range) Overlaps(other Range) bool { return r[0] <= other[1] && other[0] <= r[1] }

// Covers reports whether r has every number of other.
func (r Range) Covers(other Range) bool { return r[0] <= other[0] && other[1] <= r[1] }

// Hull returns the least range that covers both.
func (r Range) Hull(other Range) Range { return Range{min(r[0], other[0]), max(r[1], other[1])} }

// Set is a set of numbers. Its ranges are sorted and do not touch.
type Set []Range

// Of returns the set of the given numbers.
func Of(numbers []int64) Set {
	ranges := make([]Range, len(numbers))
	for i, n := range numbers {
		ranges[i] = Range{n, n}
	}
	return Union(ranges)
}

// With returns the set with r added. It may reuse the set's memory.
func (s Set) With(r Range) Set { return Union(append(s, r)) }

// Append adds r to a list of ranges, and joins it to the last if it goes on from that.
func Append(list []Range, r Range) []Range {
	last := len(list) - 1
	if last < 0 || list[last][1]+1 != r[0] {
		return append(list, r)
	}
	list[last][1] = r[1]
	return list
}

// Union sorts and joins ranges in place.
func Union(ranges []Range) Set {
	slices.SortFunc(ranges, func(a, b Range) int { return cmp.Compare(a[0], b[0]) })
	joined := ranges[:0]
	for _, r := range ranges {
		last := len(joined) - 1
		if last >= 0 && r[0] <= joined[last][1]+1 {
			joined[last][1] = max(joined[last][1], r[1])
		} else {
			joined = append(joined, r)
		}
	}
	return joined
}

// from returns the ranges that end at or after n.
func (s Set) from(n int64) Set {
	return s[sort.Search(len(s), func(i int) bool { return s[i][1] >= n }):]
}

// Overlaps reports whether any number of r is in the set.
func (s Set) Overlaps(r Range) bool {
	s = s.from(r[0])
	return len(s) > 0 && s[0][0] <= r[1]
}

// Contains reports whether n is in the set.
func (s Set) Contains(n int64) bool {
	return len(s) > 0 && s.Overlaps(Range{n, n})
}

// FirstOutside returns the first number from n on that is not in the set.
func (s Set) FirstOutside(n int64) int64 {
	if s.Contains(n) {
		return s.from(n)[0][1] + 1
	}
	return n
}

// Count returns how many numbers the set has.
func (s Set) Count() (n int64) {
	for _, r := range s {
		n += r[1] - r[0] + 1
	}
	return n
}

// Without returns the numbers of s that are not in other.
func (s Set) Without(other Set) Set {
	var left Set
	for _, r := range s {
		for _, cut := range other.from(r[0]) {
			if cut[0] > r[1] {
				break
			}
			if cut[0] > r[0] {
				left = append(left, Range{r[0], cut[0] - 1})
			}
			r[0] = cut[1] + 1
		}
		if r[0] <= r[1] {
			left = append(left, r)
		}
	}
	return left
}
