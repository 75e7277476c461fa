package projections

import (
	"cmp"
	"iter"
	"runtime"
	"sync"
	"sync/atomic"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/projections/coverage"
	"tidemark/projections/history"
)

// dueStreams yields the pool's streams, and those of the other pools in its shard that will need theirs soon.
func (p *Pool) dueStreams(soon func(*Pool) bool) iter.Seq[*eventstore.Stream] {
	return func(yield func(*eventstore.Stream) bool) {
		for _, other := range p.shelf.pools {
			if other != p && (other.folded.Load() != nil || !soon(other)) {
				continue
			}
			for _, stream := range other.streams {
				if !yield(stream) {
					return
				}
			}
		}
	}
}

var eventBuffers = sync.Pool{New: func() any { return new([]event.Event) }}

// withEvents calls use with the pool's events, which last until it returns, and its name.
func (p *Pool) withEvents(soon func(*Pool) bool, use func(events []event.Event, name string) error) error {
	buffer := eventBuffers.Get().(*[]event.Event)
	defer eventBuffers.Put(buffer)
	events, name, earliest := (*buffer)[:0], p.streams[0].Pool, event.Forever.Milli()+1
	for _, stream := range p.streams {
		from := len(events)
		var err error
		if events, err = stream.AppendEvents(events, 0, event.Forever, p.dueStreams(soon)); err != nil {
			return err
		}
		for i := from; i < len(events) && len(p.streams) > 1; i++ {
			if at := cmp.Or(events[i].At, event.Forever).Milli(); at < earliest || at == earliest && stream.Pool < name {
				name, earliest = stream.Pool, at
			}
		}
	}
	*buffer = events
	return use(events, name)
}

// eventsPerFolded is how many stored events take the memory of one that is folded.
const eventsPerFolded = 5

// fold returns a pool's history, with its last silence judged as the question asks.
func (q *Query) fold(p *Pool, depth history.Depth, spare *Folded, soon func(*Pool) bool) (*Folded, error) {
	scopes, err := q.catalog.scopeShard(p.accountShard)
	if err != nil {
		return nil, err
	}
	folded := p.folded.Load()
	if folded == nil || folded.scopes != scopes {
		folded, err = q.foldAnew(p, scopes, depth, spare, soon)
		if err != nil {
			return nil, err
		}
	}
	return folded.with(folded.AsOf(q.asOf)), nil
}

// foldAnew gives the history everything if the Reader can keep it. If not, it makes it in spare, unless that is nil.
func (q *Query) foldAnew(p *Pool, scopes *scopeShard, depth history.Depth, spare *Folded, soon func(*Pool) bool) (*Folded, error) {
	// Where not all histories fit, room is left for the events of the others, so that no question has to read.
	budget, reserve := q.reader.budget, int64(0)
	if events := q.view.Position(); events > q.reader.config.KeepEvents {
		reserve = events / eventsPerFolded
	}
	outdated := p.folded.Load()
	keep := budget.Load() >= p.weight+reserve && (outdated == nil || q.isPresent)
	if keep {
		depth = history.Everything
	} else if err := p.keepEvents(budget, soon); err != nil {
		return nil, err
	}
	folded := spare
	if keep || spare == nil {
		folded = newFolded()
	}
	folded.Pool, folded.scopes = p, scopes
	err := p.withEvents(soon, func(events []event.Event, name string) error {
		folded.Name = name
		return q.foldEvents(folded, events, depth)
	})
	if err != nil {
		return nil, err
	}
	if keep && p.folded.CompareAndSwap(outdated, folded) {
		charge(budget, p.weight, folded.History)
	}
	return folded, nil
}

func (q *Query) foldEvents(f *Folded, events []event.Event, depth history.Depth) error {
	var undated, polled bool
	for i := range events {
		undated = undated || events[i].At == 0
		polled = polled || events[i].Kind == event.Snapshot
	}
	if undated {
		if err := q.view.SortByArrival(events); err != nil {
			return err
		}
	}
	f.first, f.coverage = 0, &coverage.Scope{}
	if len(events) > 0 {
		f.first = events[0].Position
	}
	// The times of logged resizes do not depend on the scope, which is costly to read.
	if depth != history.ResizeTimes || polled {
		s, err := q.catalog.scopeOf(f.Pool)
		if err != nil {
			return err
		}
		f.coverage, err = s.coverage()
		if err != nil {
			return err
		}
	}
	f.Fold(events, f.coverage, depth)
	return nil
}

// keepEvents keeps the pool's events in memory, if the budget allows.
func (p *Pool) keepEvents(budget *atomic.Int64, soon func(*Pool) bool) error {
	cost := 1 + p.weight/eventsPerFolded
	if budget.Load() < cost || !p.keepsEvents.CompareAndSwap(false, true) {
		return nil
	}
	charge(budget, cost, p.shelf)
	for _, stream := range p.streams {
		if err := stream.Keep(p.dueStreams(soon)); err != nil {
			return err
		}
	}
	return nil
}

// charge takes cost from the budget for as long as owner lives.
func charge[T any](budget *atomic.Int64, cost int64, owner *T) {
	budget.Add(-cost)
	runtime.AddCleanup(owner, func(cost int64) { budget.Add(cost) }, cost)
}

// work estimates the cost of a question about the pool, in events to fold.
func (p *Pool) work() int64 {
	const perPool = 16
	if p.folded.Load() != nil {
		return perPool + p.weight/4
	}
	return perPool + p.weight
}
