package eventstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
)

// indexVersion numbers the layout of the index. A store with any other is rebuilt when first used.
const indexVersion = 4

var indexSchema = fmt.Sprintf(`
DROP TABLE IF EXISTS segments;
DROP TABLE IF EXISTS scopes;
DROP TABLE IF EXISTS projection;
CREATE TABLE segments (
	key           INTEGER PRIMARY KEY,
	shard         INTEGER AS (key %% %d),
	latest        INTEGER NOT NULL,
	directory_sum INTEGER NOT NULL,
	body_sum      INTEGER NOT NULL,
	directory     BLOB    NOT NULL,
	body          BLOB    NOT NULL
);
CREATE INDEX segments_by_shard ON segments (shard);
CREATE TABLE scopes (id BLOB PRIMARY KEY, system TEXT NOT NULL, account TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE projection (version INTEGER NOT NULL, log_rows INTEGER NOT NULL, position INTEGER NOT NULL, segments INTEGER NOT NULL);
INSERT INTO projection VALUES (%d, 0, 0, 0);
`, AllShards, indexVersion) + derivedSchema

var errIndexVersion = fmt.Errorf("%w: they are of another version", ErrIndexDamaged)

const (
	// maxSegments is how many rows a shard may have before its newest are merged.
	maxSegments = 32
	// Reading a row costs little beside reading a body of bulkBody bytes, so a shard may have more such.
	bulkBody, maxBulkSegments = 256, 256
)

// indexWriter adds segments, and keeps each shard's few.
type indexWriter struct {
	// rows is the number of segments in each shard, or 0 if it has not been counted.
	// It only decides when to merge, so it may be stale.
	rows [AllShards]int
	// scopes has some that the index holds. After a failed transaction, it must be reset.
	scopes numbering
}

// noteEmpty spares a writer that fills an empty index the counting of each shard.
func (w *indexWriter) noteEmpty() {
	for shard := range w.rows {
		w.rows[shard] = 1
	}
}

// maxNotedScopes bounds the memory of an indexWriter.
const maxNotedScopes = 1 << 18

// write stores additions, and records that the index covers the log up to covered.
func (w *indexWriter) write(tx *sql.Tx, from *additions, covered head) error {
	if len(w.scopes.hashes) > maxNotedScopes {
		w.scopes.reset()
	}
	for i, id := range from.scopes.hashes {
		if _, isNew := w.scopes.of(id); isNew {
			if err := insertScope(tx, scopeID(id), from.names[i]); err != nil {
				return err
			}
		}
	}
	segments := from.segments()
	added := len(segments)
	for i := range segments {
		if err := segments[i].insert(tx); err != nil {
			return err
		}
		shard, limit := segments[i].shard(), maxSegments
		if len(segments[i].body) >= bulkBody {
			limit = maxBulkSegments
		}
		if w.rows[shard] > 0 && w.rows[shard] < limit {
			w.rows[shard]++
			continue
		}
		removed, err := w.tidy(tx, shard, limit)
		if err != nil {
			return err
		}
		added -= removed
	}
	_, err := tx.Exec("UPDATE projection SET log_rows = ?, position = ?, segments = segments + ?", covered.seq, covered.position, added)
	return err
}

// tidy counts a shard's segments and merges the newest if there are too many. A segment joins a merge
// only if it is small beside the rest, so an event is rewritten a logarithmic number of times.
func (w *indexWriter) tidy(tx *sql.Tx, shard Shard, limit int) (removed int, err error) {
	type row struct{ key, size int64 }
	rows, err := queryAll(tx, func(r *row) []any { return []any{&r.key, &r.size} },
		"SELECT key, length(body) FROM segments WHERE shard = ? ORDER BY key DESC", int(shard))
	if w.rows[shard] = len(rows); err != nil || len(rows) <= limit {
		return 0, err
	}
	var size int64
	merged := 0
	for merged < len(rows) && (merged < maxSegments/2 || rows[merged].size <= size/2) {
		size += rows[merged].size
		merged++
	}
	const newest = "shard = ? AND key >= ?"
	var joined segment
	segments, err := readSegments(tx, withBodies, newest, int(shard), rows[merged-1].key)
	if err == nil {
		joined, err = merge(segments)
	}
	if errors.Is(err, ErrIndexDamaged) {
		return 0, nil // the log must go on; the next read of this shard rebuilds the index
	} else if err != nil {
		return 0, err
	}
	if _, err := tx.Exec("DELETE FROM segments WHERE "+newest, int(shard), rows[merged-1].key); err != nil {
		return 0, err
	}
	w.rows[shard] -= merged - 1
	return merged - 1, joined.insert(tx)
}

