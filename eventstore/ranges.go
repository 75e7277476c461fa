package eventstore

import (
	"cmp"
	"slices"
	"sort"
)

// Range is the positions from Range[0] to Range[1], both included.
type Range [2]int64

// Ranges is a set of positions. Its ranges are sorted and do not touch.
type Ranges []Range

// RangesOf returns the set of the given positions.
func RangesOf(positions []int64) Ranges {
	ranges := make([]Range, len(positions))
	for i, position := range positions {
		ranges[i] = Range{position, position}
	}
	return union(ranges)
}

// With returns the set with r added. It may reuse the set's memory.
func (rs Ranges) With(r Range) Ranges { return union(append(rs, r)) }

// union sorts and joins ranges in place.
func union(ranges []Range) Ranges {
	slices.SortFunc(ranges, func(a, b Range) int { return cmp.Compare(a[0], b[0]) })
	joined := ranges[:0]
	for _, r := range ranges {
		if last := len(joined) - 1; last >= 0 && r[0] <= joined[last][1]+1 {
			joined[last][1] = max(joined[last][1], r[1])
		} else {
			joined = append(joined, r)
		}
	}
	return joined
}

// from returns the ranges that end at or after position.
func (rs Ranges) from(position int64) Ranges {
	return rs[sort.Search(len(rs), func(i int) bool { return rs[i][1] >= position }):]
}

// Overlaps reports whether any position of r is in the set.
func (rs Ranges) Overlaps(r Range) bool {
	rs = rs.from(r[0])
	return len(rs) > 0 && rs[0][0] <= r[1]
}

// Contains reports whether position is in the set.
func (rs Ranges) Contains(position int64) bool {
	return len(rs) > 0 && rs.Overlaps(Range{position, position})
}

// firstOutside returns the first position from the given one on that is not in the set.
func (rs Ranges) firstOutside(position int64) int64 {
	if rs.Contains(position) {
		return rs.from(position)[0][1] + 1
	}
	return position
}

// Count returns the number of positions in the set.
func (rs Ranges) Count() (n int64) {
	for _, r := range rs {
		n += r[1] - r[0] + 1
	}
	return n
}

func (rs Ranges) without(other Ranges) Ranges {
	var left Ranges
	for _, r := range rs {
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
