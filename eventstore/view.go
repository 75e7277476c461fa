package eventstore

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"tidemark/eventstore/event"
)

// View is the store as it was at one position. Later writes never show in it, and it holds
// no transaction open: every read takes what is there now and leaves out what came later.
type View struct {
	store       *Store
	head        head
	withdrawn   Ranges
	retractions int
	newest      func() (event.Time, error)
	moved       func() (map[int64]arrival, error)
}

// ErrFuturePosition reports a position that the log has not reached.
var ErrFuturePosition = errors.New("the log has not reached that position")

// Present returns a view of everything that is committed. If previous, which may be nil,
// still shows that, it is returned.
func (s *Store) Present(previous *View) (*View, error) {
	end, err := readHead(s.reads)
	if err != nil {
		return nil, err
	}
	if previous != nil && previous.head == end {
		return previous, nil
	}
	return s.viewAt(end)
}

func (s *Store) viewAt(end head) (*View, error) {
	withdrawn, retractions, err := s.withdrawnBy(end.position)
	if err != nil {
		return nil, err
	}
	v := &View{store: s, head: end, withdrawn: withdrawn, retractions: retractions}
	v.newest = sync.OnceValues(v.findNewest)
	v.moved = sync.OnceValues(v.findMoved)
	return v, nil
}

// Position returns the last position in the view.
func (v *View) Position() int64 { return v.head.position }

// Rows returns the number of the log's rows in the view.
func (v *View) Rows() int64 { return v.head.seq }

// RecordedAt returns when the log took the view's last row.
func (v *View) RecordedAt() event.Time { return v.head.recordedAt }

// StoreID tells one store from another, and stays the same in a backup. It is empty until something is stored.
func (v *View) StoreID() (string, error) {
	if v.head.seq == 0 {
		return "", nil
	}
	first, err := v.store.readEntry(1)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%.8x", first.hash), nil
}

// Store returns the store that the view is of.
func (v *View) Store() *Store { return v.store }

// Withdrawn reports whether a retraction in the view withdrew the event at position.
func (v *View) Withdrawn(position int64) bool { return v.withdrawn.Contains(position) }

// AtPosition returns the view of when the log had just taken position.
func (v *View) AtPosition(position int64) (*View, error) {
	if position > v.head.position {
		return nil, fmt.Errorf("%w: it ends at %d", ErrFuturePosition, v.head.position)
	}
	if position == 0 {
		return v.store.viewAt(head{})
	}
	_, at, err := v.search(func(h head) bool { return h.position >= position })
	if err != nil {
		return nil, err
	}
	at.position = position
	return v.store.viewAt(at)
}

// AtTime returns the view of what the log had taken by t.
func (v *View) AtTime(t event.Time) (*View, error) {
	before, _, err := v.search(func(h head) bool { return h.recordedAt > t })
	if err != nil {
		return nil, err
	}
	return v.store.viewAt(before)
}

// AtRow returns the view that had the given Rows and Position.
func (v *View) AtRow(row, position int64) (*View, error) {
	if row == v.head.seq && position == v.head.position {
		return v, nil
	}
	at, _, err := v.search(func(h head) bool { return h.seq > row })
	if err != nil {
		return nil, err
	}
	if at.seq != row || position > at.position {
		return nil, ErrFuturePosition
	}
	at.position = position
	return v.store.viewAt(at)
}

// search finds by bisection the first row for which reached holds, and the row before it.
func (v *View) search(reached func(head) bool) (before, at head, err error) {
	for low, high := int64(1), v.head.seq; low <= high; {
		var h head
		middle := low + (high-low)/2
		err := v.store.reads.QueryRow("SELECT seq, position, recorded_at FROM log WHERE seq >= ? ORDER BY seq LIMIT 1", middle).
			Scan(&h.seq, &h.position, &h.recordedAt)
		switch {
		case err != nil:
			return before, at, fmt.Errorf("search the log: %w", err)
		case reached(h):
			at, high = h, middle-1
		default:
			before, low = h, h.seq+1
		}
	}
	return before, at, nil
}

// Newest returns the latest time that any standing event or poll speaks of.
func (v *View) Newest() (event.Time, error) { return v.newest() }

// findNewest goes through the rows, newest first, and opens only those of which a part does not stand.
func (v *View) findNewest() (newest event.Time, err error) {
	const page = 64
	last := entry{newest: event.Forever}
	for {
		rows, err := queryAll(v.store.reads, (*entry).headerFields,
			"SELECT "+headerColumns+" FROM log INDEXED BY log_newest WHERE (newest, seq) < (?, ?) AND seq <= ? ORDER BY newest DESC, seq DESC LIMIT ?",
			int64(last.newest), last.seq, v.head.seq, page)
		if err != nil || len(rows) == 0 {
			return newest, err
		}
		for _, last = range rows {
			switch {
			case last.newest <= newest:
				return newest, nil
			case last.position <= v.head.position && !v.withdrawn.Overlaps(last.positions()):
				return last.newest, nil
			case len(Ranges{last.positions()}.without(v.withdrawn)) == 0:
				continue
			}
			_, err := v.Records(last.seq, WithoutText, func(r *Record) bool {
				if !v.Withdrawn(r.Position) {
					newest = max(newest, r.Newest())
				}
				return false
			})
			if err != nil {
				return 0, err
			}
		}
	}
}

// ChangedSince returns the shards, of pools and of accounts, that may differ between an earlier view and v. If all is true, any may.
func (v *View) ChangedSince(earlier *View) (shards []Shard, all bool, err error) {
	if v.head.position < earlier.head.position || v.retractions != earlier.retractions {
		return nil, true, nil
	}
	shards, err = queryAll(v.store.reads, func(s *Shard) []any { return []any{(*int)(s)} },
		"SELECT DISTINCT shard FROM segments NOT INDEXED WHERE key >= ?", segmentKey(earlier.head.position+1, 0))
	if unreadable(err) {
		return nil, true, nil
	}
	return shards, false, err
}

// withIndex runs read, and if it finds the index damaged, rebuilds that and runs read again.
func (s *Store) withIndex(read func() error) error {
	repair := func() error {
		return s.exclusively(context.Background(), func() error {
			if s.checkIndex() == nil && read() == nil {
				return nil // another reader was first
			}
			return s.rebuildLocked()
		})
	}
	if err := s.ensureIndex(repair); err != nil {
		return err
	}
	if err := read(); !errors.Is(err, ErrIndexDamaged) {
		return err
	}
	if err := repair(); err != nil {
		return err
	}
	return read()
}
