package fleet

import (
	"container/list"
	"sync"
	"sync/atomic"
	"time"

	"tidemark/projections/cost"
)

// cache keeps histories between questions, up to a number of bytes.
//
// A question about a fleet visits every pool in the same order, so evicting the least recently used would evict each just before
// it is needed. A full cache therefore makes room only by dropping what nobody has used for a while, and otherwise takes nothing in.
type cache struct {
	mu   sync.Mutex
	room int64
	// byPool has each pool's entry, whichever view it was made for. queue has the same, with the next to be looked at in front.
	byPool map[poolKey]*list.Element
	queue  list.List
}

type poolKey struct {
	accountKey
	name string
}

type cacheEntry struct {
	*Folded
	bytes int64
	// used says that a question has had it since checkedAt.
	used      atomic.Bool
	checkedAt time.Time
}

// unusedFor is how long an entry must go unused before another may take its room.
const unusedFor = time.Minute

func newCache(bytes int64) *cache { return &cache{room: bytes, byPool: map[poolKey]*list.Element{}} }

// cached returns the pool's history if the cache has it for the given state of its scope.
func (p *Pool) cached(scopes *scopeShard) *Folded {
	entry := p.entry.Load()
	if entry == nil || entry.Scope.shard != scopes {
		return nil
	}
	if !entry.used.Load() {
		entry.used.Store(true)
	}
	return entry.Folded
}

// mayHold reports whether the history of so many events is likely to be taken in.
func (c *cache) mayHold(p *Pool) bool {
	const bytesPerEvent = 160
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byPool[p.poolKey()] != nil || c.makeRoom(p.weight*bytesPerEvent)
}

// put replaces what the cache has of a pool, if there is room. The pool must not be shared yet.
func (c *cache) put(folded *Folded) {
	folded.Subtotals = cost.SubtotalsOf(folded.History)
	entry := &cacheEntry{Folded: folded, bytes: folded.Bytes() + folded.Subtotals.Bytes(), checkedAt: time.Now()}
	c.mu.Lock()
	defer c.mu.Unlock()
	old := c.byPool[folded.poolKey()]
	if old != nil {
		c.remove(old)
	}
	if !c.makeRoom(entry.bytes) {
		return
	}
	c.room -= entry.bytes
	c.byPool[folded.poolKey()] = c.queue.PushBack(entry)
	folded.entry.Store(entry)
}

func (c *cache) makeRoom(bytes int64) bool {
	for c.room < bytes && c.queue.Len() > 0 {
		front := c.queue.Front()
		entry := front.Value.(*cacheEntry)
		switch {
		case time.Since(entry.checkedAt) < unusedFor:
			return false
		case entry.used.Swap(false):
			entry.checkedAt = time.Now()
			c.queue.MoveToBack(front)
		default:
			c.remove(front)
		}
	}
	return c.room >= bytes
}

func (c *cache) clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.queue.Len() > 0 {
		c.remove(c.queue.Front())
	}
}

func (c *cache) remove(element *list.Element) {
	entry := c.queue.Remove(element).(*cacheEntry)
	c.room += entry.bytes
	delete(c.byPool, entry.poolKey())
	entry.entry.CompareAndSwap(entry, nil)
}

func (p *Pool) poolKey() poolKey { return poolKey{p.accountKey(), p.key} }
