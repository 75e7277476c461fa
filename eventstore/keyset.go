package eventstore

import (
	"math/bits"
	"slices"
	"sort"

	"github.com/zeebo/xxh3"

	"tidemark/eventstore/event"
	"tidemark/internal/grow"
)

// key identifies an event by 88 bits of a hash of its pool, time and values. Among the most keys that
// a writer holds, the chance that any two are wrongly equal is below one in a million million.
type key struct {
	high uint64
	// low has the other 24 bits at its top. In a keySet or a keyList, the rest is the event's position.
	low uint64
}

const (
	positionMask = 1<<40 - 1
	keysPerPage  = 4096 / 16
)

func keyOf(foldedSubject uint64, fact event.Fact) key {
	hash := xxh3.Hash128Seed(fact.Identity(), foldedSubject)
	return key{hash.Hi, hash.Lo}.bare()
}

func (k key) at(position int64) key { return key{k.high, k.low | uint64(position)} }
func (k key) bare() key             { return key{k.high, k.low &^ positionMask} }
func (k key) position() int64       { return int64(k.low & positionMask) }

// keySet is an open-addressed table of keys with their positions. Unlike a Go map, it
// lets the lookups of a batch overlap.
type keySet struct {
	slots []key
	// shift takes a key's top bits for its slot, so that growing writes the new table in order.
	shift uint
	count int
}

// reserve makes room for n more keys, which add needs.
func (s *keySet) reserve(n int) {
	if 4*(s.count+n) <= 3*len(s.slots) {
		return
	}
	old := s.slots
	size := bits.Len(uint(max(2*(s.count+n), 64) - 1))
	*s = keySet{slots: make([]key, 1<<size), shift: 64 - uint(size)}
	// A fresh page that is read before it is written faults twice.
	for i := 0; i < len(s.slots); i += keysPerPage {
		s.slots[i].low = 0
	}
	for _, k := range old {
		if k.low != 0 {
			s.add(k.bare(), k.position())
		}
	}
}

// touch reads a key's slot. Done for a whole batch first, the cache misses overlap instead of following each other.
func (s *keySet) touch(k key) uint64 { return s.slots[k.high>>s.shift].low }

// add notes that the event with key k is at position, unless it has the key: then it returns the earlier position.
func (s *keySet) add(k key, position int64) (earlier int64) {
	for i, mask := k.high>>s.shift, uint64(len(s.slots)-1); ; i = (i + 1) & mask {
		switch slot := &s.slots[i]; {
		case slot.low == 0:
			*slot = k.at(position)
			s.count++
			return 0
		case slot.bare() == k:
			return slot.position()
		}
	}
}

// addAll adds keys that have their positions, and returns what it touched.
func (s *keySet) addAll(keys []key) (touched uint64) {
	s.reserve(len(keys))
	for some := range slices.Chunk(keys, 1024) {
		for _, k := range some {
			touched += s.touch(k)
		}
		for _, k := range some {
			s.add(k.bare(), k.position())
		}
	}
	return touched
}

// keyList has keys in the strict order of their times. Adding to its end is far cheaper than adding to a keySet.
type keyList []timedKey

type timedKey struct {
	milli int64
	key
}

func (l *keyList) add(milli int64, k key, position int64) {
	*l = append(grow.Doubled(*l, 1), timedKey{milli, k.at(position)})
}

// touch reads the end of the list, where add will write and find will look first.
func (l keyList) touch() uint64 {
	if cap(l) == 0 {
		return 0
	}
	return l[:cap(l)][min(len(l), cap(l)-1)].low
}

// upTo returns how many of the keys lie at or before a position.
func (l keyList) upTo(position int64) int {
	return sort.Search(len(l), func(i int) bool { return l[i].position() > position })
}

// find returns the position of the event with key k, or 0. Late events are rarely very late, so it looks at the end first.
func (l keyList) find(milli int64, k key) int64 {
	if tail := l[max(0, len(l)-4):]; len(tail) > 0 && tail[0].milli <= milli {
		l = tail
	}
	i := sort.Search(len(l), func(i int) bool { return l[i].milli >= milli })
	if i == len(l) || l[i].bare() != k {
		return 0
	}
	return l[i].position()
}
