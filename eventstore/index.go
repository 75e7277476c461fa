package eventstore

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"tidemark/eventstore/event"
)

// indexVersion numbers the layout of the index. A store with any other is rebuilt when first used.
const indexVersion = 1

var indexSchema = fmt.Sprintf(`
DROP TABLE IF EXISTS segments;
DROP TABLE IF EXISTS projection;
CREATE TABLE segments (
	last          INTEGER PRIMARY KEY,
	shard         INTEGER NOT NULL,
	directory_sum INTEGER NOT NULL,
	body_sum      INTEGER NOT NULL,
	directory     BLOB    NOT NULL,
	body          BLOB    NOT NULL
);
CREATE INDEX segments_by_shard ON segments (shard);
CREATE TABLE projection (version INTEGER NOT NULL, log_rows INTEGER NOT NULL, position INTEGER NOT NULL, segments INTEGER NOT NULL);
INSERT INTO projection VALUES (%d, 0, 0, 0);
`, indexVersion)

var errIndexVersion = fmt.Errorf("%w: they are of another version", ErrIndexDamaged)

// maxSegments is how many rows a shard may have before its newest are merged.
const maxSegments = 32

// additions are the events that one commit adds to the index.
type additions struct {
	sections []section
}

// slot remembers where in the current additions a subject's section is.
type slot struct {
	owner *additions
	index int
	// size is how large that section has grown, which is the best guess for the next.
	size int
}

func (a *additions) add(subject *event.Subject, at *slot, position, importID int64, fact event.Fact, milli int64) {
	if at.owner != a {
		at.owner, at.index = a, len(a.sections)
		a.sections = append(a.sections, section{subject: *subject, first: position, body: make([]byte, 0, at.size*5/4+64)})
	}
	s := &a.sections[at.index]
	s.count, s.last, s.latestMilli = s.count+1, position, max(s.latestMilli, milli)
	s.body = appendSized(appendNumber(appendNumber(s.body, position), importID), fact)
	at.size = len(s.body)
}

// segments encodes the additions, in the order of their keys, and empties them.
func (a *additions) segments() []segment {
	byShard := map[Shard][]section{}
	for _, s := range a.sections {
		shard := ShardOf(s.subject.Pool)
		byShard[shard] = append(byShard[shard], s)
	}
	a.sections = nil
	segments := make([]segment, 0, len(byShard))
	for shard, sections := range byShard {
		segments = append(segments, newSegment(shard, sections))
	}
	slices.SortFunc(segments, func(a, b segment) int { return cmp.Compare(a.last, b.last) })
	return segments
}

// indexWriter adds segments, and keeps each shard's few.
type indexWriter struct {
	// rows is the number of segments in each shard, or 0 if it has not been counted.
	// It only decides when to merge, so it may be stale.
	rows [Shards]int
}

// write stores segments, and records that the index covers the log up to covered.
func (w *indexWriter) write(tx *sql.Tx, segments []segment, covered head) error {
	added := len(segments)
	for i := range segments {
		if err := segments[i].insert(tx); err != nil {
			return err
		}
		shard := segments[i].shard
		if w.rows[shard] > 0 && w.rows[shard] < maxSegments {
			w.rows[shard]++
			continue
		}
		removed, err := w.tidy(tx, shard)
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
func (w *indexWriter) tidy(tx *sql.Tx, shard Shard) (removed int, err error) {
	type row struct{ last, size int64 }
	rows, err := queryAll(tx, func(r *row) []any { return []any{&r.last, &r.size} },
		"SELECT last, length(body) FROM segments WHERE shard = ? ORDER BY last DESC", int(shard))
	if w.rows[shard] = len(rows); err != nil || len(rows) <= maxSegments {
		return 0, err
	}
	var size int64
	merged := 0
	for merged < len(rows) && (merged < maxSegments/2 || rows[merged].size <= size/2) {
		size += rows[merged].size
		merged++
	}
	const newest = "shard = ? AND last >= ?"
	segments, err := readSegments(tx, withBodies, newest, int(shard), rows[merged-1].last)
	if err != nil {
		return 0, err
	}
	sections, err := sectionsOf(segments, withBodies)
	if errors.Is(err, ErrIndexDamaged) {
		return 0, nil // the log must go on; the next read of this shard rebuilds the index
	}
	if _, err := tx.Exec("DELETE FROM segments WHERE "+newest, int(shard), rows[merged-1].last); err != nil {
		return 0, err
	}
	w.rows[shard] -= merged - 1
	joined := newSegment(shard, sections)
	return merged - 1, joined.insert(tx)
}

// checkIndex returns ErrIndexDamaged if the index is of another version, lacks rows or lags the log,
// and a Damage if it shows that the log was once longer.
func (s *Store) checkIndex() error {
	var version, segments, actualSegments int64
	var covered, actual head
	err := s.reads.QueryRow(`SELECT version, log_rows, position, segments, (SELECT count(*) FROM segments),
		(SELECT coalesce(max(seq), 0) FROM log), coalesce((SELECT position FROM log ORDER BY seq DESC LIMIT 1), 0) FROM projection`).
		Scan(&version, &covered.seq, &covered.position, &segments, &actualSegments, &actual.seq, &actual.position)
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
const rebuildFlush = 2 << 20

func (s *Store) rebuild(ctx context.Context) error {
	if cut := (*Damage)(nil); errors.As(s.checkIndex(), &cut) {
		return s.remember(Damages{cut})
	}
	err := s.transact(func(tx *sql.Tx) error {
		end, err := readHead(tx)
		if err != nil {
			return err
		}
		if _, err := tx.Exec(indexSchema); err != nil {
			return err
		}
		var (
			w       indexWriter
			pending = &additions{}
			slots   = map[event.Subject]*slot{}
			held    int
		)
		err = s.scanLog(ctx, end, func(e *unpacked) error {
			local := make([]*slot, len(e.subjects))
			for i, subject := range e.subjects {
				if local[i] = slots[subject]; local[i] == nil {
					local[i] = &slot{}
					slots[subject] = local[i]
				}
			}
			for _, p := range e.events {
				milli, _ := p.fact.Identity()
				pending.add(&e.subjects[p.subject], local[p.subject], p.position, e.importID, p.fact, milli)
			}
			if held += len(e.events); held < rebuildFlush {
				return nil
			}
			segments := pending.segments()
			pending, held = &additions{}, 0
			return w.write(tx, segments, end)
		})
		if err != nil {
			return err
		}
		return w.write(tx, pending.segments(), end)
	})
	return s.remember(err)
}

// rebuildLocked is for the appender, which holds the write lock and serves no one request.
func (s *Store) rebuildLocked() error { return s.rebuild(context.Background()) }
