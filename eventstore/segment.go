package eventstore

import (
	"database/sql"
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

// Shards is the number of shards.
const Shards = 2048

// ShardOf returns the shard that holds every pool of that name, whatever its case and scope.
func ShardOf(pool string) Shard { return shardOfLower(strings.ToLower(pool)) }

func shardOfLower(pool string) Shard { return Shard(xxh3.HashString(pool) % Shards) }

// ErrIndexDamaged reports an index that does not match its checksums. Rebuild mends it.
var ErrIndexDamaged = errors.New("the stored projections are damaged")

// section holds events of one subject, in the order of their positions.
type section struct {
	subject            event.Subject
	count, first, last int64
	// latestMilli is the greatest At among the events.
	latestMilli int64
	// body is a run of position, import and sized fact. Two bodies joined are a body.
	body []byte
	// rest has the bodies of later segments, which are not copied to be read.
	rest [][]byte
}

// each calls visit for the section's events up to a position.
func (s *section) each(upTo int64, visit func(position, importID int64, fact event.Fact) error) error {
	c, rest := cursor[[]byte]{rest: s.body}, s.rest
	for c.more() || len(rest) > 0 {
		if !c.more() {
			c.rest, rest = rest[0], rest[1:]
		}
		position, importID, fact := c.number(), c.number(), c.sized()
		if c.err != nil {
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
	last  int64 // its greatest position, which no other segment has
	shard Shard
	// The directory can be read and checked without the far larger body.
	directorySum, bodySum int64
	directory, body       []byte
}

// segmentWriter has the memory that one segment after another can use.
type segmentWriter struct {
	subjectWriter
	plain []byte
}

func (w *segmentWriter) segment(shard Shard, sections []section) segment {
	size := 0
	for i := range sections {
		size += len(sections[i].body)
	}
	seg := segment{shard: shard, body: make([]byte, 0, size)}
	plain := w.plain[:0]
	w.scopes.reset()
	for i := range sections {
		s := &sections[i]
		from := len(seg.body)
		seg.body = append(seg.body, s.body...)
		for _, body := range s.rest {
			seg.body = append(seg.body, body...)
		}
		plain = w.append(plain, &s.subject)
		for _, n := range [...]int64{s.count, s.first, s.last, s.latestMilli, int64(len(seg.body) - from)} {
			plain = appendNumber(plain, n)
		}
		seg.last = max(seg.last, s.last)
	}
	w.plain = compress(plain, plain)
	seg.directory = slices.Clone(w.plain[len(plain):])
	seg.directorySum, seg.bodySum = seg.sum(seg.directory), seg.sum(seg.body)
	return seg
}

// sum also covers the segment's keys.
func (seg *segment) sum(data []byte) int64 {
	return int64(xxh3.HashSeed(data, uint64(seg.last)*Shards+uint64(seg.shard)))
}

func (seg *segment) insert(tx *sql.Tx) error {
	_, err := tx.Exec("INSERT INTO segments VALUES (?, ?, ?, ?, ?, ?)", seg.last, int(seg.shard), seg.directorySum, seg.bodySum, seg.directory, seg.body)
	return err
}

// joiner makes one section per subject from the segments of a shard, which it is given oldest first.
type joiner struct {
	subjects subjectTable
	sections []section
	scopes   []event.Subject
}

var joiners = sync.Pool{New: func() any { return new(joiner) }}

// add decodes a segment. Its sections have bodies if it was read with its own.
func (j *joiner) add(seg *segment) error {
	if seg.sum(seg.directory) != seg.directorySum || seg.body != nil && seg.sum(seg.body) != seg.bodySum {
		return ErrIndexDamaged
	}
	plain, err := decompress(seg.directory)
	directory, bodies := cursor[string]{rest: string(plain), err: err, scopes: j.scopes[:0]}, cursor[[]byte]{rest: seg.body}
	for directory.more() {
		s := section{subject: directory.subject(), count: directory.number(), first: directory.number(), last: directory.number(), latestMilli: directory.number()}
		if size := directory.number(); seg.body != nil {
			s.body = bodies.take(size)
		}
		id, isNew := j.subjects.add(&s.subject, hashOf(&s.subject))
		if isNew {
			j.sections = append(j.sections, s)
			continue
		}
		joined := &j.sections[id]
		joined.count, joined.last, joined.latestMilli = joined.count+s.count, s.last, max(joined.latestMilli, s.latestMilli)
		if s.body != nil {
			joined.rest = append(joined.rest, s.body)
		}
	}
	if j.scopes = directory.scopes; directory.err != nil || bodies.err != nil {
		return ErrIndexDamaged
	}
	return nil
}

// readDepth is the part of a segment that is read, as the SQL for its body.
type readDepth string

const (
	withBodies readDepth = "body"
	// withSmallBodies takes a body that is short beside its directory, which is not worth reading twice.
	withSmallBodies readDepth = "CASE WHEN length(body) BETWEEN 1 AND 4 * length(directory) THEN body END"
	directoryOnly   readDepth = "NULL"
)

// readSegments returns the segments that match a condition, oldest first.
func readSegments(db querier, depth readDepth, where string, args ...any) ([]segment, error) {
	segments, err := queryAll(db, func(seg *segment) []any {
		return []any{&seg.last, (*int)(&seg.shard), &seg.directorySum, &seg.bodySum, (*blob)(&seg.directory), (*blob)(&seg.body)}
	}, "SELECT last, shard, directory_sum, body_sum, directory, "+string(depth)+" FROM segments WHERE "+where+" ORDER BY last", args...)
	if depth == withBodies && slices.ContainsFunc(segments, lacksBody) {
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
	j.subjects.reset()
	j.sections = j.sections[:0]
	for i := range segments {
		if err := j.add(&segments[i]); err != nil {
			return nil, err
		}
	}
	return slices.Clone(j.sections), nil
}

func readShard(db querier, shard Shard, depth readDepth) ([]section, error) {
	segments, err := readSegments(db, depth, "shard = ?", int(shard))
	if err != nil {
		return nil, err
	}
	return sectionsOf(segments)
}

// eachShard calls work for every shard, on all cores.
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
