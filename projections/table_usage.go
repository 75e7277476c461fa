package projections

import (
	"slices"

	"tidemark/eventstore/event"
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
		"Pools whose size is only configured add nothing. Hours with no price are counted as unpriced, never as free.",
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

func (s *sum) addCount(count event.Count, span float64) { *s = s.plus(count, span) }

func (s sum) plus(count event.Count, span float64) sum {
	if count.Known() {
		return sum{s.value + float64(count.Int())*span, true}
	}
	return s
}

func (s *sum) merge(other sum) {
	if other.known {
		s.add(other.value)
	}
}

// The sums of a usageTally, after those of the node states.
const (
	sumHours = int(event.NodeStates) + iota
	sumLow
	sumHigh
	sumDedicated
	sumSpot
	sumShort
	sumCost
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
}

// end returns where a window ends that sums over time.
func (q *Query) end() (event.Time, error) {
	if q.To != event.Forever {
		return q.To, nil
	}
	return q.view.Newest()
}

func usageRows(q *Query) (table.Source[group[usageTally]], error) {
	by := q.grouping()
	if q.reader.config.Prices == nil {
		q.omit("cost", "idle_cost", "unusable_cost", "unpriced_hours")
	}
	to, err := q.end()
	if err != nil {
		return table.Source[group[usageTally]]{}, err
	}
	return grouped(q, by, aggregation[usageTally]{
		scope: history.Everything,
		add: func(f *Folded, into *groups[usageTally]) error {
			if by.byTime() && len(f.Points) > 0 {
				if err := checkBuckets("to", max(q.From, f.Points[0].At), to, event.Day); err != nil {
					return err
				}
			}
			u := usageWalk{Folded: f, by: by, into: into, prices: q.reader.config.Prices, readings: readingSpans(f.History, readingLasts.of(q), q.From, to)}
			u.walk(q.From, to)
			return nil
		},
		merge: func(into, from *usageTally) {
			for i, s := range from.sums {
				into.sums[i].merge(s)
			}
			into.changes = appendAll(into.changes, from.changes)
		},
		finish: func(t *usageTally) bool {
			for _, level := range levels(t.changes) {
				t.peak = max(t.peak, event.CountOf(level))
			}
			t.changes = nil
			// A pool of which only a poll at the very end is known has nothing to add up.
			return slices.ContainsFunc(t.sums[:], func(s sum) bool { return s.known })
		},
	})
}

// readingSpan is the time for which a reading holds.
type readingSpan struct {
	*history.Reading
	until event.Time
}

// readingSpans returns the readings that hold in [from, to). One ends at the next, when it
// is too old, or when the pool shrinks below the nodes that it counted.
func readingSpans(h *history.History, lasts event.Duration, from, to event.Time) (spans []readingSpan) {
	for i := max(0, h.ReadingAt(from)); i < len(h.Readings) && h.Readings[i].At < to; i++ {
		r := &h.Readings[i]
		until := r.At.Add(lasts)
		if i+1 < len(h.Readings) {
			until = min(until, h.Readings[i+1].At)
		}
		total := r.Sum().Total()
		for p := h.PointAt(r.At) + 1; p < len(h.Points) && h.Points[p].At < until; p++ {
			size := h.Points[p].Current.Total
			if h.Points[p].Status == event.Deleted || size.Known() && size < total && (p == 0 || size != h.Points[p-1].Current.Total) {
				until = h.Points[p].At
			}
		}
		spans = append(spans, readingSpan{r, until})
	}
	return spans
}

// usageWalk adds up one pool, in stretches of time that have one definition and lie in one period.
type usageWalk struct {
	*Folded
	by       grouping
	into     *groups[usageTally]
	prices   Prices
	readings []readingSpan

	// tally serves until periodEnd, while the definition stays.
	tally     *usageTally
	periodEnd event.Time
	// rates are the hourly prices by priority.
	rates [event.Spot + 1]sum
}

func (u *usageWalk) walk(from, to event.Time) {
	for i := max(0, u.PointAt(from)); i < len(u.Points) && max(from, u.Points[i].At) < to; {
		p := &u.Points[i]
		if p.Status == event.Deleted || !p.Current.Total.Known() && u.readings == nil || u.Definitions[p.Definition].Configured {
			i++
			continue
		}
		from = max(from, p.At)
		u.turnTo(p, from)
		n, until := u.tally.addSizes(u.Points[i:], from, min(to, u.periodEnd), !u.Definitions[p.Definition].Capped)
		if !u.by.pool || u.prices != nil || len(u.readings) > 0 {
			for j := i; j < i+n; j++ {
				u.addDetails(&u.Points[j], max(from, u.Points[j].At), min(until, u.Until(j)))
			}
		}
		if from, i = until, i+n; until < u.Until(i-1) {
			i-- // the point goes on past the period
		}
	}
}

func (u *usageWalk) turnTo(p *history.Point, at event.Time) {
	state := poolState{u.Folded, p}
	key := u.by.keyOf(u.Folded)
	u.by.setVMSize(&key, state.definition())
	key.unit = state.unit()
	u.periodEnd = u.by.setPeriod(&key, at)
	u.tally = u.into.at(&key)
	for priority := event.Dedicated; priority <= event.Spot && u.prices != nil; priority++ {
		u.rates[priority].value, u.rates[priority].known = u.prices(u.Name, state.definition().VMSize, priority)
	}
}

// nodesOf returns the part of a size with a priority. Where priorities are not told apart, all count as dedicated.
func nodesOf(size event.Size, priority event.Priority) int64 {
	if priority == event.Spot {
		return size.Spot.Int()
	}
	return size.Total.Int() - size.Spot.Int()
}

// addSizes adds the first points for as long as the pool lives and keeps its definition, and returns how many it took, and until when.
// It is most of the work, and calls nothing, so that its sums stay in registers.
func (t *usageTally) addSizes(points []history.Point, from, to event.Time, hasTarget bool) (n int, until event.Time) {
	var dedicated, spot, short sum
	var hours, below, above float64
	var peak event.Count
	for more := true; more; from = until {
		p := &points[n]
		n, until, more = n+1, to, false
		if n < len(points) && points[n].At < to {
			until, more = points[n].At, points[n].Definition == p.Definition && points[n].Status != event.Deleted
		}
		size := p.Current.Total
		if !size.Known() {
			continue
		}
		span, open := float64(until-from), until-min(until, max(from, p.OpenAt))
		if p.OpenAt == 0 {
			open = 0
		}
		hours, dedicated, spot = hours+float64(size.Int())*span, dedicated.plus(p.Current.Dedicated, span), spot.plus(p.Current.Spot, span)
		below, above = below+float64(size-p.Low)*float64(open), above+float64(p.High-size)*float64(open)
		short, peak = short.plus(p.Short, span), max(peak, size)
	}
	sized := peak.Known()
	t.peak, short.known = max(t.peak, peak), short.known && hasTarget
	for i, s := range [...]sum{{hours, sized}, {hours - below, sized}, {hours + above, sized}, dedicated, spot, short} {
		t.sums[sumHours+i].merge(s)
	}
	return n, until
}

// addDetails adds what only some questions need of a point.
func (u *usageWalk) addDetails(p *history.Point, start, end event.Time) {
	if size := p.Current.Total; size.Known() {
		if !u.by.pool {
			u.tally.changes = appendStep(u.tally.changes, start, end, size.Int())
		}
		for priority := event.Dedicated; priority <= event.Spot && u.prices != nil; priority++ {
			u.bill(priority, float64(nodesOf(p.Current, priority))*float64(end-start))
		}
	}
	u.addReadings(p, start, end)
}

// bill adds node time, or with a negative amount takes it back.
func (u *usageWalk) bill(priority event.Priority, amount float64) {
	if rate := u.rates[priority]; rate.known {
		u.tally.sums[sumUnpriced].add(0)
		if amount != 0 {
			u.tally.sums[sumCost].add(amount * rate.value)
		}
	} else {
		u.tally.sums[sumUnpriced].add(amount)
	}
}

func (u *usageWalk) addReadings(p *history.Point, start, end event.Time) {
	for len(u.readings) > 0 && u.readings[0].until <= start {
		u.readings = u.readings[1:]
	}
	for _, r := range u.readings {
		if r.At >= end {
			return
		}
		span := float64(min(r.until, end) - max(r.At, start))
		for i := range r.Parts {
			u.addPart(p, &r.Parts[i], span)
		}
	}
}

func (u *usageWalk) addPart(p *history.Point, part *event.Reading, span float64) {
	t := u.tally
	for state, count := range part.States {
		t.sums[state].addCount(count, span)
	}
	if u.prices == nil {
		return
	}
	priority := max(part.Priority, event.Dedicated)
	if rate := u.rates[priority]; rate.known {
		t.sums[sumIdleCost].addCount(part.States[event.Idle], span*rate.value)
		t.sums[sumUnusableCost].addCount(part.States[event.Unusable], span*rate.value)
	}
	// Nodes that are not billed come off the size, but only as far as the size includes them.
	if size := nodesOf(p.Current, priority); p.Current.Total.Known() {
		free := part.States[event.Preempted].Int() + part.Deallocated.Int() - max(0, part.States.Total().Int()-size)
		u.bill(priority, -float64(min(max(0, free), size))*span)
	}
}

func usageColumns() []table.Column[group[usageTally]] {
	type row = group[usageTally]
	hours := func(name, doc string, index int) table.Column[row] {
		return table.Numbers(name, doc, func(r *row) (float64, bool) {
			s := r.tally.sums[index]
			return max(0, s.value) / float64(event.Hour), s.known
		})
	}
	columns := append(keyColumns[usageTally](),
		table.Texts("unit", "what the hours are of", func(r *row) string { return r.unit }).Shown(),
		hours("node_hours", "the size over time, as reported", sumHours).Shown(),
		hours("node_hours_low", "with each resize at the smaller of the sizes before and after it", sumLow),
		hours("node_hours_high", "with each resize at the larger of the two", sumHigh),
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
		table.Numbers("cost", "with prices: of the priced hours, less pre-empted and deallocated nodes; null if none is priced", func(r *row) (float64, bool) {
			cost, unpriced := r.tally.sums[sumCost], r.tally.sums[sumUnpriced]
			return max(0, cost.value) / float64(event.Hour), cost.known || unpriced.known && unpriced.value == 0
		}).Shown(),
		hours("idle_cost", "with prices: the part of the cost that went on idle nodes", sumIdleCost).Shown(),
		hours("unusable_cost", "with prices: the part that went on unusable nodes", sumUnusableCost),
		hours("unpriced_hours", "with prices: node-hours that have no price, and are not in the cost", sumUnpriced).Shown(),
	)
}
