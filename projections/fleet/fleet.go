// Package fleet groups the events of a view into scopes and pools, and gives each pool's history.
package fleet

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"tidemark/eventstore"
)

// shardPools is the pools of one shard. Views in which the shard is the same share it, with its folded histories.
type shardPools struct {
	shard eventstore.Shard
	pools []*Pool
}

// Fleet is the pools of one view, read as they are asked for.
type Fleet struct {
	view        *eventstore.View
	reader      *Reader
	scopeShards [eventstore.AllShards - eventstore.Shards]atomic.Pointer[scopeShard]
	tasks       taskIndex

	mu     sync.Mutex
	shards [eventstore.Shards]*shardPools
	// sorted has all pools in their fixed order. Until it is current, it is that of another view.
	sorted  []*Pool
	current bool
}

// farBack is a number of events that leaves hardly a shard the same, so that looking for one does not pay.
const farBack = 16 * eventstore.Shards

// View returns the view that the fleet is of.
func (f *Fleet) View() *eventstore.View { return f.view }

// At returns the fleet of another view, which shares with f what is the same in both.
func (f *Fleet) At(view *eventstore.View) (*Fleet, error) {
	if f.view == view {
		return f, nil
	}
	next := &Fleet{view: view, reader: f.reader}
	earlier, later := f.view, view
	if later.Position() < earlier.Position() {
		earlier, later = later, earlier
		if later.Position()-earlier.Position() > farBack {
			return next, nil
		}
	}
	changed, all, err := later.ChangedSince(earlier)
	if err != nil || all {
		return next, err
	}
	f.mu.Lock()
	next.shards = f.shards
	next.sorted = f.sorted
	f.mu.Unlock()
	for i := range f.scopeShards {
		next.scopeShards[i].Store(f.scopeShards[i].Load())
	}
	for _, shard := range changed {
		if shard < eventstore.Shards {
			next.shards[shard] = nil
			continue
		}
		renames, err := next.renamesPools(shard, next.scopeShards[shard-eventstore.Shards].Swap(nil))
		if err != nil || renames {
			return &Fleet{view: view, reader: f.reader}, err
		}
	}
	if len(changed) > eventstore.Shards/2 {
		next.sorted = nil // it would only keep old histories alive
	}
	return next, nil
}

// InShard returns the pools of a shard, in no particular order. The caller must not change the list.
func (f *Fleet) InShard(shard eventstore.Shard) ([]*Pool, error) {
	s, err := f.inShard(shard)
	if err != nil {
		return nil, err
	}
	return s.pools, nil
}

// inShard does not hold the lock while it reads, so one pool's question never waits for another's.
func (f *Fleet) inShard(shard eventstore.Shard) (*shardPools, error) {
	f.mu.Lock()
	s := f.shards[shard]
	f.mu.Unlock()
	if s != nil {
		return s, nil
	}
	streams, err := f.view.Streams(shard)
	if err != nil {
		return nil, err
	}
	return f.keep(shard, streams)
}

// keep stores the pools of a shard's streams, unless another goroutine was first, and returns the one that stands.
func (f *Fleet) keep(shard eventstore.Shard, streams []eventstore.Stream) (*shardPools, error) {
	pools, err := f.resolve(streams)
	if err != nil {
		return nil, err
	}
	s := &shardPools{shard: shard, pools: pools}
	for _, p := range pools {
		p.home = s
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.shards[shard] == nil {
		f.shards[shard] = s
	}
	return f.shards[shard], nil
}

// All returns every pool, in order. The caller must not change the list.
func (f *Fleet) All() ([]*Pool, error) {
	f.mu.Lock()
	shards := f.shards
	sorted, current := f.sorted, f.current
	f.mu.Unlock()
	if current {
		return sorted, nil
	}
	if err := f.fill(&shards); err != nil {
		return nil, err
	}

	// The pools that are unchanged are in order already.
	var listed [eventstore.Shards]bool
	kept := make([]*Pool, 0, len(sorted))
	for _, p := range sorted {
		if shards[p.home.shard] == p.home {
			kept = append(kept, p)
			listed[p.home.shard] = true
		}
	}
	var fresh []*Pool
	for shard, s := range &shards {
		if !listed[shard] {
			fresh = append(fresh, s.pools...)
		}
	}
	sorted = mergePools(kept, sortPools(fresh))

	f.mu.Lock()
	defer f.mu.Unlock()
	f.sorted = sorted
	f.current = true
	return sorted, nil
}

// fill reads the shards that are missing.
func (f *Fleet) fill(shards *[eventstore.Shards]*shardPools) error {
	var missing []eventstore.Shard
	for shard, s := range shards {
		if s == nil {
			missing = append(missing, eventstore.Shard(shard))
		}
	}
	if len(missing) < eventstore.Shards/8 {
		for _, shard := range missing {
			var err error
			shards[shard], err = f.inShard(shard)
			if err != nil {
				return err
			}
		}
		return nil
	}
	return f.view.EachShard(func(shard eventstore.Shard, streams []eventstore.Stream) (err error) {
		if shards[shard] == nil {
			shards[shard], err = f.keep(shard, streams)
		}
		return err
	})
}

// sortPools sorts by account first, so that their long names are not compared again for every pool.
func sortPools(pools []*Pool) []*Pool {
	byAccount := map[accountKey][]*Pool{}
	for _, p := range pools {
		byAccount[p.accountKey()] = append(byAccount[p.accountKey()], p)
	}
	pools = pools[:0]
	for _, account := range slices.SortedFunc(maps.Keys(byAccount), compareAccounts) {
		group := byAccount[account]
		slices.SortFunc(group, func(a, b *Pool) int { return strings.Compare(a.key, b.key) })
		pools = append(pools, group...)
	}
	return pools
}

func mergePools(many, few []*Pool) []*Pool {
	if len(many) == 0 {
		return few
	}
	merged := make([]*Pool, 0, len(many)+len(few))
	for _, p := range few {
		n, _ := slices.BinarySearchFunc(many, p, Compare)
		merged = append(merged, many[:n]...)
		merged = append(merged, p)
		many = many[n:]
	}
	return append(merged, many...)
}
