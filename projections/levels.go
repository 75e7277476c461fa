package projections

import (
	"cmp"
	"iter"
	"slices"

	"tidemark/eventstore/event"
)

// change is a step in a sum of several pools' sizes.
type change struct {
	at event.Time
	by int64
}

// appendStep adds a level that holds in [from, to). One that follows on from the last takes only one change more.
func appendStep(changes []change, from, to event.Time, level int64) []change {
	n := len(changes)
	switch {
	case n == 0 || changes[n-1].at != from:
		changes = append(changes, change{from, level})
	case changes[n-1].by+level == 0:
		changes = changes[:n-1]
	default:
		changes[n-1].by += level
	}
	return append(changes, change{to, -level})
}

// levels sorts changes, and yields each time at which there is one, with the sum from then on.
func levels(changes []change) iter.Seq2[event.Time, int64] {
	return func(yield func(event.Time, int64) bool) {
		slices.SortFunc(changes, func(a, b change) int { return cmp.Compare(a.at, b.at) })
		var level int64
		for i, c := range changes {
			level += c.by
			isLastOfItsTime := i+1 == len(changes) || changes[i+1].at != c.at
			if isLastOfItsTime && !yield(c.at, level) {
				return
			}
		}
	}
}
