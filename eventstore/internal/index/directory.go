package index

import (
	"database/sql"
	"encoding/json"

	"github.com/zeebo/xxh3"

	"tidemark/eventstore/event"
	"tidemark/eventstore/internal/ranges"
	"tidemark/eventstore/internal/sqlite"
	"tidemark/eventstore/internal/wire"
)

// Stream is what a directory says of one stream.
type Stream struct {
	Subject event.Subject
	// Count is the number of its entries, and Bytes the length of their payloads.
	Count, Bytes int64
	// Positions are those of its first and last event.
	Positions ranges.Range
}

// add counts more entries.
func (s *Stream) add(count, bytes int64, positions ranges.Range) {
	if s.Count == 0 {
		s.Positions = positions
	}
	s.Count += count
	s.Bytes += bytes
	s.Positions = s.Positions.Hull(positions)
}

// Directory lists the streams of a shard. Its size does not depend on how many events they have.
type Directory struct {
	// Streams are in the order in which they first came, which later commits and rebuilds keep.
	Streams []Stream
	// NewestMilli is the time of the shard's newest entry.
	NewestMilli int64

	// open is the id of the segment that still takes entries, or 0.
	open  int64
	tally int64
}

// storedDirectory is a directory as its row holds it.
type storedDirectory struct {
	shard      Shard
	tally, sum int64
	body       sqlite.Blob
}

func (s *storedDirectory) checksum() int64 {
	return int64(xxh3.HashSeed(s.body, uint64(s.tally)*uint64(StoredShards)+uint64(s.shard)))
}

func (d *Directory) encode(dst []byte) []byte {
	dst = wire.AppendNumber(dst, d.NewestMilli)
	dst = wire.AppendNumber(dst, d.open)
	var subjects wire.SubjectWriter
	for i := range d.Streams {
		s := &d.Streams[i]
		dst = subjects.Append(dst, &s.Subject)
		dst = wire.AppendNumber(dst, s.Count)
		dst = wire.AppendNumber(dst, s.Bytes)
		dst = wire.AppendNumber(dst, s.Positions[0])
		dst = wire.AppendNumber(dst, s.Positions[1])
	}
	return dst
}

func (s *storedDirectory) decode() (Directory, error) {
	if s.sum != s.checksum() {
		return Directory{}, ErrDamaged
	}
	body, err := wire.Decompress(s.body)
	r := wire.NewReader(body)
	d := Directory{NewestMilli: r.Number(), open: r.Number(), tally: s.tally}
	var subjects wire.SubjectReader
	for r.More() {
		stream := Stream{Subject: subjects.Read(&r), Count: r.Number(), Bytes: r.Number(), Positions: ranges.Range{r.Number(), r.Number()}}
		d.Streams = append(d.Streams, stream)
	}
	if err != nil || r.Err() != nil {
		return Directory{}, ErrDamaged
	}
	return d, nil
}

func (s *storedDirectory) replace(tx *sql.Tx) error {
	_, err := tx.Exec("INSERT OR REPLACE INTO shards VALUES (?, ?, ?, ?)", int64(s.shard), s.tally, s.checksum(), []byte(s.body))
	return err
}

// Directories holds the rows of some shards, and decodes each when it is asked for.
type Directories map[Shard]*storedDirectory

// Of returns the directory of a shard. It is empty if the shard is not among them.
func (ds Directories) Of(shard Shard) (Directory, error) {
	if ds[shard] == nil {
		return Directory{}, nil
	}
	return ds[shard].decode()
}

func queryDirectories(db sqlite.Querier, where string, args ...any) (Directories, error) {
	columns := func(s *storedDirectory) []any { return []any{(*int)(&s.shard), &s.tally, &s.sum, &s.body} }
	stored, err := sqlite.QueryAll(db, columns, "SELECT shard, tally, sum, directory FROM shards WHERE "+where, args...)
	byShard := make(Directories, len(stored))
	for i := range stored {
		byShard[stored[i].shard] = &stored[i]
	}
	return byShard, asDamage(err)
}

// ReadDirectory returns the directory of one shard.
func ReadDirectory(db sqlite.Querier, shard Shard) (Directory, error) {
	directories, err := queryDirectories(db, "shard = ?", int64(shard))
	if err != nil {
		return Directory{}, err
	}
	return directories.Of(shard)
}

// ReadDirectories reads the directories of the shards from one up to another, which is left out.
func ReadDirectories(db sqlite.Querier, from, to Shard) (Directories, error) {
	return queryDirectories(db, "shard >= ? AND shard < ?", int64(from), int64(to))
}

func readDirectoriesOf(db sqlite.Querier, shards []Shard) (Directories, error) {
	list, _ := json.Marshal(shards) // numbers always marshal
	return queryDirectories(db, "shard IN (SELECT value FROM json_each(?))", string(list))
}

// UsedShards returns the shards that have any stream, from one up to another, which is left out.
func UsedShards(db sqlite.Querier, from, to Shard) ([]Shard, error) {
	shards, err := sqlite.QueryColumn[Shard](db, "SELECT shard FROM shards WHERE shard >= ? AND shard < ?", int64(from), int64(to))
	return shards, asDamage(err)
}
