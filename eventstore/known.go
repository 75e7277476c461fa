package eventstore

import (
	"errors"
	"math"
	"slices"

	"tidemark/eventstore/event"
)

const (
	// maxHeld bounds the memory of a long load. Past it, the writer forgets its keys.
	maxHeld = 5 << 19
	// recentEvents is how far back in the log a late event is told from a repeat without reading the index.
	recentEvents = 1 << 18
)

// known tells new events from repeated ones. It holds the keys of the events that it has admitted lately, and
// reads a shard's older ones from the index only as far back as late events reach.
type known struct {
	store      *Store
	head       head
	lastImport int64
	// withdrawn is what was retracted when this began.
	withdrawn Ranges

	keys   keySet
	shards [Shards]knownShard
	// held counts the keys that were admitted and not dropped, and trimmedAt is the position of the last trim.
	held, trimmedAt int64
	// found is memory for readBack.
	found []key
	// touched keeps the compiler from dropping the reads that warm the cache.
	touched uint64
}

type knownShard struct {
	// latestMilli is the time of the latest event, and all events from fromMilli on are known.
	latestMilli, fromMilli int64
	// inOrder has the events that were the shard's latest when they came, and keys only the others.
	inOrder             keyList
	opened, wasReadBack bool
}

func newKnown(s *Store, end head) (*known, error) {
	k := &known{store: s, head: end, trimmedAt: end.position}
	for i := range k.shards {
		k.shards[i].opened = end.position == 0
	}
	err := s.reads.QueryRow("SELECT coalesce(max(import), 0) FROM log WHERE kind = 'import'").Scan(&k.lastImport)
	if err != nil {
		return nil, err
	}
	if k.withdrawn, _, err = s.withdrawnBy(end.position); err != nil {
		return nil, err
	}
	return k, nil
}

func (k *known) full() bool { return k.held > maxHeld }

// forget drops the keys. Everything admitted must be committed, so that the index has it.
func (k *known) forget() {
	clear(k.keys.slots)
	k.keys.count, k.held = 0, 0
	for i := range k.shards {
		shard := &k.shards[i]
		shard.fromMilli, shard.inOrder, shard.wasReadBack = shard.latestMilli+1, shard.inOrder[:0], false
	}
}

// trim drops old keys of the shards whose events come in order, so that a long load reuses its memory.
// The log must be committed up to the given position.
func (k *known) trim(committed int64) {
	// Where few came in order, or old keys were needed, they are likely to be needed again.
	const few = 32
	if committed-k.trimmedAt < recentEvents/2 {
		return
	}
	k.trimmedAt = committed
	for i := range k.shards {
		shard := &k.shards[i]
		if old := shard.inOrder.upTo(committed - recentEvents); old > few && !shard.wasReadBack {
			shard.fromMilli, k.held = shard.inOrder[old-1].milli+1, k.held-int64(old)
			shard.inOrder = slices.Delete(shard.inOrder, 0, old)
		}
	}
}

// prepare does all the reading that admit needs for b, so that admit cannot fail halfway.
func (k *known) prepare(b *Batch) error {
	for i := range b.items {
		it := &b.items[i]
		shard := &k.shards[it.shard]
		if !shard.opened {
			if err := k.open(Shard(it.shard)); err != nil {
				return err
			}
		}
		it.late, shard.latestMilli = it.milli <= shard.latestMilli, max(shard.latestMilli, it.milli)
		if it.milli < shard.fromMilli && !it.always {
			// Each read goes much further back than it must, so a shard is read only a few times.
			const aDay = int64(event.Day / event.Millisecond)
			if err := k.readBack(Shard(it.shard), it.milli-8*(shard.latestMilli-it.milli)-aDay); err != nil {
				return err
			}
		}
	}
	return nil
}

// segments returns those of a shard that reach a time.
func (k *known) segments(number Shard, depth readDepth, fromMilli int64) ([]segment, error) {
	const reaching = "shard = ? AND latest >= ?"
	segments, err := readSegments(k.store.reads, depth, reaching, int(number), fromMilli)
	if errors.Is(err, ErrIndexDamaged) {
		if err = k.store.rebuildLocked(); err == nil {
			return readSegments(k.store.reads, depth, reaching, int(number), fromMilli)
		}
	}
	return segments, err
}

// open learns how far a shard's stored events reach.
func (k *known) open(number Shard) error {
	segments, err := k.segments(number, directoryOnly, math.MinInt64)
	shard := &k.shards[number]
	for i := range segments {
		shard.latestMilli = max(shard.latestMilli, segments[i].latestMilli)
		shard.fromMilli = shard.latestMilli + 1
	}
	shard.opened = err == nil
	return err
}

// readBack adds the keys of a shard's stored events from a time on.
func (k *known) readBack(number Shard, fromMilli int64) error {
	segments, err := k.segments(number, withBodies, fromMilli)
	if err != nil {
		return err
	}
	shard := &k.shards[number]
	sections, err := sectionsOf(segments)
	found := k.found[:0]
	for i := 0; i < len(sections) && err == nil; i++ {
		s := &sections[i]
		folded, _ := identify(s.scope, s.pool, hashOf(s.scope, s.pool))
		err = s.each(k.head.position, func(position, _ int64, fact event.Fact) error {
			if milli := fact.Milli(); milli >= fromMilli && milli < shard.fromMilli && !k.withdrawn.Contains(position) {
				found = append(found, keyOf(folded, fact).at(position))
			}
			return nil
		})
	}
	if k.found = found; err == nil {
		k.touched += k.keys.addAll(found)
		shard.fromMilli, shard.wasReadBack = fromMilli, true
	}
	return err
}

// admit marks the events of a prepared batch that are already stored, and returns them.
// It adds the others to index, at the positions after the head.
func (k *known) admit(b *Batch, importID int64, index *additions) (repeats []repeatRun, added int64) {
	k.keys.reserve(len(b.items))
	for i := range b.items {
		it := &b.items[i]
		if k.touched += k.shards[it.shard].inOrder.touch(); it.late {
			k.touched += k.keys.touch(it.key)
		}
	}
	position, indexed := k.head.position, index.begin(&b.subjects)
	for i := range b.items {
		it := &b.items[i]
		var earlier int64
		switch inOrder := &k.shards[it.shard].inOrder; {
		case it.always:
		case !it.late:
			inOrder.add(it.milli, it.key, position+1)
		default:
			if earlier = inOrder.find(it.milli, it.key); earlier == 0 {
				earlier = k.keys.add(it.key, position+1)
			}
		}
		if earlier != 0 {
			repeats, it.repeat = appendRepeat(repeats, position, earlier), true
			continue
		}
		position++
		indexed.add(it.subject, position, importID, b.fact(it), it.contact)
	}
	added = position - k.head.position
	k.held += added
	return repeats, added
}
