package eventstore

import (
	"context"
	"iter"
	"slices"

	"tidemark/eventstore/internal/log"
	"tidemark/eventstore/internal/ranges"
	"tidemark/eventstore/internal/wire"
)

// Hold is the repeats of a load that its batches do not list. One row of the log keeps them all from another import's retraction.
type Hold struct {
	// Series is the same for loads that are likely to hold nearly the same. The row has only its difference from the last of them.
	Series string
	// Source, Duplicates and Skipped are as a batch of those events would have had them.
	Source              string
	Duplicates, Skipped int64
	Positions           []Range
}

// Hold appends the row of a hold, and returns once that is committed. It reorders the hold's positions.
func (s *Store) Hold(ctx context.Context, writer *ImportWriter, hold *Hold) (Stored, error) {
	series := "held/" + hold.Series
	held := ranges.Union(hold.Positions)
	batch := NewBatch(hold.Source)
	batch.Skipped = hold.Skipped
	batch.held = &log.Note{Duplicates: hold.Duplicates, Hold: s.differenceFromLast(series, held)}
	receipt := s.Append(writer, batch)
	s.Flush()
	stored, err := receipt.Wait()
	if err == nil {
		last := Derived{Series: series, Position: stored.Position, Body: appendRanges(wire.AppendNumber(nil, stored.row), held)}
		_ = s.UpdateDerived(ctx, &DerivedUpdate{Put: []Derived{last}}) // without it, the next difference is only longer
	}
	return stored, err
}

// differenceFromLast rests on no row if the series has none, or if that would not be shorter.
func (s *Store) differenceFromLast(series string, held Ranges) *log.Hold {
	whole := &log.Hold{Add: held}
	last, _ := s.LastDerived(series, 0)
	if last == nil {
		return whole
	}
	r := wire.NewReader(last.Body)
	row := r.Number()
	before := readRanges(&r)
	difference := &log.Hold{Base: row, Add: held.Without(before), Drop: before.Without(held)}
	if r.Err() != nil || len(difference.Add)+len(difference.Drop) >= len(held) {
		return whole
	}
	return difference
}

func appendRanges(dst []byte, set Ranges) []byte {
	dst = wire.AppendNumber(dst, len(set))
	var end int64
	for _, r := range set {
		dst = wire.AppendNumber(wire.AppendNumber(dst, r[0]-end), r[1]-r[0])
		end = r[1]
	}
	return dst
}

func readRanges(r *wire.Reader) (set Ranges) {
	var end int64
	for n := r.Number(); n > 0 && r.More(); n-- {
		first := end + r.Number()
		end = first + r.Number()
		set = append(set, Range{first, end})
	}
	return set
}

// completeNote adds the batch's hold to its note. It returns the repeats that the note lists, or those that it leaves to a later hold.
func (b *Batch) completeNote(note *log.Note) (listed, toHold []Range) {
	if b.held != nil {
		note.Duplicates = b.held.Duplicates
		note.Hold = b.held.Hold
	}
	var repeats []Range
	for _, run := range note.Repeated {
		repeats = append(repeats, run.Positions())
	}
	if b.RepeatsAreHeld {
		note.Repeated = nil
		return nil, repeats
	}
	return repeats, nil
}

// holds collects the log's rows that have a hold, from its headers in their order.
type holds struct {
	rows []holdRow
	// beganAt has the position before each import, and retractedAt the row of its last retraction.
	beganAt, retractedAt map[int64]int64
}

type holdRow struct {
	*log.Hold
	seq, importID int64
}

func newHolds() *holds { return &holds{beganAt: map[int64]int64{}, retractedAt: map[int64]int64{}} }

func (h *holds) add(e *log.Entry, note *log.Note) {
	switch {
	case e.Kind == log.Import:
		h.beganAt[e.Import] = e.Position
	case e.Kind == log.Retraction:
		h.retractedAt[e.Import] = e.Seq
	case note.Hold != nil:
		h.rows = append(h.rows, holdRow{note.Hold, e.Seq, e.Import})
	}
}

// standing yields the rows that are not retracted and whose import is wanted, each with what it holds.
// It may leave out what an earlier of those rows holds too, so that a long series costs only its differences.
func (h *holds) standing(wanted func(importID int64) bool) iter.Seq2[holdRow, Ranges] {
	return func(yield func(holdRow, Ranges) bool) {
		passed := map[int64]holdRow{} // the rows that were not yielded
		for _, row := range h.rows {
			if row.seq < h.retractedAt[row.importID] || !wanted(row.importID) {
				passed[row.seq] = row
				continue
			}
			if !yield(row, resolve(row, passed)) {
				return
			}
		}
	}
}

// resolve applies a row's difference to those of its bases, as far back as they are among the given rows.
func resolve(row holdRow, bases map[int64]holdRow) Ranges {
	var chain []holdRow
	for ; row.Hold != nil && len(chain) <= len(bases); row = bases[row.Base] { // a damaged base must not lead round in a circle
		chain = append(chain, row)
	}
	var held []Range
	for _, difference := range slices.Backward(chain) {
		if len(difference.Drop) > 0 {
			held = ranges.Union(held).Without(difference.Drop)
		}
		held = append(held, difference.Add...)
	}
	return ranges.Union(held)
}

// heldBy returns what the standing holds of the wanted imports have.
func (h *holds) heldBy(wanted func(importID int64) bool) (held []Range) {
	for _, positions := range h.standing(wanted) {
		held = append(held, positions...)
	}
	return held
}
