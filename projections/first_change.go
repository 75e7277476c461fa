package projections

import (
	"context"
	"slices"
	"sync"

	"tidemark/eventstore/event"
	"tidemark/projections/coverage"
	"tidemark/projections/fleet"
	"tidemark/projections/history"
)

// FirstChange returns a time before which Resizes, and Sizes that are cut at months, have the same rows in v as in an earlier view.
// It is 0 if any may differ. No pool may have been relabelled, and changedFrom is the first Newest of the events in which the views differ.
//
// An event can change what came before it, as by ending a resize or a silence. But it cannot change a stored period that
// still holds, so only the periods from changedFrom on are compared.
func (v *View) FirstChange(ctx context.Context, earlier *View, changedFrom event.Time) (event.Time, error) {
	pools, err := v.fleet.All()
	if err != nil {
		return 0, err
	}
	before, err := earlier.fleet.All()
	if err != nil {
		return 0, err
	}
	sides := [2]comparedView{{View: v, pools: pools}, {View: earlier, pools: before}}
	first := event.Forever
	for i := range sides {
		sides[i].end, err = sides[i].newQuery(Filter{}, Window{}).end()
		if err != nil {
			return 0, err
		}
		first = min(first, sides[i].end) // the rows that last are cut up to here
	}

	stillExists := func(p *fleet.Pool) bool { return sides[0].find(p).IsStored() }
	var mu sync.Mutex
	err = fleet.EachPool(ctx, slices.Concat(pools, slices.DeleteFunc(slices.Clone(before), stillExists)), func(p *fleet.Pool) error {
		changed, err := firstChangeOf(p, &sides, changedFrom)
		mu.Lock()
		defer mu.Unlock()
		first = min(first, changed)
		return err
	})
	return max(0, first), err
}

// comparedView is one side of FirstChange.
type comparedView struct {
	*View
	pools []*fleet.Pool
	end   event.Time
}

// find returns the view's own form of a pool, which has no events if the view lacks it.
func (c *comparedView) find(p *fleet.Pool) *fleet.Pool {
	i, found := slices.BinarySearchFunc(c.pools, p, fleet.Compare)
	if !found {
		return fleet.Unstored(event.Subject{System: p.System, Account: p.Account, Pool: p.Spelling()})
	}
	return c.pools[i]
}

func firstChangeOf(p *fleet.Pool, sides *[2]comparedView, changedFrom event.Time) (event.Time, error) {
	// This is well over the time for which a contact bears on the silences around it.
	const contactReach = event.Hour
	var folded [2]*fleet.Folded
	reachBack := func(from event.Time) (err error) {
		for i := 0; i < len(sides) && err == nil; i++ {
			if folded[i] == nil || folded[i].Since > from {
				folded[i], err = sides[i].fleet.Fold(sides[i].find(p), fleet.Need{Depth: history.Sizes, From: from, To: event.Forever})
			}
		}
		return err
	}
	from := max(0, changedFrom.Add(-contactReach))
	if err := reachBack(from); err != nil {
		return 0, err
	}
	if err := reachBack(min(from, firstChangeOfCoverage(folded[0].Coverage, folded[1].Coverage))); err != nil {
		return 0, err
	}
	// The two may be cut into periods differently.
	from = min(folded[0].Since, folded[1].Since)
	if err := reachBack(from); err != nil {
		return 0, err
	}
	now := folded[0].History
	then := folded[1].History
	sizes := firstChangeOfSizes(now.AsOf(sides[0].end, 0, nil), then.AsOf(sides[1].end, 0, nil), from)
	return min(sizes, firstChangeOfResizes(now, then, from)), nil
}

func firstChangeOfCoverage(a, b *coverage.Scope) event.Time {
	first := event.Forever
	ofLog := coverage.Difference(a.Log.Covered, b.Log.Covered)
	ofPolls := coverage.Difference(a.Polls.Covered, b.Polls.Covered)
	for _, span := range slices.Concat(ofLog, ofPolls) {
		first = min(first, span.Since)
	}
	return first
}

// firstChangeOfResizes compares those after a time or, if that is 0, all.
func firstChangeOfResizes(a, b *history.History, after event.Time) event.Time {
	if after != 0 {
		after++
	}
	ours := a.ResizesIn(after, event.Forever)
	theirs := b.ResizesIn(after, event.Forever)
	same := commonPrefix(ours, theirs, func(x, y history.Resize) bool {
		sameTexts := a.Remarks[x.Remark] == b.Remarks[y.Remark] && a.Definitions[x.Definition].VMSize == b.Definitions[y.Definition].VMSize
		x.Remark = y.Remark
		x.Definition = y.Definition
		return sameTexts && x == y
	})
	first := event.Forever
	for _, r := range slices.Concat(ours[same:], theirs[same:]) {
		first = min(first, r.At)
	}
	return first
}

// firstChangeOfSizes compares the points from the one that holds at a time.
func firstChangeOfSizes(a, b *history.History, from event.Time) event.Time {
	ours := a.Points[max(0, a.PointAt(from)):]
	theirs := b.Points[max(0, b.PointAt(from)):]
	same := commonPrefix(ours, theirs, func(x, y history.Point) bool {
		sameDefinition := sameSettings(&a.Definitions[x.Definition], &b.Definitions[y.Definition])
		x.Definition = y.Definition
		return sameDefinition && x == y
	})
	first := event.Forever
	for _, points := range [][]history.Point{ours, theirs} {
		if same < len(points) {
			first = min(first, points[same].At-1) // the row before it ends differently
		}
	}
	if first == event.Forever {
		return first
	}
	// The row of a pool that is gone is not cut at months.
	for ; same > 0 && ours[same-1].Gone(); same-- {
		first = ours[same-1].At
	}
	if same == 0 && from != 0 {
		return 0 // the row may have begun at any time before
	}
	return first
}

// commonPrefix returns how many items are the same at the start of two lists.
func commonPrefix[T any](a, b []T, isSame func(T, T) bool) int {
	n := 0
	for n < min(len(a), len(b)) && isSame(a[n], b[n]) {
		n++
	}
	return n
}
