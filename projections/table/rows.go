package table

import (
	"context"
	"errors"
	"iter"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"

	"tidemark/eventstore/event"
	"tidemark/internal/inorder"
)

// Source is the rows of an answer, in units that can be computed apart, such as one per pool.
type Source[R any] struct {
	Units int
	// Weight estimates the work of a unit, in events. If it is nil, each unit is a task of its own.
	Weight func(unit int) int64
	// Append adds a unit's rows to dst. It is called from several goroutines.
	Append func(dst []R, unit int) ([]R, error)
	// BatchRows, if set, replaces the default number of rows in a record batch.
	BatchRows int
	// Done, if set, may return an error that does not invalidate the rows that were given.
	Done func() error
}

// Of returns a source of rows that are already computed.
func Of[R any](rows []R) Source[R] {
	return Source[R]{Units: 1, Append: func(dst []R, _ int) ([]R, error) { return append(dst, rows...), nil }}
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

// Place is where in a source a page begins. It means the same whenever the source is made from the same view.
type Place struct {
	Unit int `json:"u,omitempty"`
	Row  int `json:"r,omitempty"`
}

// Rows is an answer that has yet to be computed.
type Rows struct {
	Fields []Field
	Schema *arrow.Schema
	stream func(ctx context.Context, from Place, limit int, emit func(arrow.Record) error) (*Place, error)
	split  func(ctx context.Context, column string, partOf func(event.Time) string, emit func(part string, record arrow.Record) error) error
}

// Page emits up to limit rows, or all if limit is 0, and returns where the next page begins, if there is one.
// Releasing a batch lets its memory serve a later one.
func (r *Rows) Page(ctx context.Context, from Place, limit int, emit func(arrow.Record) error) (next *Place, err error) {
	return r.stream(ctx, from, limit, emit)
}

// IncompleteError reports that every row which could be computed was emitted, and that some could not.
type IncompleteError struct {
	Cause error
}

func (e *IncompleteError) Error() string { return e.Cause.Error() }
func (e *IncompleteError) Unwrap() error { return e.Cause }

const (
	defaultBatchRows = 8 << 10
	// TaskWeight makes a task long enough to be worth a goroutine.
	TaskWeight = 32 << 10
	// batchWeight ends a batch of few rows, each of which may keep a whole history in memory.
	batchWeight = 12 * TaskWeight
)

var errPageFull = errors.New("the page is full")

// Fields describes columns.
func Fields[R any](columns []Column[R]) []Field {
	fields := make([]Field, len(columns))
	for i := range columns {
		fields[i] = columns[i].Field
	}
	return fields
}

// New joins columns and a source.
func New[R any](columns []Column[R], source Source[R]) *Rows {
	fields := Fields(columns)
	s := &streamer[R]{columns: columns, source: source, schema: Schema(fields)}
	if s.source.BatchRows == 0 {
		s.source.BatchRows = defaultBatchRows
	}
	return &Rows{Fields: fields, Schema: s.schema, stream: s.stream, split: s.split}
}

type streamer[R any] struct {
	columns []Column[R]
	source  Source[R]
	schema  *arrow.Schema
}

// task is a run of units and, once computed, their rows. ends has the number of rows after each unit.
type task[R any] struct {
	first  int
	weight int64
	rows   []R
	ends   []int
}

// spans cuts the units from first on into runs that are each worth a goroutine.
func spans(first, units int, weight func(int) int64) iter.Seq[[2]int] {
	return func(yield func([2]int) bool) {
		for first < units {
			end := first + 1
			if weight != nil {
				for sum := weight(first); end < units && sum < TaskWeight; end++ {
					sum += weight(end)
				}
			}
			if !yield([2]int{first, end}) {
				return
			}
			first = end
		}
	}
}

func (s Source[R]) compute(span [2]int) (t task[R], err error) {
	t = task[R]{first: span[0], ends: make([]int, 0, span[1]-span[0])}
	for unit := span[0]; unit < span[1] && err == nil; unit++ {
		t.rows, err = s.Append(t.rows, unit)
		if t.ends = append(t.ends, len(t.rows)); s.Weight != nil {
			t.weight += s.Weight(unit)
		}
	}
	return t, err
}

// Each computes a source on all cores, and passes its rows on in order.
func Each[R any](ctx context.Context, source Source[R], use func([]R)) error {
	return inorder.Map(ctx, spans(0, source.Units, source.Weight), source.compute, func(t task[R]) error {
		use(t.rows)
		return nil
	})
}

// placeOf returns the place of a task's row.
func (t *task[R]) placeOf(row int) *Place {
	place := Place{Unit: t.first, Row: row}
	for _, end := range t.ends {
		if end <= row {
			place = Place{Unit: place.Unit + 1, Row: row - end}
		}
	}
	return &place
}

func (s *streamer[R]) record(rows []R) arrow.Record {
	arrays := make([]arrow.Array, len(s.columns))
	for i := range s.columns {
		arrays[i] = s.columns[i].build(rows)
		defer arrays[i].Release()
	}
	return array.NewRecord(s.schema, arrays, int64(len(rows)))
}

func (s *streamer[R]) stream(ctx context.Context, from Place, limit int, emit func(arrow.Record) error) (next *Place, err error) {
	var batch []R
	var weight int64
	flush := func() error {
		if len(batch) == 0 {
			return nil
		}
		record := s.record(batch)
		clear(batch)
		batch, weight = batch[:0], 0
		return emit(record)
	}
	given := 0
	err = inorder.Map(ctx, spans(from.Unit, s.source.Units, s.source.Weight), s.source.compute, func(t task[R]) error {
		row, end := 0, len(t.rows)
		if t.first == from.Unit {
			row = min(from.Row, end)
		}
		if limit > 0 && given+end-row > limit {
			end = row + limit - given
			next = t.placeOf(end)
		}
		given += end - row
		for row < end {
			n := min(end-row, s.source.BatchRows-len(batch))
			batch, row = append(batch, t.rows[row:row+n]...), row+n
			if len(batch) == s.source.BatchRows {
				if err := flush(); err != nil {
					return err
				}
			}
		}
		if next != nil {
			return errPageFull
		}
		if weight += t.weight; weight > batchWeight {
			return flush()
		}
		return nil
	})
	if err != nil && !errors.Is(err, errPageFull) {
		return nil, err
	}
	if err := flush(); err != nil {
		return nil, err
	}
	if s.source.Done != nil {
		if err := s.source.Done(); err != nil {
			return next, &IncompleteError{err}
		}
	}
	return next, nil
}
