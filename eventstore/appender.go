package eventstore

import (
	"database/sql"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"sync"
	"time"

	"tidemark/eventstore/internal/dedup"
	"tidemark/eventstore/internal/index"
	"tidemark/eventstore/internal/log"
)

const (
	// A load commits after minGroupEvents at first, and after more as it goes on, since each commit writes to every shard.
	// maxGroupEvents and maxGroupRows bound its memory.
	minGroupEvents, maxGroupEvents = 256 << 10, 512 << 10
	maxGroupRows                   = 4096
	// maxLinger is how long a commit waits for more batches when nobody calls Flush.
	maxLinger = 500 * time.Millisecond
)

// appender is the one writer of a Store. It works in three overlapping stages: its own goroutine
// drops duplicates and gives positions, sealers compress and hash, and another goroutine commits.
type appender struct {
	store *Store
	queue chan *Receipt
	// unsealed feeds the sealers.
	unsealed chan func()
	stopped  chan struct{}

	mu     sync.RWMutex
	closed bool

	// admitted is nil before the first append, and after a failed commit.
	admitted *admitted
	// barrier is as of admitted.
	barrier *barrier
}

// admitted is what the appender knows of the log, with the rows that wait for their commit. It is valid while nobody else appends.
type admitted struct {
	head log.Head
	// readAt is the position at which it was read. No retraction has come since.
	readAt     int64
	lastImport int64
	deduper    *dedup.Deduper
	keyRows    *keyRows
}

func newAppender(s *Store) *appender {
	a := &appender{
		store:    s,
		queue:    make(chan *Receipt, 2*runtime.GOMAXPROCS(0)),
		unsealed: make(chan func(), runtime.GOMAXPROCS(0)),
		stopped:  make(chan struct{}),
	}
	go a.run()
	return a
}

// enqueue takes a batch's receipt, or nil for a flush. It returns false if the store is closed.
func (a *appender) enqueue(r *Receipt) bool {
	a.mu.RLock()
	defer a.mu.RUnlock()
	if !a.closed {
		a.queue <- r
	}
	return !a.closed
}

func (a *appender) close() {
	a.mu.Lock()
	if !a.closed {
		a.closed = true
		close(a.queue)
	}
	a.mu.Unlock()
	<-a.stopped
}

func (a *appender) run() {
	defer close(a.stopped)
	defer close(a.unsealed)
	for range runtime.GOMAXPROCS(0) {
		go func() {
			for seal := range a.unsealed {
				seal()
			}
		}()
	}
	for first := range a.queue {
		if first == nil {
			continue
		}
		lock, err := a.store.lockForWriting(first.writer.Cancel)
		if err != nil {
			first.settle(err)
			continue
		}
		if err := a.refresh(); err != nil {
			first.settle(err)
		} else {
			a.turn(first, lock)
		}
		lock.release()
	}
}

// refresh discards what was admitted if another writer has appended since our last commit, or if the deduper is full.
func (a *appender) refresh() error {
	s := a.store
	if err := s.ensureIndex(s.rebuildLocked); err != nil {
		return err
	}
	end, err := log.ReadHead(s.reads)
	if err != nil {
		return err
	}
	if a.admitted != nil && a.admitted.head == end && !a.admitted.deduper.Full() {
		return nil
	}
	lastImport, err := log.LastImport(s.reads)
	if err != nil {
		return err
	}
	view, err := s.viewAt(end)
	if err != nil {
		return err
	}
	a.barrier, err = barrierOf(view, a.barrier)
	if err != nil {
		return err
	}
	deduper := dedup.New(s.reads, end.Position, view.withdrawn)
	a.admitted = &admitted{head: end, readAt: end.Position, lastImport: lastImport, deduper: deduper, keyRows: newKeyRows(s.reads)}
	return nil
}

// group is the batches of one commit.
type group struct {
	receipts []*Receipt
	entries  []*log.Entry
	offsets  []SourceOffset
	index    *index.Batch
	keyRows  map[int64]index.KeyRow
	// room is how many more events it takes.
	room    int
	sealing sync.WaitGroup
	// end is the head after the group, and due says that someone is waiting for it.
	end log.Head
	due bool
}

// newGroup returns a group that follows so many events of one turn.
func newGroup(after int64, empty *index.Batch) *group {
	room := min(max(after/6, minGroupEvents), maxGroupEvents)
	return &group{index: empty, keyRows: map[int64]index.KeyRow{}, room: int(room)}
}

func (g *group) full() bool { return g.room <= 0 || len(g.entries) >= maxGroupRows || g.index.Large() }

func (g *group) settle(err error) {
	for _, r := range g.receipts {
		r.settle(err)
	}
}

