package log

import (
	"fmt"
	"slices"

	"tidemark/eventstore/event"
	"tidemark/eventstore/internal/ranges"
	"tidemark/eventstore/internal/sqlite"
)

// A header is an entry without its blobs. The functions here read only headers, and so cannot check them.
// Each is given the number of the last row to look at.

// EachHeader visits the headers in order, a few per read.
func EachHeader(db sqlite.Querier, last int64, visit func(*Entry) error) error {
	const page = "SELECT " + headerColumns + " FROM log WHERE seq > ? AND seq <= ? ORDER BY seq LIMIT 4096"
	for after := int64(0); after < last; {
		headers, err := sqlite.QueryAll(db, (*Entry).headerFields, page, after, last)
		if err != nil || len(headers) == 0 {
			return err
		}
		for i := range headers {
			if err := visit(&headers[i]); err != nil {
				return err
			}
			after = headers[i].Seq
		}
	}
	return nil
}

// NewestFirst visits the headers in falling order of their newest time, for as long as visit returns true.
func NewestFirst(db sqlite.Querier, last int64, visit func(*Entry) (more bool, err error)) error {
	const page = "SELECT " + headerColumns + ` FROM log INDEXED BY log_newest
		WHERE (newest, seq) < (?, ?) AND seq <= ? ORDER BY newest DESC, seq DESC LIMIT ?`
	const maxPage = 256
	previous := &Entry{Newest: event.Forever}
	for size := 1; ; size = min(4*size, maxPage) {
		headers, err := sqlite.QueryAll(db, (*Entry).headerFields, page, int64(previous.Newest), previous.Seq, last, size)
		if err != nil || len(headers) == 0 {
			return err
		}
		for i := range headers {
			previous = &headers[i]
			more, err := visit(previous)
			if err != nil || !more {
				return err
			}
		}
	}
}

// Search finds by bisection the first row for which reached holds, and the row before it. Either is zero if there is none.
func Search(db sqlite.Querier, last int64, reached func(Head) bool) (before, at Head, err error) {
	const firstFrom = "SELECT seq, position, recorded_at FROM log WHERE seq >= ? ORDER BY seq LIMIT 1"
	for low, high := int64(1), last; low <= high; {
		var h Head
		middle := low + (high-low)/2
		err := db.QueryRow(firstFrom, middle).Scan(&h.Seq, &h.Position, &h.RecordedAt)
		switch {
		case err != nil:
			return before, at, fmt.Errorf("search the log: %w", err)
		case reached(h):
			at = h
			high = middle - 1
		default:
			before = h
			low = h.Seq + 1
		}
	}
	return before, at, nil
}

// RowsWith returns the numbers of the rows that hold the given positions.
func RowsWith(db sqlite.Querier, last int64, positions ranges.Set) ([]int64, error) {
	// Past a few ranges, one pass over the rows between them is cheaper than a search for each.
	const fewRanges = 16
	stretches := positions
	if len(positions) > fewRanges {
		stretches = ranges.Set{positions[0].Hull(positions[len(positions)-1])}
	}
	var rows []int64
	for _, stretch := range stretches {
		before, _, err := Search(db, last, func(h Head) bool { return h.Position >= stretch[0] })
		if err != nil {
			return nil, err
		}
		_, end, err := Search(db, last, func(h Head) bool { return h.Position >= stretch[1] })
		if err != nil {
			return nil, err
		}
		if end.Seq == 0 {
			end.Seq = last
		}
		rows, err = appendRowsWith(rows, db, positions, before, end.Seq)
		if err != nil {
			return nil, err
		}
	}
	slices.Sort(rows)
	return slices.Compact(rows), nil
}

// appendRowsWith looks at the rows after previous. It gives a missing row the positions that it must have had,
// so that reading it reports the damage.
func appendRowsWith(rows []int64, db sqlite.Querier, positions ranges.Set, previous Head, last int64) ([]int64, error) {
	headers, err := sqlite.QueryAll(db, func(e *Entry) []any { return []any{&e.Seq, &e.Position, &e.Count} },
		"SELECT seq, position, count FROM log WHERE seq > ? AND seq <= ? ORDER BY seq", previous.Seq, last)
	for _, e := range headers {
		gap := ranges.Range{previous.Position + 1, e.Position - e.Count}
		if gap[0] <= gap[1] && positions.Overlaps(gap) && e.Seq > 1 {
			rows = append(rows, e.Seq-1)
		}
		if e.Count > 0 && positions.Overlaps(e.Positions()) {
			rows = append(rows, e.Seq)
		}
		previous.Position = e.Position
	}
	return rows, err
}
