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
	// scopes has the ids of the subjects' scopes, names the scopes themselves, and contacts their contacts.
	scopes   numbering
	names    []scope
	contacts []contactWriter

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
	shard, scope       int32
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

func (a *adding) add(subject int32, position, importID int64, fact event.Fact, contact event.Contact) {
	if a.ours[subject] == 0 {
		a.ours[subject] = a.numberOf(&a.theirs.subjects[subject], a.theirs.hashes[subject], position) + 1
	}
	number := a.ours[subject] - 1
	a.addEntry(number, position, importID, fact)
	t := &a.tallies[number]
	t.latestMilli = max(t.latestMilli, fact.Milli())
	a.contacts[t.scope].add(position, contact)
	a.last = position
}

// addEntry adds to the section with the given number.
func (a *additions) addEntry(number int32, position, importID int64, content []byte) {
	from := len(a.bodies)
	a.bodies = grow.Doubled(a.bodies, len(content)+3*binary.MaxVarintLen64)
	a.bodies = appendSized(appendNumber(appendNumber(a.bodies, position), importID), content)
	size := int32(len(a.bodies) - from)
	a.events = append(grow.Doubled(a.events, 1), struct{ subject, size int32 }{number, size})
	a.tallies[number].count++
	a.tallies[number].size += size
}

func (a *additions) numberOf(s *subject, hash subjectHash, position int64) int32 {
	number, isNew := a.subjects.of(hash)
	if !isNew {
		return number
	}
	scopeNumber, isNew := a.scopes.of(subjectHash(s.scope))
	if isNew {
		a.names = append(a.names, scopeOf(&s.Subject))
		a.contacts = append(a.contacts, contactWriter{})
	}
	return a.addSection(s.scope, s.Pool, tally{first: position, shard: int32(s.shard), scope: scopeNumber})
}

// addSection returns the new section's number.
func (a *additions) addSection(scope scopeID, pool string, t tally) int32 {
	t.headFrom = int32(len(a.heads))
	a.heads = appendHead(grow.Doubled(a.heads, len(pool)+2*scopeIDBytes), scope, pool)
	t.headTo = int32(len(a.heads))
	a.tallies = append(grow.Doubled(a.tallies, 1), t)
	return int32(len(a.tallies) - 1)
}

// addContacts gives each account a section with its contacts.
func (a *additions) addContacts() {
	for i, account := range a.names {
		w := &a.contacts[i]
		w.flush()
		shard := AccountShardOf(account.system, account.account)
		number := a.addSection(scopeID(a.scopes.hashes[i]), "", tally{first: w.first, shard: int32(shard)})
		a.addEntry(number, w.first, 0, w.encoded)
	}
}

// segments encodes the additions, in the order of their keys. Nothing may follow it but reset, until which they last.
func (a *additions) segments() []segment {
	a.addContacts()

	// Sorted by shard, the subjects of each stay in the order of their arrival.
	var next [AllShards + 1]int32
	for i := range a.tallies {
		next[a.tallies[i].shard+1]++
	}
	for shard := range AllShards {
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
	a.contacts = nil
	a.heads, a.tallies, a.names, a.events, a.bodies = a.heads[:0], a.tallies[:0], a.names[:0], a.events[:0], a.bodies[:0]
}
