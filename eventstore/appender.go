package eventstore

import (
	"database/sql"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"
)

const (
	// A load commits after minGroupEvents at first, and after more as it goes on, since each commit adds a row to every shard.
	// maxGroupEvents and maxGroupRows bound its memory.
	minGroupEvents, maxGroupEvents = 256 << 10, 512 << 10
	maxGroupRows                   = 4096
	// maxLinger is how long a commit waits for more batches when nobody calls Flush.
	maxLinger = 500 * time.Millisecond
)

// ErrClosed reports an append to a store that is closed.
var ErrClosed = errors.New("the store is closed")

// ImportWriter is one load. It enters the log with its first batch. After a batch has failed,
// all its later ones fail too, so what is stored is always a prefix of what was sent.
type ImportWriter struct {
	// Origin says where the load came from, and Options what the user supplied with it.
	Origin, Options string
	// Cancel, once closed, fails the batches that are still waiting for another writer.
	Cancel <-chan struct{}

	// Only the appender's goroutine uses these.
	id  int64
	err error
}

// Stored says what became of a batch.
type Stored struct {
	Accepted, Duplicates int64
	// Position is the log's after the batch.
	Import, Position int64
}

// Receipt is the promise of a batch's commit.
type Receipt struct {
	load   *ImportWriter
	batch  *Batch
	stored Stored
	err    error
	done   chan struct{}
}

// Wait returns once the batch is synced to disk, or has failed and left nothing behind.
func (r *Receipt) Wait() (Stored, error) {
	<-r.done
	return r.stored, r.err
}

// settle must be called on the appender's goroutine.
func (r *Receipt) settle(err error) {
	if err != nil {
		r.stored, r.err, r.load.err = Stored{}, err, err
	}
	close(r.done)
}

// Append queues a batch, which the caller must not use again. Batches enter the log in the
// order of the calls. They share commits, so call Flush after the last one.
func (s *Store) Append(load *ImportWriter, batch *Batch) *Receipt {
	r := &Receipt{load: load, batch: batch, done: make(chan struct{})}
	if !s.appender.enqueue(r) {
		r.err = ErrClosed
		close(r.done)
	}
	return r
}

// Flush has what was appended so far committed without waiting for more.
func (s *Store) Flush() { s.appender.enqueue(nil) }

// enqueue takes a batch's receipt, or nil for a flush.
func (a *appender) enqueue(r *Receipt) bool {
	a.mu.RLock()
	defer a.mu.RUnlock()
	if !a.closed {
		a.queue <- r
	}
	return !a.closed
}

