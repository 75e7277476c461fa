package projections

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"tidemark/eventstore/event"
	"tidemark/eventstore/price"
	"tidemark/projections/finding"
	"tidemark/projections/fleet"
)

// UsageQuestion asks for node-hours and, if the view has prices, cost.
type UsageQuestion struct {
	Filter
	Window
	By     Grouping
	Labels LabelFilter
	// Thresholds is nil for the defaults. Only ReadingLasts matters.
	Thresholds *finding.Thresholds
}

// Amount is hours, money or a share, which may be unknown.
type Amount struct {
	Value float64
	Known bool
}

// UsageRow is the usage of one group, unit and currency.
type UsageRow struct {
	GroupKey
	Hours, HoursLow, HoursHigh, AssumedHours Amount
	// LapsedHours is the part of HoursHigh in which the pools had lapsed.
	LapsedHours                           Amount
	DedicatedHours, SpotHours, ShortHours Amount
	StateHours                            [event.NodeStates]Amount
	Peak                                  event.Count
	Cost, CostLow, CostHigh               Amount
	IdleCost, UnusableCost, UnpricedHours Amount
	// ListCost is the part of Cost at list prices, and BackdatedCost the part of that from before they were fetched.
	ListCost, BackdatedCost Amount
	Currency                string
	// Missing says why there are UnpricedHours.
	Missing price.Missing
	// Preemptions are those that readings show, and PreemptionRate is for each Spot node-hour in which a reading held.
	Preemptions, PreemptionRate Amount
	// Covered is the share of the row's period in which its pools were covered.
	Covered                 Amount
	DedicatedCost, SpotCost Amount
	// SlotHours and Utilization are of the time in which tasks were being collected.
	SlotHours, Utilization Amount
	// IdleHoursByTasks is the part of the idle hours that tasks show, where no poll does.
	IdleHoursByTasks Amount
}

// Usage gives a row for each group, unit and currency.
func (v *View) Usage(ctx context.Context, question UsageQuestion) (*Answer[UsageRow], error) {
	q := v.newQuery(question.Filter, question.Window)
	adder, err := q.newUsageAdder(question.By, question.Labels, cmp.Or(question.Thresholds, DefaultThresholds()).ReadingLasts)
	if err != nil {
		return nil, err
	}
	if question.By.Job && !adder.hasTasks {
		q.note(noTasks)
	}
	var lapsed lapsedPools
	var caveats costCaveats
	usage := aggregation[usageTally, UsageRow]{
		by:   question.By,
		need: adder.need(),
		add: func(f *fleet.Folded, into *groups[usageTally]) error {
			return cmp.Or(adder.add(f, into), lapsed.note(f, adder))
		},
		merge: (*usageTally).merge,
		reset: (*usageTally).reset,
		appendRows: func(dst []UsageRow, key *GroupKey, tally *usageTally) ([]UsageRow, error) {
			rows := tally.appendRows(dst, key, adder.prices != nil)
			caveats.note(rows[len(dst):])
			return rows, nil
		},
	}
	source, err := usage.rows(ctx, q)
	source.Done = func() error {
		lapsed.remark(q)
		caveats.remark(q)
		return nil
	}
	return newAnswer(q, source, err)
}

// lapsedPools counts the pools that had nodes when they lapsed, and were not heard of again within the window.
type lapsedPools struct {
	mu    sync.Mutex
	count int
	// first has the names that come first.
	first []string
}

func (l *lapsedPools) note(f *fleet.Folded, adder *usageAdder) error {
	end := adder.window.Until
	last := f.StateAt(max(1, end))
	if end <= adder.window.Since || last == nil || last.Status != event.Lapsed || last.LastSize.Int() == 0 {
		return nil
	}
	keys, err := adder.forPool(f)
	if err != nil {
		return err
	}
	keys.moveTo(&f.Definitions[last.Definition], end)
	if keys.selected {
		l.add(f.Name)
	}
	return nil
}

func (l *lapsedPools) add(name string) {
	const shown = 5
	l.mu.Lock()
	defer l.mu.Unlock()
	l.count++
	place, _ := slices.BinarySearch(l.first, name)
	l.first = slices.Insert(l.first, place, name)
	l.first = l.first[:min(len(l.first), shown)]
}

func (l *lapsedPools) remark(q *query) {
	if l.count == 0 {
		return
	}
	names := strings.Join(l.first, ", ")
	if l.count > len(l.first) {
		names += fmt.Sprintf(" and %d more", l.count-len(l.first))
	}
	q.note("these pools had nodes when they lapsed, and since then count only in the high bound: %s (see findings --kind unconfirmed)", names)
}
