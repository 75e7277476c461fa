package eventstore

import (
	"context"
	"os"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

// lockPoll is how often a waiting writer tries the lock.
const lockPoll = 2 * time.Millisecond

// writeLock makes writers take turns. SQLite's own lock lasts for one transaction; this one
// lasts across several, so that a load can prepare its next commit while the last is synced.
//
// A waiter asks for a turn by making the lock file non-empty.
type writeLock struct {
	file *flock.Flock
}

func newWriteLock(storePath string) writeLock {
	return writeLock{flock.New(storePath+"-lock", flock.SetPermissions(0o600))}
}

// acquire waits for the lock, or until cancel is closed.
func (l writeLock) acquire(cancel <-chan struct{}) error {
	for {
		locked, err := l.file.TryLock()
		if err != nil {
			return err
		}
		// The request for a turn is only a hint, so a failure to write it is none.
		if locked {
			if l.wanted() {
				_ = os.Truncate(l.file.Path(), 0)
			}
			return nil
		}
		_ = os.Truncate(l.file.Path(), 1)
		select {
		case <-cancel:
			return context.Canceled
		case <-time.After(lockPoll):
		}
	}
}

// wanted reports whether another writer is waiting.
func (l writeLock) wanted() bool {
	info, err := os.Stat(l.file.Path())
	return err == nil && info.Size() > 0
}

// release gives the lock up, and gives any waiter the time to take it.
func (l writeLock) release() {
	wanted := l.wanted()
	_ = l.file.Unlock() // the system releases the lock with the process at the latest
	if wanted {
		time.Sleep(2 * lockPoll)
	}
}

// exclusively runs work under the write lock.
func (s *Store) exclusively(ctx context.Context, work func() error) error {
	lock := newWriteLock(s.path)
	if err := lock.acquire(ctx.Done()); err != nil {
		return err
	}
	defer lock.release()
	return work()
}

// broadcast wakes every goroutine that waits for the next commit of this process.
type broadcast struct {
	mu   sync.Mutex
	next chan struct{}
}

func (b *broadcast) wait() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.next == nil {
		b.next = make(chan struct{})
	}
	return b.next
}

func (b *broadcast) notify() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.next != nil {
		close(b.next)
		b.next = nil
	}
}
