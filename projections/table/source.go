package table

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"sort"

	"tidemark/internal/inorder"
)

// Source is the rows of an answer, in units that can be computed apart, such as one per pool.
type Source[R any] struct {
	Units int
	// UnitIDs, if set, names the units in ascending order. A source needs them if it leaves out empty units,
	// and which it leaves out depends on more than the view.
	UnitIDs []int64
	// Weight estimates the work of a unit, in events. If it is nil, each unit is a task of its own.
	Weight func(unit int) int64
	// Append adds a unit's rows to dst. It is called from several goroutines.
	Append func(dst []R, unit int) ([]R, error)
	// LargeUnits says that a unit's rows take so much memory that none may be computed ahead.
	LargeUnits bool
	// TextBytes, if set, returns the length of a row's texts, where those can be long.
	TextBytes func(*R) int
	// BatchRows, if set, replaces the default number of rows in a record batch.
	BatchRows int
	// Done, if set, is called after the last unit. Its error does not invalidate the rows that were given.
	Done func() error

	// spareRows, if set, has the memory of rows that are no longer needed.
	spareRows chan []R
}

// TaskWeight makes a task long enough to be worth a goroutine.
const TaskWeight = 32 << 10

// Of returns a source of rows that are already computed.
func Of[R any](rows []R) Source[R] {
	units := slices.Collect(slices.Chunk(rows, defaultBatchRows))
	return Source[R]{Units: len(units), Append: func(dst []R, unit int) ([]R, error) { return append(dst, units[unit]...), nil }}
}

// After returns the source with one more unit before its own.
func (s Source[R]) After(first func(dst []R) ([]R, error)) Source[R] {
	joined := s
	joined.Units++
	joined.Weight = func(unit int) int64 {
		if unit == 0 || s.Weight == nil {
			return TaskWeight
		}
		return s.Weight(unit - 1)
	}
	joined.Append = func(dst []R, unit int) ([]R, error) {
		if unit == 0 {
			return first(dst)
		}
		return s.Append(dst, unit-1)
	}
	return joined
}

// Finish calls Done, if that is set.
func (s Source[R]) Finish() error {
	if s.Done == nil {
		return nil
	}
	return s.Done()
}

// Each computes a source on all cores, and passes its rows on in order.
func Each[R any](ctx context.Context, source Source[R], use func([]R)) error {
	return source.eachTask(ctx, 0, func(t task[R]) error {
		use(t.rows)
		return nil
	})
}

// task is the units from first up to end and, once they are computed, their rows.
type task[R any] struct {
	first, end int
	weight     int64
	rows       []R
	// rowsAfter has the number of rows after each unit.
	rowsAfter []int
}

// eachTask computes the units from first on, on all cores, and passes them on in order.
func (s Source[R]) eachTask(ctx context.Context, first int, use func(task[R]) error) error {
	if !s.LargeUnits {
		return inorder.Map(ctx, s.tasks(first), s.compute, use)
	}
	for t := range s.tasks(first) {
		t, err := s.compute(t)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if err := use(t); err != nil {
			return err
		}
	}
	return nil
}

// tasks cuts the units from first on into runs that are each worth a goroutine.
func (s Source[R]) tasks(first int) iter.Seq[task[R]] {
	return func(yield func(task[R]) bool) {
		for first < s.Units {
			t := s.taskFrom(first)
			if !yield(t) {
				return
			}
			first = t.end
		}
	}
}

func (s Source[R]) taskFrom(first int) task[R] {
	if s.Weight == nil {
		return task[R]{first: first, end: first + 1}
	}
	t := task[R]{first: first, end: first}
	for t.end < s.Units && t.weight < TaskWeight {
		t.weight += s.Weight(t.end)
		t.end++
	}
	return t
}

func (s Source[R]) compute(t task[R]) (task[R], error) {
	t.rowsAfter = make([]int, 0, t.end-t.first)
	select {
	case t.rows = <-s.spareRows:
	default:
	}
	for unit := t.first; unit < t.end; unit++ {
		var err error
		t.rows, err = s.Append(t.rows, unit)
		if err != nil {
			return t, err
		}
		t.rowsAfter = append(t.rowsAfter, len(t.rows))
		// Where each unit has had one row, the rest likely do too. Growing by steps would copy wide rows five times over.
		if len(t.rows) == len(t.rowsAfter) {
			t.rows = slices.Grow(t.rows, t.end-unit-1)
		}
	}
	return t, nil
}

// placeOf returns the unit of one of the task's rows, and the row's index in that unit.
func (t *task[R]) placeOf(row int) (unit, rowInUnit int) {
	unitsBefore := sort.SearchInts(t.rowsAfter, row+1)
	if unitsBefore > 0 {
		row -= t.rowsAfter[unitsBefore-1]
	}
	return t.first + unitsBefore, row
}

func (s Source[R]) cursorAt(unit, row int) *PageCursor {
	if s.UnitIDs != nil {
		return &PageCursor{Unit: s.UnitIDs[unit], Row: row}
	}
	return &PageCursor{Unit: int64(unit), Row: row}
}

// unitOf returns the unit that a cursor names or, if the source has none such, the next.
func (s Source[R]) unitOf(cursor PageCursor) (unit int, found bool) {
	if s.UnitIDs != nil {
		return slices.BinarySearch(s.UnitIDs, cursor.Unit)
	}
	return int(cursor.Unit), cursor.Unit < int64(s.Units)
}
