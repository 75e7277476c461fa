package projections

import (
	"cmp"
	"iter"
	"runtime"
	"sync"
	"sync/atomic"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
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
func (p *Pool) withEvents(soon func(*Pool) bool, use func(events []event.Event, name string)) error {
	buffer := eventBuffers.Get().(*[]event.Event)
	defer eventBuffers.Put(buffer)
	events, name, earliest := (*buffer)[:0], p.streams[0].Pool, event.Forever.Milli()+1
	for _, stream := range p.streams {
		from := len(events)
		var err error
		if events, err = stream.AppendEvents(events, p.dueStreams(soon)); err != nil {
			return err
		}
		for i := from; i < len(events) && len(p.streams) > 1; i++ {
			if at := cmp.Or(events[i].At, event.Forever).Milli(); at < earliest || at == earliest && stream.Pool < name {
				name, earliest = stream.Pool, at
			}
		}
	}
	*buffer = events
	use(events, name)
	return nil
}

// eventsPerFolded is how many stored events take the memory of one that is folded.
const eventsPerFolded = 5

// fold returns a pool's history. If the Reader can keep it, that has everything. If not, it is made in spare, unless that is nil.
func (q *Query) fold(p *Pool, scope history.Scope, spare *Folded, soon func(*Pool) bool) (*Folded, error) {
	if folded := p.folded.Load(); folded != nil {
		return folded, nil
	}
	// Where not all histories fit, room is left for the events of the others, so that no question has to read.
	budget, reserve := q.reader.budget, int64(0)
	if events := q.view.Position(); events > q.reader.config.KeepEvents {
		reserve = events / eventsPerFolded
	}
	folded, keep := spare, budget.Load() >= p.weight+reserve
	if keep {
		scope = history.Everything
	} else if err := p.keepEvents(budget, soon); err != nil {
		return nil, err
	}
	if keep || spare == nil {
		folded = newFolded()
	}
	err := p.withEvents(soon, func(events []event.Event, name string) {
		if folded.Pool, folded.Name, folded.first = p, name, 0; len(events) > 0 {
			folded.first = events[0].Position
		}
		folded.Fold(events, scope)
	})
	if err != nil {
		return nil, err
	}
	if keep && p.folded.CompareAndSwap(nil, folded) {
		charge(budget, p.weight, folded.History)
	}
	return folded, nil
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
