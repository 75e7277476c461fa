package fleet

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/projections/coverage"
)

// taskIndex finds the pools that a fleet's task streams belong to, as they are asked for.
type taskIndex struct {
	mu sync.Mutex
	// used lists the shards that have any stream. It is nil until it is read.
	used   []eventstore.TaskShard
	shards map[eventstore.TaskShard]*shardTasks
}

// shardTasks is the task streams of one shard.
type shardTasks struct {
	streams map[*Pool]eventstore.TaskStreams
	// unstored has, by their keys, the pools that only tasks and jobs name. Those with no name stand for the tasks without a pool.
	unstored map[string][]*Pool
}

// HasTasks reports whether any task event was ever stored.
func (f *Fleet) HasTasks() (bool, error) {
	f.tasks.mu.Lock()
	defer f.tasks.mu.Unlock()
	err := f.listTaskShards()
	return len(f.tasks.used) > 0, err
}

func (f *Fleet) listTaskShards() (err error) {
	if f.tasks.used == nil {
		f.tasks.shards = map[eventstore.TaskShard]*shardTasks{}
		f.tasks.used, err = f.view.TaskShards()
	}
	return err
}

// taskShard needs the lock of the index.
func (f *Fleet) taskShard(shard eventstore.TaskShard) (*shardTasks, error) {
	if err := f.listTaskShards(); err != nil {
		return nil, err
	}
	known := f.tasks.shards[shard]
	if known != nil {
		return known, nil
	}
	s := &shardTasks{streams: map[*Pool]eventstore.TaskStreams{}, unstored: map[string][]*Pool{}}
	var streams []eventstore.Stream
	var err error
	if slices.Contains(f.tasks.used, shard) {
		streams, err = f.view.TaskStreams(shard)
	}
	// The fullest spellings come first, so that the others can join them.
	slices.SortStableFunc(streams, func(a, b eventstore.Stream) int {
		x := accountKey{a.System, a.Account}
		y := accountKey{b.System, b.Account}
		return cmp.Or(cmp.Compare(x.level(), y.level()), compareAccounts(x, y), cmp.Compare(a.Pool, b.Pool))
	})
	for i := 0; i < len(streams) && err == nil; i++ {
		var owner *Pool
		owner, err = f.ownerIn(s, streams[i].Subject)
		s.streams[owner] = append(s.streams[owner], &streams[i])
	}
	if err != nil {
		return nil, err
	}
	f.tasks.shards[shard] = s
	return s, nil
}

// ownerIn returns the pool of a subject's tasks. If the fleet has none that fits, the shard gets one.
func (f *Fleet) ownerIn(s *shardTasks, subject event.Subject) (*Pool, error) {
	account, err := f.AccountOf(&subject)
	if err != nil {
		return nil, err
	}
	stored, err := f.InShard(eventstore.ShardOf(subject.Pool))
	if err != nil {
		return nil, err
	}
	subject.Account = account
	own := Unstored(subject)
	owner := cmp.Or(own.matchIn(stored), own.matchIn(s.unstored[own.key]), own)
	if owner == own {
		s.unstored[own.key] = append(s.unstored[own.key], own)
	}
	return owner, nil
}

// matchIn returns the pool with the same name and account or, without that, the only one whose account may be another spelling.
func (p *Pool) matchIn(pools []*Pool) *Pool {
	var alike []*Pool
	for _, other := range pools {
		switch {
		case other.key != p.key || other.System != p.System:
		case other.Account == p.Account:
			return other
		case p.mayShareAccount(other):
			alike = append(alike, other)
		}
	}
	if len(alike) != 1 {
		return nil
	}
	return alike[0]
}

func (p *Pool) mayShareAccount(other *Pool) bool {
	if p.System != other.System || p.Account == other.Account {
		return p.System == other.System
	}
	isUnnamed := p.level() == noScope || other.level() == noScope
	return isUnnamed || p.level() != other.level() && p.ShortAccount() == other.ShortAccount()
}

// OwnerOfTasks returns the pool that the task events of a subject belong to. It need not be stored.
func (f *Fleet) OwnerOfTasks(subject event.Subject) (*Pool, error) {
	f.tasks.mu.Lock()
	defer f.tasks.mu.Unlock()
	s, err := f.taskShard(eventstore.TaskShardOf(subject.Pool))
	if err != nil {
		return nil, err
	}
	return f.ownerIn(s, subject)
}

// TaskStreams returns those that name a pool. The caller must not change the list.
func (f *Fleet) TaskStreams(p *Pool) (eventstore.TaskStreams, error) {
	f.tasks.mu.Lock()
	defer f.tasks.mu.Unlock()
	if err := f.listTaskShards(); err != nil || len(f.tasks.used) == 0 {
		return nil, err
	}
	s, err := f.taskShard(eventstore.TaskShardOf(p.key))
	if err != nil {
		return nil, err
	}
	return s.streams[p], nil
}

// PoolsWithTasks returns, in order, the pools that task events name. With names, it may leave out the pools of others.
// An account's events without a pool count as those of a pool with no name.
func (f *Fleet) PoolsWithTasks(names []string) ([]*Pool, error) {
	f.tasks.mu.Lock()
	defer f.tasks.mu.Unlock()
	if err := f.listTaskShards(); err != nil {
		return nil, err
	}
	var pools []*Pool
	for _, shard := range f.tasks.used {
		isOfShard := func(name string) bool { return eventstore.TaskShardOf(strings.ToLower(name)) == shard }
		if names != nil && !slices.ContainsFunc(names, isOfShard) {
			continue
		}
		s, err := f.taskShard(shard)
		if err != nil {
			return nil, err
		}
		pools = slices.AppendSeq(pools, maps.Keys(s.streams))
	}
	return sortPools(pools), nil
}

// namelessPools returns those that stand for an account's jobs, and for its tasks without a pool.
func (f *Fleet) namelessPools() ([]*Pool, error) {
	pools, err := f.PoolsWithTasks([]string{""})
	return slices.DeleteFunc(pools, func(p *Pool) bool { return p.key != "" }), err
}

// eachTaskEvent passes on, in chunks, at least the task events that name a pool and lie in a span.
func (f *Fleet) eachTaskEvent(p *Pool, span coverage.Span, use func([]event.TaskEvent)) error {
	streams, err := f.TaskStreams(p)
	if err != nil {
		return err
	}
	return streams.Each(span.Since, span.Until, func(chunk []event.TaskEvent, _ event.Time) { use(chunk) })
}
