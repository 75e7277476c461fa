package eventstore

import (
	"errors"
	"slices"
	"sync"

	"tidemark/eventstore/event"
	"tidemark/eventstore/internal/index"
)

// This file finds events in the index, so that only their rows of the log are read. Withdrawn events are found too.

// RowsBetween returns, in order, the numbers of the rows that may hold an event whose Newest is in [from, to). It reads none of them.
func (v *View) RowsBetween(from, to event.Time) ([]int64, error) {
	return readIndex(v.store, func() ([]int64, error) { return index.RowsBetween(v.store.reads, v.Rows(), from, to) })
}

// RowsAt is RowsBetween for an event whose At is in [from, to). Any later poll may show a transition of that time.
func (v *View) RowsAt(from, to event.Time) ([]int64, error) {
	rows, err := v.RowsBetween(from, to)
	if err != nil || to == event.Forever {
		return rows, err
	}
	shards, err := v.usedPoolShards()
	if err != nil {
		return nil, err
	}
	polls, err := v.positionsIn(shards, search{from: from, to: to, newestFrom: to})
	if err != nil {
		return nil, err
	}
	later, err := v.RowsWith(polls)
	return slices.Compact(slices.Sorted(slices.Values(append(rows, later...)))), err
}

// PoolSearch asks for the events of some pools and of their tasks.
type PoolSearch struct {
	// Names, if not nil, has every name that Selects picks, in any case.
	Names   []string
	Selects func(pool string) bool
	// An event's At is in [From, To).
	From, To event.Time
	// MostEvents bounds the events that the pools have at any time.
	MostEvents int64
}

// ErrTooManyEvents reports pools with more than a search's MostEvents.
var ErrTooManyEvents = errors.New("too many events to look up")

// PositionsOf returns those of the events that a search asks for.
func (v *View) PositionsOf(pools PoolSearch) (Ranges, error) {
	candidates, err := v.shardsOfPools(pools.Names)
	if err != nil {
		return nil, err
	}
	s := search{from: pools.From, to: pools.To, newestFrom: pools.From, streams: map[Shard][]int{}}
	var shards []Shard
	var events int64
	for _, shard := range candidates {
		directory, err := v.directory(shard)
		if err != nil {
			return nil, err
		}
		for number, stream := range directory.Streams {
			if pools.Selects(stream.Subject.Pool) {
				s.streams[shard] = append(s.streams[shard], number)
				events += stream.Count
			}
		}
		if s.streams[shard] != nil {
			shards = append(shards, shard)
		}
	}
	if events > pools.MostEvents {
		return nil, ErrTooManyEvents
	}
	return v.positionsIn(shards, s)
}

func (v *View) usedPoolShards() ([]Shard, error) {
	return readIndex(v.store, func() ([]Shard, error) { return index.UsedShards(v.store.reads, 0, Shards) })
}

// shardsOfPools returns those that may hold the events or the tasks of the named pools or, for nil, of any.
func (v *View) shardsOfPools(names []string) (shards []Shard, err error) {
	var ofTasks []TaskShard
	for _, name := range names {
		shards = append(shards, ShardOf(name))
		ofTasks = append(ofTasks, TaskShardOf(name))
	}
	if names == nil {
		shards, err = v.usedPoolShards()
		if err != nil {
			return nil, err
		}
		ofTasks, err = v.TaskShards()
	}
	for _, shard := range ofTasks {
		shards = append(shards, shard.Usual(), shard.Long())
	}
	slices.Sort(shards)
	return slices.Compact(shards), err
}

// search picks the events whose At is in [from, to), and whose Newest is from newestFrom on.
type search struct {
	from, to, newestFrom event.Time
	// streams, if not nil, has the numbers of the only ones that count in each shard.
	streams map[Shard][]int
}

func (v *View) positionsIn(shards []Shard, s search) (Ranges, error) {
	var mu sync.Mutex
	var all []Range
	err := index.EachShard(Shard(len(shards)), func(i Shard) error {
		found, err := v.positionsInShard(shards[i], s)
		mu.Lock()
		defer mu.Unlock()
		all = append(all, found...)
		return err
	})
	return Union(all), err
}

func (v *View) positionsInShard(shard Shard, s search) (found []Range, err error) {
	bounds := v.bounds(s.newestFrom, event.Forever)
	if shard >= Shards { // a task's event has no time after its At
		bounds = v.bounds(s.newestFrom, s.to)
	}
	byStream, err := v.readSections(shard, bounds)
	if err != nil {
		return nil, err
	}
	add := func(entry *index.Entry) error {
		at := event.Fact(entry.Payload).At()
		if s.from <= at && at < s.to {
			found = appendPosition(found, entry.Positions[0])
		}
		return nil
	}
	for stream, sections := range byStream {
		if s.streams != nil && !slices.Contains(s.streams[shard], stream) {
			continue
		}
		for i := range sections {
			if err := sections[i].Each(bounds, add); err != nil {
				return nil, err
			}
		}
	}
	return found, nil
}
