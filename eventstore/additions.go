package eventstore

import (
	"cmp"
	"encoding/binary"
	"slices"

	"tidemark/eventstore/event"
	"tidemark/internal/grow"
)

// additions are the events that one commit adds to the index. They are kept in the order
// of their arrival, and only sorted into sections when the commit is made.
type additions struct {
	subjects subjectTable
	events   []addition
	// bodies has each event as a section's body will.
	bodies []byte
	// sorted is bodies by subject.
	sorted []byte
}

type addition struct {
	position, milli int64
	subject, size   int32
}

// adding adds the events of one batch, which numbers its subjects in its own way.
type adding struct {
	*additions
	theirs *subjectTable
	// ours has our number plus one for each of theirs that has come up.
	ours []int32
}

func (a *additions) begin(theirs *subjectTable) adding {
	return adding{a, theirs, make([]int32, len(theirs.subjects))}
}

func (a adding) add(subject int32, position, importID int64, fact event.Fact) {
	if a.ours[subject] == 0 {
		id, _ := a.subjects.add(&a.theirs.subjects[subject], a.theirs.hashes[subject])
		a.ours[subject] = id + 1
	}
	from := len(a.bodies)
	a.bodies = appendSized(appendNumber(appendNumber(grow.Doubled(a.bodies, len(fact)+3*binary.MaxVarintLen64), position), importID), fact)
	a.events = append(grow.Doubled(a.events, 1), addition{position, fact.Milli(), a.ours[subject] - 1, int32(len(a.bodies) - from)})
}

// segments encodes the additions, in the order of their keys, and empties them.
func (a *additions) segments() []segment {
	// place is where in all a subject's section lies; to begins as its size.
	type place struct {
		shard              Shard
		from, to           int
		count, first, last int64
		latestMilli        int64
	}
	places := make([]place, len(a.subjects.subjects))
	for i := range a.events {
		e := &a.events[i]
		p := &places[e.subject]
		p.first, p.last = cmp.Or(p.first, e.position), e.position
		p.count, p.latestMilli, p.to = p.count+1, max(p.latestMilli, e.milli), p.to+int(e.size)
	}
	var byShard [Shards][]int32
	offset := 0
	for id := range places {
		p := &places[id]
		p.shard, p.from, p.to, offset = ShardOf(a.subjects.subjects[id].Pool), offset, offset, offset+p.to
		byShard[p.shard] = append(byShard[p.shard], int32(id))
	}
	a.sorted = slices.Grow(a.sorted[:0], len(a.bodies))
	all, rest := a.sorted[:len(a.bodies)], a.bodies
	for i := range a.events {
		p, size := &places[a.events[i].subject], a.events[i].size
		p.to, rest = p.to+copy(all[p.to:], rest[:size]), rest[size:]
	}

	var segments []segment
	var sections []section
	var w segmentWriter
	for shard, ids := range &byShard {
		sections = sections[:0]
		for _, id := range ids {
			p := &places[id]
			sections = append(sections, section{subject: a.subjects.subjects[id], count: p.count, first: p.first, last: p.last, latestMilli: p.latestMilli, body: all[p.from:p.to]})
		}
		if len(sections) > 0 {
			segments = append(segments, w.segment(Shard(shard), sections))
		}
	}
	slices.SortFunc(segments, func(a, b segment) int { return cmp.Compare(a.last, b.last) })
	a.subjects.reset()
	a.events, a.bodies = a.events[:0], a.bodies[:0]
	return segments
}