// appender is the one writer of a Store. It works in three overlapping stages: its own goroutine
// drops duplicates and gives positions, helpers compress and hash, and another commits.
type appender struct {
	store *Store
	queue chan *Receipt
	// unsealed feeds the sealers, which live on, so that their stacks and memory are made once.
	unsealed chan func()
	stopped  chan struct{}

	mu     sync.RWMutex
	closed bool

	// known is what has been admitted. It is valid while the log ends at known.head.
	known *known
	index indexWriter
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
	lock := newWriteLock(a.store.path)
	for first := range a.queue {
		if first == nil {
			continue
		}
		if err := lock.acquire(first.load.Cancel); err != nil {
			first.settle(fmt.Errorf("lock the store: %w", err))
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

// refresh forgets what it knew if another writer has been at the log.
func (a *appender) refresh() error {
	if err := a.store.ensureIndex(a.store.rebuildLocked); err != nil {
		return err
	}
	end, err := readHead(a.store.reads)
	switch {
	case err != nil:
	case a.known == nil || a.known.head != end:
		if a.known, err = newKnown(a.store, end); end.position == 0 {
			a.index.noteEmpty()
		}
	case a.known.full():
		a.known.forget()
	}
	return err
}

// group is the batches of one commit.
type group struct {
	receipts []*Receipt
	entries  []*entry
	places   []SourceOffset
	index    *additions
	// room is how many more events it takes.
	room    int
	sealing sync.WaitGroup
	// end is the head after the group, and due says that someone is waiting for it.
	end head
	due bool
}

var spareAdditions = sync.Pool{New: func() any { return new(additions) }}

// newGroup returns a group that follows so many events of one turn.
func newGroup(after int64) *group {
	return &group{index: spareAdditions.Get().(*additions), room: int(min(max(after/6, minGroupEvents), maxGroupEvents))}
}

func (g *group) full() bool {
	return g.room <= 0 || len(g.entries) >= maxGroupRows || len(g.index.bodies) >= maxBodies
}

func (g *group) settle(err error) {
	for _, r := range g.receipts {
		r.settle(err)
	}
}

// turn appends first and what follows it, until the queue is idle or another writer wants the lock.
func (a *appender) turn(first *Receipt, lock writeLock) {
	var (
		began      = a.known.head.position
		open       = newGroup(0)
		committing *group
		committed  = make(chan error, 1)
		linger     = time.NewTimer(maxLinger)
		queue      = a.queue // nil once the turn is ending
	)
	defer linger.Stop()
	a.admit(first, open)
	for committing != nil || len(open.receipts) > 0 {
		if committing == nil && (open.full() || queue == nil || open.due && len(queue) == 0) {
			committing, open = open, newGroup(open.end.position-began)
			go func(g *group) { committed <- a.commit(g) }(committing)
			linger.Reset(maxLinger)
			if a.known.full() || lock.wanted() {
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
				a.known = nil
				return
			}
			a.known.trim(committing.end.position)
			committing = nil
		}
	}
}

// admit gives a batch its place in the log, and starts to seal it.
func (a *appender) admit(r *Receipt, g *group) {
	b := r.batch
	err := r.load.err
	if err == nil {
		err = a.known.prepare(b)
	}
	if err != nil {
		r.settle(err)
		return
	}
	k := a.known
	if r.load.id == 0 {
		k.lastImport++
		r.load.id = k.lastImport
		opening := k.head.extend(importEntry, r.load.id, 0)
		opening.source, opening.note = r.load.Origin, (&note{Options: r.load.Options}).String()
		opening.seal()
		g.entries = append(g.entries, opening)
	}

	repeats, added := k.admit(b, r.load.id, g.index)
	duplicates := int64(b.Len()) - added
	e := k.head.extend(eventsEntry, r.load.id, added)
	r.stored = Stored{Accepted: added, Duplicates: duplicates, Import: r.load.id, Position: e.position}
	r.batch = nil
	g.receipts, g.entries, g.places = append(g.receipts, r), append(g.entries, e), append(g.places, b.Offsets...)
	g.room, g.end = g.room-b.Len(), k.head

	g.sealing.Add(1)
	a.unsealed <- func() {
		defer g.sealing.Done()
		e.source = b.Source
		e.note = (&note{
			Duplicates: duplicates, Repeated: repeats,
			Skipped: b.Skipped, Rejected: b.Rejected, Rejections: b.Rejections,
		}).String()
		b.pack(e)
		b.recycle()
		e.seal()
	}
}

// commit writes a group's rows, index and places in one transaction. Should another writer have
// got past the lock, the first row's number is taken, and the whole transaction fails.
func (a *appender) commit(g *group) error {
	defer spareAdditions.Put(g.index)
	defer g.index.reset()
	g.sealing.Wait()
	err := a.store.transact(func(tx *sql.Tx) error {
		if err := a.store.markFormat(tx); err != nil {
			return err
		}
		for _, e := range g.entries {
			if err := e.insert(tx); err != nil {
				return err
			}
			e.dropBlobs()
		}
		for _, p := range g.places {
			if _, err := tx.Exec("INSERT OR REPLACE INTO places VALUES (?, ?)", p.Source, p.Offset); err != nil {
				return err
			}
		}
		return a.index.write(tx, g.index, g.end)
	})
	if err != nil {
		a.index.scopes.reset()
		return fmt.Errorf("write to %s: %w", a.store.path, err)
	}
	a.store.olderFormat.Store(false)
	return nil
}

// Offsets returns how far each source whose name begins with prefix has been read, by the rest of its name.
func (s *Store) Offsets(prefix string) (map[string]string, error) {
	rows, err := queryAll(s.reads, func(p *SourceOffset) []any { return []any{&p.Source, &p.Offset} },
		"SELECT source, place FROM places WHERE source >= ? AND source < ?", prefix, prefix+"\xff")
	places := make(map[string]string, len(rows))
	for _, p := range rows {
		places[p.Source[len(prefix):]] = p.Offset
	}
	return places, err
}
