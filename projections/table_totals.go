package projections

import (
	"cmp"
	"slices"
	"sync"

	"tidemark/eventstore/event"
	"tidemark/projections/fleet"
	"tidemark/projections/history"
	"tidemark/projections/table"
)

var totalsTable = &Table{
	Name:    "totals",
	Summary: "the size of many pools together, over time",
	About: "One row per unit and bucket, for the selected pools whose size is observed. The least and the greatest are of their sum at one moment. " +
		"Without a step, one is chosen that gives a few hundred buckets.",
	Params: withFilters(fromParam, toParam, stepParam),
	Shapes: []Shape{shapeOf(totalsColumns, totalsRows)},
}

// totalTally has the changes of the pools' summed size and target, and of how many have a known size, are deleted, and have lapsed.
type totalTally struct {
	size, target, pools, deleted, lapsed []change
}

type totalsRow struct {
	unit                                 string
	since, until                         event.Time
	size, target, pools, deleted, lapsed extent
}

func totalsRows(q *Query) (table.Source[totalsRow], error) {
	to, err := q.endOfBuckets()
	if err != nil {
		return table.Source[totalsRow]{}, err
	}
	units, err := grouped(q, grouping{}, aggregation[totalTally]{
		depth: history.Everything,
		add: func(f *fleet.Folded, into *groups[totalTally]) error {
			addTotals(f, into, q.From, to)
			return nil
		},
		merge: func(into, from *totalTally) {
			into.size = appendAll(into.size, from.size)
			into.target = appendAll(into.target, from.target)
			into.pools = append(into.pools, from.pools...)
			into.deleted = append(into.deleted, from.deleted...)
			into.lapsed = append(into.lapsed, from.lapsed...)
		},
		finish: func(*totalTally) bool { return true },
	})
	if err != nil {
		return table.Source[totalsRow]{}, err
	}
	tallies, err := units.Append(nil, 0)
	var rows []totalsRow
	for i := 0; i < len(tallies) && err == nil; i++ {
		rows, err = appendTotals(rows, &tallies[i], to, q.Step)
	}
	return table.Of(rows), err
}

func addTotals(f *fleet.Folded, into *groups[totalTally], from, to event.Time) {
	var t *totalTally
	definition := int32(-1)
	for i := max(0, f.PointAt(from)); i < len(f.Points) && f.Points[i].At < to; i++ {
		p := &f.Points[i]
		d := &f.Definitions[p.Definition]
		since, until := max(p.At, from), min(f.Until(i), to)
		if d.Configured || !p.Current.Total.Known() && p.Status != event.Lapsed || since >= until {
			continue
		}
		if p.Definition != definition {
			t, definition = into.at(&groupKey{unit: poolState{f, p}.unit()}), p.Definition
		}
		switch p.Status {
		case event.Lapsed:
			t.lapsed = appendStep(t.lapsed, since, until, 1)
			continue
		case event.Deleted, event.Failed:
			t.deleted = appendStep(t.deleted, since, until, 1)
			continue
		}
		wanted := p.Target.Total
		if d.Capped || !wanted.Known() {
			wanted = p.Current.Total
		}
		t.size = appendStep(t.size, since, until, p.Current.Total.Int())
		t.target = appendStep(t.target, since, until, wanted.Int())
		t.pools = appendStep(t.pools, since, until, 1)
	}
}

// roundSteps are those that totals picks from.
var roundSteps = []event.Duration{event.Second, 10 * event.Second, event.Minute, 5 * event.Minute, 15 * event.Minute, event.Hour, 6 * event.Hour, event.Day, event.Week}

func appendTotals(rows []totalsRow, tally *group[totalTally], to event.Time, step event.Duration) ([]totalsRow, error) {
	const mostChosen = 800
	from := to
	for _, c := range slices.Concat(tally.tally.pools, tally.tally.deleted, tally.tally.lapsed) {
		from = min(from, c.at)
	}
	for _, round := range roundSteps {
		if to.Sub(from)/round <= mostChosen {
			step = cmp.Or(step, round)
		}
	}
	step = cmp.Or(step, (to.Sub(from)/event.Week/mostChosen+1)*event.Week)
	if err := checkBuckets(stepParam.Name, from, to, step); err != nil {
		return nil, err
	}
	first := len(rows)
	eachBucket(from, to, step, func(since, until event.Time) {
		rows = append(rows, totalsRow{unit: tally.unit, since: since, until: until})
	})

	spread := func(changes []change, into func(*totalsRow) *extent) {
		row, since, level := first, from, int64(0)
		for at, next := range levels(append(changes, change{at: to})) {
			for since < at {
				until := min(at, rows[row].until)
				into(&rows[row]).add(event.CountOf(level), until.Sub(since))
				if since = until; until == rows[row].until {
					row++
				}
			}
			level = next
		}
	}
	var spreading sync.WaitGroup
	spreading.Go(func() { spread(tally.tally.size, func(r *totalsRow) *extent { return &r.size }) })
	spread(tally.tally.target, func(r *totalsRow) *extent { return &r.target })
	spread(tally.tally.pools, func(r *totalsRow) *extent { return &r.pools })
	spread(tally.tally.deleted, func(r *totalsRow) *extent { return &r.deleted })
	spread(tally.tally.lapsed, func(r *totalsRow) *extent { return &r.lapsed })
	spreading.Wait()
	for i := first; i < len(rows); i++ {
		allDeleted := rows[i].deleted.max.Int() > 0 && rows[i].lapsed.max.Int() == 0
		if rows[i].pools.max.Int() == 0 && !allDeleted { // nothing is known, which is not a size of 0
			rows[i].size, rows[i].target = extent{}, extent{}
		}
	}
	return rows, nil
}

func totalsColumns() []table.Column[totalsRow] {
	type row = totalsRow
	return slices.Concat(
		[]table.Column[row]{
			table.Texts("unit", "what the sizes count", func(r *row) string { return r.unit }).Shown(),
			table.Times("since", "the bucket's start", func(r *row) event.Time { return r.since }).Shown(),
			table.Times("until", "the bucket's end", func(r *row) event.Time { return r.until }),
		},
		extentColumns(func(r *row) *extent { return &r.size }),
		[]table.Column[row]{
			table.Counts("max_target", "the greatest sum of targets; a pool with none counts with its size", func(r *row) event.Count { return r.target.max }).Shown(),
			table.Counts("pools", "the most pools at one moment that exist and have a known size", func(r *row) event.Count { return r.pools.max }).Shown(),
			table.Counts("lapsed_pools", "the most pools at one moment that have lapsed, and so are not in the sizes",
				func(r *row) event.Count { return r.lapsed.max }).Shown(),
		},
	)
}
