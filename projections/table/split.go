package table

import (
	"context"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"tidemark/eventstore/event"
	"tidemark/internal/inorder"
)

// Split emits all rows, in batches that each belong to one part. partOf names a row's part by its time in
// the given column, or 0 if there is no such column; it returns "" for rows that are not wanted.
// Within a part the rows keep their order. A batch lasts until emit returns.
func (r *Rows) Split(ctx context.Context, column string, partOf func(event.Time) string, emit func(part string, record arrow.Record) error) error {
	return r.split(ctx, column, partOf, emit)
}

func (s *streamer[R]) split(ctx context.Context, column string, partOf func(event.Time) string, emit func(string, arrow.Record) error) error {
	timeOf := func(*R) event.Time { return 0 }
	if i := slices.IndexFunc(s.columns, func(c Column[R]) bool { return c.Name == column }); i >= 0 {
		timeOf = s.columns[i].time
	}
	waiting := map[string][]R{}
	flush := func(part string) error {
		rows := waiting[part]
		delete(waiting, part)
		record := s.record(rows)
		defer record.Release()
		return emit(part, record)
	}
	flushAll := func() error {
		for part := range waiting {
			if err := flush(part); err != nil {
				return err
			}
		}
		return nil
	}

	var weight int64
	err := inorder.Map(ctx, spans(0, s.source.Units, s.source.Weight), s.source.compute, func(t task[R]) error {
		for rows := t.rows; len(rows) > 0; {
			part, run := partOf(timeOf(&rows[0])), 1
			for run < min(len(rows), s.source.BatchRows) && partOf(timeOf(&rows[run])) == part {
				run++
			}
			if part != "" {
				if len(waiting[part])+run > s.source.BatchRows {
					if err := flush(part); err != nil {
						return err
					}
				}
				waiting[part] = append(waiting[part], rows[:run]...)
			}
			rows = rows[run:]
		}
		if weight += max(t.weight, int64(len(t.rows))); weight > batchWeight {
			weight = 0
			return flushAll()
		}
		return nil
	})
	if err == nil && s.source.Done != nil {
		err = s.source.Done()
	}
	if err != nil {
		return err
	}
	return flushAll()
}
