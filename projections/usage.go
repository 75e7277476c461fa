package projections

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"tidemark/eventstore/event"
	"tidemark/projections/coverage"
	"tidemark/projections/finding"
	"tidemark/projections/fleet"
)

// UsageQuestion asks for node-hours and, if the view has prices, cost.
type UsageQuestion struct {
	Filter
	Window
	By Grouping
	// Thresholds is nil for the defaults. Only ReadingLasts matters.
	Thresholds *finding.Thresholds
}

// Amount is hours, money or a share, which may be unknown.
type Amount struct {
	Value float64
	Known bool
}

// UsageRow is the usage of one group and unit.
type UsageRow struct {
	GroupKey
	Hours, HoursLow, HoursHigh, AssumedHours Amount
	DedicatedHours, SpotHours, ShortHours    Amount
	StateHours                               [event.NodeStates]Amount
	Peak                                     event.Count
	Cost, CostLow, CostHigh                  Amount
	IdleCost, UnusableCost, UnpricedHours    Amount
	// Covered is the share of the row's period in which its pools were covered.
	Covered Amount
}

// sum is node-microseconds, or money times microseconds. It is null until something is added.
type sum struct {
	value float64
	known bool
}

func (s *sum) add(value float64) { s.value, s.known = s.value+value, true }

func (s *sum) addCount(count event.Count, span float64) {
	if count.Known() {
		s.add(float64(count.Int()) * span)
	}
}

func (s *sum) merge(other sum) {
	if other.known {
		s.add(other.value)
	}
}

// The sums of a usageTally, after those of the node states.
const (
	sumHours = int(event.NodeStates) + iota
	sumAssumed
	// sumBelow and sumAbove are how far the bounds lie from sumHours, and sumCostBelow and sumCostAbove from sumCost.
	sumBelow
	sumAbove
	sumDedicated
	sumSpot
	sumShort
	sumCost
	sumCostBelow
	sumCostAbove
	sumIdleCost
	sumUnusableCost
	sumUnpriced
	sums
)

type usageTally struct {
	sums [sums]sum
	peak event.Count
	// changes has the steps of each pool's size, if the peak is that of several pools together.
	changes []change
	// period is the row's, and uncovered has the times in which one of its pools was not covered, in any order.
	hasPeriod bool
	period    coverage.Span
	uncovered []coverage.Span
	covered   sum
	// unbounded says that a pool of the row was there for a time in which nothing bounds its size.
	unbounded bool
}

func (t *usageTally) merge(from *usageTally) {
	for i, s := range from.sums {
		t.sums[i].merge(s)
	}
	t.changes = appendAll(t.changes, from.changes)
	t.uncovered = appendAll(t.uncovered, from.uncovered)
	t.unbounded = t.unbounded || from.unbounded
	if !t.hasPeriod || from.period.Since < t.period.Since {
		t.hasPeriod, t.period = true, from.period
	}
}

func (t *usageTally) finish() (worthARow bool) {
	for _, level := range levels(t.changes) {
		t.peak = max(t.peak, event.CountOf(level))
	}
	if length := t.period.Length(); length > 0 {
		t.covered.add(float64(coverage.Union(t.uncovered).Outside(t.period).Length()) / float64(length))
	}
	t.changes, t.uncovered = nil, nil
	// A pool of which only a poll at the very end is known has nothing to add up.
	return t.unbounded || slices.ContainsFunc(t.sums[:], func(s sum) bool { return s.known })
}

// cost is 0 where there were no hours, and null where there were only unpriced ones.
func (t *usageTally) cost() sum {
	cost, unpriced := t.sums[sumCost], t.sums[sumUnpriced]
	cost.known = cost.known || unpriced.known && unpriced.value == 0
	return cost
}

func (s sum) perHour() Amount { return Amount{max(0, s.value) / float64(event.Hour), s.known} }

