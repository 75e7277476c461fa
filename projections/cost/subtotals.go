package cost

import (
	"slices"
	"sort"
	"unsafe"

	"tidemark/eventstore/event"
	"tidemark/projections/coverage"
	"tidemark/projections/history"
)

// Subtotals has the sums of a history in blocks, with readings that last for ReadingLasts.
// A walk adds a block's sums if the block lies in its window, and so looks at single points only at the window's ends.
// The zero Subtotals have no blocks.
type Subtotals struct {
	of *history.History
	// blocks follow each other from time 0 on. The last has no end, and no sums.
	blocks []block
	// values has the sums that are not 0, block after block. They are packed, since adding them is mostly a wait for memory.
	values []float64
}

// pointsPerBlock weighs the points at a window's ends against the number of blocks between those.
const pointsPerBlock = 16

type block struct {
	since event.Time
	start cursor
	// definition is the index of the one that all its sums are under, or a mark. firstAt is the first time that adds to them.
	firstAt    event.Time
	definition int32

	firstValue    int32
	known, filled sumSet
	peak          event.Count
}

const (
	// addsNothing marks a block in which the pool was not there, and mustBeWalked one that no single sums can stand for.
	addsNothing  = -1
	mustBeWalked = -2
)

// SubtotalsOf adds up a history that will be asked about many times.
func SubtotalsOf(h *history.History) Subtotals {
	count := len(h.Points) / pointsPerBlock
	if count < 2 {
		return Subtotals{}
	}
	s := Subtotals{of: h, blocks: make([]block, count+1)}
	for i := range count {
		end := h.Points[(i+1)*pointsPerBlock-1].At
		s.addUp(&s.blocks[i], end)
		s.blocks[i+1] = block{since: end, start: cursorAt(h, end)}
	}
	s.values = slices.Clone(s.values) // without the room to grow
	return s
}

func (s *Subtotals) addUp(b *block, end event.Time) {
	var sums Sums
	b.definition = addsNothing
	b.firstAt = end
	w := newWalker(Walk{Window: coverage.Span{Since: b.since, Until: end}, ReadingLasts: ReadingLasts}, s.of)
	w.SumsAt = func(_ *history.Definition, at event.Time) (*Sums, event.Time) {
		if b.definition == addsNothing {
			b.definition = w.definition
		} else if b.definition != w.definition {
			b.definition = mustBeWalked
		}
		b.firstAt = min(b.firstAt, at)
		return &sums, event.Forever
	}
	w.add(w.Window, b.start)
	if len(sums.Uncovered) > 0 {
		b.definition = mustBeWalked
	}

	b.firstValue = int32(len(s.values))
	b.known, b.filled = sums.sets()
	b.peak = sums.Peak
	for i := range b.filled.each {
		s.values = append(s.values, sums.at(i).Value)
	}
}

// Bytes estimates the memory that the subtotals hold.
func (s *Subtotals) Bytes() int64 {
	return int64(len(s.blocks))*int64(unsafe.Sizeof(block{})) + int64(cap(s.values))*int64(unsafe.Sizeof(float64(0)))
}

// AddWith is Add, and uses the subtotals if they are of that history and can serve the walk.
func (w Walk) AddWith(h *history.History, s *Subtotals) {
	if s.of != h || w.Only != 0 || w.OnSize != nil || w.ReadingLasts != ReadingLasts {
		w.Add(h)
		return
	}
	walker := newWalker(w, h)
	rest := walker.Window
	first := sort.Search(len(s.blocks), func(i int) bool { return s.blocks[i].since > rest.Since }) - 1
	start := s.blocks[first].start
	for i := first; i+1 < len(s.blocks) && s.blocks[i+1].since <= rest.Until; i++ {
		b, next := &s.blocks[i], &s.blocks[i+1]
		if b.since < rest.Since || !walker.addBlock(b, next.since, s.values) {
			continue
		}
		walker.add(coverage.Span{Since: rest.Since, Until: b.since}, start)
		rest.Since = next.since
		start = next.start
	}
	walker.add(rest, start)
}

// addBlock adds a block's sums, unless its time belongs in several places.
func (w *walker) addBlock(b *block, end event.Time, values []float64) (added bool) {
	if b.definition < 0 {
		return b.definition == addsNothing
	}
	w.enter(b.definition, b.firstAt)
	if w.stretch.Until < end {
		return false
	}
	values = values[b.firstValue:]
	for i := range b.known.each {
		var value float64
		if b.filled&(1<<i) != 0 {
			value = values[0]
			values = values[1:]
		}
		w.sums.at(i).Add(value)
	}
	w.sums.Peak = max(w.sums.Peak, b.peak)
	return true
}
