package fleet

import (
	"cmp"
	"iter"
	"sync"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
)

// dueStreams yields the pool's streams, and those of the other pools in its shard that will need theirs soon.
func (p *Pool) dueStreams(soon func(*Pool) bool) iter.Seq[*eventstore.Stream] {
	return func(yield func(*eventstore.Stream) bool) {
		for _, other := range p.home.pools {
			if other != p && (soon == nil || other.entry.Load() != nil || !soon(other)) {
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

// appendEvents appends those whose Newest is in [from, to). It also returns the pool's name as the earliest of them spells it.
func (p *Pool) appendEvents(dst []event.Event, from, to event.Time, soon func(*Pool) bool) (_ []event.Event, name string, err error) {
	name = p.Spelling()
	earliest := event.Forever.Milli() + 1
	for _, stream := range p.streams {
		first := len(dst)
		dst, err = stream.AppendEvents(dst, from, to, p.dueStreams(soon))
		if err != nil {
			return nil, "", err
		}
		for i := first; i < len(dst) && len(p.streams) > 1; i++ {
			at := cmp.Or(dst[i].At, event.Forever).Milli()
			if at < earliest || at == earliest && stream.Pool < name {
				name = stream.Pool
				earliest = at
			}
		}
	}
	return dst, name, nil
}

var eventBuffers = sync.Pool{New: func() any { return new([]event.Event) }}

// WithEvents calls use with the pool's events, which last until it returns, and its name.
func (p *Pool) WithEvents(soon func(*Pool) bool, use func(events []event.Event, name string) error) error {
	return p.withEvents(0, event.Forever, soon, use)
}

// WithEventsIn calls use with the events whose Newest is in [from, to), which last until it returns.
func (p *Pool) WithEventsIn(from, to event.Time, use func([]event.Event)) error {
	return p.withEvents(from, to, nil, func(events []event.Event, _ string) error {
		use(events)
		return nil
	})
}

func (p *Pool) withEvents(from, to event.Time, soon func(*Pool) bool, use func(events []event.Event, name string) error) error {
	buffer := eventBuffers.Get().(*[]event.Event)
	defer eventBuffers.Put(buffer)
	events, name, err := p.appendEvents((*buffer)[:0], from, to, soon)
	if err != nil {
		return err
	}
	*buffer = events
	return use(events, name)
}
