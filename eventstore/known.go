package eventstore

import (
	"errors"

	"tidemark/eventstore/event"
)

// maxAdmitted bounds the memory of a long load. Past it, the writer forgets its keys.
const maxAdmitted = 5 << 19

// known tells new events from repeated ones. It holds the keys of all events admitted since base, and
// reads a shard's older ones from the index only as far back as late events reach.
type known struct {
	store      *Store
	head       head
	lastImport int64
	// base is the log's position when this began, and withdrawn what was retracted by then.
	base      int64
	withdrawn Ranges

	keys   keySet
	shards [Shards]struct {
		opened bool
		// latestMilli is the time of the latest event, and all events from fromMilli on are known.
		latestMilli, fromMilli int64
		// inOrder has the events that were the shard's latest when they came, and keys only the others.
		inOrder keyList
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

func (k *known) full() bool { return k.head.position-k.base > maxAdmitted }

// forget drops the keys. Everything admitted must be committed, so that the index has it.
func (k *known) forget() {
	clear(k.keys.slots)
	k.keys.count, k.base = 0, k.head.position
	for i := range k.shards {
		shard := &k.shards[i]
		shard.fromMilli, shard.inOrder = shard.latestMilli+1, shard.inOrder[:0]
	}
}

// prepare does all the reading that admit needs for b, so that admit cannot fail halfway.
func (k *known) prepare(b *Batch) error {
	for i := range b.items {
		it := &b.items[i]
		number := b.identities[it.subject].shard
		shard := &k.shards[number]
		if !shard.opened {
			if err := k.open(number); err != nil {
				return err
			}
		}
		it.late, shard.latestMilli = it.milli <= shard.latestMilli, max(shard.latestMilli, it.milli)
		if it.milli < shard.fromMilli && !it.always {
			// Each read goes much further back than it must, so a shard is read only a few times.
			const aDay = int64(event.Day / event.Millisecond)
			if err := k.readBack(number, it.milli-8*(shard.latestMilli-it.milli)-aDay); err != nil {
				return err
			}
		}
	}
	return nil
}

func (k *known) sections(number Shard, depth readDepth) ([]section, error) {
	if k.base == 0 {
		return nil, nil
	}
	sections, err := readShard(k.store.reads, number, depth)
	if errors.Is(err, ErrIndexDamaged) {
		if err = k.store.rebuildLocked(); err == nil {
			return readShard(k.store.reads, number, depth)
		}
	}
	return sections, err
}

// open learns how far a shard's stored events reach.
func (k *known) open(number Shard) error {
	sections, err := k.sections(number, directoryOnly)
	shard := &k.shards[number]
	for i := range sections {
		shard.latestMilli = max(shard.latestMilli, sections[i].latestMilli)
	}
	if shard.opened = err == nil; len(sections) > 0 {
		shard.fromMilli = shard.latestMilli + 1
	} else {
		shard.fromMilli = 0
	}
	return err
}

// readBack adds the keys of a shard's stored events from a time on.
func (k *known) readBack(number Shard, fromMilli int64) error {
	sections, err := k.sections(number, withBodies)
	for i := 0; i < len(sections) && err == nil; i++ {
		s := &sections[i]
		folded, _ := identify(&s.subject, hashOf(&s.subject))
		k.keys.reserve(int(s.count))
		err = s.each(k.base, func(position, _ int64, fact event.Fact) error {
			if fact.Milli() >= fromMilli && !k.withdrawn.Contains(position) {
				k.keys.add(keyOf(folded, fact), position)
			}
			return nil
		})
	}
	if err == nil {
		k.shards[number].fromMilli = fromMilli
	}
	return err
}

// admit marks the events of a prepared batch that are already stored, and returns their positions.
// It adds the others to index, at the positions after the head.
func (k *known) admit(b *Batch, importID int64, index *additions) (repeats []int64) {
	k.keys.reserve(len(b.items))
	for i := range b.items {
		if b.items[i].late {
			k.touched += k.keys.touch(b.items[i].key)
		}
	}
	position, added := k.head.position, index.begin(&b.subjects)
	for i := range b.items {
		it := &b.items[i]
		var earlier int64
		switch inOrder := &k.shards[b.identities[it.subject].shard].inOrder; {
		case it.always:
		case !it.late:
			inOrder.add(it.milli, it.key, position+1)
		default:
			if earlier = inOrder.find(it.milli, it.key); earlier == 0 {
				earlier = k.keys.add(it.key, position+1)
			}
		}
		if earlier != 0 {
			repeats, it.repeat = append(repeats, earlier), true
			continue
		}
		position++
		added.add(it.subject, position, importID, b.fact(it))
	}
	return repeats
}
