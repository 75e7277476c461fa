package index

import (
	"database/sql"

	"tidemark/eventstore/event"
	"tidemark/eventstore/internal/sqlite"
)

// span is the earliest and the latest Newest in one row of the log.
type span struct {
	seq              int64
	earliest, latest event.Time
}

func spanOf(seq int64, placements []Placement) span {
	s := span{seq: seq, earliest: event.Forever}
	for i := range placements {
		s.earliest = min(s.earliest, placements[i].Newest)
		s.latest = max(s.latest, placements[i].Newest)
	}
	return s
}

func (s span) insert(tx *sql.Tx) error {
	_, err := tx.Exec("INSERT INTO spans VALUES (?, ?, ?)", int64(s.latest), s.seq, int64(s.earliest))
	return err
}

// RowsBetween returns, in order, the rows up to last that may hold an event whose Newest is in [from, to).
func RowsBetween(db sqlite.Querier, last int64, from, to event.Time) ([]int64, error) {
	const between = "SELECT seq FROM spans WHERE latest >= ? AND earliest < ? AND seq <= ? ORDER BY seq"
	rows, err := sqlite.QueryColumn[int64](db, between, int64(from), int64(to), last)
	return rows, asDamage(err)
}
