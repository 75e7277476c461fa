// Package dedup tells new events from exact repeats of stored ones.
//
// A repeat has the same time as its original. So an event that is newer than all of its shard is new without any look-up,
// and for any other it is enough to know the stored events of about that time.
package dedup

import (
	"slices"
	"sort"

	"github.com/zeebo/xxh3"

	"tidemark/eventstore/event"
	"tidemark/eventstore/internal/index"
	"tidemark/eventstore/internal/ranges"
	"tidemark/eventstore/internal/sqlite"
	"tidemark/internal/grow"
)

const (
	// maxKeys bounds the memory of a long load.
	maxKeys = 5 << 19
	// recentEvents is how far back in the log a late event is told from a repeat without reading the index.
	recentEvents = 1 << 18
	// nearEnd is how far from its end a shard's list takes a key.
	nearEnd = 16

	// The first read of a shard's stored events reaches firstReach milliseconds to each side of the event that caused it.
	// Each later one reaches further, until one finds enoughKeys, so loading a whole log again reads a shard only a few times.
	firstReach = int64(event.Hour / event.Millisecond)
	reachGrows = 16
	maxReach   = 1 << 50
	enoughKeys = 4096
)

// Key identifies an event by a hash of its stream, time and values. Of two events of one shard, the chance that the keys
// are wrongly equal is one in 2^128. The zero Key marks an event that is never a repeat.
type Key xxh3.Uint128

// KeyOf returns the key of a fact, given the folded hash of its stream.
func KeyOf(stream uint64, fact event.Fact) Key { return Key(xxh3.Hash128Seed(fact.Identity(), stream)) }

// Deduper holds the keys of the events that it has admitted lately, and reads others from the index when late events need them.
// It is valid only as long as nobody else writes to the log.
type Deduper struct {
	db sqlite.Querier
	// withdrawn events are not repeated, but stored again.
	withdrawn ranges.Set
	shards    [index.StoredShards]shard
	// keys counts those that are held, and trimmedAt is the position of the last trim.
	keys, trimmedAt int64
}

type shard struct {
	// newest is the time of the newest event. Like all times here, it is in Unix milliseconds.
	newest int64
	// recent has the events that came in order or nearly so, sorted by time. others has the positions of the rest.
	recent []timedKey
	others map[Key]int64
	// All keys after the time knownAfter are held, and all within the times readBack.
	knownAfter int64
	readBack   ranges.Set
	reach      int64
	opened     bool
}

type timedKey struct {
	milli    int64
	key      Key
	position int64
}

// New returns a Deduper for a log that ends at a position, all of which is in the index.
func New(db sqlite.Querier, end int64, withdrawn ranges.Set) *Deduper {
	d := &Deduper{db: db, withdrawn: withdrawn, trimmedAt: end}
	for i := range d.shards {
		d.shards[i] = shard{newest: -1, knownAfter: -1, reach: firstReach, opened: end == 0}
	}
	return d
}

// Full reports whether the Deduper holds so much that it should be replaced, once all that it has admitted is committed.
func (d *Deduper) Full() bool { return d.keys > maxKeys }

// Prepare does all the reading that Admit needs for an event, so that admitting a batch cannot fail halfway.
func (d *Deduper) Prepare(p *index.Placement) error {
	s := &d.shards[p.Shard]
	if !s.opened {
		directory, err := index.ReadDirectory(d.db, p.Shard)
		if err != nil {
			return err
		}
		if len(directory.Streams) > 0 {
			s.knownAfter = directory.NewestMilli
			s.newest = directory.NewestMilli
		}
		s.opened = true
	}
	milli := p.Newest.Milli()
	if milli > s.knownAfter || s.readBack.Contains(milli) {
		return nil
	}
	return d.readAround(p.Shard, milli)
}

// readAround adds the keys of a shard's stored events around a time.
func (d *Deduper) readAround(number index.Shard, milli int64) error {
	s := &d.shards[number]
	bounds := index.Everything
	bounds.Millis = ranges.Range{milli - s.reach, min(milli+s.reach, s.knownAfter)}
	sections, err := index.ReadSections(d.db, number, bounds)
	if err != nil {
		return err
	}
	// Read after the sections, the directory has all their streams.
	directory, err := index.ReadDirectory(d.db, number)
	if err != nil {
		return err
	}
	before := len(s.others)
	for i, stream := range directory.Streams {
		hash := index.FoldedHash(stream.Subject, number)
		for _, section := range sections[i] {
			err := section.Each(bounds, func(e *index.Entry) error {
				if !d.withdrawn.Contains(e.Positions[0]) && !s.readBack.Contains(e.Milli) {
					s.addOther(KeyOf(hash, e.Payload), e.Positions[0])
				}
				return nil
			})
			if err != nil {
				return err
			}
		}
	}
	found := len(s.others) - before
	d.keys += int64(found)
	s.readBack = s.readBack.With(bounds.Millis)
	if found < enoughKeys {
		s.reach = min(s.reach*reachGrows, maxReach)
	}
	return nil
}

func (s *shard) addOther(key Key, position int64) {
	if s.others == nil {
		s.others = map[Key]int64{}
	}
	s.others[key] = position
}

// Admit returns the position of the stored event that a prepared one repeats.
// If there is none, it returns 0, and notes that the event is now at the given position.
func (d *Deduper) Admit(p *index.Placement, key Key, position int64) (original int64) {
	if key == (Key{}) {
		return 0
	}
	s := &d.shards[p.Shard]
	milli := p.Newest.Milli()
	if milli > s.newest {
		s.newest = milli
		s.recent = append(grow.Doubled(s.recent, 1), timedKey{milli, key, position})
		d.keys++
		return 0
	}
	at := s.search(milli)
	for i := at; i < len(s.recent) && s.recent[i].milli == milli; i++ {
		if s.recent[i].key == key {
			return s.recent[i].position
		}
	}
	original = s.others[key]
	if original != 0 {
		return original
	}
	d.keys++
	if len(s.recent)-at < nearEnd && milli > s.knownAfter {
		s.recent = slices.Insert(grow.Doubled(s.recent, 1), at, timedKey{milli, key, position})
	} else {
		s.addOther(key, position)
	}
	return 0
}

// search returns the index of the first recent key that is not older than a time.
func (s *shard) search(milli int64) int {
	end := len(s.recent)
	from := 0
	if end > nearEnd && s.recent[end-nearEnd].milli < milli {
		from = end - nearEnd
	}
	return from + sort.Search(end-from, func(i int) bool { return s.recent[from+i].milli >= milli })
}

// Trim drops old keys of the shards whose events come in order, so that a long load reuses its memory.
// The log must be committed up to the given position.
func (d *Deduper) Trim(committed int64) {
	if committed-d.trimmedAt >= recentEvents/2 {
		d.trimmedAt = committed
		d.dropUpTo(committed - recentEvents)
	}
}

func (d *Deduper) dropUpTo(position int64) {
	// Where few came in order, or old keys were needed, they are likely to be needed again.
	const few = 32
	for i := range d.shards {
		s := &d.shards[i]
		old := 0
		for old < len(s.recent) && s.recent[old].position <= position {
			old++
		}
		if old > few && len(s.readBack) == 0 {
			s.knownAfter = s.recent[old-1].milli
			s.recent = slices.Delete(s.recent, 0, old)
			d.keys -= int64(old)
		}
	}
}
