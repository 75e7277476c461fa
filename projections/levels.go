package projections

import (
	"cmp"
	"math/bits"
	"slices"

	"tidemark/eventstore/event"
	"tidemark/projections/coverage"
)

// change is a step in a sum of several pools' sizes.
type change struct {
	at event.Time
	by int64
}

// levels is a sum of sizes over time, as its changes in no order.
type levels struct {
	// Many sizes begin or end with the window, and so take no room: the changes at the first and the last time are added up.
	first, last change
	// The others are in chunks, which are never copied as the list grows. Only the open one may change.
	full [][]change
	open []change
}

const chunkChanges = 128

// add adds a size that holds in [from, to).
func (l *levels) add(from, to event.Time, size int64) {
	if l.isEmpty() {
		l.first.at = from
		l.last.at = to
	}
	l.addChange(change{from, size})
	l.addChange(change{to, -size})
}

func (l *levels) isEmpty() bool { return l.last.at == 0 }

func (l *levels) addChange(c change) {
	switch {
	case c.at == l.first.at:
		l.first.by += c.by
	case c.at == l.last.at:
		l.last.by += c.by
	case c.at < l.first.at:
		l.addBetween(l.first)
		l.first = c
	case c.at > l.last.at:
		l.addBetween(l.last)
		l.last = c
	default:
		l.addBetween(c)
	}
}

// addBetween joins a change to the one before it if both are of one time, as where a pool's next size follows on from its last.
func (l *levels) addBetween(c change) {
	n := len(l.open)
	if n > 0 && l.open[n-1].at == c.at {
		c.by += l.open[n-1].by
		l.open = l.open[:n-1]
	}
	if c.by == 0 {
		return
	}
	if len(l.open) == chunkChanges {
		l.full = append(l.full, l.open)
		l.open = make([]change, 0, chunkChanges)
	}
	l.open = append(l.open, c)
}

func (l *levels) merge(from *levels) {
	if from.isEmpty() {
		return
	}
	l.add(from.first.at, from.last.at, 0)
	l.addChange(from.first)
	l.addChange(from.last)
	l.full = append(l.full, from.full...)
	for _, c := range from.open {
		l.addBetween(c)
	}
}

// each yields, in order, the times at which the sum may change, with the sum from then on.
func (l *levels) each(yield func(event.Time, int64) bool) {
	if l.isEmpty() {
		return
	}
	changes := slices.Concat(append(slices.Clip(l.full), l.open, []change{l.first, l.last})...)
	sortByTime(changes)
	var level int64
	for i, c := range changes {
		level += c.by
		isLastOfItsTime := i+1 == len(changes) || changes[i+1].at != c.at
		if isLastOfItsTime && !yield(c.at, level) {
			return
		}
	}
}

// spread adds a sum to an Extent in each of some rows, whose buckets follow each other. Its changes must lie within their time.
func spread[R any](sum *levels, rows []R, bucketIn func(*R) (coverage.Span, *Extent)) {
	last, _ := bucketIn(&rows[len(rows)-1])
	bucket, extent := bucketIn(&rows[0])
	since := bucket.Since
	sum.add(since, last.Until, 0)
	var level int64
	for at, next := range sum.each {
		for since < at {
			if since == bucket.Until {
				rows = rows[1:]
				bucket, extent = bucketIn(&rows[0])
			}
			until := min(at, bucket.Until)
			extent.add(event.CountOf(level), until.Sub(since))
			since = until
		}
		level = next
	}
}

// sortByTime is a radix sort in place, from the highest digit. On a million changes it is several times as quick as comparing them.
func sortByTime(changes []change) {
	const fewChanges, digitBits = 24, 8
	if len(changes) <= fewChanges {
		slices.SortFunc(changes, func(a, b change) int { return cmp.Compare(a.at, b.at) })
		return
	}
	first, last := changes[0].at, changes[0].at
	for _, c := range changes {
		first = min(first, c.at)
		last = max(last, c.at)
	}
	if first == last {
		return
	}
	shift := max(0, bits.Len64(uint64(last-first))-min(digitBits, bits.Len(uint(len(changes)))-2))
	digitOf := func(c change) uint8 { return uint8((c.at - first) >> shift) }

	// The changes with a digit go from next, which moves on as they are put there, up to end.
	var next, end [1 << digitBits]int
	for _, c := range changes {
		end[digitOf(c)]++
	}
	digits := int(digitOf(change{at: last})) + 1
	for digit := 1; digit < digits; digit++ {
		next[digit] = end[digit-1]
		end[digit] += end[digit-1]
	}
	for digit := range digits {
		for i := next[digit]; i < end[digit]; i = next[digit] {
			place := &next[digitOf(changes[i])]
			changes[i], changes[*place] = changes[*place], changes[i]
			*place++
		}
	}
	start := 0
	for _, stop := range end[:digits] {
		sortByTime(changes[start:stop])
		start = stop
	}
}
