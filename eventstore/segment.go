package eventstore

import (
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"tidemark/eventstore/event"
)

// Shard is one of the parts into which the index is split by pool name. One pool's question
// reads one shard, and a commit adds one row per shard however many pools it touches.
type Shard int

// Shards is the number of shards that hold pools.
const Shards = 2048

// ShardOf returns the shard that holds every pool of that name, whatever its case and scope.
func ShardOf(pool string) Shard { return shardOfLower(strings.ToLower(pool)) }

func shardOfLower(pool string) Shard { return Shard(xxh3.HashString(pool) % Shards) }

// ErrIndexDamaged reports an index that does not match its checksums. Rebuild mends it.
var ErrIndexDamaged = errors.New("the stored projections are damaged")

// section holds events of one subject, in the order of their positions.
type section struct {
	scope        scopeID
	pool         string
	count, first int64
	// bytes is the length of its bodies, also if those were not read.
	bytes int64
	// body is a run of position, import and sized fact. Two bodies joined are a body.
	body []byte
	// rest has the bodies of later segments, which are not copied to be read.
	rest [][]byte
	// kept says that it stays in memory after it is read.
	kept bool
}

func (s *section) appendBodies(dst []byte) []byte {
	dst = append(dst, s.body...)
	for _, body := range s.rest {
		dst = append(dst, body...)
	}
	return dst
}

func (s *section) size() int {
	size := len(s.body)
	for _, body := range s.rest {
		size += len(body)
	}
	return size
}

// clone shares no body with s.
func (s *section) clone() *section {
	return &section{scope: s.scope, pool: s.pool, count: s.count, first: s.first, body: s.appendBodies(make([]byte, 0, s.size()))}
}

// each calls visit for the section's events up to a position.
func (s *section) each(upTo int64, visit func(position, importID int64, fact event.Fact) error) error {
	c, rest := cursor{data: s.body}, s.rest
	for c.more() || len(rest) > 0 {
		if !c.more() {
			c, rest = cursor{data: rest[0]}, rest[1:]
		}
		position, importID, fact := c.number(), c.number(), c.sized()
		if c.bad {
			return ErrIndexDamaged
		}
		if position > upTo {
			break
		}
		if err := visit(position, importID, fact); err != nil {
			return err
		}
	}
	return nil
}

// segment is one row of the index: what one commit, or several merged, added to one shard.
type segment struct {
	key int64
	// latestMilli is the greatest At among its events.
	latestMilli int64
	// The directory has a head and counts for each section. It can be read and checked without the larger body.
	directorySum, bodySum int64
	directory, body       []byte
}

// segmentKey puts a commit's segments in the order of their shards, so that a reader of all finds the next on the same page.
// last is the commit's last position.
func segmentKey(last int64, shard Shard) int64 { return last*AllShards + int64(shard) }

func (seg *segment) last() int64  { return seg.key / AllShards }
func (seg *segment) shard() Shard { return Shard(uint64(seg.key) % AllShards) }

func appendHead(directory []byte, scope scopeID, pool string) []byte {
	return appendSized(scope.appendTo(directory), pool)
}

const maxCountsBytes = 3 * binary.MaxVarintLen64

func appendCounts(directory []byte, count, first int64, size int) []byte {
	return appendNumber(appendNumber(appendNumber(directory, count), first), size)
}

// sum also covers the segment's other columns.
func (seg *segment) sum(data []byte) int64 {
	return int64(xxh3.HashSeed(data, uint64(seg.key))) ^ seg.latestMilli
}

func (seg *segment) seal() { seg.directorySum, seg.bodySum = seg.sum(seg.directory), seg.sum(seg.body) }

func (seg *segment) sound() bool {
	return seg.sum(seg.directory) == seg.directorySum && (seg.body == nil || seg.sum(seg.body) == seg.bodySum)
}

func (seg *segment) insert(tx *sql.Tx) error {
	_, err := tx.Exec("INSERT INTO segments VALUES (?, ?, ?, ?, ?, ?)", seg.key, seg.latestMilli, seg.directorySum, seg.bodySum, seg.directory, seg.body)
	return err
}

// merge makes one segment of a shard's newest, which it is given oldest first.
func merge(segments []segment) (segment, error) {
	sections, err := sectionsOf(segments)
	var merged segment
	for i := range segments {
		merged.key, merged.latestMilli = segments[i].key, max(merged.latestMilli, segments[i].latestMilli)
	}
	for i := range sections {
		s, from := &sections[i], len(merged.body)
		merged.body = s.appendBodies(merged.body)
		merged.directory = appendCounts(appendHead(merged.directory, s.scope, s.pool), s.count, s.first, len(merged.body)-from)
	}
	merged.seal()
	return merged, err
}

