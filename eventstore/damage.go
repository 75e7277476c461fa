package eventstore

import (
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/mattn/go-sqlite3"
)

// Damage is a row of the log that is not as it was written.
type Damage struct {
	Row int64
	// Positions are the ones affected. The range is empty for a row that held no event.
	Positions Range
	Cause     string
}

func (d *Damage) Error() string {
	first, last := d.Positions[0], d.Positions[1]
	where := fmt.Sprintf("positions %d to %d", first, last)
	if first >= last {
		where = fmt.Sprintf("position %d", first)
	}
	return fmt.Sprintf("the log is damaged at %s: row %d %s", where, d.Row, d.Cause)
}

// Damages lists damage in the order of the log.
type Damages []*Damage

func (ds Damages) Error() string {
	const shown = 10
	var lines []string
	for _, d := range ds[:min(len(ds), shown)] {
		lines = append(lines, d.Error())
	}
	if len(ds) > shown {
		lines = append(lines, fmt.Sprintf("and at %d more places", len(ds)-shown))
	}
	return strings.Join(lines, "\n")
}

// Collect adds err to the list if it is a Damage, and returns any other error.
func (ds *Damages) Collect(err error) error {
	if damage := (*Damage)(nil); errors.As(err, &damage) {
		*ds = append(*ds, damage)
		return nil
	}
	return err
}

// Err returns the list as an error, or nil if it is empty.
func (ds Damages) Err() error {
	if len(ds) == 0 {
		return nil
	}
	return ds
}

// unreadable reports whether err comes from what the file holds, not from the system around it.
func unreadable(err error) bool {
	return err != nil && (hasCode(err, sqlite3.ErrCorrupt) || hasCode(err, sqlite3.ErrError) || strings.HasPrefix(err.Error(), "sql: Scan error"))
}

// recordDamage notes any damage in err, so that later answers can warn of it, and returns err.
func (s *Store) recordDamage(err error) error {
	var found Damages
	if !errors.As(err, &found) && found.Collect(err) != nil || len(found) == 0 {
		return err
	}
	// The damage is reported now even if the store is in no state to take the note.
	_ = s.transact(func(tx *sql.Tx) error {
		for _, d := range found {
			if _, err := tx.Exec("INSERT OR REPLACE INTO damage VALUES (?, ?, ?, ?)", d.Row, d.Positions[0], d.Positions[1], d.Cause); err != nil {
				return err
			}
		}
		return nil
	})
	return err
}

// KnownDamage returns the damage that was found in the log since it last passed Verify.
func (s *Store) KnownDamage() (Damages, error) {
	rows, err := queryAll(s.reads, func(d *Damage) []any { return []any{&d.Row, &d.Positions[0], &d.Positions[1], &d.Cause} },
		"SELECT seq, first, last, cause FROM damage ORDER BY seq")
	known := make(Damages, len(rows))
	for i := range rows {
		known[i] = &rows[i]
	}
	return known, err
}
