package eventstore

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"tidemark/eventstore/event"
	"tidemark/eventstore/internal/index"
	"tidemark/eventstore/internal/log"
	"tidemark/eventstore/internal/wire"
)

// tombstone recognises an erased event when it comes again. It goes by what the event is about and not by its values,
// since another form of its record, or another release, may give more of those.
type tombstone [16]byte

func tombstoneOf(subject *event.Subject, e *event.Event) tombstone {
	extra := cmp.Or(e.Extra, &event.Extra{})
	task := cmp.Or(extra.Task, &event.Task{})
	var data []byte
	texts := []string{string(subject.System), subject.Account, strings.ToLower(subject.Pool), extra.Token, task.Job, task.Name, task.Node}
	for _, text := range texts {
		data = wire.AppendSized(data, text)
	}
	for _, n := range []int64{int64(e.Kind), e.Newest().Milli(), int64(event.FlagOf(len(extra.Readings) > 0))} {
		data = wire.AppendNumber(data, n)
	}
	if e.At == 0 { // only its values tell one undated event from the next
		data = append(data, event.Fact(event.Encode(nil, e)).Identity()...)
	}
	sum := sha256.Sum256(data)
	return tombstone(sum[:len(tombstone{})])
}

// tombstones is a set of them. Each has the time of its event, so that no event of another time need be hashed.
type tombstones struct {
	millis map[tombstone]int64
	times  map[int64]bool
}

func newTombstones() tombstones {
	return tombstones{millis: map[tombstone]int64{}, times: map[int64]bool{}}
}

func (ts tombstones) add(t tombstone, milli int64) {
	ts.millis[t] = milli
	ts.times[milli] = true
}

func (ts tombstones) has(subject *event.Subject, e *event.Event) bool {
	if !ts.times[e.Newest().Milli()] {
		return false
	}
	_, found := ts.millis[tombstoneOf(subject, e)]
	return found
}

func (ts tombstones) encode() (data []byte) {
	for _, t := range slices.SortedFunc(maps.Keys(ts.millis), func(a, b tombstone) int { return slices.Compare(a[:], b[:]) }) {
		data = wire.AppendNumber(append(data, t[:]...), ts.millis[t])
	}
	return data
}

// barrier keeps what was removed from being loaded again.
type barrier struct {
	lastRemoval int64
	horizon     Horizon
	erased      tombstones
}

// barrierOf returns that of a view. previous, which may be nil, is returned if it still holds.
func barrierOf(v *View, previous *barrier) (*barrier, error) {
	if previous != nil && previous.lastRemoval == v.lastRemoval {
		return previous, nil
	}
	removals, err := v.Removals()
	if err != nil {
		return nil, err
	}
	b := &barrier{lastRemoval: v.lastRemoval, horizon: horizonOf(removals), erased: newTombstones()}
	for i := range removals {
		e, err := log.ReadEntry(v.store.reads, removals[i].row)
		if err != nil {
			return nil, fmt.Errorf("a load could bring back what was removed: %w", v.store.recordDamage(err))
		}
		for r := wire.NewReader(e.Facts); r.More(); {
			var t tombstone
			copy(t[:], r.Take(int64(len(t))))
			b.erased.add(t, r.Number())
		}
	}
	return b, nil
}

// stops reports whether an event was erased, or is of a time that was pruned.
func (b *barrier) stops(stored *log.Draft, p *index.Placement) bool {
	if p.Newest >= b.horizon.Tasks && !b.erased.times[p.Newest.Milli()] {
		return false
	}
	var e event.Event
	_ = event.Fact(stored.Fact.AppendTo(nil)).Decode(&e) // it has just been encoded
	return b.horizon.Prunes(&e) || b.erased.has(&stored.Subject, &e)
}

// Prunes reports whether an event is dated before the horizon, and is of a kind that is history.
// What an operator states, and what describes an account, holds until something else does.
func (h Horizon) Prunes(e *event.Event) bool {
	switch {
	case e.At == 0 || e.Kind.IsStatement() || e.Kind == event.Profile || e.Kind == event.End:
		return false
	case e.Kind.Family() == event.Tasks:
		return e.At < h.Tasks
	}
	return e.Newest() < h.Pools
}
