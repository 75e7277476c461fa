package table

import (
	"context"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"tidemark/eventstore/event"
)

// Split says how to divide rows into parts, each of which is named by a time.
type Split struct {
	// Column has the rows' times. If there is none of that name, each row's time is 0.
	Column string
	PartOf func(event.Time) event.Time
	// Wants is false for the parts to leave out.
	Wants func(part event.Time) bool
}

// Split emits the rows in batches that each belong to one part. Within a part the rows keep their order.
// A batch lasts until emit returns.
func (r *Rows) Split(ctx context.Context, split Split, emit func(part event.Time, record arrow.Record) error) error {
	return r.batcher.split(ctx, split, emit)
}

// splitter gathers the rows of each part into batches.
type splitter[R any] struct {
	*typedRows[R]
	Split
	timeOf  func(*R) event.Time
	emit    func(event.Time, arrow.Record) error
	waiting map[event.Time][]R
	// weight is that of the tasks since all parts were last flushed.
	weight int64
}

func (t *typedRows[R]) split(ctx context.Context, split Split, emit func(event.Time, arrow.Record) error) error {
	s := splitter[R]{typedRows: t, Split: split, emit: emit, waiting: map[event.Time][]R{}}
	s.timeOf = func(*R) event.Time { return 0 }
	i := slices.IndexFunc(t.columns, func(c Column[R]) bool { return c.Name == split.Column })
	if i >= 0 {
		s.timeOf = t.columns[i].time
	}
	if err := t.source.eachTask(ctx, 0, s.addTask); err != nil {
		return err
	}
	if err := t.source.Finish(); err != nil {
		return err
	}
	return s.flushAll()
}

func (s *splitter[R]) addTask(t task[R]) error {
	for rows := t.rows; len(rows) > 0; {
		part := s.PartOf(s.timeOf(&rows[0]))
		run := 1
		for run < min(len(rows), s.source.BatchRows) && s.PartOf(s.timeOf(&rows[run])) == part {
			run++
		}
		if err := s.addRun(part, rows[:run]); err != nil {
			return err
		}
		rows = rows[run:]
	}
	s.weight += max(t.weight, int64(len(t.rows)))
	if s.weight > batchWeight {
		return s.flushAll()
	}
	return nil
}

func (s *splitter[R]) addRun(part event.Time, rows []R) error {
	if !s.Wants(part) {
		return nil
	}
	if len(s.waiting[part])+len(rows) > s.source.BatchRows {
		if err := s.flush(part); err != nil {
			return err
		}
	}
	s.waiting[part] = append(s.waiting[part], rows...)
	return nil
}

func (s *splitter[R]) flush(part event.Time) error {
	record := s.record(s.waiting[part])
	defer record.Release()
	clear(s.waiting[part])
	s.waiting[part] = s.waiting[part][:0]
	return s.emit(part, record)
}

func (s *splitter[R]) flushAll() error {
	s.weight = 0
	for part := range s.waiting {
		if err := s.flush(part); err != nil {
			return err
		}
	}
	clear(s.waiting)
	return nil
}
