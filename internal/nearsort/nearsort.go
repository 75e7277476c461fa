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
	// Sorting plain integers is several times faster. Each is a time, then the index of its item.
	indexBits := bits.Len(uint(len(list)))
	keys := make([]uint64, len(list))
	first, last := milli(&list[0]), milli(&list[0])
	for i := range list {
		first, last = min(first, milli(&list[i])), max(last, milli(&list[i]))
	}
	coarser := max(0, bits.Len64(uint64(last-first))+indexBits-64)
	for i := range list {
		keys[i] = uint64(milli(&list[i])-first)>>coarser<<indexBits | uint64(i)
	}
	slices.Sort(keys)
	unsorted := slices.Clone(list)
	for i, key := range keys {
		list[i] = unsorted[key&(1<<indexBits-1)]
	}
	if !insertionSort(list, compare, 8*len(list)) { // for the ties
		sort.SliceStable(list, func(a, b int) bool { return compare(&list[a], &list[b]) < 0 })
	}
}

// insertionSort gives up after so many swaps.
func insertionSort[T any](list []T, compare func(a, b *T) int, swaps int) (sorted bool) {
	for i := 1; i < len(list); i++ {
		for j := i; j > 0 && compare(&list[j-1], &list[j]) > 0; j-- {
			list[j-1], list[j] = list[j], list[j-1]
			if swaps--; swaps < 0 {
				return false
			}
		}
	}
	return true
}
