package eventstore

import (
	"database/sql"
	"errors"
	"fmt"
	"runtime"
	"strings"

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
func ShardOf(pool string) Shard { return Shard(xxh3.HashString(strings.ToLower(pool)) % Shards) }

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

// joinSections returns one section per subject. The given ones are in the order of their positions.
func joinSections(sections []section) []section {
	joined := make([]section, 0, len(sections))
	index := make(map[event.Subject]int, len(sections))
	for _, s := range sections {
		i, known := index[s.subject]
		if !known {
			index[s.subject] = len(joined)
			joined = append(joined, s)
			continue
		}
		j := &joined[i]
		j.count, j.last, j.latestMilli = j.count+s.count, s.last, max(j.latestMilli, s.latestMilli)
		if s.body != nil {
			j.rest = append(j.rest, s.body)
		}
	}
	return joined
}

// segment is one row of the index: what one commit, or several merged, added to one shard.
type segment struct {
	last  int64 // its greatest position, which no other segment has
	shard Shard
	// The directory can be read and checked without the far larger body.
	directorySum, bodySum int64
	directory, body       []byte
}

func newSegment(shard Shard, sections []section) segment {
	size := 0
	for i := range sections {
		size += len(sections[i].body)
	}
	seg := segment{shard: shard, body: make([]byte, 0, size)}
	plain, scopes := make([]byte, 0, 160*len(sections)), subjectWriter{}
	for i := range sections {
		s := &sections[i]
		from := len(seg.body)
		seg.body = append(seg.body, s.body...)
		for _, body := range s.rest {
			seg.body = append(seg.body, body...)
		}
		plain = scopes.append(plain, s.subject)
		for _, n := range [...]int64{s.count, s.first, s.last, s.latestMilli, int64(len(seg.body) - from)} {
			plain = appendNumber(plain, n)
		}
		seg.last = max(seg.last, s.last)
	}
	seg.directory = compress(nil, plain)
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

// appendSections decodes the segment. The sections have bodies if the segment was read with its own.
func (seg *segment) appendSections(sections []section, depth readDepth) ([]section, error) {
	if seg.sum(seg.directory) != seg.directorySum || depth == withBodies && seg.sum(seg.body) != seg.bodySum {
		return nil, ErrIndexDamaged
	}
	plain, err := decompress(seg.directory)
	directory, bodies := cursor[string]{rest: string(plain), err: err}, cursor[[]byte]{rest: seg.body}
	for directory.more() {
		s := section{subject: directory.subject(), count: directory.number(), first: directory.number(), last: directory.number(), latestMilli: directory.number()}
		if size := directory.number(); depth == withBodies {
			s.body = bodies.take(size)
		}
		sections = append(sections, s)
	}
	if directory.err != nil || bodies.err != nil {
		return nil, ErrIndexDamaged
	}
	return sections, nil
}

// readDepth is the part of a segment that is read, as the SQL for its body.
type readDepth string

const (
	withBodies    readDepth = "body"
	directoryOnly readDepth = "NULL"
)

// readSegments returns the segments that match a condition, oldest first.
func readSegments(db querier, depth readDepth, where string, args ...any) ([]segment, error) {
	segments, err := queryAll(db, func(seg *segment) []any {
		return []any{&seg.last, (*int)(&seg.shard), &seg.directorySum, &seg.bodySum, (*blob)(&seg.directory), (*blob)(&seg.body)}
	}, "SELECT last, shard, directory_sum, body_sum, directory, "+string(depth)+" FROM segments WHERE "+where+" ORDER BY last", args...)
	if unreadable(err) {
		return nil, fmt.Errorf("%w: %w", ErrIndexDamaged, err)
	}
	return segments, err
}

// sectionsOf returns one section per subject from segments of one shard.
func sectionsOf(segments []segment, depth readDepth) (sections []section, err error) {
	for i := range segments {
		if sections, err = segments[i].appendSections(sections, depth); err != nil {
			return nil, err
		}
	}
	if len(segments) > 1 {
		sections = joinSections(sections)
	}
	return sections, nil
}

func readShard(db querier, shard Shard, depth readDepth) ([]section, error) {
	segments, err := readSegments(db, depth, "shard = ?", int(shard))
	if err != nil {
		return nil, err
	}
	return sectionsOf(segments, depth)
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
