package projections

import (
	"cmp"

	"tidemark/eventstore/event"
	"tidemark/projections/cost"
	"tidemark/projections/coverage"
	"tidemark/projections/fleet"
)

// usageTally is what the pools of one row used.
type usageTally struct {
	// Node time is priced only at the end, so a cost is the same to the last digit however its time was cut.
	byRates []ratedSums
	// period is the row's, and uncovered has the times in which the scope of one of its pools was not covered.
	period    coverage.Span
	uncovered coverage.Spans
	// lastPool is the one that was added last.
	lastPool *fleet.Pool
}

func (t *usageTally) reset() { *t = usageTally{byRates: t.byRates[:0], uncovered: t.uncovered[:0]} }

// addPool notes when a pool's scope was not covered within the row's period, as judged at a time.
func (t *usageTally) addPool(f *fleet.Folded, period coverage.Span, asOf event.Time) {
	covered := f.Coverage.AsOf(asOf).Covered
	for since := covered.FirstOutside(period.Since); since < period.Until; {
		until := min(covered.FirstInside(since), period.Until)
		t.uncovered = t.uncovered.Insert(coverage.Span{Since: since, Until: until})
		since = covered.FirstOutside(until)
	}
	if period.Since == 0 {
		period.Since = min(f.FirstEventAt, cmp.Or(f.Coverage.First, event.Forever))
	}
	if t.lastPool == nil || period.Since < t.period.Since {
		t.period = period
	}
	t.lastPool = f.Pool
}

type ratedSums struct {
	rates cost.Rates
	cost.Sums
	work workSums
	// sizes is set only if the peak is that of several pools together.
	sizes levels
}

func (s *ratedSums) merge(from *ratedSums) {
	s.Merge(&from.Sums)
	s.work.merge(&from.work)
	s.sizes.merge(&from.sizes)
}

// sumsAt returns the sums of the time with some rates. The pointer lasts until the next call.
func (t *usageTally) sumsAt(rates *cost.Rates) *ratedSums {
	for i := len(t.byRates) - 1; i >= 0; i-- {
		if t.byRates[i].rates == *rates {
			return &t.byRates[i]
		}
	}
	t.byRates = append(t.byRates, ratedSums{rates: *rates})
	return &t.byRates[len(t.byRates)-1]
}

func (t *usageTally) merge(from *usageTally) {
	if t.byRates == nil || from.period.Since < t.period.Since {
		t.period = from.period
	}
	for i := range from.byRates {
		t.sumsAt(&from.byRates[i].rates).merge(&from.byRates[i])
	}
	for _, span := range from.uncovered {
		t.uncovered = t.uncovered.Insert(span)
	}
}

// appendRows adds a row for each currency.
func (t *usageTally) appendRows(dst []UsageRow, key *GroupKey, priced bool) []UsageRow {
	var room [1]currencyShare // most tallies have one currency
	shares := splitByCurrency(room[:0], t.byRates, priced)
	for i := range shares {
		share := &shares[i]
		if share.isEmpty() || key.Priority != 0 && share.isZero() {
			continue
		}
		for _, level := range share.sizes.each {
			share.Peak = max(share.Peak, event.CountOf(level))
		}
		row := usageRowOf(key, share)
		length := t.period.Length()
		if length > 0 {
			covered := length - coverage.Union(append(share.Uncovered, t.uncovered...)).LengthIn(t.period)
			row.Covered = Amount{float64(covered) / float64(length), true}
		}
		dst = append(dst, row)
	}
	return dst
}

func amountOf(sum cost.Sum) Amount {
	value, known := sum.Hourly()
	return Amount{value, known}
}

func usageRowOf(key *GroupKey, share *currencyShare) UsageRow {
	sums, bill := &share.Sums, &share.bill
	hours := sums.Time[cost.Nodes]
	total := bill.Cost()
	high := hours.Plus(sums.Time[cost.Above])
	row := UsageRow{
		GroupKey:         *key,
		Hours:            amountOf(hours),
		HoursLow:         amountOf(hours.Minus(sums.Time[cost.Below])),
		HoursHigh:        amountOf(high),
		AssumedHours:     amountOf(cost.Sum{Value: sums.Time[cost.Assumed].Value, Known: hours.Known}),
		LapsedHours:      amountOf(cost.Sum{Value: sums.Time[cost.Lapsed].Value, Known: high.Known}),
		DedicatedHours:   amountOf(sums.Time[cost.Dedicated]),
		SpotHours:        amountOf(sums.Time[cost.Spot]),
		ShortHours:       amountOf(sums.Time[cost.Short]),
		Peak:             sums.Peak,
		Cost:             amountOf(total),
		CostLow:          amountOf(total.Minus(bill.Below)),
		CostHigh:         amountOf(total.Plus(bill.Above)),
		IdleCost:         amountOf(bill.Idle),
		UnusableCost:     amountOf(bill.Unusable),
		UnpricedHours:    amountOf(bill.Unpriced),
		Currency:         share.currency,
		ListCost:         amountOf(cost.Sum{Value: bill.AtListPrices.Value, Known: total.Known}),
		BackdatedCost:    amountOf(cost.Sum{Value: bill.Backdated.Value, Known: total.Known}),
		Missing:          bill.Missing,
		DedicatedCost:    amountOf(cost.Sum{Value: bill.ByPriority[event.Dedicated].Value, Known: total.Known}),
		SpotCost:         amountOf(cost.Sum{Value: bill.ByPriority[event.Spot].Value, Known: total.Known}),
		SlotHours:        amountOf(share.work.slots),
		IdleHoursByTasks: amountOf(share.work.idle),
	}
	offered := share.work.offered.Value
	if offered > 0 && !share.work.parted {
		row.Utilization = Amount{min(1, share.work.filled.Value/offered), true}
	}
	row.Preemptions = amountOf(sums.Time[cost.Preemptions])
	watched := sums.Time[cost.WatchedSpot].Value
	if watched > 0 {
		row.Preemptions.Known = true
		row.PreemptionRate = Amount{sums.Time[cost.Preemptions].Value / watched, true}
	}
	for state := range row.StateHours {
		row.StateHours[state] = amountOf(sums.Time[state])
	}
	return row
}
