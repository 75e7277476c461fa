// Package nearsort sorts lists that are nearly in order of time, as logs are.
package nearsort

import (
	"math/bits"
	"slices"
	"sort"
)

// Stable takes linear time for a list that is nearly in order.
// compare must order first by milli, which is a time in milliseconds.
func Stable[T any](list []T, milli func(*T) int64, compare func(a, b *T) int) {
	if insertionSort(list, compare, 2*len(list)+16) {
		return
	}
	sortByTime(list, milli)
	// Only items of about the same time are still out of order.
	if !insertionSort(list, compare, 8*len(list)) {
		sort.SliceStable(list, func(a, b int) bool { return compare(&list[a], &list[b]) < 0 })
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

// insertionSort gives up after so many swaps.
func insertionSort[T any](list []T, compare func(a, b *T) int, swaps int) (sorted bool) {
	for i := 1; i < len(list); i++ {
		for j := i; j > 0 && compare(&list[j-1], &list[j]) > 0; j-- {
			list[j-1], list[j] = list[j], list[j-1]
			swaps--
			if swaps < 0 {
				return false
			}
		}
	}
	return true
}
