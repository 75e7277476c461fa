package index

import (
	"cmp"
	"database/sql"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"tidemark/eventstore/internal/sqlite"
	"tidemark/eventstore/internal/wire"
)

// segment is one row of the index: entries of one shard that are near each other in time.
type segment struct {
	bounds   Bounds
	sections []Section
}

func (s *segment) count() (entries int) {
	for i := range s.sections {
		entries += s.sections[i].Count
	}
	return entries
}

// storedSegment is a segment as its row holds it.
type storedSegment struct {
	id     int64
	shard  Shard
	bounds Bounds
	sum    int64
	body   sqlite.Blob
}

// idsPerCommit is more than the segments that one commit can write. Their ids count up from the commit's
// last position times this, so the segments that were written since a position are a range of ids.
const idsPerCommit = 1 << 16

// checksum also covers the other columns.
func (s *storedSegment) checksum() int64 {
	seed := uint64(s.shard)
	for _, n := range []int64{s.id, s.bounds.Millis[0], s.bounds.Millis[1], s.bounds.Positions[0], s.bounds.Positions[1]} {
		const prime = 0x100000001b3
		seed = seed*prime + uint64(n)
	}
	return int64(xxh3.HashSeed(s.body, seed))
}

// A shard's tally is a sum over the bounds of its segments. It shows that one is missing or has wrong bounds,
// also to a read that would not have met that segment's checksum.
const tallyModulus = 1_000_003

var tallyOfRow = fmt.Sprintf("1 + (oldest + newest + first + last) %% %d", tallyModulus)

func (b Bounds) tally() int64 {
	return 1 + (b.Millis[0]+b.Millis[1]+b.Positions[0]+b.Positions[1])%tallyModulus
}

func (s *segment) encode(dst []byte) []byte {
	for i := range s.sections {
		dst = wire.AppendNumber(dst, s.sections[i].Stream)
		dst = wire.AppendNumber(dst, s.sections[i].Count)
		dst = wire.AppendSized(dst, s.sections[i].body)
	}
	return dst
}

func (s *storedSegment) decode() (segment, error) {
	if s.sum != s.checksum() {
		return segment{}, ErrDamaged
	}
	body, err := wire.Decompress(s.body)
	decoded := segment{bounds: s.bounds}
	r := wire.NewReader(body)
	for r.More() {
		section := Section{Stream: int(r.Number()), Count: int(r.Number()), body: r.Sized(), bounds: s.bounds, ofTasks: s.shard.holdsTasks()}
		decoded.sections = append(decoded.sections, section)
	}
	if err != nil || r.Err() != nil {
		return segment{}, ErrDamaged
	}
	return decoded, nil
}

func (s *storedSegment) insert(tx *sql.Tx) error {
	b := &s.bounds
	_, err := tx.Exec("INSERT INTO segments VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
		s.id, int64(s.shard), b.Millis[0], b.Millis[1], b.Positions[0], b.Positions[1], s.checksum(), []byte(s.body))
	return err
}

const selectSegments = "SELECT id, shard, oldest, newest, first, last, sum, body FROM segments "

// querySegments returns the segments that a query selects, in the order in which they were written.
func querySegments(db sqlite.Querier, query string, args ...any) ([]segment, error) {
	columns := func(s *storedSegment) []any {
		b := &s.bounds
		return []any{&s.id, (*int)(&s.shard), &b.Millis[0], &b.Millis[1], &b.Positions[0], &b.Positions[1], &s.sum, &s.body}
	}
	stored, err := sqlite.QueryAll(db, columns, query, args...)
	if err != nil {
		return nil, asDamage(err)
	}
	slices.SortFunc(stored, func(a, b storedSegment) int { return cmp.Compare(a.id, b.id) })
	segments := make([]segment, len(stored))
	for i := range stored {
		segments[i], err = stored[i].decode()
		if err != nil {
			return nil, err
		}
	}
	return segments, nil
}

// segmentsWithin adds a row that fails its checksum if the shard's tally is wrong. As one statement, it sees one state of the index.
var segmentsWithin = selectSegments + `WHERE shard = ?1 AND newest >= ?2 AND oldest <= ?3 AND last >= ?4 AND first <= ?5
	UNION ALL SELECT 0, 0, 0, 0, 0, 0, 0, x''
	WHERE (SELECT tally FROM shards WHERE shard = ?1) IS NOT (SELECT sum(` + tallyOfRow + `) FROM segments WHERE shard = ?1)`

func readSegments(db sqlite.Querier, shard Shard, b Bounds) ([]segment, error) {
	return querySegments(db, segmentsWithin, int64(shard), b.Millis[0], b.Millis[1], b.Positions[0], b.Positions[1])
}

// ReadSections returns, by stream, the sections of a shard that may have entries within b.
// A stream's sections are in the order of their positions, unless its events came far out of the order of their times.
func ReadSections(db sqlite.Querier, shard Shard, b Bounds) (map[int][]Section, error) {
	segments, err := readSegments(db, shard, b)
	byStream := map[int][]Section{}
	for _, segment := range segments {
		for _, section := range segment.sections {
			byStream[section.Stream] = append(byStream[section.Stream], section)
		}
	}
	return byStream, err
}

// ChangedShards returns the shards of pools and contacts that have got entries after a position, and perhaps a few more.
func ChangedShards(db sqlite.Querier, after int64) ([]Shard, error) {
	const changed = "SELECT DISTINCT shard FROM segments NOT INDEXED WHERE id >= ? AND last > ? AND shard < ?"
	shards, err := sqlite.QueryColumn[Shard](db, changed, (after+1)*idsPerCommit, after, ContactsEnd)
	return shards, asDamage(err)
}
