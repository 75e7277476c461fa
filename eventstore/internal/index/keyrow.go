package index

import (
	"database/sql"

	"tidemark/eventstore/internal/sqlite"
)

// KeyRow names the row of the log that the next poll of a series may rest on.
// It is only a hint: any sound key row would do, and without one the next poll becomes a key row itself.
type KeyRow struct {
	Series, Seq int64
	// Dependents counts the rows that rest on it.
	Dependents int
}

// ReadKeyRow returns the key row of a series. Its Seq is 0 if there is none.
func ReadKeyRow(db sqlite.Querier, series int64) KeyRow {
	k := KeyRow{Series: series}
	if db.QueryRow("SELECT seq, dependents FROM key_rows WHERE series = ?", series).Scan(&k.Seq, &k.Dependents) != nil {
		return KeyRow{Series: series}
	}
	return k
}

// Write stores the hint.
func (k KeyRow) Write(tx *sql.Tx) error {
	_, err := tx.Exec("INSERT OR REPLACE INTO key_rows VALUES (?, ?, ?)", k.Series, k.Seq, k.Dependents)
	return asDamage(err)
}
