package eventstore

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"tidemark/internal/inorder"
)

// unpacked is a checked entry with its events.
type unpacked struct {
	entry
	subjects subjectTable
	events   []packedEvent
}

// readEntry returns row seq, or a Damage if it is missing or not as it was written.
func (s *Store) readEntry(seq int64) (*unpacked, error) {
	var e unpacked
	rows, err := queryAll(s.reads, (*entry).fields, "SELECT "+entryColumns+" FROM log WHERE seq = ?", seq)
	switch {
	case unreadable(err):
		return nil, s.damageAt(seq, "cannot be read")
	case err != nil:
		return nil, fmt.Errorf("read row %d of the log: %w", seq, err)
	case len(rows) == 0:
		return nil, s.damageAt(seq, "is missing")
	}
	e.entry = rows[0]
	if damage := (*Damage)(nil); errors.As(e.check(), &damage) {
		return nil, s.damageAt(seq, damage.Cause)
	}
	e.subjects, e.events, err = e.unpack()
	return &e, err
}

// damageAt takes the positions of a bad row from its neighbours, since its own cannot be trusted.
func (s *Store) damageAt(seq int64, cause string) *Damage {
	d := &Damage{Row: seq, Cause: cause}
	// If the neighbours are unreadable too, the row number alone must do.
	_ = s.reads.QueryRow(`SELECT coalesce((SELECT position FROM log WHERE seq < ?1 ORDER BY seq DESC LIMIT 1), 0) + 1,
		coalesce((SELECT position - count FROM log WHERE seq > ?1 ORDER BY seq LIMIT 1), (SELECT position FROM log WHERE seq = ?1), 0)`, seq).
		Scan(&d.Positions[0], &d.Positions[1])
	return d
}

// rowNumbers yields the rows from first to last. Of a gap it yields only the first, which is enough to report it.
func (s *Store) rowNumbers(first, last int64) iter.Seq[int64] {
	const stretch = 1024
	return func(yield func(int64) bool) {
		for seq := first; seq <= last; seq++ {
			if !yield(seq) {
				return
			}
			if next := seq; seq%stretch == 0 && s.reads.QueryRow("SELECT min(seq) FROM log WHERE seq >= ?", seq).Scan(&next) == nil {
				seq = max(seq, next-1)
			}
		}
	}
}

// scanLog checks every row up to end and visits the sound ones in order. If some are not, it returns Damages.
func (s *Store) scanLog(ctx context.Context, end head, visit func(*unpacked) error) error {
	type read struct {
		entry *unpacked
		err   error
	}
	var damages Damages
	var previous entry
	err := inorder.Map(ctx, s.rowNumbers(1, end.seq),
		func(seq int64) (read, error) {
			e, err := s.readEntry(seq)
			return read{e, err}, nil
		},
		func(r read) error {
			if r.err != nil {
				return damages.Collect(r.err)
			}
			e := r.entry
			if e.seq == previous.seq+1 && (e.position-e.count != previous.position || e.recordedAt < previous.recordedAt) {
				damages = append(damages, e.damage("does not follow the row before it"))
			}
			previous = e.entry
			return visit(e)
		})
	if err != nil {
		return err
	}
	return damages.Err()
}