// joiner makes one section per subject from the segments of a shard, which it is given oldest first.
type joiner struct {
	subjects numbering
	sections []section
	// later has the bodies that follow the first of a section, and laterCount how many each has.
	later      []laterBody
	laterCount []int
}

type laterBody struct {
	section int32
	body    []byte
}

var joiners = sync.Pool{New: func() any { return new(joiner) }}

// add decodes a sound segment. Its sections have bodies if it was read with its own.
func (j *joiner) add(seg *segment) error {
	directory, bodies := cursor{data: seg.directory}, cursor{data: seg.body}
	for directory.more() {
		scope, pool := directory.scopeID(), directory.sized()
		count, first, size := directory.number(), directory.number(), directory.number()
		var body []byte
		if seg.body != nil {
			body = bodies.take(size)
		}
		number, isNew := j.subjects.of(hashOf(scope, string(pool)))
		if isNew {
			j.sections, j.laterCount = append(j.sections, section{scope: scope, pool: string(pool), first: first, body: body}), append(j.laterCount, 0)
		} else if body != nil {
			j.later = append(j.later, laterBody{number, body})
			j.laterCount[number]++
		}
		j.sections[number].count += count
		j.sections[number].bytes += size
	}
	if directory.bad || bodies.bad {
		return ErrIndexDamaged
	}
	return nil
}

// finish returns the sections, and readies the joiner for another shard.
func (j *joiner) finish() []section {
	sections, room := slices.Clone(j.sections), make([][]byte, len(j.later))
	for i, n := range j.laterCount {
		sections[i].rest, room = room[:0:n], room[n:]
	}
	for _, l := range j.later {
		sections[l.section].rest = append(sections[l.section].rest, l.body)
	}
	clear(j.sections)
	clear(j.later)
	j.subjects.reset()
	j.sections, j.later, j.laterCount = j.sections[:0], j.later[:0], j.laterCount[:0]
	return sections
}

// readDepth is the part of a segment that is read, as the SQL for its body.
type readDepth string

const (
	withBodies readDepth = "body"
	// withSmallBodies takes a body that is short beside its directory, which is not worth reading twice.
	withSmallBodies readDepth = "CASE WHEN length(body) BETWEEN 1 AND 4 * length(directory) THEN body END"
	directoryOnly   readDepth = "NULL"
)

// readSegments returns the segments that match a condition, oldest first, or ErrIndexDamaged if one is not as it was written.
func readSegments(db querier, depth readDepth, where string, args ...any) ([]segment, error) {
	segments, err := queryAll(db, func(seg *segment) []any {
		return []any{&seg.key, &seg.latestMilli, &seg.directorySum, &seg.bodySum, (*blob)(&seg.directory), (*blob)(&seg.body)}
	}, "SELECT key, latest, directory_sum, body_sum, directory, "+string(depth)+" FROM segments WHERE "+where+" ORDER BY key", args...)
	if slices.ContainsFunc(segments, func(seg segment) bool { return !seg.sound() || depth == withBodies && lacksBody(seg) }) {
		return nil, ErrIndexDamaged
	}
	if unreadable(err) {
		return nil, fmt.Errorf("%w: %w", ErrIndexDamaged, err)
	}
	return segments, err
}

func lacksBody(seg segment) bool { return len(seg.body) == 0 }

// sectionsOf returns one section per subject from segments of one shard.
func sectionsOf(segments []segment) ([]section, error) {
	j := joiners.Get().(*joiner)
	defer joiners.Put(j)
	var err error
	for i := 0; i < len(segments) && err == nil; i++ {
		err = j.add(&segments[i])
	}
	return j.finish(), err
}

func readShard(db querier, shard Shard) ([]section, error) {
	segments, err := readSegments(db, withBodies, "shard = ?", int(shard))
	if err != nil {
		return nil, err
	}
	return sectionsOf(segments)
}

// eachShard calls work for every shard of pools, on all cores.
func eachShard(work func(Shard) error) error {
	var group errgroup.Group
	workers := Shard(runtime.GOMAXPROCS(0))
	for first := range workers {
		group.Go(func() error {
			for shard := first; shard < Shards; shard += workers {
				if err := work(shard); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}
