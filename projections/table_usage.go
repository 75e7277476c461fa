package projections

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"

	"tidemark/eventstore/event"
	"tidemark/projections/coverage"
	"tidemark/projections/fleet"
	"tidemark/projections/history"
	"tidemark/projections/table"
)

// readingLasts is how long a count of node states holds if no other follows. Hourly polls leave no gaps,
// and one poll does not make a month of idle cost.
var readingLasts = durationThreshold("reading_lasts", "how long a count of node states holds without another", event.Hour)

var usageTable = &Table{
	Name:    "usage",
	Summary: "node-hours and, with prices, cost",
	About: "One row per group and unit, since units are never added together. The window ends by default at the store's newest event or poll, not today. " +
		"Pools that have lapsed, or whose size is only configured, add nothing. Hours with no price are counted as unpriced, never as free. " +
		"The terminal shows the bounds and the covered share where they matter.",
	Params: withFilters(fromParam, toParam, byParam(), readingLasts.Param),
	Priced: true,
	Shapes: []Shape{shapeOf(usageColumns, usageRows)},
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

func usageRows(q *Query) (table.Source[group[usageTally]], error) {
	by := q.grouping()
	if q.reader.config.Prices == nil {
		q.omit("cost", "cost_low", "cost_high", "idle_cost", "unusable_cost", "unpriced_hours")
	}
	end, err := q.end()
	if err != nil {
		return table.Source[group[usageTally]]{}, err
	}
	window := coverage.Span{Since: q.From, Until: end}
	var lapsed lapsedPools
	source, err := grouped(q, by, aggregation[usageTally]{
		depth: history.Everything,
		add: func(f *fleet.Folded, into *groups[usageTally]) error {
			if by.byTime() && len(f.Points) > 0 {
				if err := checkBuckets("to", max(q.From, f.Points[0].At), end, event.Day); err != nil {
					return err
				}
			}
			u := usageWalk{Folded: f, by: by, into: into, window: window, prices: q.reader.config.Prices}
			u.readings = readingSpans(f.History, readingLasts.of(q), q.From, end)
			u.walk()
			lapsed.note(f, end)
			return nil
		},
		merge:  (*usageTally).merge,
		finish: (*usageTally).finish,
	})
	source.Done = func() error {
		lapsed.remark(q)
		return nil
	}
	return source, err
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

func (l *lapsedPools) remark(q *Query) {
	const shown = 5
	if len(l.names) == 0 {
		return
	}
	slices.Sort(l.names)
	names := strings.Join(l.names[:min(len(l.names), shown)], ", ")
	if more := len(l.names) - shown; more > 0 {
		names += fmt.Sprintf(" and %d more", more)
	}
	q.remark("these pools had nodes when they lapsed, and since then count only in the high bound: %s (see findings --kind unconfirmed)", names)
}

// The terminal shows how sure a figure is if less than wellCovered is covered, or a bound is more than closeBounds from it.
const (
	wellCovered = 0.99
	closeBounds = 0.05
)

// isUnsure reports whether a batch has a row whose figure needs its bounds beside it.
func isUnsure(figure string) func(arrow.Record) bool {
	return func(record arrow.Record) bool {
		column := func(name string) *array.Float64 {
			return record.Column(record.Schema().FieldIndices(name)[0]).(*array.Float64)
		}
		values, low, high, covered := column(figure), column(figure+"_low"), column(figure+"_high"), column("covered")
		for i := range values.Len() {
			value := values.Value(i)
			if covered.Value(i) < wellCovered || max(value-low.Value(i), high.Value(i)-value) > closeBounds*value {
				return true
			}
		}
		return false
	}
}

func usageColumns() []table.Column[group[usageTally]] {
	type row = group[usageTally]
	perHour := func(name, doc string, get func(*usageTally) sum) table.Column[row] {
		return table.Numbers(name, doc, func(r *row) (float64, bool) {
			s := get(&r.tally)
			return max(0, s.value) / float64(event.Hour), s.known
		})
	}
	hours := func(name, doc string, index int) table.Column[row] {
		return perHour(name, doc, func(t *usageTally) sum { return t.sums[index] })
	}
	moved := func(figure, distance sum, sign float64) sum {
		return sum{figure.value + sign*distance.value, figure.known || distance.known}
	}
	unsure, unsureCost := isUnsure("node_hours"), isUnsure("cost")
	columns := append(keyColumns[usageTally](),
		table.Texts("unit", "what the hours are of", func(r *row) string { return r.unit }).Shown(),
		hours("node_hours", "the size over time, as reported; without lapsed time", sumHours).Shown(),
		perHour("node_hours_low", "without assumed time, and at the smaller size where two observations disagree",
			func(t *usageTally) sum { return moved(t.sums[sumHours], t.sums[sumBelow], -1) }).ShownIf(unsure),
		perHour("node_hours_high", "at the larger size, with lapsed time, and with the time before a pool was first seen with nodes",
			func(t *usageTally) sum { return moved(t.sums[sumHours], t.sums[sumAbove], 1) }).ShownIf(unsure),
		hours("dedicated_hours", "of dedicated nodes", sumDedicated),
		hours("spot_hours", "of Spot nodes", sumSpot).Shown(),
	)
	for state := range event.NodeStates {
		column := hours(state.String()+"_hours", "of nodes in the state "+state.String()+", while a reading holds", int(state))
		column.Brief = state == event.Idle
		columns = append(columns, column)
	}
	return append(columns,
		hours("short_hours", "node-hours that were missing to the target", sumShort).Shown(),
		table.Counts("peak", "the largest size of the group's pools together", func(r *row) event.Count { return r.tally.peak }).Shown(),
		perHour("cost", "with prices: of the priced hours, less pre-empted and deallocated nodes; null if none is priced",
			(*usageTally).cost).Shown(),
		hours("idle_cost", "with prices: the part of the cost that went on idle nodes", sumIdleCost).Shown(),
		hours("unusable_cost", "with prices: the part that went on unusable nodes", sumUnusableCost),
		hours("unpriced_hours", "with prices: node-hours that have no price, and are not in the cost", sumUnpriced).Shown(),
		table.Numbers("covered", "the share of the row's period in which its pools were covered; the bounds hold for that time",
			func(r *row) (float64, bool) { return r.tally.covered.value, r.tally.covered.known }).ShownIf(unsure).After("node_hours_high"),
		perHour("assumed_hours", "the part of node_hours that is not confirmed",
			func(t *usageTally) sum { return sum{t.sums[sumAssumed].value, t.sums[sumHours].known} }),
		perHour("cost_low", "with prices: the cost at the low bound of each priority's nodes",
			func(t *usageTally) sum { return moved(t.cost(), t.sums[sumCostBelow], -1) }).ShownIf(unsureCost).After("cost"),
		perHour("cost_high", "with prices: the cost at the high bound",
			func(t *usageTally) sum { return moved(t.cost(), t.sums[sumCostAbove], 1) }).ShownIf(unsureCost).After("cost_low"),
	)
}
