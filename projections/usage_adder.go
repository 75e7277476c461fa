package projections

import (
	"cmp"
	"slices"
	"sync"

	"tidemark/eventstore/event"
	"tidemark/eventstore/price"
	"tidemark/projections/cost"
	"tidemark/projections/coverage"
	"tidemark/projections/fleet"
	"tidemark/projections/history"
)

// usageAdder adds pools to the tallies of one question.
type usageAdder struct {
	*keyMaker
	window coverage.Span
	// taskWindow is window, but keeps an open end: the stored sums of tasks can then serve to the last.
	taskWindow   coverage.Span
	readingLasts event.Duration
	// prices is nil if there are none.
	prices   *price.Book
	hasTasks bool
}

func (q *query) newUsageAdder(by Grouping, filter LabelFilter, readingLasts event.Duration) (*usageAdder, error) {
	end, endErr := q.end()
	prices, pricesErr := q.priceBook()
	hasTasks, tasksErr := q.fleet.HasTasks()
	keys, keysErr := q.newKeyMaker(by, filter)
	if err := cmp.Or(endErr, pricesErr, tasksErr, keysErr); err != nil {
		return nil, err
	}
	a := &usageAdder{
		keyMaker:     keys,
		window:       coverage.Span{Since: q.From, Until: end},
		taskWindow:   coverage.Span{Since: q.From, Until: q.To},
		readingLasts: readingLasts,
		prices:       prices,
		hasTasks:     hasTasks,
	}
	return a, keys.readJobLabels(a.window)
}

// needHistory asks for every step in the window.
func (a *usageAdder) needHistory() fleet.Need {
	return fleet.Need{Depth: history.Everything, From: a.window.Since, To: a.window.Until, AsOf: a.window.Until}
}

// need asks for the stored sums by day where they will do. The peak of several pools together takes their every step.
func (a *usageAdder) need() fleet.Need {
	need := a.needHistory()
	need.Sums = !a.by.Priority && a.readingLasts == cost.ReadingLasts
	need.Steps = !a.by.Pool
	var priceChanges []event.Time
	if a.prices != nil {
		priceChanges = a.prices.SplitDays()
	}
	if len(priceChanges) == 0 && a.by.Zone == nil {
		return need
	}
	need.SplitsDay = func(start event.Time) bool {
		_, found := slices.BinarySearch(priceChanges, start)
		return found || a.by.Zone != nil && a.by.periodAt(start).Until < start.Add(event.Day)
	}
	return need
}

// add takes a pool as need has asked for it.
func (a *usageAdder) add(f *fleet.Folded, into *groups[usageTally]) error {
	if a.by.byTime() && f.FirstEventAt != 0 {
		if err := checkBuckets("to", max(a.window.Since, f.FirstEventAt), a.window.Until, event.Day); err != nil {
			return err
		}
	}
	var activity fleet.Activity
	var err error
	if a.hasTasks {
		activity, err = a.fleet.Activity(f.Pool, a.taskWindow)
	}
	if err == nil && activity.NearRuns != nil && len(f.Before) > 0 {
		f, err = a.fleet.Fold(f.Pool, a.needHistory()) // sums by day cannot be shared by the quarter
	}
	if err != nil {
		return err
	}
	p := poolAdders.Get().(*poolAdder)
	defer poolAdders.Put(p)
	p.usageAdder = a
	p.into = into
	p.ratesOf = nil
	p.rates = cost.Rates{}
	p.keys, err = a.forPool(f)
	if err == nil && a.prices != nil {
		p.node, err = nodeOf(a.fleet, f)
	}
	switch {
	case err != nil:
		return err
	case activity.NearRuns != nil:
		return p.addWithTasks(f, &activity)
	}
	return p.addWhole(f)
}

