package eventstore

import (
	"context"

	"tidemark/eventstore/internal/log"
	"tidemark/eventstore/internal/ranges"
	"tidemark/internal/codec"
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
	series := "held/1/" + hold.Series
	held := ranges.Union(hold.Positions)
	batch := NewBatch(hold.Source)
	batch.Skipped = hold.Skipped
	batch.held = &log.Note{Duplicates: hold.Duplicates, Hold: s.differenceFromLast(series, held)}
	receipt := s.Append(writer, batch)
	s.Flush()
	stored, err := receipt.Wait()
	if err == nil {
		last := lastHold{row: stored.row, held: held}
		saved := Derived{Series: series, Position: stored.Position, Body: codec.Encode(last.describe)}
		_ = s.UpdateDerived(ctx, &DerivedUpdate{Put: []Derived{saved}}) // without it, the next difference is only longer
	}
	return stored, err
}

// differenceFromLast rests on no row if the series has none, or if that would not be shorter.
func (s *Store) differenceFromLast(series string, held Ranges) *log.Hold {
	whole := &log.Hold{Add: held}
	saved, _ := s.LastDerived(series, 0)
	var last lastHold
	if saved == nil || codec.Decode(saved.Body, last.describe) != nil {
		return whole
	}
	difference := &log.Hold{Base: last.row, Add: held.Without(last.held), Drop: last.held.Without(held)}
	if len(difference.Add)+len(difference.Drop) >= len(held) {
		return whole
	}
	return difference
}

// lastHold is what is saved of a series' last hold.
type lastHold struct {
	row  int64
	held Ranges
}

func (h *lastHold) describe(c *codec.Codec) {
	codec.Int(c, &h.row)
	describeRanges(c, &h.held, 0)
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