// turn appends first and what follows it, until the queue is idle or another writer wants the lock.
func (a *appender) turn(first *Receipt, lock heldLock) {
	var (
		began      = a.admitted.head.Position
		open       = newGroup(0, index.NewBatch())
		committing *group
		committed  = make(chan error, 1)
		linger     = time.NewTimer(maxLinger)
		queue      = a.queue // nil once the turn is ending
	)
	defer linger.Stop()
	a.admit(first, open)
	for committing != nil || len(open.receipts) > 0 {
		if committing == nil && (open.full() || queue == nil || open.due && len(queue) == 0) {
			committing = open
			open = newGroup(committing.end.Position-began, committing.index.Next())
			go func(g *group) { committed <- a.commit(g, lock) }(committing)
			linger.Reset(maxLinger)
			if a.admitted.deduper.Full() || lock.wanted() {
				queue = nil
			}
		}
		intake := queue
		if open.full() {
			intake = nil
		}
		select {
		case r, ok := <-intake:
			switch {
			case !ok:
				queue = nil
			case r == nil:
				open.due = true
			default:
				a.admit(r, open)
			}
		case <-linger.C:
			open.due = true
		case err := <-committed:
			committing.settle(err)
			if err != nil {
				open.settle(err) // its positions follow ones that were never stored
				a.admitted = nil
				return
			}
			a.admitted.deduper.Trim(committing.end.Position)
			committing = nil
		}
	}
}

// admit gives a batch its place in the log, and starts to seal it.
func (a *appender) admit(r *Receipt, g *group) {
	b, state := r.batch, a.admitted
	r.batch = nil
	err := r.writer.err
	if err == nil {
		err = a.store.followRetractions(r.writer, state.readAt)
	}
	if err == nil {
		err = a.store.retryRebuilt(func() error { return b.prepare(state.deduper) })
	}
	if err != nil {
		r.settle(err)
		return
	}
	if r.writer.id == 0 {
		g.entries = append(g.entries, state.openImport(r.writer))
		if r.writer.idOffset != "" {
			g.offsets = append(g.offsets, SourceOffset{Source: r.writer.idOffset, Offset: strconv.FormatInt(r.writer.id, 10)})
		}
	}

	g.room -= b.Len()
	note := &log.Note{Skipped: b.Skipped, Rejected: b.Rejected, Rejections: b.Rejections}
	removed := b.dropRepeats(state.deduper, a.barrier, state.head.Position, note)
	repeats, toHold := b.completeNote(note)
	e := state.head.Extend(log.Events, r.writer.id, int64(b.Len()))
	base := state.keyRows.choose(b, e.Seq, g.keyRows)
	r.stored = Stored{Accepted: e.Count, Duplicates: note.Duplicates, Import: e.Import, Position: e.Position, row: e.Seq}
	r.stored.Repeats = repeats
	r.stored.ToHold = toHold
	r.stored.Removed = removed

	g.index.AddRow(e, b.events, b.placements)
	g.receipts = append(g.receipts, r)
	g.entries = append(g.entries, e)
	g.offsets = append(g.offsets, b.Offsets...)
	g.end = state.head
	g.sealing.Add(1)
	a.unsealed <- func() {
		defer g.sealing.Done()
		b.seal(e, note, base)
	}
}

// openImport numbers an import, and returns the sealed entry that opens it.
func (a *admitted) openImport(writer *ImportWriter) *log.Entry {
	a.lastImport++
	writer.id = a.lastImport
	e := a.head.Extend(log.Import, writer.id, 0)
	e.Source = writer.Origin
	e.Note = (&log.Note{Options: writer.Options}).String()
	e.Seal()
	return e
}

// commit writes a group in one transaction. Should another writer have
// got past the lock, the first row's number is taken, and the whole transaction fails.
func (a *appender) commit(g *group, lock heldLock) error {
	s := a.store
	g.sealing.Wait()
	err := s.retryRebuilt(func() error {
		return s.transact(func(tx *sql.Tx) error {
			if err := errors.Join(lock.check(), s.markFormat(tx)); err != nil {
				return err
			}
			return g.write(tx)
		})
	})
	if err != nil {
		return fmt.Errorf("write to %s: %w", s.path, err)
	}
	s.olderFormat.Store(false)
	return nil
}

func (g *group) write(tx *sql.Tx) error {
	if err := log.Append(tx, g.entries...); err != nil {
		return err
	}
	for _, o := range g.offsets {
		if err := o.write(tx); err != nil {
			return err
		}
	}
	for _, key := range g.keyRows {
		if err := key.Write(tx); err != nil {
			return err
		}
	}
	return g.index.Write(tx, g.end)
}
