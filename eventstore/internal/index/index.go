// Package index keeps the log's events by stream and by time, so that a question reads only what it needs.
//
// A stream is the events of one subject and one family. Streams are spread over shards. Each shard has a directory of its
// streams, and segments that hold their events, a few thousand at most each. The index is written in the same transactions
// as the log, can always be made again from it, and is no part of the stored format.
package index

import (
	"database/sql"
	"errors"
	"fmt"

	"tidemark/eventstore/internal/log"
	"tidemark/eventstore/internal/ranges"
	"tidemark/eventstore/internal/sqlite"
)

// version numbers the layout of the index. An index with any other is rebuilt when first used.
const version = 9

// Schema creates an empty index, in the place of one of any version.
var Schema = fmt.Sprintf(`
DROP TABLE IF EXISTS scopes;
DROP TABLE IF EXISTS shards;
DROP TABLE IF EXISTS segments;
DROP TABLE IF EXISTS spans;
DROP TABLE IF EXISTS tree;
DROP TABLE IF EXISTS key_rows;
DROP TABLE IF EXISTS projection;
CREATE TABLE shards (shard INTEGER PRIMARY KEY, tally INTEGER NOT NULL, sum INTEGER NOT NULL, directory BLOB NOT NULL);
CREATE TABLE segments (
	id     INTEGER PRIMARY KEY,
	shard  INTEGER NOT NULL,
	oldest INTEGER NOT NULL,
	newest INTEGER NOT NULL,
	first  INTEGER NOT NULL,
	last   INTEGER NOT NULL,
	sum    INTEGER NOT NULL,
	body   BLOB    NOT NULL
);
CREATE INDEX segments_by_time ON segments (shard, newest, oldest, first, last);
CREATE TABLE spans (latest INTEGER, seq INTEGER, earliest INTEGER NOT NULL, PRIMARY KEY (latest, seq)) WITHOUT ROWID;
CREATE TABLE tree (id INTEGER PRIMARY KEY, sum INTEGER NOT NULL, hash BLOB NOT NULL);
CREATE TABLE key_rows (series INTEGER PRIMARY KEY, seq INTEGER NOT NULL, dependents INTEGER NOT NULL);
CREATE TABLE projection (
	version  INTEGER NOT NULL,
	log_rows INTEGER NOT NULL,
	position INTEGER NOT NULL,
	-- Sums over the keys of two tables, which show a row that is lost or under a wrong key.
	shard_tally INTEGER NOT NULL,
	span_tally  INTEGER NOT NULL
);
INSERT INTO projection VALUES (%d, 0, 0, 0, 0);
`, version)

// The reasons for which an index must be rebuilt.
var (
	ErrDamaged = errors.New("the stored projections are damaged")
	ErrVersion = fmt.Errorf("%w: they are of another version", ErrDamaged)
)

// asDamage marks an error that comes from what the index holds as ErrDamaged.
func asDamage(err error) error {
	if sqlite.Unreadable(err) || errors.Is(err, sql.ErrNoRows) {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return err
}

// Check returns ErrDamaged if the index is of another version, lacks a shard or lags the log,
// and a log.Damage if it shows that the log was once longer. Its cost does not grow with the log.
func Check(db sqlite.Querier) error {
	var stored int
	if err := db.QueryRow("SELECT version FROM projection").Scan(&stored); err != nil {
		return asDamage(err)
	}
	if stored != version {
		return ErrVersion
	}
	const extent = `SELECT log_rows, position, shard_tally = (SELECT total(shard + 1) FROM shards),
		(SELECT coalesce(max(seq), 0) FROM log), coalesce((SELECT position FROM log ORDER BY seq DESC LIMIT 1), 0) FROM projection`
	var covered, actual log.Head
	var hasAllShards bool
	err := db.QueryRow(extent).Scan(&covered.Seq, &covered.Position, &hasAllShards, &actual.Seq, &actual.Position)
	switch {
	case err != nil:
		return asDamage(err)
	case covered.Seq > actual.Seq:
		lost := ranges.Range{actual.Position + 1, covered.Position}
		return &log.Damage{Row: actual.Seq + 1, Positions: lost, Cause: "is missing from the end of the log"}
	case covered != actual || !hasAllShards:
		return fmt.Errorf("%w: they do not cover the log", ErrDamaged)
	}
	return nil
}
