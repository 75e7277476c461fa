package fleet

import (
	"sync"
	"sync/atomic"

	"tidemark/eventstore"
)

// Reader gives the fleet of a store. It is safe for concurrent use, and sees the writes of every process.
type Reader struct {
	store      *eventstore.Store
	keepEvents int64
	// budget is what is left of keepEvents. It is apart, so that a cleanup does not keep the Reader alive.
	budget *atomic.Int64

	mu      sync.Mutex
	present *Fleet
}

// NewReader returns a Reader that keeps the histories of so many events between questions.
func NewReader(store *eventstore.Store, keepEvents int64) *Reader {
	r := &Reader{store: store, keepEvents: keepEvents, budget: new(atomic.Int64)}
	r.budget.Store(keepEvents)
	return r
}

// Present returns the fleet of all that is committed.
func (r *Reader) Present() (*Fleet, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.present == nil {
		view, err := r.store.Present(nil)
		if err != nil {
			return nil, err
		}
		r.present = &Fleet{view: view, reader: r}
		return r.present, nil
	}
	view, err := r.store.Present(r.present.view)
	if err != nil {
		return nil, err
	}
	present, err := r.present.At(view)
	if err == nil {
		r.present = present
	}
	return present, err
}

func (r *Reader) isPresent(f *Fleet) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.present == f
}

// IsKept reports whether the Reader has the pool's history or its events in memory.
func (p *Pool) IsKept() bool { return p.folded.Load() != nil || p.keepsEvents.Load() }
