package eventstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"tidemark/eventstore/event"
)

// ErrNotExtended reports a log that does not begin with the one that a checkpoint was made of.
var ErrNotExtended = errors.New("the log does not extend the checkpoint")

// Verify hashes every row of the log again, compares the index with what a rebuild would give, and
// returns the log's checkpoint. If earlier is not nil, the log must extend it. Verify repairs nothing.
// Its errors are Damages, ErrNotExtended and ErrIndexDamaged.
func (s *Store) Verify(ctx context.Context, earlier *Checkpoint) (Checkpoint, error) {
	indexErr := s.checkIndex()
	if errors.Is(indexErr, errIndexVersion) {
		indexErr = s.Rebuild(ctx) // not damage: an upgrade
	}
	end, err := readHead(s.reads)
	if err != nil {
		return Checkpoint{}, err
	}

	var t tree
	var contacts uint64
	expected := make([]uint64, 1, min(max(0, end.position), 1<<24)+1) // a digest for each position
	err = s.scanLog(ctx, end, func(e *unpacked) error {
		t.add(e.hash)
		for _, p := range e.events {
			expected = append(expected, eventDigest(e.subjects.hashes[p.subject].Lo, e.importID, p.fact))
			contacts += contactDigest(e.subjects.subjects[p.subject].scope, p.position, p.contact())
		}
		if e.kind == retractionEntry {
			expected = append(expected, 0)
		}
		return nil
	})
	var damages Damages
	if err != nil && !errors.As(err, &damages) {
		return Checkpoint{}, err
	}
	indexErr = damages.Collect(indexErr)
	if err := s.recordDamage(damages.Err()); err != nil {
		return Checkpoint{}, err
	}

	switch {
	case earlier == nil:
	case earlier.Size > t.leaves:
		return Checkpoint{}, fmt.Errorf("%w: it was cut short, to %d rows and position %d from %d rows and position %d",
			ErrNotExtended, t.leaves, end.position, earlier.Size, earlier.Position)
	case earlier.Root != t.root(earlier.Size):
		return Checkpoint{}, fmt.Errorf("%w: something up to position %d was rewritten, or the checkpoint is of another store", ErrNotExtended, earlier.Position)
	}
	if indexErr == nil {
		indexErr = s.compareIndex(expected)
	}
	if indexErr == nil {
		indexErr = s.compareContacts(contacts, end.position)
	}
	if err := errors.Join(indexErr, s.checkFile()); err != nil {
		return Checkpoint{}, err
	}
	return Checkpoint{t.leaves, t.root(t.leaves), end.position}, s.forgetDamage()
}

// eventDigest is never 0.
func eventDigest(subject uint64, importID int64, fact event.Fact) uint64 {
	return xxh3.HashSeed(fact, subject+uint64(importID)) | 1
}

// compareIndex checks that the index has each event of the log once, where a reader will look for it, and no other.
// It clears each digest that it finds.
func (s *Store) compareIndex(expected []uint64) error {
	var mu sync.Mutex
	firstBad := int64(len(expected))
	bad := func(position int64) {
		mu.Lock()
		defer mu.Unlock()
		firstBad = min(firstBad, max(1, position))
	}
	var scopes scopeNames // the store's own may be from before some damage
	err := eachShard(func(shard Shard) error {
		segments, err := readSegments(s.reads, withBodies, "shard = ?", int(shard))
		var previous int64
		for i := 0; i < len(segments) && err == nil; i++ {
			seg := &segments[i]
			var sections []section
			var latestMilli int64
			sections, err = sectionsOf(segments[i : i+1])
			for j := 0; j < len(sections) && err == nil; j++ {
				if _, err = scopes.of(s.reads, sections[j].scope); err == nil {
					latestMilli = max(latestMilli, compareSection(&sections[j], seg, previous, expected, bad))
				}
			}
			if err == nil && latestMilli != seg.latestMilli {
				bad(seg.last())
			}
			previous = seg.last()
		}
		if errors.Is(err, ErrIndexDamaged) {
			return nil // its events are missed below
		}
		return err
	})
	if missed := slices.IndexFunc(expected, func(digest uint64) bool { return digest != 0 }); missed >= 0 {
		bad(int64(missed))
	}
	if err == nil && firstBad < int64(len(expected)) {
		err = fmt.Errorf("%w: they differ from the log, first at position %d", ErrIndexDamaged, firstBad)
	}
	return err
}

// compareContacts checks the index's contacts up to a position against the sum of the log's digests.
func (s *Store) compareContacts(expected uint64, upTo int64) error {
	sum, err := s.sumContacts(upTo)
	if err == nil && sum != expected {
		return fmt.Errorf("%w: they differ from the log in when each account was heard from", ErrIndexDamaged)
	}
	return err
}

// compareSection is compareIndex for one section of a segment, whose positions must all follow previous.
// It returns the time of its latest event.
func compareSection(sec *section, seg *segment, previous int64, expected []uint64, bad func(position int64)) (latestMilli int64) {
	seed, left := hashOf(sec.scope, sec.pool).Lo, sec.count
	err := sec.each(seg.last(), func(position, importID int64, fact event.Fact) error {
		switch {
		case position >= int64(len(expected)): // committed since the scan
		case position <= previous || left == sec.count && position != sec.first ||
			!atomic.CompareAndSwapUint64(&expected[position], eventDigest(seed, importID, fact), 0):
			bad(position)
		}
		previous, left, latestMilli = position, left-1, max(latestMilli, fact.Milli())
		return nil
	})
	if err != nil || left != 0 || ShardOf(sec.pool) != seg.shard() {
		bad(sec.first)
	}
	return latestMilli
}

// checkFile has SQLite check its own structures, through which a sound row could still be missed.
func (s *Store) checkFile() error {
	var verdict string
	var strays int
	err := s.reads.QueryRow("SELECT *, (SELECT count(*) FROM log WHERE seq < 1) FROM pragma_integrity_check LIMIT 1").Scan(&verdict, &strays)
	switch {
	case err != nil:
		return fmt.Errorf("the store's file is damaged: %w", err)
	case verdict != "ok":
		return fmt.Errorf("the store's file is damaged: %s", verdict)
	case strays > 0:
		return &Damage{Positions: Range{1, 1}, Cause: "or an earlier one was put before the start of the log"}
	}
	return nil
}

func (s *Store) forgetDamage() error {
	if known, err := s.KnownDamage(); err != nil || len(known) == 0 {
		return err
	}
	return s.transact(func(tx *sql.Tx) error {
		_, err := tx.Exec("DELETE FROM damage")
		return err
	})
}
