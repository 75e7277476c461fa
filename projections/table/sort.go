package table

import (
	"context"
	"errors"
	"runtime"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
)

// NewSorted is like New, but its pages come in the given order. Each page goes through the whole source, and keeps only its own rows.
// After a page, total returns the number of rows on all pages.
//
// A cursor names the page's first row by its place in the source, so it stays short whatever that row's value is.
func NewSorted[R any](columns []Column[R], source Source[R], order Order) (rows *Rows, total func() int) {
	sorted := &sortedRows[R]{typedRows: newTypedRows(columns, source), order: order}
	return &Rows{Fields: Fields(columns), Schema: sorted.schema, batcher: sorted}, func() int { return sorted.total }
}

type sortedRows[R any] struct {
	*typedRows[R]
	order Order
	total int
}

// An origin has the index of a row's unit in its high half, and that of the row within the unit in its low half.
const originRowBits = 32

func originOf(unit, row int) int64 { return int64(unit)<<originRowBits | int64(row) }

func (s *sortedRows[R]) cursorAt(origin int64) *PageCursor {
	cursor := s.source.cursorAt(int(origin>>originRowBits), int(origin&(1<<originRowBits-1)))
	cursor.Sorted = true
	return cursor
}

// ErrNoSuchRow reports a cursor that names no row of the answer.
var ErrNoSuchRow = errors.New("it names no row of this answer")

// keyOf computes the row that a cursor names. It returns nil for the first page.
func (s *sortedRows[R]) keyOf(cursor PageCursor) (*sortKey, error) {
	if cursor == (PageCursor{}) {
		return nil, nil
	}
	unit, found := s.source.unitOf(cursor)
	if !found || !cursor.Sorted {
		return nil, ErrNoSuchRow
	}
	rows, err := s.source.Append(nil, unit)
	if err != nil {
		return nil, err
	}
	if cursor.Row >= len(rows) {
		return nil, ErrNoSuchRow
	}
	by := &s.columns[s.order.Column]
	key := by.keyAt(by.build(rows[cursor.Row:][:1]), 0, originOf(unit, cursor.Row))
	return &key, nil
}

func (s *sortedRows[R]) page(ctx context.Context, from PageCursor, limit int, emit func(arrow.Record) error) (*PageCursor, error) {
	first, err := s.keyOf(from)
	if err != nil {
		return nil, err
	}
	sorter := newSorter(Fields(s.columns), s.order, first, limit)
	defer sorter.close()
	s.total = 0
	// Nearly all rows are dropped at once. Their memory serves the next, or the collector would take longer than the question.
	source := s.source
	source.spareRows = make(chan []R, 2*runtime.GOMAXPROCS(0))
	err = source.eachTask(ctx, 0, func(t task[R]) error {
		s.total += len(t.rows)
		err := s.addTask(sorter, t)
		clear(t.rows)
		select {
		case source.spareRows <- t.rows[:0]:
		default:
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	after, err := sorter.emitPage(emit)
	if err != nil {
		return nil, err
	}
	var next *PageCursor
	if after != nil {
		next = s.cursorAt(after.origin)
	}
	return next, s.finish()
}

func (s *sortedRows[R]) addTask(sorter *sorter, t task[R]) error {
	for first := 0; first < len(t.rows); first += s.source.BatchRows {
		rows := t.rows[first:min(first+s.source.BatchRows, len(t.rows))]
		origins := make([]int64, len(rows))
		for i := range origins {
			origins[i] = originOf(t.placeOf(first + i))
		}
		rows, origins = s.candidates(sorter, rows, origins)
		if len(rows) == 0 {
			continue
		}
		if err := sorter.add(s.record(rows), origins); err != nil {
			return err
		}
	}
	return nil
}

// candidates returns the rows that may be on the page, and their origins. Of the others, only the column to sort by is ever built.
func (s *sortedRows[R]) candidates(sorter *sorter, rows []R, origins []int64) (keptRows []R, keptOrigins []int64) {
	by := &s.columns[s.order.Column]
	values := by.build(rows)
	defer values.Release()
	var keys []sortKey
	for row := range rows {
		key := by.keyAt(values, row, origins[row])
		if sorter.wants(&key) {
			keys = append(keys, key)
		}
	}
	if sorter.keep > 0 && len(keys) > sorter.keep {
		s.order.sortKeys(keys)
		keys = keys[:sorter.keep]
	}
	keptRows = make([]R, len(keys))
	keptOrigins = make([]int64, len(keys))
	for i, key := range keys {
		row, _ := slices.BinarySearch(origins, key.origin)
		keptRows[i] = rows[row]
		keptOrigins[i] = key.origin
	}
	return keptRows, keptOrigins
}
