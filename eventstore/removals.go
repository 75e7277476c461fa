package eventstore

import (
	"errors"
	"slices"

	"tidemark/eventstore/event"
	"tidemark/eventstore/internal/log"
	"tidemark/eventstore/internal/ranges"
)

// Removal is an erasure or a pruning, as the log records it.
type Removal struct {
	Position   int64      `json:"position"`
	RecordedAt event.Time `json:"recorded_at"`
	Reason     string     `json:"reason"`
	log.RemovalNote

	row int64
}

// ErrRemovedMeanwhile fails a read through a view that was taken before an erasure or a pruning.
var ErrRemovedMeanwhile = errors.New("events were erased or pruned meanwhile: try again")

// Removals returns all that the store had when the view was taken, oldest first. Those after the view's position are among them,
// since what they removed is missing from the past too. The caller must not change the list.
func (v *View) Removals() ([]Removal, error) { return v.store.removalsUpTo(v.lastRemoval) }

// HasSameRemovals reports whether nothing was removed from the store between the taking of two views.
func (v *View) HasSameRemovals(other *View) bool { return v.lastRemoval == other.lastRemoval }

// PrecedesRemoval reports whether the view may lack events that the store had at its position.
func (v *View) PrecedesRemoval() bool { return v.Rows() < v.lastRemoval }

// Horizon is the time before which history was pruned, or 0. Tasks is never earlier than Pools.
type Horizon struct {
	Pools, Tasks event.Time
}

// Horizon returns how far the store is pruned.
func (v *View) Horizon() (Horizon, error) {
	removals, err := v.Removals()
	return horizonOf(removals), err
}

func horizonOf(removals []Removal) (h Horizon) {
	for i := range removals {
		h.Tasks = max(h.Tasks, removals[i].Before)
		if !removals[i].TasksOnly {
			h.Pools = max(h.Pools, removals[i].Before)
		}
	}
	return h
}

// removalsUpTo follows the chain of removals back from the one in a row.
func (s *Store) removalsUpTo(lastRow int64) ([]Removal, error) {
	known := s.removals.Load()
	if lastRow == 0 {
		return nil, nil
	}
	if known != nil && (*known)[len(*known)-1].row == lastRow {
		return *known, nil
	}
	var removals []Removal
	for row := lastRow; row != 0; row = removals[len(removals)-1].Previous {
		e, note, err := log.ReadRemoval(s.reads, row)
		if err != nil {
			return nil, s.recordDamage(err)
		}
		removals = append(removals, removalOf(e, &note))
	}
	slices.Reverse(removals)
	s.removals.Store(&removals)
	return removals, nil
}

func removalOf(e *log.Entry, note *log.Note) Removal {
	return Removal{Position: e.Position, RecordedAt: e.RecordedAt, Reason: note.Reason, RemovalNote: *note.Removal, row: e.Seq}
}

// checkNotRemoved follows each read that takes more than one statement, since a removal renumbers streams and changes key rows.
func (v *View) checkNotRemoved() error {
	if log.StoredSummary(v.store.reads).LastRemoval > v.lastRemoval {
		return ErrRemovedMeanwhile
	}
	return nil
}

// withoutRemoved returns those of some positions that still have an event.
func (v *View) withoutRemoved(positions Ranges) (Ranges, error) {
	if v.lastRemoval == 0 {
		return positions, nil
	}
	rows, err := v.RowsWith(positions)
	var stored []Range
	for i := 0; i < len(rows) && err == nil; i++ {
		_, err = v.Records(rows[i], WithoutText, func(r *Record) bool {
			if positions.Contains(r.Position) {
				stored = appendPosition(stored, r.Position)
			}
			return false
		})
	}
	return stored, err
}

// appendPosition keeps a set sorted only if the position is later than all of it.
func appendPosition(set Ranges, position int64) Ranges {
	return ranges.Append(set, Range{position, position})
}