// poolAdder adds one pool.
type poolAdder struct {
	*usageAdder
	into *groups[usageTally]
	keys poolKeys
	node price.Node
	// rates hold under ratesOf, within ratesHold.
	rates     cost.Rates
	ratesOf   *history.Definition
	ratesHold coverage.Span
	days      cost.DayReader
	// unselected takes the time that the question leaves out.
	unselected ratedSums
	// sums is where the walk of addWhole adds at present. sumsAt and addSize are its callbacks.
	sums    *ratedSums
	sumsAt  func(d *history.Definition, at event.Time) (*cost.Sums, event.Time)
	addSize func(since, until event.Time, size int64)
}

// poolAdders spares a question about a large fleet most of its garbage.
var poolAdders = sync.Pool{New: func() any {
	p := new(poolAdder)
	p.sumsAt = func(d *history.Definition, at event.Time) (*cost.Sums, event.Time) {
		until := p.moveTo(d, at)
		p.sums = p.sumsOf(&p.keys.key, p.keys.selected)
		return &p.sums.Sums, until
	}
	p.addSize = func(since, until event.Time, size int64) { p.sums.sizes.add(since, until, size) }
	return p
}}

var (
	eitherPriority = []event.Priority{0}
	eachPriority   = []event.Priority{event.Dedicated, event.Spot}
)

// priorities returns those that take a walk each.
func (p *poolAdder) priorities() []event.Priority {
	if p.by.Priority {
		return eachPriority
	}
	return eitherPriority
}

func (p *poolAdder) walk(only event.Priority) cost.Walk {
	return cost.Walk{Window: p.window, ReadingLasts: p.readingLasts, Only: only}
}

// moveTo sets the key and the rates for a time under a definition, and returns when either may next change.
func (p *poolAdder) moveTo(d *history.Definition, at event.Time) event.Time {
	p.keys.moveTo(d, at)
	p.keys.key.Unit = p.keys.pool.UnitOf(d)
	if p.prices == nil {
		return p.keys.period.Until
	}
	if d != p.ratesOf || at < p.ratesHold.Since || at >= p.ratesHold.Until {
		p.ratesOf = d
		p.ratesHold.Since = at
		p.rates, p.ratesHold.Until = cost.RatesAt(p.prices, cost.NodeUnder(d, p.node), at)
	}
	return min(p.keys.period.Until, p.ratesHold.Until)
}

// sumsOf returns where to add time under a key, at the present rates. The pointer lasts until the next call.
func (p *poolAdder) sumsOf(key *GroupKey, selected bool) *ratedSums {
	if !selected {
		p.unselected = ratedSums{}
		return &p.unselected
	}
	tally := p.into.at(key)
	if tally.lastPool != p.keys.pool.Pool {
		tally.addPool(p.keys.pool, p.keys.period.Within(p.window), p.window.Until)
	}
	return tally.sumsAt(&p.rates)
}

// addWhole adds a pool of whose tasks nothing is known.
func (p *poolAdder) addWhole(f *fleet.Folded) error {
	for _, priority := range p.priorities() {
		p.keys.key.Priority = priority
		walk := p.walk(priority)
		walk.SumsAt = p.sumsAt
		if !p.by.Pool {
			walk.OnSize = p.addSize
		}
		for _, part := range f.Before {
			if part.History != nil {
				walk.Add(part.History)
			}
			if err := p.days.Each(part.Days, walk.AddDay); err != nil {
				return err
			}
			if part.Steps != nil {
				addSteps(walk, part.Steps)
			}
		}
		walk.AddWith(f.History, &f.Subtotals)
	}
	return nil
}

// addSteps gives a walk the sizes of a history whose time it has added already.
func addSteps(walk cost.Walk, h *history.History) {
	var discarded cost.Sums
	sumsAt := walk.SumsAt
	walk.SumsAt = func(d *history.Definition, at event.Time) (*cost.Sums, event.Time) {
		_, until := sumsAt(d, at)
		return &discarded, until
	}
	walk.Add(h)
}