// checkIndex returns ErrIndexDamaged if the index is of another version, lacks rows or lags the log,
// and a Damage if it shows that the log was once longer.
func (s *Store) checkIndex() error {
	var version, segments, actualSegments int64
	var covered, actual head
	err := s.reads.QueryRow("SELECT version FROM projection").Scan(&version)
	if version == indexVersion {
		err = s.reads.QueryRow(`SELECT log_rows, position, segments, iif(EXISTS (SELECT * FROM scopes), (SELECT count(*) FROM segments), 0),
			(SELECT coalesce(max(seq), 0) FROM log), coalesce((SELECT position FROM log ORDER BY seq DESC LIMIT 1), 0) FROM projection`).
			Scan(&covered.seq, &covered.position, &segments, &actualSegments, &actual.seq, &actual.position)
	}
	switch {
	case errors.Is(err, sql.ErrNoRows) || unreadable(err):
		return fmt.Errorf("%w: %w", ErrIndexDamaged, err)
	case err != nil:
		return err
	case version != indexVersion:
		return errIndexVersion
	case covered.seq > actual.seq:
		return &Damage{Row: actual.seq + 1, Positions: Range{actual.position + 1, covered.position}, Cause: "is missing from the end of the log"}
	case covered != actual || segments != actualSegments:
		return fmt.Errorf("%w: they do not cover the log", ErrIndexDamaged)
	}
	return nil
}

// ensureIndex rebuilds the index if it cannot be used. The full check runs once per Store.
func (s *Store) ensureIndex(rebuild func() error) error {
	if s.indexChecked.Load() {
		return nil
	}
	err := s.checkIndex()
	if errors.Is(err, ErrIndexDamaged) {
		err = rebuild()
	}
	s.indexChecked.Store(err == nil)
	return err
}

// Rebuild remakes the index from the log alone. If the log is damaged, it returns
// Damages and leaves the index as it was.
func (s *Store) Rebuild(ctx context.Context) error {
	return s.exclusively(ctx, func() error { return s.rebuild(ctx) })
}

// rebuildFlush is how many events a rebuild holds in memory.
const rebuildFlush = 1 << 19

func (s *Store) rebuild(ctx context.Context) error {
	if cut := (*Damage)(nil); errors.As(s.checkIndex(), &cut) {
		return s.recordDamage(Damages{cut})
	}
	err := s.transact(func(tx *sql.Tx) error {
		end, err := readHead(tx)
		if err != nil {
			return err
		}
		if _, err := tx.Exec(indexSchema); err != nil {
			return err
		}
		var w indexWriter
		w.noteEmpty()
		var pending additions
		err = s.scanLog(ctx, end, func(e *unpacked) error {
			added := pending.begin(&e.subjects)
			for _, p := range e.events {
				added.add(int32(p.subject), p.position, e.importID, p.fact, p.contact())
			}
			if len(pending.events) < rebuildFlush && len(pending.bodies) < maxBodies {
				return nil
			}
			defer pending.reset()
			return w.write(tx, &pending, end)
		})
		if err != nil {
			return err
		}
		return w.write(tx, &pending, end)
	})
	return s.recordDamage(err)
}

// rebuildLocked is for the appender, which holds the write lock and serves no one request.
func (s *Store) rebuildLocked() error { return s.rebuild(context.Background()) }
