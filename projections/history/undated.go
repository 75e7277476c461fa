package history

import (
	"slices"

	"tidemark/eventstore/event"
)

// placeUndated gives each undated start to its complete event, and leaves in f.undated one of each kind that has none.
func (f *fold) placeUndated() {
	if len(f.undated) == 0 {
		return
	}
	// The events are in the order of their arrival, so their indexes are too.
	search := func(list []int32, start int32) int {
		i, _ := slices.BinarySearch(list, start)
		return i
	}
	var completes []int32
	for _, c := range f.completes {
		completes = append(completes, f.moments[c].event)
	}
	slices.Sort(completes)
	// Only completes with no dated start are free. lastFree has indexes plus one, so that absence is none.
	type importTarget struct {
		importID int64
		target   event.Size
	}
	free, lastFree := map[event.Size][]int32{}, map[importTarget]int32{}
	for _, c := range completes {
		if e := &f.events[c]; f.partner[c] == none {
			free[e.Target], lastFree[importTarget{e.Import, e.Target}] = append(free[e.Target], c), c+1
		}
	}
	take := func(start, complete int32) {
		f.addMoment(0, stepStart, start)
		f.link(&f.moments[len(f.moments)-1], complete)
	}

	// wait is a start's values and what it waits for. Equal waits are one resize.
	type wait struct {
		current, target event.Size
		deallocation    string
		autoscale       event.Flag
		complete        int32
	}
	waitOf := func(start, complete int32) wait {
		e := &f.events[start]
		return wait{e.Current, e.Target, e.Deallocation, e.Autoscale, complete}
	}
	counted := map[wait]bool{}
	var left, noNext []int32

	// Of several that wait for one complete event, the nearest takes it.
	for _, start := range slices.Backward(f.undated) {
		same := free[f.events[start].Target]
		i := search(same, start)
		switch {
		case i == len(same):
			noNext = append(noNext, start)
			continue
		case f.partner[same[i]] == none:
			take(start, same[i])
		case !counted[waitOf(start, same[i])]:
			left = append(left, start)
		}
		counted[waitOf(start, same[i])] = true
	}
	var waiting []int32
	for _, start := range slices.Backward(noNext) {
		earlier := lastFree[importTarget{f.events[start].Import, f.events[start].Target}] - 1
		switch {
		case earlier != none && f.partner[earlier] == none:
			take(start, earlier)
			counted[waitOf(start, earlier)] = true
		case earlier != none && counted[waitOf(start, earlier)] && completes[search(completes, start)-1] == earlier:
			// It repeats the start of the resize that ended last.
		default:
			waiting = append(waiting, start)
		}
	}
	// The latest of equal starts stands for them, since it shows that the resize was still on.
	for _, start := range slices.Backward(waiting) {
		if w := waitOf(start, none); !counted[w] {
			left, counted[w] = append(left, start), true
		}
	}
	slices.Sort(left)
	f.undated = left
}
