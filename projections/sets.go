package projections

import (
	"sort"

	"tidemark/eventstore"
	"tidemark/projections/fleet"
	"tidemark/projections/history"
	"tidemark/projections/table"
)

// poolSets is the selected pools, in sets that can be computed apart.
type poolSets struct {
	count  int
	weight func(set int) int64
	// pools returns a set, and a test for the pools that are due about then.
	pools func(set int) (pools []*fleet.Pool, soon func(*fleet.Pool) bool, err error)
}

// The pools of a shard lie far apart in the order of an answer. Holding each shard until its last pool is due would hold
// the whole index, so pools are taken in rounds, each of which reads the shards anew and holds only its own.
const (
	roundEvents = 2 << 20
	maxRounds   = 16
)

// onePerSet keeps the pools in their order.
func (q *Query) onePerSet() (poolSets, error) {
	pools, err := q.pools()
	var (
		ends []int
		due  []func(*fleet.Pool) bool
	)
	size := max(roundEvents, q.view.Position()/maxRounds)
	for end := 0; end < len(pools); {
		first := pools[end]
		for events := int64(0); end < len(pools) && events < size; end++ {
			events += pools[end].Weight()
		}
		last := pools[end-1]
		ends, due = append(ends, end), append(due, func(p *fleet.Pool) bool {
			return fleet.Compare(first, p) <= 0 && fleet.Compare(p, last) <= 0 && q.selects(p)
		})
	}
	return poolSets{
		len(pools),
		func(set int) int64 { return pools[set].Work() },
		func(set int) ([]*fleet.Pool, func(*fleet.Pool) bool, error) {
			return pools[set : set+1], due[sort.SearchInts(ends, set+1)], nil
		},
	}, err
}

// anySets is for an answer to which the order of pools does not matter. If it has all, they come shard by shard,
// so that they need not be listed and sorted first, and each shard is read once and soon done with.
func (q *Query) anySets() (poolSets, error) {
	if q.filtered() {
		return q.onePerSet()
	}
	// The shards of a small store are mostly empty, and one read of all is quicker than asking for each.
	if q.view.Position() < 128*eventstore.Shards {
		if _, err := q.fleet.All(); err != nil {
			return poolSets{}, err
		}
	}
	return poolSets{
		eventstore.Shards,
		func(int) int64 { return 1 + q.view.Position()/eventstore.Shards },
		func(set int) ([]*fleet.Pool, func(*fleet.Pool) bool, error) {
			s, err := q.fleet.InShard(eventstore.Shard(set))
			if err != nil {
				return nil, nil, err
			}
			return s, func(*fleet.Pool) bool { return true }, nil
		},
	}, nil
}

// fold calls use with the history of each pool in a set. Unless spare is nil, that may last only until use returns.
func (s poolSets) fold(q *Query, set int, depth history.Depth, spare *fleet.Folded, use func(*fleet.Folded) error) error {
	pools, soon, err := s.pools(set)
	need := q.need(depth)
	need.Spare, need.Soon = spare, soon
	for i := 0; i < len(pools) && err == nil; i++ {
		var folded *fleet.Folded
		if folded, err = q.fleet.Fold(pools[i], need); err == nil {
			err = use(folded)
		}
	}
	return err
}

// perPool returns a source that has the rows of each selected pool in turn.
func perPool[R any](q *Query, depth history.Depth, appendRows func(dst []R, f *fleet.Folded) ([]R, error)) (table.Source[R], error) {
	sets, err := q.onePerSet()
	return table.Source[R]{Units: sets.count, Weight: sets.weight, Append: func(dst []R, set int) ([]R, error) {
		err := sets.fold(q, set, depth, nil, func(f *fleet.Folded) (err error) {
			dst, err = appendRows(dst, f)
			return err
		})
		return dst, err
	}}, err
}
