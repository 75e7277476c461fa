package fleet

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
		for _, other := range p.home.pools {
			if other != p && (other.folded.Load() != nil || soon == nil || !soon(other)) {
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

// WithEvents calls use with the pool's events, which last until it returns, and its name.
func (p *Pool) WithEvents(soon func(*Pool) bool, use func(events []event.Event, name string) error) error {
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

// Need says what a question wants of a history.
type Need struct {
	Depth history.Depth
	// The history has at least all that holds or happens from From up to and with To. To is Forever for the present.
	From, To event.Time
	// AsOf is the time as of which the last silence is judged, if that is later than the scope's newest record.
	AsOf event.Time
	// Spare, if not nil, is memory in which a history that is not kept may be made.
	Spare *Folded
	// Soon, if not nil, says which other pools will be asked for soon, so that their events are read only once.
	Soon func(*Pool) bool
}

// Fold returns a pool's history.
func (f *Fleet) Fold(p *Pool, need Need) (*Folded, error) {
	scopes, err := f.scopeShard(p.accountShard)
	if err != nil {
		return nil, err
	}
	folded := p.folded.Load()
	if folded == nil || folded.scopes != scopes {
		folded, err = f.foldAnew(p, scopes, need)
		if err != nil {
			return nil, err
		}
	}
	return folded.with(folded.AsOf(need.AsOf)), nil
}

// foldAnew gives the history everything if the Reader can keep it. If not, it makes it in spare, unless that is nil.
func (f *Fleet) foldAnew(p *Pool, scopes *scopeShard, need Need) (*Folded, error) {
	depth, spare, soon := need.Depth, need.Spare, need.Soon
	// Where not all histories fit, room is left for the events of the others, so that no question has to read.
	budget, reserve := f.reader.budget, int64(0)
	if events := f.view.Position(); events > f.reader.keepEvents {
		reserve = events / eventsPerFolded
	}
	outdated := p.folded.Load()
	keep := budget.Load() >= p.weight+reserve && (outdated == nil || f.reader.isPresent(f))
	if keep {
		depth = history.Everything
	} else if err := p.keepEvents(budget, soon); err != nil {
		return nil, err
	}
	folded := spare
	if keep || spare == nil {
		folded = NewFolded()
	}
	folded.Pool, folded.scopes = p, scopes
	err := p.WithEvents(soon, func(events []event.Event, name string) error {
		folded.Name = name
		return f.foldEvents(folded, events, depth)
	})
	if err != nil {
		return nil, err
	}
	if keep && p.folded.CompareAndSwap(outdated, folded) {
		charge(budget, p.weight, folded.History)
	}
	return folded, nil
}

func (f *Fleet) foldEvents(folded *Folded, events []event.Event, depth history.Depth) error {
	var undated, polled bool
	for i := range events {
		undated = undated || events[i].At == 0
		polled = polled || events[i].Kind == event.Snapshot
	}
	if undated {
		if err := f.view.SortByArrival(events); err != nil {
			return err
		}
	}
	folded.First, folded.Coverage = 0, &coverage.Scope{}
	if len(events) > 0 {
		folded.First = events[0].Position
	}
	// The times of logged resizes do not depend on the scope, which is costly to read.
	if depth != history.ResizeTimes || polled {
		s, err := f.ScopeOf(folded.Pool)
		if err != nil {
			return err
		}
		folded.Coverage, err = s.coverage()
		if err != nil {
			return err
		}
	}
	folded.Fold(events, folded.Coverage, depth)
	return nil
}

// keepEvents keeps the pool's events in memory, if the budget allows.
func (p *Pool) keepEvents(budget *atomic.Int64, soon func(*Pool) bool) error {
	cost := 1 + p.weight/eventsPerFolded
	if budget.Load() < cost || !p.keepsEvents.CompareAndSwap(false, true) {
		return nil
	}
	charge(budget, cost, p.home)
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

// Work estimates the cost of a question about the pool, in events to fold.
func (p *Pool) Work() int64 {
	const perPool = 16
	if p.folded.Load() != nil {
		return perPool + p.weight/4
	}
	return perPool + p.weight
}
