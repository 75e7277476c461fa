package eventstore

import (
	"iter"
	"slices"

	"tidemark/eventstore/event"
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
	// Retraction marks a position that withdraws Import. It has no subject and no event.
	Retraction bool
}

// KindName spells the event's kind, or "retraction".
func (r *Record) KindName() string {
	if r.Retraction {
		return retractionEntry
	}
	return r.Kind.String()
}

// RowsFrom yields the numbers of the view's rows, starting at first.
func (v *View) RowsFrom(first int64) iter.Seq[int64] {
	return v.store.rowNumbers(max(first, 1), v.head.seq)
}

// RowsWith returns the numbers of the rows that hold the given positions.
func (v *View) RowsWith(positions Ranges) ([]int64, error) {
	// Past a few ranges, one pass over the rows is cheaper than a search for each.
	const fewRanges = 16
	if len(positions) > fewRanges {
		return v.rowsOverlapping(positions, 1, v.head.seq)
	}
	var rows []int64
	for _, r := range positions {
		_, first, err := v.search(func(h head) bool { return h.position >= r[0] })
		if err != nil {
			return nil, err
		}
		if first.seq == 0 {
			break
		}
		last, _, err := v.search(func(h head) bool { return h.position > r[1] })
		if err != nil {
			return nil, err
		}
		found, err := v.rowsOverlapping(Ranges{r}, first.seq, min(last.seq+1, v.head.seq))
		if err != nil {
			return nil, err
		}
		rows = append(rows, found...)
	}
	return slices.Compact(rows), nil
}

// rowsOverlapping gives a missing row the positions that it must have had, so that reading it reports the damage.
func (v *View) rowsOverlapping(positions Ranges, first, last int64) ([]int64, error) {
	headers, err := queryAll(v.store.reads, func(e *entry) []any { return []any{&e.seq, &e.position, &e.count} },
		"SELECT seq, position, count FROM log WHERE seq BETWEEN ? AND ? ORDER BY seq", first, last)
	var rows []int64
	var previous int64
	for _, e := range headers {
		before := e.position - e.count
		if before > previous && positions.Overlaps(Range{previous + 1, before}) && e.seq > 1 {
			rows = append(rows, e.seq-1)
		}
		if e.count > 0 && positions.Overlaps(e.positions()) {
			rows = append(rows, e.seq)
		}
		previous = e.position
	}
	return rows, err
}

// Detail says whether records are read with their Text, which is most of the work.
type Detail bool

// The levels of detail.
const (
	WithText    Detail = true
	WithoutText Detail = false
)

// Records returns those records of one row that want picks; it sees each without its Text, and may change it.
// Withdrawn events are among them. If the row is damaged, the error is a Damage.
func (v *View) Records(row int64, detail Detail, want func(*Record) bool) ([]Record, error) {
	records, err := v.readRecords(row, detail, want)
	return records, v.store.recordDamage(err)
}

func (v *View) readRecords(row int64, detail Detail, want func(*Record) bool) ([]Record, error) {
	e, err := v.store.readEntry(row)
	if err != nil {
		return nil, err
	}
	r := Record{Event: event.Event{Position: e.position, Import: e.importID}, RecordedAt: e.recordedAt, Source: e.source}
	if e.kind == retractionEntry {
		if r.Retraction = true; !want(&r) {
			return nil, nil
		}
		r.Text = e.note
		return []Record{r}, nil
	}

	var picked []Record
	var texts []byte
	for i, p := range e.events {
		if p.position > v.head.position {
			break
		}
		r.Subject, r.Position, r.Line, r.Text = e.subjects.subjects[p.subject].Subject, p.position, p.line, ""
		if p.fact.Decode(&r.Event) != nil {
			return nil, e.damage("has unreadable events")
		}
		if !want(&r) {
			continue
		}
		if detail == WithText {
			if texts == nil {
				texts, err = decompress(e.records)
			}
			if err != nil || p.recordTo > int64(len(texts)) {
				return nil, e.damage("has unreadable records")
			}
			r.Text = string(texts[p.recordFrom:p.recordTo])
		}
		if i == 8 && len(picked) == i {
			picked = slices.Grow(picked, len(e.events)-i) // it is not a search for a few
		}
		picked = append(picked, r)
	}
	return picked, nil
}
