package eventstore

import (
	"errors"

	"tidemark/eventstore/event"
)

// maxKnownKeys bounds the writer's table at 256 MiB. Past it, the writer starts afresh.
const maxKnownKeys = 11 << 20

// known tells new events from repeated ones. It holds the keys of all events admitted since base, and
// reads a shard's older ones from the index only when an event arrives that is not newer than all of them.
type known struct {
	store      *Store
	head       head
	lastImport int64
	// base is the log's position when this began, and withdrawn what was retracted by then.
	base      int64
	withdrawn Ranges

	keys   keySet
	shards [Shards]struct {
		depth readDepth
		// latestMilli is the latest time among the events that only the index has.
		latestMilli int64
	}
	// touched keeps the compiler from dropping the reads that warm the cache.
	touched uint64
}

func newKnown(s *Store, end head) (*known, error) {
	k := &known{store: s, head: end, base: end.position}
	err := s.reads.QueryRow("SELECT coalesce(max(import), 0) FROM log WHERE kind = 'import'").Scan(&k.lastImport)
	if err != nil {
		return nil, err
	}
	if k.withdrawn, err = s.withdrawnBy(end.position); err != nil {
		return nil, err
	}
	return k, nil
}

func (k *known) full() bool { return k.keys.count > maxKnownKeys }

// prepare does all the reading that admit needs for b, so that admit cannot fail halfway.
func (k *known) prepare(b *Batch) error {
	for i := 0; i < len(b.items) && k.base > 0; i++ {
		it := &b.items[i]
		number := b.identities[it.subject].shard
		shard := &k.shards[number]
		var err error
		if shard.depth == "" {
			err = k.read(number, directoryOnly)
		}
		if err == nil && shard.depth != withBodies && !it.always && b.fact(it).Milli() <= shard.latestMilli {
			err = k.read(number, withBodies)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// read learns how far a shard's stored events reach or, with bodies, their keys.
func (k *known) read(number Shard, depth readDepth) error {
	sections, err := readShard(k.store.reads, number, depth)
	if errors.Is(err, ErrIndexDamaged) {
		if err = k.store.rebuildLocked(); err == nil {
			sections, err = readShard(k.store.reads, number, depth)
		}
	}
	shard := &k.shards[number]
	for i := 0; i < len(sections) && err == nil; i++ {
		s := &sections[i]
		if shard.latestMilli = max(shard.latestMilli, s.latestMilli); depth != withBodies {
			continue
		}
		folded, _ := identify(&s.subject, hashOf(&s.subject))
		k.keys.reserve(int(s.count))
		err = s.each(k.base, func(position, _ int64, fact event.Fact) error {
			if !k.withdrawn.Contains(position) {
				k.keys.add(keyOf(folded, fact), position)
			}
			return nil
		})
	}
	if err == nil {
		shard.depth = depth
	}
	return err
}

// admit marks the events of a prepared batch that are already stored, and returns their positions.
// It adds the others to index, at the positions after the head.
func (k *known) admit(b *Batch, importID int64, index *additions) (repeats []int64) {
	k.keys.reserve(len(b.items))
	for i := range b.items {
		k.touched += k.keys.touch(b.items[i].key)
	}
	position, added := k.head.position, index.begin(&b.subjects)
	for i := range b.items {
		it := &b.items[i]
		if !it.always {
			if earlier := k.keys.add(it.key, position+1); earlier != 0 {
				repeats, it.repeat = append(repeats, earlier), true
				continue
			}
		}
		position++
		added.add(it.subject, position, importID, b.fact(it))
	}
	return repeats
}
