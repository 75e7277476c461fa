package eventstore

import (
	"errors"
	"slices"
	"sort"

	"tidemark/eventstore/event"
)

// maxKnownKeys bounds the writer's memory, at 24 bytes a key. Past it, the writer starts afresh.
const maxKnownKeys = 12 << 20

// known tells new events from repeated ones. It holds the keys of all events admitted since base,
// and reads older ones from the index only when an event arrives that is not newer than all of them.
type known struct {
	store      *Store
	head       head
	lastImport int64
	// base is the log's position when this began, and withdrawn what was retracted by then.
	base      int64
	withdrawn Ranges

	spellings map[event.Subject]*spelling
	pools     map[event.Subject]*keySet // by folded subject
	// depth is how much of each shard has been read.
	depth [Shards]readDepth
	keys  int

	// local has the spelling of each subject of the batch in hand.
	local []*spelling
}

type spelling struct {
	pool  *keySet
	shard Shard
	slot  slot
}

func newKnown(s *Store, end head) (*known, error) {
	k := &known{store: s, head: end, base: end.position, spellings: map[event.Subject]*spelling{}, pools: map[event.Subject]*keySet{}}
	err := s.reads.QueryRow("SELECT coalesce(max(import), 0) FROM log WHERE kind = 'import'").Scan(&k.lastImport)
	if err != nil {
		return nil, err
	}
	if k.withdrawn, err = s.withdrawnBy(end.position); err != nil {
		return nil, err
	}
	return k, nil
}

func (k *known) full() bool { return k.keys > maxKnownKeys }

func (k *known) pool(subject event.Subject) *keySet {
	folded := subject.Folded()
	pool := k.pools[folded]
	if pool == nil {
		pool = &keySet{storedMilli: -1}
		k.pools[folded] = pool
	}
	return pool
}

// prepare does all the reading that admit needs for b, so that admit cannot fail halfway.
func (k *known) prepare(b *Batch) error {
	k.local = k.local[:0]
	for _, subject := range b.subjects {
		sp := k.spellings[subject]
		if sp == nil {
			sp = &spelling{pool: k.pool(subject), shard: ShardOf(subject.Pool)}
			if err := k.read(sp.shard, directoryOnly); err != nil {
				return err
			}
			k.spellings[subject] = sp
		}
		k.local = append(k.local, sp)
	}
	if k.base == 0 {
		return nil
	}
	for i := range b.items {
		it := &b.items[i]
		if sp := k.local[it.subject]; it.key.milli <= sp.pool.storedMilli && !it.always {
			if err := k.read(sp.shard, withBodies); err != nil {
				return err
			}
		}
	}
	return nil
}

// read learns of a shard's pools how far their stored events reach or, with bodies, their keys.
func (k *known) read(shard Shard, depth readDepth) error {
	if k.base == 0 || k.depth[shard] == depth || k.depth[shard] == withBodies {
		return nil
	}
	sections, err := readShard(k.store.reads, shard, depth)
	if errors.Is(err, ErrIndexDamaged) {
		if err = k.store.rebuildLocked(); err == nil {
			sections, err = readShard(k.store.reads, shard, depth)
		}
	}
	if err != nil {
		return err
	}
	for i := range sections {
		s := &sections[i]
		pool := k.pool(s.subject)
		pool.storedMilli = max(pool.storedMilli, s.latestMilli)
		if depth == withBodies && len(pool.sorted) == 0 {
			pool.sorted = make([]placedKey, 0, s.count)
		}
		err := s.each(k.base, func(position, _ int64, fact event.Fact) error {
			if !k.withdrawn.Contains(position) {
				pool.add(keyOf(fact), position)
				k.keys++
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	k.depth[shard] = depth
	return nil
}

// admit marks the events of a prepared batch that are already stored, and returns their positions.
// It adds the others to index, at the positions after the head.
func (k *known) admit(b *Batch, importID int64, index *additions) (repeats []int64) {
	position := k.head.position
	for i := range b.items {
		it := &b.items[i]
		sp := k.local[it.subject]
		if !it.always {
			if earlier := sp.pool.add(it.key, position+1); earlier != 0 {
				repeats, it.repeat = append(repeats, earlier), true
				continue
			}
		}
		position++
		index.add(&b.subjects[it.subject], &sp.slot, position, importID, b.fact(it), it.key.milli)
	}
	k.keys += b.Len() - len(repeats)
	return repeats
}

// keySet holds the keys of one pool. Events come nearly in order, so most keys join the end of a
// sorted list; the others go to a map, which keeps any order of arrival linear.
type keySet struct {
	sorted []placedKey
	// latestMilli repeats the time of the last of sorted, which saves a cache miss per event.
	latestMilli int64
	stragglers  map[key]int64
	// storedMilli is the latest time among the pool's events that only the index may have.
	storedMilli int64
}

type placedKey struct {
	key
	position int64
}

// maxShift is how far from the end of the sorted list a key may still be inserted.
const maxShift = 32

// add notes that the event with key k is at position, unless it has the key: then it returns the earlier position.
func (s *keySet) add(k key, position int64) (earlier int64) {
	if len(s.sorted) == cap(s.sorted) {
		s.sorted = slices.Grow(s.sorted, max(2, len(s.sorted))) // append alone would copy a long list too often
	}
	if k.milli > s.latestMilli {
		s.sorted, s.latestMilli = append(s.sorted, placedKey{k, position}), k.milli
		return 0
	}
	if earlier, ok := s.stragglers[k]; ok {
		return earlier
	}
	before := func(i int) bool {
		other := s.sorted[i]
		return other.milli < k.milli || other.milli == k.milli && other.values < k.values
	}
	i := len(s.sorted)
	if near := max(0, i-maxShift); near > 0 && !before(near-1) {
		i = sort.Search(near, func(i int) bool { return !before(i) })
	} else {
		for i > 0 && !before(i-1) {
			i--
		}
	}
	switch {
	case i < len(s.sorted) && s.sorted[i].key == k:
		return s.sorted[i].position
	case len(s.sorted)-i <= maxShift:
		s.sorted = slices.Insert(s.sorted, i, placedKey{k, position})
	case s.stragglers == nil:
		s.stragglers = map[key]int64{k: position}
	default:
		s.stragglers[k] = position
	}
	return 0
}
