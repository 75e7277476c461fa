package record

// Cache remembers what was worked out from the texts that were met lately. From one poll to the next,
// most of a reply stays the same. Each Reader has entries of its own, so a look-up takes no lock.
type Cache[V any] struct {
	index int
}

var cacheCount int

// NewCache declares a cache. It is for package-level variables only.
func NewCache[V any]() Cache[V] {
	cacheCount++
	return Cache[V]{index: cacheCount - 1}
}

const (
	// maxCacheSize bounds the bytes of one Reader's keys in one cache. Each counts entryOverhead more than its length.
	maxCacheSize  = 2 << 20
	entryOverhead = 128
)

type cacheEntries[V any] struct {
	byKey map[string]V
	size  int
}

// Get returns what compute returns, which must depend on the key alone and must not be changed afterwards.
// Nothing is remembered of a record that has failed, so a fault is found again each time.
func (c Cache[V]) Get(o *Object, key []byte, compute func() V) V {
	r := o.reader
	entries, made := r.caches[c.index].(*cacheEntries[V])
	if !made {
		entries = &cacheEntries[V]{byKey: map[string]V{}}
		r.caches[c.index] = entries
	}
	result, known := entries.byKey[string(key)]
	if known {
		return result
	}
	result = compute()
	if r.err == nil {
		entries.put(key, result)
	}
	return result
}

func (e *cacheEntries[V]) put(key []byte, result V) {
	size := len(key) + entryOverhead
	if size > maxCacheSize {
		return
	}
	if e.size+size > maxCacheSize {
		clear(e.byKey)
		e.size = 0
	}
	e.byKey[string(key)] = result
	e.size += size
}
