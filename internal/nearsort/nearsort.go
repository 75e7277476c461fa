// Package nearsort sorts lists that are nearly in order of time, as logs are.
package nearsort

import (
	"math/bits"
	"slices"
	"sort"

	"tidemark/internal/grow"
)

// Stable takes linear time for a list that is nearly in order, or is a few ordered ones mixed together.
// compare must order first by milli, which is a time in milliseconds.
func Stable[T any](list []T, milli func(*T) int64, compare func(a, b *T) int) {
	StableIn(new([]T), list, milli, compare)
}

// StableIn is Stable with memory that later calls can use again.
func StableIn[T any](spare *[]T, list []T, milli func(*T) int64, compare func(a, b *T) int) {
	s := sorter[T]{compare: compare, aside: (*spare)[:0]}
	s.sort(list, func(shuffled []T) {
		sortByTime(shuffled, milli)
		// Only items of about the same time are still out of order.
		s.sort(shuffled, func(tied []T) {
			sort.SliceStable(tied, func(a, b int) bool { return compare(&tied[a], &tied[b]) < 0 })
		})
	})
	*spare = s.aside
}

type sorter[T any] struct {
	compare func(a, b *T) int
	// aside is a stack of the items that are being sorted apart.
	aside []T
}

// sort sets aside each item that is less than one before it, sorts those likewise, and merges them back.
// If that would be nearly all, it leaves them to sortShuffled.
func (s *sorter[T]) sort(list []T, sortShuffled func([]T)) {
	kept := min(1, len(list))
	for kept < len(list) && s.compare(&list[kept-1], &list[kept]) <= 0 {
		kept++
	}
	if kept == len(list) {
		return
	}
	bottom := len(s.aside)
	for i := kept; i < len(list); i++ {
		if s.compare(&list[kept-1], &list[i]) > 0 {
			s.aside = append(grow.Doubled(s.aside, 1), list[i])
		} else {
			list[kept] = list[i]
			kept++
		}
	}
	late := s.aside[bottom:]
	const leastShareKept = 8
	if kept*leastShareKept < len(list) {
		sortShuffled(late)
	} else {
		s.sort(late, sortShuffled)
	}
	s.merge(list, kept, late)
	s.aside = s.aside[:bottom]
}

// merge fills list, from its end, with its first items and the late ones. Of two equal items, the late one came later.
func (s *sorter[T]) merge(list []T, kept int, late []T) {
	for len(late) > 0 {
		end := kept + len(late) - 1
		if kept > 0 && s.compare(&list[kept-1], &late[len(late)-1]) > 0 {
			kept--
			list[end] = list[kept]
		} else {
			list[end] = late[len(late)-1]
			late = late[:len(late)-1]
		}
	}
}

// sortByTime sorts integers that each hold a time and an index, which is several times faster than comparing items.
// If both do not fit into 64 bits, the times lose their lowest bits.
func sortByTime[T any](list []T, milli func(*T) int64) {
	first := milli(&list[0])
	last := first
	for i := range list {
		first = min(first, milli(&list[i]))
		last = max(last, milli(&list[i]))
	}
	indexBits := bits.Len(uint(len(list)))
	lostBits := max(0, bits.Len64(uint64(last-first))+indexBits-64)
	keys := make([]uint64, len(list))
	for i := range list {
		elapsed := uint64(milli(&list[i])-first) >> lostBits
		keys[i] = elapsed<<indexBits | uint64(i)
	}
	slices.Sort(keys)
	unsorted := slices.Clone(list)
	for i, key := range keys {
		list[i] = unsorted[key&(1<<indexBits-1)]
	}
}
