package log

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"

	"tidemark/eventstore/event"
	"tidemark/eventstore/internal/sqlite"
	"tidemark/internal/inorder"
)

// Row is a checked entry with its events.
type Row struct {
	Entry
	Events []Event
}

// Read is Reader.Read for a single row.
func Read(db sqlite.Querier, seq int64, detail Detail) (*Row, error) {
	reader := Reader{DB: db, Detail: detail}
	return reader.Read(seq)
}

// Decode sets e to the row's event with index i, or returns a Damage.
func (r *Row) Decode(d *event.Decoder, i int, e *event.Event) error {
	e.Position = r.Positions()[0] + int64(i)
	e.Import = r.Import
	if d.Decode(r.Events[i].Fact, e) != nil {
		return r.damage(unreadableEvents)
	}
	return nil
}

func readKeyRow(db sqlite.Querier, seq int64, detail Detail) ([]Event, error) {
	e, err := ReadEntry(db, seq)
	if err != nil {
		return nil, err
	}
	return e.Unpack(nil, detail)
}

// ReadEntry returns row seq as it is stored, or a Damage if it is missing or does not match its hash.
func ReadEntry(db sqlite.Querier, seq int64) (*Entry, error) {
	entries, err := sqlite.QueryAll(db, (*Entry).allFields, "SELECT "+allColumns+" FROM log WHERE seq = ?", seq)
	switch {
	case sqlite.Unreadable(err):
		return nil, damageAt(db, seq, "cannot be read")
	case err != nil:
		return nil, fmt.Errorf("read row %d of the log: %w", seq, err)
	case len(entries) == 0:
		return nil, damageAt(db, seq, isMissing)
	case entries[0].Check() != nil:
		return nil, damageAt(db, seq, hashMismatch)
	}
	return &entries[0], nil
}

const isMissing = "is missing"

// damageAt takes the positions of a bad row from its neighbours, since its own cannot be trusted.
func damageAt(db sqlite.Querier, seq int64, cause string) *Damage {
	const between = `SELECT
		coalesce((SELECT position FROM log WHERE seq < ?1 ORDER BY seq DESC LIMIT 1), 0) + 1,
		coalesce((SELECT position - count FROM log WHERE seq > ?1 ORDER BY seq LIMIT 1), (SELECT position FROM log WHERE seq = ?1), 0)`
	d := &Damage{Row: seq, Cause: cause}
	// If the neighbours are unreadable too, the row number alone must do.
	_ = db.QueryRow(between, seq).Scan(&d.Positions[0], &d.Positions[1])
	return d
}

// RowNumbers yields the rows from first to last. Of a long gap it yields only a few, which is enough to report it.
func RowNumbers(db sqlite.Querier, first, last int64) iter.Seq[int64] {
	const stretch = 1024
	return func(yield func(int64) bool) {
		for seq := first; seq <= last && yield(seq); seq++ {
			var next int64
			if seq%stretch == 0 && db.QueryRow("SELECT min(seq) FROM log WHERE seq >= ?", seq).Scan(&next) == nil {
				seq = max(seq, next-1)
			}
		}
	}
}

// Scan checks every row up to end, and visits the sound ones in order, without their records. If some are not sound, it returns Damages.
func Scan(ctx context.Context, db sqlite.Querier, end Head, visit func(*Row) error) error {
	type outcome struct {
		row *Row
		err error
	}
	read := func(seq int64) (outcome, error) {
		row, err := Read(db, seq, WithoutText)
		return outcome{row, err}, nil
	}
	var damages Damages
	var previous Entry
	err := inorder.Map(ctx, RowNumbers(db, 1, end.Seq), read, func(o outcome) error {
		if o.err != nil {
			return damages.Collect(o.err)
		}
		follows := o.row.Position-o.row.Count == previous.Position && o.row.RecordedAt >= previous.RecordedAt
		if o.row.Seq == previous.Seq+1 && !follows {
			damages = append(damages, o.row.damage("does not follow the row before it"))
		}
		previous = o.row.Entry
		return visit(o.row)
	})
	if err != nil {
		return err
	}
	return damages.Err()
}

// ReadHead returns the end of the log.
func ReadHead(db sqlite.Querier) (Head, error) {
	var h Head
	err := db.QueryRow("SELECT seq, position, recorded_at FROM log ORDER BY seq DESC LIMIT 1").Scan(&h.Seq, &h.Position, &h.RecordedAt)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return h, fmt.Errorf("read the end of the log: %w", err)
	}
	return h, nil
}