// moved returns a bound that lies at a distance below (sign -1) or above (sign 1) the sum.
func (s sum) moved(distance sum, sign float64) sum {
	return sum{s.value + sign*distance.value, s.known || distance.known}
}

func (t *usageTally) row(key *GroupKey) UsageRow {
	hours, cost := t.sums[sumHours], t.cost()
	row := UsageRow{
		GroupKey:       *key,
		Hours:          hours.perHour(),
		HoursLow:       hours.moved(t.sums[sumBelow], -1).perHour(),
		HoursHigh:      hours.moved(t.sums[sumAbove], 1).perHour(),
		AssumedHours:   sum{t.sums[sumAssumed].value, hours.known}.perHour(),
		DedicatedHours: t.sums[sumDedicated].perHour(),
		SpotHours:      t.sums[sumSpot].perHour(),
		ShortHours:     t.sums[sumShort].perHour(),
		Peak:           t.peak,
		Cost:           cost.perHour(),
		CostLow:        cost.moved(t.sums[sumCostBelow], -1).perHour(),
		CostHigh:       cost.moved(t.sums[sumCostAbove], 1).perHour(),
		IdleCost:       t.sums[sumIdleCost].perHour(),
		UnusableCost:   t.sums[sumUnusableCost].perHour(),
		UnpricedHours:  t.sums[sumUnpriced].perHour(),
		Covered:        Amount{t.covered.value, t.covered.known},
	}
	for state := range row.StateHours {
		row.StateHours[state] = t.sums[state].perHour()
	}
	return row
}

// Usage gives a row for each group and unit.
func (v *View) Usage(ctx context.Context, question UsageQuestion) (*Answer[UsageRow], error) {
	q := v.newQuery(question.Filter, question.Window)
	by := question.By
	readingLasts := cmp.Or(question.Thresholds, DefaultThresholds()).ReadingLasts
	end, err := q.end()
	if err != nil {
		return nil, err
	}
	window := coverage.Span{Since: q.From, Until: end}
	need := q.needUntil(end)
	need.From = 0
	need.To = event.Forever
	var lapsed lapsedPools
	usage := aggregation[usageTally, UsageRow]{
		by:   by,
		need: need,
		add: func(f *fleet.Folded, into *groups[usageTally]) error {
			if by.byTime() && len(f.Points) > 0 {
				if err := checkBuckets("to", max(q.From, f.Points[0].At), end, event.Day); err != nil {
					return err
				}
			}
			u := usageWalk{Folded: f, by: by, into: into, window: window, prices: q.reader.config.Prices}
			u.readings = readingSpans(f.History, readingLasts, q.From, end)
			u.walk()
			lapsed.note(f, end)
			return nil
		},
		merge: (*usageTally).merge,
		appendRows: func(dst []UsageRow, key *GroupKey, tally *usageTally) ([]UsageRow, error) {
			if !tally.finish() {
				return dst, nil
			}
			return append(dst, tally.row(key)), nil
		},
	}
	source, err := usage.rows(ctx, q)
	source.Done = func() error {
		lapsed.remark(q)
		return nil
	}
	return newAnswer(q, source, err)
}

// lapsedPools collects the names of the pools that had nodes when they lapsed, and were not heard of again within the window.
type lapsedPools struct {
	mu    sync.Mutex
	names []string
}

func (l *lapsedPools) note(f *fleet.Folded, end event.Time) {
	if p := f.StateAt(max(1, end)); p == nil || p.Status != event.Lapsed || p.LastSize.Int() == 0 {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.names = append(l.names, f.Name)
}

func (l *lapsedPools) remark(q *query) {
	const shown = 5
	if len(l.names) == 0 {
		return
	}
	slices.Sort(l.names)
	names := strings.Join(l.names[:min(len(l.names), shown)], ", ")
	if more := len(l.names) - shown; more > 0 {
		names += fmt.Sprintf(" and %d more", more)
	}
	q.note("these pools had nodes when they lapsed, and since then count only in the high bound: %s (see findings --kind unconfirmed)", names)
}
