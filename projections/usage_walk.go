package projections

import (
	"encoding/json"

	"tidemark/eventstore/event"
	"tidemark/eventstore/price"
	"tidemark/projections/coverage"
	"tidemark/projections/fleet"
	"tidemark/projections/history"
)

// usageWalk adds up one pool, in stretches of time that have one definition, one period and one price.
type usageWalk struct {
	*fleet.Folded
	by       Grouping
	into     *groups[usageTally]
	window   coverage.Span
	prices   price.List
	readings []readingSpan

	// tally and rates serve for one definition, in the stretch in hand.
	definition int32
	stretch    coverage.Span
	tally      *usageTally
	// rates are the hourly prices by priority.
	rates [event.Spot + 1]sum
}

func (u *usageWalk) walk() {
	for i := max(0, u.PointAt(u.window.Since)); i < len(u.Points) && u.Points[i].At < u.window.Until; i++ {
		p := &u.Points[i]
		if !u.addsUp(p) {
			continue
		}
		until := min(u.Until(i), u.window.Until)
		for since := max(p.At, u.window.Since); since < until; since = u.stretch.Until {
			u.enter(p.Definition, since)
			u.addPoint(p, since, min(until, u.stretch.Until))
		}
	}
	doubts := u.DoubtsFrom(u.window.Since)
	for i := 0; i < len(doubts) && doubts[i].Since < u.window.Until; i++ {
		u.addDoubt(&doubts[i])
	}
}

func (u *usageWalk) addsUp(p *history.Point) bool {
	hasCounts := p.Current.Total.Known() || len(u.readings) > 0
	return hasCounts && !p.Gone() && p.Status != event.Failed && !u.Definitions[p.Definition].Configured
}

// enter makes the stretch in hand the one with a definition at a time.
func (u *usageWalk) enter(definition int32, at event.Time) {
	if definition != u.definition || at < u.stretch.Since || at >= u.stretch.Until {
		u.startStretch(definition, at)
	}
}

func (u *usageWalk) startStretch(definition int32, at event.Time) {
	d := &u.Definitions[definition]
	key := u.by.keyOf(u.Folded)
	u.by.setVMSize(&key, d)
	key.Unit = u.UnitOf(d)
	period := u.by.setPeriod(&key, at)
	u.definition, u.stretch = definition, coverage.Span{Since: at, Until: period.Until}
	u.tally = u.into.at(&key)
	if !u.tally.hasPeriod {
		u.startTally(period.Within(u.window))
	}
	if u.prices == nil {
		return
	}
	node := price.Node{System: u.System, Account: u.Account, Pool: u.Name, VMSize: d.VMSize}
	// A setting that is not there leaves its field empty.
	_ = json.Unmarshal([]byte(d.Setting("accelerator_type")), &node.Accelerator)
	_ = json.Unmarshal([]byte(d.Setting("accelerator_count")), &node.Accelerators)
	for node.Priority = event.Dedicated; node.Priority <= event.Spot; node.Priority++ {
		rate, until, known := u.prices.Hourly(node, at)
		u.rates[node.Priority] = sum{rate, known}
		u.stretch.Until = min(u.stretch.Until, until)
	}
}

// startTally notes the period of a row, and when in it the pool's scope was not covered.
func (u *usageWalk) startTally(period coverage.Span) {
	t := u.tally
	t.hasPeriod, t.period = true, period
	t.uncovered = u.Coverage.AsOf(u.window.Until).Covered.Outside(period)
	if period.Since == 0 {
		t.period.Since = u.Points[0].At
		if u.Coverage.First != 0 {
			t.period.Since = min(t.period.Since, u.Coverage.First)
		}
	}
}

// nodesOf returns the part of a size with a priority. Where priorities are not told apart, all count as dedicated.
func nodesOf(size event.Size, priority event.Priority) int64 {
	if priority == event.Spot {
		return size.Spot.Int()
	}
	return size.Total.Int() - size.Spot.Int()
}

func (u *usageWalk) addPoint(p *history.Point, since, until event.Time) {
	t, span := u.tally, float64(until-since)
	if size := p.Current.Total; size.Known() {
		t.sums[sumHours].addCount(size, span)
		t.sums[sumDedicated].addCount(p.Current.Dedicated, span)
		t.sums[sumSpot].addCount(p.Current.Spot, span)
		if !u.Definitions[p.Definition].Capped {
			t.sums[sumShort].addCount(p.Short, span)
		}
		t.peak = max(t.peak, size)
		if !u.by.Pool {
			t.changes = appendStep(t.changes, since, until, size.Int())
		}
		for priority := event.Dedicated; priority <= event.Spot && u.prices != nil; priority++ {
			u.bill(priority, float64(nodesOf(p.Current, priority))*span)
		}
	}
	if len(u.readings) > 0 {
		u.addReadings(p, since, until)
	}
}

// addDoubt adds how far the bounds lie from the size that was counted.
func (u *usageWalk) addDoubt(d *history.Doubt) {
	var size event.Size
	point := d.Point
	if point >= 0 {
		size = u.Points[point].Current
	}
	// Before a pool is first seen, it is taken to be set up as it then is.
	if point < 0 || u.Points[point].Status == event.Deleted && int(point)+1 < len(u.Points) {
		point++
	}
	definition := u.Points[point].Definition
	if u.Definitions[definition].Configured {
		return
	}
	span := d.Within(u.window)
	for since := span.Since; since < span.Until; since = u.stretch.Until {
		u.enter(definition, since)
		u.addBounds(d, size, coverage.Span{Since: since, Until: min(span.Until, u.stretch.Until)})
	}
}

func (u *usageWalk) addBounds(d *history.Doubt, size event.Size, span coverage.Span) {
	t, length := u.tally, float64(span.Length())
	if d.Uncovered {
		t.uncovered, t.unbounded = append(t.uncovered, span), true
	}
	if d.Low == d.High {
		return
	}
	if d.Assumed {
		t.sums[sumAssumed].addCount(size.Total, length)
	}
	t.sums[sumBelow].add(float64(size.Total.Int()-d.Low.Total.Int()) * length)
	t.sums[sumAbove].add(float64(d.High.Total.Int()-size.Total.Int()) * length)
	if u.prices == nil {
		return
	}
	low := [...]event.Count{event.Dedicated: d.Low.Dedicated, event.Spot: d.Low.Spot}
	high := [...]event.Count{event.Dedicated: d.High.Dedicated, event.Spot: d.High.Spot}
	for priority := event.Dedicated; priority <= event.Spot; priority++ {
		if rate := u.rates[priority]; rate.known && high[priority].Int() > 0 {
			counted := nodesOf(size, priority)
			t.sums[sumCostBelow].add(float64(counted-low[priority].Int()) * length * rate.value)
			t.sums[sumCostAbove].add(float64(high[priority].Int()-counted) * length * rate.value)
		}
	}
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
			if h.Points[p].Gone() || size.Known() && size < total && (p == 0 || size != h.Points[p-1].Current.Total) {
				until = h.Points[p].At
			}
		}
		spans = append(spans, readingSpan{r, until})
	}
	return spans
}
