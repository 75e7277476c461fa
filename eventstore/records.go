package eventstore

import (
	"cmp"
	"iter"
	"slices"

	"tidemark/eventstore/event"
	"tidemark/eventstore/internal/log"
)

// Record is one position of the log, with what was stored there.
type Record struct {
	event.Subject
	event.Event
	RecordedAt event.Time
	Source     string
	Line       int64
	// Text is the stored record. Of a retraction, it is the reason and the positions withdrawn.
	Text string
	// Retraction marks a position with no subject and no event. It withdraws Import or, if Removal is set too, records a removal.
	Retraction, Removal bool
}

// KindName spells the event's kind, "retraction" or "removal".
func (r *Record) KindName() string {
	if r.Removal {
		return log.Removal
	}
	if r.Retraction {
		return log.Retraction
	}
	return r.Kind.String()
}

// RowsFrom yields the numbers of the view's rows, starting at first.
func (v *View) RowsFrom(first int64) iter.Seq[int64] {
	return log.RowNumbers(v.store.reads, max(first, 1), v.head.Seq)
}

// RowsWith returns the numbers of the rows that hold the given positions.
func (v *View) RowsWith(positions Ranges) ([]int64, error) {
	return log.RowsWith(v.store.reads, v.Rows(), positions)
}

// Detail says whether records are read with their Text, which is most of the work.
type Detail = log.Detail

// The levels of detail.
const (
	WithText    = log.WithText
	WithoutText = log.WithoutText
)

// Records returns those records of one row that want picks; it sees each without its Text, and may change all of it but Extra.
// Withdrawn events are among them, and removed ones are not. If the row is damaged, the error is a Damage.
func (v *View) Records(row int64, detail Detail, want func(*Record) bool) ([]Record, error) {
	return v.NewRecordReader(detail, nil).Records(row, want)
}

// RecordReader reads many rows of a view, for less than one at a time would cost. It is safe for concurrent use.
type RecordReader struct {
	view *View
	rows log.Reader
}

// NewRecordReader returns one that gives only the events at some positions or, for nil, at any.
func (v *View) NewRecordReader(detail Detail, only Ranges) *RecordReader {
	return &RecordReader{view: v, rows: log.Reader{DB: v.store.reads, Detail: detail, Only: only}}
}

// Records is View.Records.
func (r *RecordReader) Records(row int64, want func(*Record) bool) ([]Record, error) {
	v := r.view
	stored, err := r.rows.Read(row)
	err = cmp.Or(v.checkNotRemoved(), err)
	if err != nil {
		return nil, v.store.recordDamage(err)
	}
	records, err := recordsOf(stored, r.rows.Detail, v.Position(), r.rows.Only, want)
	return records, v.store.recordDamage(err)
}

// recordsOf is Records for a row that has been read, up to a position. only is as for NewRecordReader.
func recordsOf(row *log.Row, detail Detail, upTo int64, only Ranges, want func(*Record) bool) ([]Record, error) {
	r := Record{Event: event.Event{Position: row.Position, Import: row.Import}, RecordedAt: row.RecordedAt, Source: row.Source}
	if row.Kind == log.Retraction || row.Kind == log.Removal {
		r.Retraction = true
		r.Removal = row.Kind == log.Removal
		if !want(&r) {
			return nil, nil
		}
		r.Text = row.Note
		return []Record{r}, nil
	}

	var picked []Record
	var decoder event.Decoder
	for i := range row.Events {
		if row.Events[i].IsRemoved() || only != nil && !only.Contains(row.Positions()[0]+int64(i)) {
			continue
		}
		if err := row.Decode(&decoder, i, &r.Event); err != nil {
			return nil, err
		}
		if r.Position > upTo {
			break
		}
		r.Subject = row.Events[i].Subject
		r.Line = row.Events[i].Line
		r.Text = ""
		if !want(&r) {
			continue
		}
		r.Text = string(row.Events[i].Record)
		if detail == WithText && r.Kind.Family() == event.Tasks {
			r.Text = r.Extra.Task.JSON()
		}
		const few = 8
		if i == few && len(picked) == few {
			picked = slices.Grow(picked, len(row.Events)-few) // it is not a search for a few
		}
		picked = append(picked, r)
	}
	return picked, nil
}
