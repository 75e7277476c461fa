package projections

import (
	"cmp"
	"iter"
	"math/bits"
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

// levels sorts changes, and yields each time at which there is one with the sum from then on.
func levels(changes []change) iter.Seq2[event.Time, int64] {
	return func(yield func(event.Time, int64) bool) {
		changes := sortChanges(changes)
		var level int64
		for i, c := range changes {
			if level += c.by; (i+1 == len(changes) || changes[i+1].at != c.at) && !yield(c.at, level) {
				return
			}
		}
	}
}

// sortChanges is a radix sort: a fleet has millions of changes, on which a comparison sort would be most of the answer.
func sortChanges(changes []change) []change {
	const digitBits = 11
	if len(changes) < 1<<digitBits {
		slices.SortFunc(changes, func(a, b change) int { return cmp.Compare(a.at, b.at) })
		return changes
	}
	first, last := changes[0].at, changes[0].at
	for _, c := range changes {
		first, last = min(first, c.at), max(last, c.at)
	}
	spare := make([]change, len(changes))
	for shift := 0; shift < bits.Len64(uint64(last-first)); shift += digitBits {
		var starts [1<<digitBits + 1]int
		digit := func(c change) int { return int((c.at - first) >> shift & (1<<digitBits - 1)) }
		for _, c := range changes {
			starts[digit(c)+1]++
		}
		for d := range 1 << digitBits {
			starts[d+1] += starts[d]
		}
		for _, c := range changes {
			spare[starts[digit(c)]] = c
			starts[digit(c)]++
		}
		changes, spare = spare, changes
	}
	return changes
}
