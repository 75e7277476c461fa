package eventstore

import (
	"cmp"
	"errors"
	"slices"

	"tidemark/eventstore/event"
	"tidemark/eventstore/internal/index"
	"tidemark/eventstore/internal/ranges"
)

// ChangedTime is the times of an event that was added or withdrawn.
type ChangedTime struct {
	// At is 0 for an undated start. Newest is later than At in a poll that shows an earlier transition.
	At, Newest event.Time
	// Began is the earliest time that a task's event speaks of, and 0 in any other.
	Began event.Time
}

func changedTimeOf(e *event.Event) ChangedTime {
	t := ChangedTime{At: e.At, Newest: e.Newest()}
	if e.Kind.Family() == event.Tasks {
		t.Began = cmp.Or(e.Extra.Task.Submitted, e.Extra.Task.Started, e.At)
	}
	return t
}

// ChangedTimes returns the times of the events that stand either in the view or in the view at an earlier position,
// but not in both. They are distinct, and sorted by At. It reads only the rows of the log that hold those events.
func (v *View) ChangedTimes(since int64) ([]ChangedTime, error) {
	if since > v.Position() {
		return nil, ErrFuturePosition
	}
	withdrawn, added, err := v.changedPositions(since)
	if err != nil {
		return nil, err
	}
	changed := ranges.Union(slices.Concat(withdrawn, added))
	rows, err := v.RowsWith(changed)
	if err != nil {
		return nil, err
	}
	var times []ChangedTime
	for _, row := range rows {
		_, err := v.Records(row, WithoutText, func(r *Record) bool {
			cameAndWent := r.Position > since && v.Withdrawn(r.Position)
			if !r.Retraction && !cameAndWent && changed.Contains(r.Position) {
				times = append(times, changedTimeOf(&r.Event))
			}
			return false
		})
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(times, func(a, b ChangedTime) int {
		return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.Newest, b.Newest), cmp.Compare(a.Began, b.Began))
	})
	return slices.Compact(times), nil
}

// changedPositions compares the view with the one at another position, which may be the later of the two.
// It returns the positions that only one of them has withdrawn, and those that only one of them has reached.
func (v *View) changedPositions(other int64) (withdrawn, added Ranges, err error) {
	if other == v.Position() {
		return nil, nil, nil
	}
	theirs, _, err := v.store.withdrawnBy(other)
	if err != nil {
		return nil, nil, err
	}
	withdrawn = ranges.Union(slices.Concat(theirs.Without(v.withdrawn), v.withdrawn.Without(theirs)))
	return withdrawn, Ranges{{min(other, v.Position()) + 1, max(other, v.Position())}}, nil
}

// ChangedSince returns the shards, of pools and of accounts, that may differ between an earlier view and v. If all is true, any may.
func (v *View) ChangedSince(earlier *View) (shards []Shard, all bool, err error) {
	if v.Position() < earlier.Position() || v.retractions != earlier.retractions || !v.HasSameRemovals(earlier) {
		return nil, true, nil
	}
	shards, err = index.ChangedShards(v.store.reads, earlier.Position())
	if errors.Is(err, ErrIndexDamaged) {
		return nil, true, nil
	}
	return shards, false, err
}
