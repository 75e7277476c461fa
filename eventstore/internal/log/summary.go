package log

import (
	"database/sql"
	"encoding/json"
	"math"

	"github.com/zeebo/xxh3"

	"tidemark/eventstore/event"
	"tidemark/eventstore/internal/ranges"
	"tidemark/eventstore/internal/sqlite"
)

// Summary is what a pass over the log's headers finds. It is stored with a checksum, which SQLite's own indexes lack:
// a flipped bit in one of those hides a row with no sign. If it is lost or damaged, readers make that pass themselves.
type Summary struct {
	// Rows is the number of the last row that it covers.
	Rows       int64
	LastImport int64
	// Retractions has the rows that are retractions, or that are too damaged to tell.
	Retractions []int64
	// LastRemoval is the row of the last removal, or 0.
	LastRemoval int64 `json:",omitempty"`
	// Newest is the latest time in any row, and NewestAmong the positions of the first row that has it.
	Newest      event.Time
	NewestAmong ranges.Range
	// NewestTally is the sum of tallyOfNewest over the rows.
	NewestTally int64
	// Headers is a running checksum of all headers.
	Headers uint64
}

// SummarySchema creates an empty summary, in the place of any other.
const SummarySchema = `
DROP TABLE IF EXISTS summary;
CREATE TABLE summary (id INTEGER PRIMARY KEY, sum INTEGER NOT NULL, body BLOB NOT NULL);
`

// tallyOfNewest is what a row adds to a sum over the index log_newest. The modulus keeps that from overflowing.
const (
	tallyOfNewest = "iif(typeof(newest) = 'integer', seq + newest % 1000003, -1)"
	tallyModulus  = 1000003
)

// Add takes in the next row.
func (s *Summary) Add(e *Entry) {
	if e.Seq != s.Rows+1 {
		s.Retractions = append(s.Retractions, s.Rows+1)
	}
	if e.Kind == Removal {
		s.LastRemoval = e.Seq
	} else if e.Kind != Events && e.Kind != Import {
		s.Retractions = append(s.Retractions, e.Seq)
	}
	if e.Newest > s.Newest {
		s.Newest = e.Newest
		s.NewestAmong = e.Positions()
	}
	s.Rows = e.Seq
	s.LastImport = max(s.LastImport, e.Import)
	s.NewestTally += e.Seq + int64(e.Newest)%tallyModulus
	s.Headers = xxh3.HashSeed(e.appendHeader(nil), s.Headers)
}

// StoredSummary returns the summary as it is stored, which may lag the log. It is empty if there is no sound one.
func StoredSummary(db sqlite.Querier) Summary {
	var summary Summary
	var sum int64
	var body []byte
	err := db.QueryRow("SELECT sum, body FROM summary WHERE id = 1").Scan(&sum, &body)
	if err != nil || sum != int64(xxh3.Hash(body)) || json.Unmarshal(body, &summary) != nil {
		return Summary{}
	}
	return summary
}

// ReadSummary returns the summary of the whole log.
func ReadSummary(db sqlite.Querier) (Summary, error) {
	summary := StoredSummary(db)
	err := eachHeaderAfter(db, summary.Rows, math.MaxInt64, func(e *Entry) error {
		summary.Add(e)
		return nil
	})
	return summary, err
}

// Append inserts sealed entries, if any, and brings the stored summary up to the end of the log.
func Append(tx *sql.Tx, entries ...*Entry) error {
	summary, err := ReadSummary(tx)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if err := e.insert(tx); err != nil {
			return err
		}
		summary.Add(e)
	}
	body, _ := json.Marshal(summary) // numbers always marshal
	const replace = "INSERT OR REPLACE INTO summary VALUES (1, ?, ?)"
	_, err = tx.Exec(replace, int64(xxh3.Hash(body)), body)
	if sqlite.Unreadable(err) { // as in a store that was made without the table
		_, err = tx.Exec(SummarySchema+replace, int64(xxh3.Hash(body)), body)
	}
	return err
}

// LastImport returns the number of the newest import, or 0.
func LastImport(db sqlite.Querier) (int64, error) {
	summary, err := ReadSummary(db)
	return summary.LastImport, err
}

// Retractions returns the retractions up to a position, and any that would fail their Check, whose position is unknown.
func Retractions(db sqlite.Querier, upTo int64) ([]Entry, error) {
	summary, err := ReadSummary(db)
	if sqlite.Unreadable(err) { // the rest of a damaged log must still get out
		summary.Retractions, err = sqlite.QueryColumn[int64](db, "SELECT seq FROM log WHERE kind = 'retraction'")
	}
	if err != nil {
		return nil, err
	}
	var retractions []Entry
	for _, seq := range summary.Retractions {
		e, err := ReadEntry(db, seq)
		var damages Damages
		switch {
		case damages.Collect(err) != nil:
			return nil, err
		case err != nil:
			retractions = append(retractions, Entry{Seq: seq, Position: damages[0].Positions[0], Count: 1, Note: "{}"})
		case e.Kind == Retraction && e.Position <= upTo:
			retractions = append(retractions, *e)
		}
	}
	return retractions, nil
}
