package eventstore

import (
	"context"
	"database/sql"
	"errors"

	"tidemark/eventstore/internal/index"
	"tidemark/eventstore/internal/log"
)

// ErrIndexDamaged reports an index that does not match its checksums. Rebuild mends it.
var ErrIndexDamaged = index.ErrDamaged

// rebuildEvents is how many events a rebuild holds in memory.
const rebuildEvents = 1 << 19

// Rebuild remakes the index from the log alone, and discards the derived values.
// If the log is damaged, it returns Damages and leaves both as they were.
func (s *Store) Rebuild(ctx context.Context) error {
	return s.exclusively(ctx, func() error { return s.rebuild(ctx) })
}

// rebuildLocked is for a caller that holds the write lock and serves no one request.
func (s *Store) rebuildLocked() error { return s.rebuild(context.Background()) }

func (s *Store) rebuild(ctx context.Context) error {
	// Only the index knows that the log was once longer, and a rebuild would lose that.
	cut, isCut := errors.AsType[*Damage](index.Check(s.reads))
	if isCut {
		return s.recordDamage(Damages{cut})
	}
	asItIs := func(row *log.Row) (*log.Row, error) { return row, nil }
	return s.recordDamage(s.transact(func(tx *sql.Tx) error { return s.reindex(ctx, tx, asItIs) }))
}

// reindex makes the index anew from the log as it was before tx. Each row goes through rewrite first.
func (s *Store) reindex(ctx context.Context, tx *sql.Tx, rewrite func(*log.Row) (*log.Row, error)) error {
	end, err := log.ReadHead(tx)
	if err != nil {
		return err
	}
	if _, err := tx.Exec(index.Schema + derivedSchema + log.SummarySchema + "REINDEX log"); err != nil {
		return err
	}
	batch := index.NewBatch()
	err = log.ScanWhole(ctx, s.reads, end, func(row *log.Row) error {
		row, err := rewrite(row)
		if err != nil {
			return err
		}
		batch.AddRow(&row.Entry, log.DraftsOf(row.Events), index.PlaceRow(row))
		if batch.Len() < rebuildEvents && !batch.Large() {
			return nil
		}
		full := batch
		batch = index.NewBatch()
		return full.Write(tx, end)
	})
	if err != nil {
		return err
	}
	return errors.Join(batch.Write(tx, end), log.Append(tx))
}

// ensureIndex calls rebuild if the index cannot be used. The check runs once per Store.
func (s *Store) ensureIndex(rebuild func() error) error {
	if s.indexChecked.Load() {
		return nil
	}
	err := index.Check(s.reads)
	if errors.Is(err, ErrIndexDamaged) {
		err = rebuild()
	}
	s.indexChecked.Store(err == nil)
	return err
}

// retryRebuilt runs work, and if that finds the index damaged, rebuilds it and runs work again. The caller holds the write lock.
func (s *Store) retryRebuilt(work func() error) error {
	if err := work(); !errors.Is(err, ErrIndexDamaged) {
		return err
	}
	if err := s.rebuildLocked(); err != nil {
		return err
	}
	return work()
}

// readIndex is retryRebuilt for a reader, which takes the write lock only to rebuild.
func readIndex[Result any](s *Store, read func() (Result, error)) (result Result, err error) {
	attempt := func() (err error) {
		result, err = read()
		return err
	}
	repair := func() error {
		return s.exclusively(context.Background(), func() error {
			if index.Check(s.reads) == nil && attempt() == nil {
				return nil // another reader was first
			}
			return s.rebuildLocked()
		})
	}
	if err := s.ensureIndex(repair); err != nil {
		return result, err
	}
	if err := attempt(); !errors.Is(err, ErrIndexDamaged) {
		return result, err
	}
	if err := repair(); err != nil {
		return result, err
	}
	return read()
}
