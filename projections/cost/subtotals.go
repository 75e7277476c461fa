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
	// blocks follow each other from time 0 to Forever. The last must be walked.
	blocks []block
	// values has the sums that are not 0, block after block. They are packed, since adding them is mostly a wait for memory.
	values []float64
}

// pointsPerBlock weighs the points at a window's ends against the number of blocks between those.
const pointsPerBlock = 24

type block struct {
	coverage.Span
	start cursor
	// firstAt is the first time that adds to its sums. definition is the index of the one that all are under, or a mark.
	firstAt    event.Time
	definition int32
	// Its filled sums are the values from firstValue on.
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
	var since event.Time
	for i := range s.blocks {
		b := &s.blocks[i]
		*b = block{Span: coverage.Span{Since: since, Until: event.Forever}, start: cursorAt(h, since), definition: mustBeWalked}
		if i < count {
			b.Until = h.Points[(i+1)*pointsPerBlock-1].At
			s.addUp(b)
		}
		since = b.Until
	}
	s.values = slices.Clone(s.values) // without the room to grow
	return s
}

func (s *Subtotals) addUp(b *block) {
	var sums Sums
	b.definition = addsNothing
	b.firstAt = b.Until
	w := newWalker(Walk{Window: b.Span, ReadingLasts: ReadingLasts}, s.of)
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
	window := walker.Window
	first := sort.Search(len(s.blocks), func(i int) bool { return s.blocks[i].Until > window.Since })
	for i := first; i < len(s.blocks) && s.blocks[i].Since < window.Until; i++ {
		b := &s.blocks[i]
		part := b.Within(window)
		if part != b.Span || !walker.addBlock(b, s.values) {
			walker.add(part, b.start)
		}
	}
}

// addBlock adds a block's sums, unless its time belongs in several places.
func (w *walker) addBlock(b *block, values []float64) (added bool) {
	if b.definition < 0 {
		return b.definition == addsNothing
	}
	w.enter(b.definition, b.firstAt)
	if w.stretch.Until < b.Until {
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
