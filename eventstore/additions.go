package eventstore

import (
	"encoding/binary"
	"slices"

	"tidemark/eventstore/event"
	"tidemark/internal/grow"
)

// additions are the events that one commit adds to the index. They are kept in the order
// of their arrival, and only sorted into sections when the commit is made.
type additions struct {
	subjects numbering
	// heads has the start of each subject's entry in a directory, and tallies says where.
	heads   []byte
	tallies []tally
	// scopes has the ids of the subjects' scopes, and names the scopes themselves.
	scopes numbering
	names  []scope

	events []struct{ subject, size int32 }
	// bodies has each event as a section's body will.
	bodies []byte
	// last is the position of the last event.
	last int64

	// order and encoded are memory for segments.
	order   []int32
	encoded []byte
	// touched keeps the compiler from dropping the reads that warm the cache.
	touched uint64
}

// maxBodies bounds the bytes of events in one commit, should they be very large.
const maxBodies = 64 << 20

// tally is what the additions have of one subject.
type tally struct {
	first, latestMilli int64
	headFrom, headTo   int32
	count, size        int32
	shard              int32
}

// adding adds the events of one batch, which numbers its subjects in its own way.
type adding struct {
	*additions
	theirs *subjectTable
	// ours has our number plus one for each of theirs that has come up.
	ours []int32
}

func (a *additions) begin(theirs *subjectTable) adding {
	// Read ahead, the subjects' cache misses overlap.
	for i := 0; i < len(theirs.hashes) && len(a.tallies) > 0; i++ {
		number, touched := a.subjects.touch(theirs.hashes[i])
		a.touched += touched + uint64(a.tallies[number].count)
	}
	return adding{a, theirs, make([]int32, len(theirs.subjects))}
}

func (a *adding) add(subject int32, position, importID, milli int64, fact event.Fact) {
	if a.ours[subject] == 0 {
		a.ours[subject] = a.numberOf(&a.theirs.subjects[subject], a.theirs.hashes[subject], position) + 1
	}
	from, number := len(a.bodies), a.ours[subject]-1
	a.bodies = appendSized(appendNumber(appendNumber(grow.Doubled(a.bodies, len(fact)+3*binary.MaxVarintLen64), position), importID), fact)
	size, t := int32(len(a.bodies)-from), &a.tallies[number]
	a.events = append(grow.Doubled(a.events, 1), struct{ subject, size int32 }{number, size})
	t.count, t.size, t.latestMilli, a.last = t.count+1, t.size+size, max(t.latestMilli, milli), position
}

func (a *additions) numberOf(s *subject, hash subjectHash, position int64) int32 {
	number, isNew := a.subjects.of(hash)
	if isNew {
		from := len(a.heads)
		a.heads = appendHead(grow.Doubled(a.heads, len(s.Pool)+2*scopeIDBytes), s.scope, s.Pool)
		a.tallies = append(grow.Doubled(a.tallies, 1), tally{first: position, headFrom: int32(from), headTo: int32(len(a.heads)), shard: int32(s.shard)})
		if _, isNew := a.scopes.of(subjectHash(s.scope)); isNew {
			a.names = append(a.names, scopeOf(&s.Subject))
		}
	}
	return number
}

// segments encodes the additions, in the order of their keys. They last until the next call.
func (a *additions) segments() []segment {
	// Sorted by shard, the subjects of each stay in the order of their arrival.
	var next [Shards + 1]int32
	for i := range a.tallies {
		next[a.tallies[i].shard+1]++
	}
	for shard := range Shards {
		next[shard+1] += next[shard]
	}
	a.order = slices.Grow(a.order[:0], len(a.tallies))[:len(a.tallies)]
	for number := range a.tallies {
		shard := a.tallies[number].shard
		a.order[next[shard]] = int32(number)
		next[shard]++
	}

	// All bodies come first, then all directories.
	a.encoded = slices.Grow(a.encoded[:0], len(a.bodies)+len(a.heads)+len(a.tallies)*maxCountsBytes)[:len(a.bodies)]
	var segments []segment
	var filled, done int32
	for shard := Shard(0); int(done) < len(a.order); shard++ {
		if done == next[shard] {
			continue
		}
		seg, bodyFrom, directoryFrom := segment{key: segmentKey(a.last, shard)}, filled, len(a.encoded)
		for _, subject := range a.order[done:next[shard]] {
			t := &a.tallies[subject]
			a.encoded = appendCounts(append(a.encoded, a.heads[t.headFrom:t.headTo]...), int64(t.count), t.first, int(t.size))
			seg.latestMilli = max(seg.latestMilli, t.latestMilli)
			t.size, filled = filled, filled+t.size // from here on, it is where the subject's next event goes
		}
		seg.body, seg.directory, done = a.encoded[bodyFrom:filled], a.encoded[directoryFrom:], next[shard]
		segments = append(segments, seg)
	}
	rest := a.bodies
	for _, e := range a.events {
		at := &a.tallies[e.subject].size
		*at, rest = *at+int32(copy(a.encoded[*at:], rest[:e.size])), rest[e.size:]
	}
	for i := range segments {
		segments[i].seal()
	}
	return segments
}

func (a *additions) reset() {
	a.subjects.reset()
	a.scopes.reset()
	a.heads, a.tallies, a.names, a.events, a.bodies = a.heads[:0], a.tallies[:0], a.names[:0], a.events[:0], a.bodies[:0]
}
