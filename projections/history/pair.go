package history

import (
	"cmp"
	"slices"
	"sort"

	"tidemark/eventstore/event"
)

// Events carry no operation id, so a start and a complete are paired by their times, in milliseconds.
const (
	// pairWindow is how far a start may be logged from the startTime of its complete event.
	pairWindow = int64(60 * event.Second / event.Millisecond)
	// pairLateness is how long after the endTime it may be logged.
	pairLateness = int64(5 * event.Second / event.Millisecond)
	// maxRivals bounds the starts that are tried on each side of a startTime, which keeps
	// pairing linear. A pool cannot start that many resizes in a minute.
	maxRivals = 64
)

// candidate is a possible pair of moments.
type candidate struct {
	// cost ranks pairs: equal targets first, then the closest.
	cost            int64
	start, complete int32
}

// pairStarts pairs dated starts with completes, and moves each paired start to its startTime.
func (f *fold) pairStarts() {
	startMilli := func(i int) int64 { return f.moments[f.starts[i]].milli }
	next := 0 // the first start at or after the startTime in hand
	reached := int32(none)
	contested := false
	for _, c := range f.completes {
		complete := f.eventAt(c)
		began := complete.Began.Milli()
		if next > 0 && startMilli(next-1) >= began {
			next = sort.Search(next, func(i int) bool { return startMilli(i) >= began })
		}
		if next < len(f.starts) && startMilli(next) < began {
			next++ // nearly always far enough
			if next < len(f.starts) && startMilli(next) < began {
				next += sort.Search(len(f.starts)-next, func(i int) bool { return startMilli(next+i) >= began })
			}
		}
		first := next
		for first > max(0, next-maxRivals) && startMilli(first-1) >= began-pairWindow {
			first--
		}
		latest := min(began+pairWindow, f.moments[c].milli+pairLateness)
		for i := first; i < min(len(f.starts), next+maxRivals) && startMilli(i) <= latest; i++ {
			cost := max(startMilli(i)-began, began-startMilli(i))
			if f.eventAt(f.starts[i]).Target != complete.Target {
				cost += 2 * pairWindow
			}
			contested = contested || i > first || f.starts[i] <= reached
			reached = max(reached, f.starts[i])
			f.candidates = append(f.candidates, candidate{cost, f.starts[i], c})
		}
	}
	if contested {
		f.pairContested()
		return
	}
	for _, c := range f.candidates {
		f.pair(c)
	}
}

// pairContested makes the pairs that have no rival, and then the others, the cheapest first.
func (f *fold) pairContested() {
	offers := make([]int32, len(f.moments))
	for _, c := range f.candidates {
		offers[c.start]++
		offers[c.complete]++
	}
	rivals := f.candidates[:0]
	for _, c := range f.candidates {
		if offers[c.start] == 1 && offers[c.complete] == 1 {
			f.pair(c)
		} else {
			rivals = append(rivals, c)
		}
	}
	slices.SortFunc(rivals, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.cost, b.cost), cmp.Compare(a.complete, b.complete), cmp.Compare(a.start, b.start))
	})
	for _, c := range rivals {
		if f.partner[f.moments[c.start].event] == none && f.partner[f.moments[c.complete].event] == none {
			f.pair(c)
		}
	}
}

func (f *fold) pair(c candidate) { f.link(&f.moments[c.start], f.moments[c.complete].event) }

// link pairs the event of a start's moment with a complete event.
func (f *fold) link(start *moment, complete int32) {
	f.partner[start.event] = complete
	f.partner[complete] = start.event
	e := &f.events[complete]
	start.moveTo(e.Began)
	if e.Began.Milli() == e.At.Milli() {
		start.step = stepNothing // it would sort after its own end
	}
}
