package projections

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"tidemark/eventstore"
)

// shelf is the pools of one shard. Views in which the shard is the same share it, with its folded histories.
type shelf struct {
	shard eventstore.Shard
	pools []*Pool
}

// catalog is the pools of one view, read as they are asked for.
type catalog struct {
	view        *eventstore.View
	scopeShards [eventstore.AllShards - eventstore.Shards]atomic.Pointer[scopeShard]

	mu      sync.Mutex
	shelves [eventstore.Shards]*shelf
	// sorted has all pools in their fixed order. Until it is current, it is that of another view.
	sorted  []*Pool
	current bool
}

// farBack is a number of events that leaves hardly a shard the same, so that looking for one does not pay.
const farBack = 16 * eventstore.Shards

// at returns the catalog of another view, which shares with c what is the same in both.
func (c *catalog) at(view *eventstore.View) (*catalog, error) {
	if c != nil && c.view == view {
		return c, nil
	}
	next := &catalog{view: view}
	if c == nil {
		return next, nil
	}
	earlier, later := c.view, view
	if later.Position() < earlier.Position() {
		if earlier, later = later, earlier; later.Position()-earlier.Position() > farBack {
			return next, nil
		}
	}
	changed, all, err := later.ChangedSince(earlier)
	if err != nil || all {
		return next, err
	}
	c.mu.Lock()
	next.shelves, next.sorted = c.shelves, c.sorted
	c.mu.Unlock()
	for i := range c.scopeShards {
		next.scopeShards[i].Store(c.scopeShards[i].Load())
	}
	for _, shard := range changed {
		if shard < eventstore.Shards {
			next.shelves[shard] = nil
			continue
		}
		renames, err := next.renamesPools(shard, next.scopeShards[shard-eventstore.Shards].Swap(nil))
		if err != nil || renames {
			return &catalog{view: view}, err
		}
	}
	if len(changed) > eventstore.Shards/2 {
		next.sorted = nil // it would only keep old histories alive
	}
	return next, nil
}

// shelf does not hold the lock while it reads, so one pool's question never waits for another's.
func (c *catalog) shelf(shard eventstore.Shard) (*shelf, error) {
	c.mu.Lock()
	s := c.shelves[shard]
	c.mu.Unlock()
	if s != nil {
		return s, nil
	}
	streams, err := c.view.Streams(shard)
	if err != nil {
		return nil, err
	}
	return c.keep(shard, streams)
}

// keep stores the shelf of a shard's streams, unless another goroutine was first, and returns the one that stands.
func (c *catalog) keep(shard eventstore.Shard, streams []eventstore.Stream) (*shelf, error) {
	pools, err := c.resolve(streams)
	if err != nil {
		return nil, err
	}
	s := &shelf{shard: shard, pools: pools}
	for _, p := range pools {
		p.shelf = s
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.shelves[shard] == nil {
		c.shelves[shard] = s
	}
	return c.shelves[shard], nil
}

// all returns every pool, in order. The caller must not change the list.
func (c *catalog) all() ([]*Pool, error) {
	c.mu.Lock()
	shelves, sorted, current := c.shelves, c.sorted, c.current
	c.mu.Unlock()
	if current {
		return sorted, nil
	}
	if err := c.fill(&shelves); err != nil {
		return nil, err
	}

	// The pools that are unchanged are in order already.
	var listed [eventstore.Shards]bool
	kept := make([]*Pool, 0, len(sorted))
	for _, p := range sorted {
		if shelves[p.shelf.shard] == p.shelf {
			kept, listed[p.shelf.shard] = append(kept, p), true
		}
	}
	var fresh []*Pool
	for shard, s := range &shelves {
		if !listed[shard] {
			fresh = append(fresh, s.pools...)
		}
	}
	sorted = mergePools(kept, sortPools(fresh))

	c.mu.Lock()
	defer c.mu.Unlock()
	c.sorted, c.current = sorted, true
	return sorted, nil
}

// fill reads the shelves that are missing.
func (c *catalog) fill(shelves *[eventstore.Shards]*shelf) error {
	var missing []eventstore.Shard
	for shard, s := range shelves {
		if s == nil {
			missing = append(missing, eventstore.Shard(shard))
		}
	}
	if len(missing) < eventstore.Shards/8 {
		for _, shard := range missing {
			var err error
			if shelves[shard], err = c.shelf(shard); err != nil {
				return err
			}
		}
		return nil
	}
	return c.view.EachShard(func(shard eventstore.Shard, streams []eventstore.Stream) (err error) {
		if shelves[shard] == nil {
			shelves[shard], err = c.keep(shard, streams)
		}
		return err
	})
}

// sortPools sorts by scope first, so that the long scopes are not compared again for every pool.
func sortPools(pools []*Pool) []*Pool {
	type scope struct{ system, account string }
	index := map[scope]int{}
	var groups [][]*Pool
	for _, p := range pools {
		i, known := index[scope{string(p.System), p.Account}]
		if !known {
			i, groups = len(groups), append(groups, nil)
			index[scope{string(p.System), p.Account}] = i
		}
		groups[i] = append(groups[i], p)
	}
	slices.SortFunc(groups, func(a, b []*Pool) int { return comparePools(a[0], b[0]) })
	pools = pools[:0]
	for _, group := range groups {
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
		n, _ := slices.BinarySearchFunc(many, p, comparePools)
		merged, many = append(append(merged, many[:n]...), p), many[n:]
	}
	return append(merged, many...)
}
