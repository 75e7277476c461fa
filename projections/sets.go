package projections

import (
	"sort"
	"sync"

	"tidemark/eventstore"
	"tidemark/projections/fleet"
	"tidemark/projections/table"
)

// poolSets is the selected pools, in sets that can be computed apart.
type poolSets struct {
	count int
	// weight estimates the work on a set, in events.
	weight func(set int) int64
	get    func(set int) (poolSet, error)
	// reusesHistories says that nothing refers to a history once it has been used, so that its memory can serve the next.
	reusesHistories bool
}

type poolSet struct {
	pools []*fleet.Pool
	// soon reports whether another pool will be folded at about the same time as these.
	soon func(*fleet.Pool) bool
}

// The pools of a shard lie far apart in the order of an answer. Holding each shard until its last pool is due would hold
// the whole index, so pools are taken in rounds, each of which reads the shards anew and holds only its own.
const (
	roundEvents = 2 << 20
	maxRounds   = 16
)

// round is a run of the selected pools, which ends before the index end.
type round struct {
	end int
	has func(*fleet.Pool) bool
}

func (q *query) roundsOf(pools []*fleet.Pool) []round {
	var rounds []round
	size := max(roundEvents, q.Log.Position()/maxRounds)
	for end := 0; end < len(pools); {
		first := pools[end]
		for events := int64(0); end < len(pools) && events < size; end++ {
			events += pools[end].Weight()
		}
		last := pools[end-1]
		has := func(p *fleet.Pool) bool {
			return fleet.Compare(first, p) <= 0 && fleet.Compare(p, last) <= 0 && q.selects(p)
		}
		rounds = append(rounds, round{end: end, has: has})
	}
	return rounds
}

// workOn estimates the work on a pool. A whole history counts by its length, so that only a few long ones are in memory at a time.
func (q *query) workOn(p *fleet.Pool, need fleet.Need) int64 {
	const storedEventsPerFolded, summedTasksPerFolded = 4, 16
	switch {
	case need.Sums:
		tasks, _ := q.fleet.TaskStreams(p) // a fault shows when they are read
		return p.Work() + tasks.Weight()/summedTasksPerFolded
	case need.From == 0:
		return max(p.Work(), p.Weight()/storedEventsPerFolded)
	}
	return p.Work()
}

// orderedSets gives each pool a set of its own, in the pools' order.
func (q *query) orderedSets(need fleet.Need) (poolSets, error) {
	pools, err := q.pools()
	if err != nil {
		return poolSets{}, err
	}
	rounds := q.roundsOf(pools)
	return poolSets{
		count:  len(pools),
		weight: func(set int) int64 { return q.workOn(pools[set], need) },
		get: func(set int) (poolSet, error) {
			i := sort.Search(len(rounds), func(i int) bool { return rounds[i].end > set })
			return poolSet{pools: pools[set : set+1], soon: rounds[i].has}, nil
		},
	}, nil
}

// unorderedSets is for an answer to which the order of pools does not matter. If all are selected, each shard is a set,
// so that the pools need not be listed and sorted first, and each shard is read once.
func (q *query) unorderedSets(need fleet.Need) (poolSets, error) {
	if !q.selectsAll() {
		return q.orderedSets(need)
	}
	// Short histories are mostly a wait for memory, which is far shorter in the order in which a server has folded them.
	const manyPoolsInShard = 16
	sample, err := q.fleet.InShard(0)
	if err != nil {
		return poolSets{}, err
	}
	if len(sample) > manyPoolsInShard && q.Log.Position() <= roundEvents {
		return q.orderedSets(need)
	}
	// The shards of a small store are mostly empty, and one read of all is quicker than asking for each.
	if q.Log.Position() < 128*eventstore.Shards {
		if _, err := q.fleet.All(); err != nil {
			return poolSets{}, err
		}
	}
	return poolSets{
		count:  eventstore.Shards,
		weight: func(int) int64 { return 1 + q.Log.Position()/eventstore.Shards },
		get: func(set int) (poolSet, error) {
			pools, err := q.fleet.InShard(eventstore.Shard(set))
			return poolSet{pools: pools, soon: func(*fleet.Pool) bool { return true }}, err
		},
	}, nil
}

var spareFolds = sync.Pool{New: func() any { return new(fleet.Spare) }}

// foldSet calls use with the history of each pool in a set.
func (q *query) foldSet(sets poolSets, index int, need fleet.Need, use func(*fleet.Folded) error) error {
	set, err := sets.get(index)
	if err != nil {
		return err
	}
	need.Soon = set.soon
	if sets.reusesHistories {
		need.Spare = spareFolds.Get().(*fleet.Spare)
		defer spareFolds.Put(need.Spare)
	}
	for _, p := range set.pools {
		folded, err := q.fleet.Fold(p, need)
		if err != nil {
			return err
		}
		if err := use(folded); err != nil {
			return err
		}
	}
	return nil
}

// poolRows adds the rows of one pool to dst.
type poolRows[R any] func(dst []R, f *fleet.Folded) ([]R, error)

// perPool returns a source that has the rows of each selected pool in turn.
func perPool[R any](q *query, need fleet.Need, appendRows poolRows[R]) (table.Source[R], error) {
	sets, err := q.orderedSets(need)
	return sourceOf(q, sets, need, appendRows), err
}

// perPoolDetached is perPool for rows that keep no reference to the history.
func perPoolDetached[R any](q *query, need fleet.Need, appendRows poolRows[R]) (table.Source[R], error) {
	sets, err := q.orderedSets(need)
	sets.reusesHistories = true
	return sourceOf(q, sets, need, appendRows), err
}

func sourceOf[R any](q *query, sets poolSets, need fleet.Need, appendRows poolRows[R]) table.Source[R] {
	appendSet := func(dst []R, set int) ([]R, error) {
		err := q.foldSet(sets, set, need, func(f *fleet.Folded) (err error) {
			dst, err = appendRows(dst, f)
			return err
		})
		return dst, err
	}
	return table.Source[R]{Units: sets.count, Weight: sets.weight, Append: appendSet}
}
