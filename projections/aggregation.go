package projections

import (
	"context"
	"slices"
	"sync"

	"tidemark/eventstore/event"
	"tidemark/internal/grow"
	"tidemark/projections/fleet"
	"tidemark/projections/table"
)

// group is the tally of one key.
type group[T any] struct {
	GroupKey
	tally T
}

// groups collects tallies by key.
type groups[T any] struct {
	list []group[T]
	// A key takes long to hash, and most that follow each other differ only in their period. So the index has two levels.
	// current is the entry of the last key without its period, which is timeless. Both maps are nil while there is one group.
	index    map[GroupKey]periodIndex
	timeless GroupKey
	current  periodIndex
	// reset, if set, empties a tally that was used before, and keeps its memory.
	reset func(*T)
}

// periodIndex has the places of groups by the start of their time.
type periodIndex map[event.Time]int

// at returns the tally of a key. The pointer lasts until the next call.
func (gs *groups[T]) at(key *GroupKey) *T {
	n := len(gs.list)
	if gs.index == nil && n == 1 {
		if gs.list[0].GroupKey == *key {
			return &gs.list[0].tally
		}
		gs.index = map[GroupKey]periodIndex{}
		gs.periodsOf(gs.list[0].GroupKey)[gs.list[0].start()] = 0
	}
	if n > 0 {
		periods := gs.periodsOf(*key)
		i, known := periods[key.start()]
		if known {
			return &gs.list[i].tally
		}
		periods[key.start()] = n
	}
	if gs.reset == nil || n == cap(gs.list) {
		gs.list = append(grow.Doubled(gs.list, 1), group[T]{})
	} else {
		gs.list = gs.list[:n+1]
		gs.reset(&gs.list[n].tally)
	}
	gs.list[n].GroupKey = *key
	return &gs.list[n].tally
}

func (gs *groups[T]) periodsOf(key GroupKey) periodIndex {
	key.Day = 0
	key.Week = 0
	key.Month = 0
	if gs.current != nil && key == gs.timeless {
		return gs.current
	}
	gs.timeless = key
	gs.current = gs.index[key]
	if gs.current == nil {
		gs.current = periodIndex{}
		gs.index[key] = gs.current
	}
	return gs.current
}

// aggregation says how pools add up to tallies of type T, and those become rows of type R.
type aggregation[T, R any] struct {
	by   Grouping
	need fleet.Need
	// add tallies one pool. It must keep no reference to the history.
	add func(f *fleet.Folded, into *groups[T]) error
	// merge adds one tally to another.
	merge func(into, from *T)
	// reset, if set, lets a tally's memory serve another pool once its rows are made.
	reset func(*T)
	// appendRows adds the rows, if any, of a finished tally to dst.
	appendRows func(dst []R, key *GroupKey, tally *T) ([]R, error)
}

// rows streams the groups of one pool after another if it can, and else adds all pools up first.
// A question always adds them in the same order, so that sums come out the same to the last digit.
func (a *aggregation[T, R]) rows(ctx context.Context, q *query) (table.Source[R], error) {
	if a.by.Pool {
		return a.rowsByPool(q)
	}
	rows, err := a.rowsOfAllPools(ctx, q)
	return table.Of(rows), err
}

func (a *aggregation[T, R]) rowsByPool(q *query) (table.Source[R], error) {
	sets, err := q.orderedSets(a.need)
	spareGroups := sync.Pool{New: func() any { return new(groups[T]) }}
	appendSet := func(dst []R, set int) ([]R, error) {
		tallies := spareGroups.Get().(*groups[T])
		defer spareGroups.Put(tallies)
		*tallies = groups[T]{list: tallies.list[:0], reset: a.reset}
		if err := a.tallySets(q, sets, set, set+1, tallies); err != nil {
			return dst, err
		}
		return a.appendSorted(dst, tallies.list)
	}
	return table.Source[R]{Units: sets.count, Weight: sets.weight, Append: appendSet}, err
}

// mostTallies is how many parts of a fleet are added up apart. More would keep the cores no busier, and each must be merged.
const mostTallies = 64

func (a *aggregation[T, R]) rowsOfAllPools(ctx context.Context, q *query) ([]R, error) {
	sets, err := q.unorderedSets(a.need)
	if err != nil {
		return nil, err
	}
	parts := min(sets.count, mostTallies)
	tallyPart := func(dst []group[T], part int) ([]group[T], error) {
		tallies := groups[T]{list: dst} // each part is a task of its own, so dst is empty
		err := a.tallySets(q, sets, part*sets.count/parts, (part+1)*sets.count/parts, &tallies)
		return tallies.list, err
	}
	var all groups[T]
	err = table.Each(ctx, table.Source[group[T]]{Units: parts, Append: tallyPart}, func(tallies []group[T]) {
		for i := range tallies {
			a.merge(all.at(&tallies[i].GroupKey), &tallies[i].tally)
		}
	})
	if err != nil {
		return nil, err
	}
	return a.appendSorted(nil, all.list)
}

// tallySets adds the sets from first up to end.
func (a *aggregation[T, R]) tallySets(q *query, sets poolSets, first, end int, into *groups[T]) (err error) {
	sets.reusesHistories = true
	for set := first; set < end && err == nil; set++ {
		err = q.foldSet(sets, set, a.need, func(f *fleet.Folded) error { return a.add(f, into) })
	}
	return err
}

func (a *aggregation[T, R]) appendSorted(dst []R, tallies []group[T]) ([]R, error) {
	sorted := make([]*group[T], 0, 1)
	for i := range tallies {
		sorted = append(sorted, &tallies[i])
	}
	slices.SortFunc(sorted, func(a, b *group[T]) int { return compareKeys(&a.GroupKey, &b.GroupKey) })
	for _, g := range sorted {
		var err error
		dst, err = a.appendRows(dst, &g.GroupKey, &g.tally)
		if err != nil {
			return nil, err
		}
	}
	return dst, nil
}

func appendAll[T any](list, more []T) []T { return append(grow.Doubled(list, len(more)), more...) }
