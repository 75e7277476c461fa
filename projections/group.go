package projections

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"tidemark/eventstore/event"
	"tidemark/internal/grow"
	"tidemark/projections/coverage"
	"tidemark/projections/fleet"
	"tidemark/projections/history"
	"tidemark/projections/table"
)

// groupKey has the values that a grouping asks for; the others stay zero.
type groupKey struct {
	event.Subject
	vmSize, unit     string
	direction        history.Direction
	day, week, month event.Time
}

func compareKeys(a, b *groupKey) int {
	return cmp.Or(
		cmp.Compare(a.System, b.System), cmp.Compare(a.Account, b.Account), cmp.Compare(a.Pool, b.Pool), cmp.Compare(a.vmSize, b.vmSize),
		cmp.Compare(a.month, b.month), cmp.Compare(a.week, b.week), cmp.Compare(a.day, b.day),
		cmp.Compare(a.direction, b.direction), cmp.Compare(a.unit, b.unit),
	)
}

// grouping is the --by of a query.
type grouping struct {
	system, account, pool, vmSize, direction, day, week, month bool
}

var dimensions = []string{"system", "account", "pool", "vm_size", "day", "week", "month"}

func byParam(choices ...string) *Param {
	return choiceParam("by", "what to group by (default: pool)", slices.Concat(dimensions, choices))
}

// grouping also leaves the other keys' columns out of the answer.
func (q *Query) grouping() grouping {
	by := q.chosen["by"]
	if by == nil || slices.Contains(by, "pool") {
		by = append([]string{"system", "account", "pool"}, by...)
	}
	has := func(name string) bool {
		if !slices.Contains(by, name) {
			q.omit(name)
		}
		return !q.omits[name]
	}
	return grouping{has("system"), has("account"), has("pool"), has("vm_size"), has("direction"), has("day"), has("week"), has("month")}
}

func (g grouping) byTime() bool { return g.day || g.week || g.month }

// keyOf returns the part of a key that all of a pool's rows share.
func (g grouping) keyOf(f *fleet.Folded) (key groupKey) {
	if g.system {
		key.System = f.System
	}
	if g.account {
		key.Account = f.Account
	}
	if g.pool {
		key.Pool = f.Name
	}
	return key
}

func (g grouping) setVMSize(key *groupKey, d *history.Definition) {
	if g.vmSize {
		key.vmSize = strings.ToLower(d.VMSize)
	}
}

// floor returns the start of the step that t lies in. Steps count from a Monday's midnight in UTC.
func floor(t event.Time, step event.Duration) event.Time {
	var origin event.Time
	if step%event.Week == 0 {
		origin = event.Time(-3 * event.Day) // 1970 began on a Thursday
	}
	return t - (t-origin)%event.Time(step)
}

// setPeriod puts the periods that t lies in into key, and returns the time that they share.
func (g grouping) setPeriod(key *groupKey, t event.Time) coverage.Span {
	shared := coverage.Span{Until: event.Forever}
	if g.day {
		key.day = floor(t, event.Day)
		shared = shared.Within(coverage.Span{Since: key.day, Until: key.day.Add(event.Day)})
	}
	if g.week {
		key.week = floor(t, event.Week)
		shared = shared.Within(coverage.Span{Since: key.week, Until: key.week.Add(event.Week)})
	}
	if g.month {
		month := monthOf(t)
		key.month = month.Since
		shared = shared.Within(month)
	}
	return shared
}

func monthOf(t event.Time) coverage.Span {
	year, month, _ := t.UTC().Date()
	first := time.Date(year, month, 1, 0, 0, 0, 0, time.UTC)
	return coverage.Span{Since: event.TimeOf(first), Until: event.TimeOf(first.AddDate(0, 1, 0))}
}

// group is a row of a grouped table.
type group[T any] struct {
	groupKey
	tally T
}

// groups collects tallies by key.
type groups[T any] struct {
	list  []group[T]
	index map[groupKey]int
}

// at returns the tally of a key. The pointer lasts until the next call.
func (gs *groups[T]) at(key *groupKey) *T {
	n := len(gs.list)
	if n > 0 && gs.list[n-1].groupKey == *key {
		return &gs.list[n-1].tally
	}
	if n > 0 && gs.index == nil { // most pools have one group, and need no map
		gs.index = map[groupKey]int{gs.list[0].groupKey: 0}
	}
	if i, known := gs.index[*key]; known {
		return &gs.list[i].tally
	}
	if gs.list = append(gs.list, group[T]{groupKey: *key}); gs.index != nil {
		gs.index[*key] = n
	}
	return &gs.list[n].tally
}

// aggregation says how a grouped table adds up.
type aggregation[T any] struct {
	depth history.Depth
	// add tallies one pool.
	add func(f *fleet.Folded, into *groups[T]) error
	// merge adds one tally to another. finish readies one for its columns, and says whether it is worth a row.
	merge  func(into, from *T)
	finish func(*T) bool
}

func (a aggregation[T]) finished(list []group[T]) []group[T] {
	kept := list[:0]
	for i := range list {
		if a.finish(&list[i].tally) {
			kept = append(kept, list[i])
		}
	}
	if len(kept) > 1 {
		slices.SortFunc(kept, func(a, b group[T]) int { return compareKeys(&a.groupKey, &b.groupKey) })
	}
	return kept
}

// spareFolds are for histories that are needed only while they are added up.
var spareFolds = sync.Pool{New: func() any { return fleet.NewFolded() }}

// grouped streams the groups of one pool after another if it can, and else adds all pools up first.
// A question always adds them in the same order, so that sums come out the same to the last digit.
func grouped[T any](q *Query, by grouping, a aggregation[T]) (table.Source[group[T]], error) {
	list := q.anySets
	if by.pool {
		list = q.onePerSet
	}
	sets, err := list()
	source := table.Source[group[T]]{Units: sets.count, Weight: sets.weight, Append: func(dst []group[T], set int) ([]group[T], error) {
		spare := spareFolds.Get().(*fleet.Folded)
		defer spareFolds.Put(spare)
		dst = slices.Grow(dst, 1)
		own := groups[T]{list: dst[len(dst):]}
		err := sets.fold(q, set, a.depth, spare, func(f *fleet.Folded) error { return a.add(f, &own) })
		if spare.Pool = nil; by.pool {
			own.list = a.finished(own.list)
		}
		return append(dst, own.list...), err
	}}
	if err != nil || by.pool {
		return source, err
	}
	var all groups[T]
	err = table.Each(q.ctx, source, func(rows []group[T]) {
		for i := range rows {
			a.merge(all.at(&rows[i].groupKey), &rows[i].tally)
		}
	})
	return table.Of(a.finished(all.list)), err
}

func appendAll[T any](list, more []T) []T { return append(grow.Doubled(list, len(more)), more...) }

// keyColumns has every key. Query.grouping leaves out those that are not asked for.
func keyColumns[T any]() []table.Column[group[T]] {
	type row = group[T]
	return append(subjectColumns(func(r *row) *event.Subject { return &r.Subject }),
		table.Texts("vm_size", "with --by vm_size: in lower case", func(r *row) string { return r.vmSize }).Shown(),
		table.Times("month", "with --by month: its start in UTC", func(r *row) event.Time { return r.month }).Shown(),
		table.Times("week", "with --by week: its Monday in UTC", func(r *row) event.Time { return r.week }).Shown(),
		table.Times("day", "with --by day: its start in UTC", func(r *row) event.Time { return r.day }).Shown(),
	)
}
