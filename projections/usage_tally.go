package projections

import (
	"cmp"
	"slices"

	"tidemark/eventstore/event"
	"tidemark/eventstore/price"
	"tidemark/projections/cost"
	"tidemark/projections/coverage"
	"tidemark/projections/fleet"
	"tidemark/projections/history"
)

// usageTally is what the pools of one row used.
type usageTally struct {
	// Node time is priced only at the end, so a cost is the same to the last digit however its time was cut.
	byRates []ratedSums
	// changes has the steps of each pool's size, if the peak is that of several pools together.
	changes []change
	// period is the row's, and uncovered has the times in which the scope of one of its pools was not covered, in any order.
	period    coverage.Span
	uncovered []coverage.Span
}

type ratedSums struct {
	rates cost.Rates
	cost.Sums
}

// sumsAt returns the sums of the time with some rates. The pointer lasts until the next call.
func (t *usageTally) sumsAt(rates cost.Rates) *cost.Sums {
	for i := len(t.byRates) - 1; i >= 0; i-- {
		if t.byRates[i].rates == rates {
			return &t.byRates[i].Sums
		}
	}
	t.byRates = append(t.byRates, ratedSums{rates: rates})
	return &t.byRates[len(t.byRates)-1].Sums
}

func (t *usageTally) merge(from *usageTally) {
	if t.byRates == nil || from.period.Since < t.period.Since {
		t.period = from.period
	}
	for i := range from.byRates {
		t.sumsAt(from.byRates[i].rates).Merge(&from.byRates[i].Sums)
	}
	t.changes = appendAll(t.changes, from.changes)
	t.uncovered = appendAll(t.uncovered, from.uncovered)
}

func (t *usageTally) appendRow(dst []UsageRow, key *GroupKey, priced bool) []UsageRow {
	var sums cost.Sums
	var bill cost.Bill
	for i := range t.byRates {
		sums.Merge(&t.byRates[i].Sums)
		if priced {
			bill.Add(&t.byRates[i].Sums, t.byRates[i].rates)
		}
	}
	// A pool of which only a poll at the very end is known has nothing to add up.
	if len(sums.Uncovered) == 0 && !slices.ContainsFunc(sums.Time[:], func(s cost.Sum) bool { return s.Known }) {
		return dst
	}
	for _, level := range levels(t.changes) {
		sums.Peak = max(sums.Peak, event.CountOf(level))
	}
	row := usageRowOf(key, &sums, &bill)
	if length := t.period.Length(); length > 0 {
		covered := coverage.Union(append(t.uncovered, sums.Uncovered...)).Outside(t.period)
		row.Covered = Amount{float64(covered.Length()) / float64(length), true}
	}
	return append(dst, row)
}

func amountOf(sum cost.Sum) Amount {
	value, known := sum.Hourly()
	return Amount{value, known}
}

func usageRowOf(key *GroupKey, sums *cost.Sums, bill *cost.Bill) UsageRow {
	hours, total := sums.Time[cost.Nodes], bill.Cost()
	row := UsageRow{
		GroupKey:       *key,
		Hours:          amountOf(hours),
		HoursLow:       amountOf(hours.Minus(sums.Time[cost.Below])),
		HoursHigh:      amountOf(hours.Plus(sums.Time[cost.Above])),
		AssumedHours:   amountOf(cost.Sum{Value: sums.Time[cost.Assumed].Value, Known: hours.Known}),
		DedicatedHours: amountOf(sums.Time[cost.Dedicated]),
		SpotHours:      amountOf(sums.Time[cost.Spot]),
		ShortHours:     amountOf(sums.Time[cost.Short]),
		Peak:           sums.Peak,
		Cost:           amountOf(total),
		CostLow:        amountOf(total.Minus(bill.Below)),
		CostHigh:       amountOf(total.Plus(bill.Above)),
		IdleCost:       amountOf(bill.Idle),
		UnusableCost:   amountOf(bill.Unusable),
		UnpricedHours:  amountOf(bill.Unpriced),
	}
	for state := range row.StateHours {
		row.StateHours[state] = amountOf(sums.Time[state])
	}
	return row
}

// usageAdder adds pools to the tallies of one question.
type usageAdder struct {
	by           Grouping
	window       coverage.Span
	readingLasts event.Duration
	prices       price.List
}

// need asks for the stored sums by day where they will do. The peak of several pools together takes their every step.
func (a *usageAdder) need() fleet.Need {
	return fleet.Need{
		Depth: history.Everything, From: a.window.Since, To: a.window.Until, AsOf: a.window.Until,
		Sums: a.by.Pool && a.readingLasts == cost.ReadingLasts && a.prices.ChangesOnlyAtMidnight(),
	}
}

func (a *usageAdder) add(f *fleet.Folded, into *groups[usageTally]) error {
	if a.by.byTime() && f.FirstEventAt != 0 {
		if err := checkBuckets("to", max(a.window.Since, f.FirstEventAt), a.window.Until, event.Day); err != nil {
			return err
		}
	}
	var tally *usageTally
	walk := cost.Walk{Window: a.window, ReadingLasts: a.readingLasts}
	walk.SumsAt = func(d *history.Definition, at event.Time) (*cost.Sums, event.Time) {
		var until event.Time
		tally, until = a.tallyAt(f, d, at, into)
		if a.prices == nil {
			return tally.sumsAt(cost.Rates{}), until
		}
		rates, ratesUntil := cost.RatesAt(a.prices, f.Subject(), d, at)
		return tally.sumsAt(rates), min(until, ratesUntil)
	}
	if !a.by.Pool {
		walk.OnSize = func(since, until event.Time, size int64) {
			tally.changes = appendStep(tally.changes, since, until, size)
		}
	}
	for _, part := range f.Before {
		if part.History != nil {
			walk.Add(part.History)
		}
		for i := range part.Days {
			sums, _ := walk.SumsAt(part.Days[i].Definition, part.Days[i].Start)
			sums.Merge(&part.Days[i].Sums)
		}
	}
	walk.Add(f.History)
	return nil
}

// tallyAt returns the tally of a pool's time under a definition, and when its period ends.
func (a *usageAdder) tallyAt(f *fleet.Folded, d *history.Definition, at event.Time, into *groups[usageTally]) (*usageTally, event.Time) {
	key := a.by.keyOf(f)
	a.by.setVMSize(&key, d)
	key.Unit = f.UnitOf(d)
	period := a.by.setPeriod(&key, at)
	tally := into.at(&key)
	if tally.byRates == nil {
		tally.period = period.Within(a.window)
		tally.uncovered = f.Coverage.AsOf(a.window.Until).Covered.Outside(tally.period)
		if tally.period.Since == 0 {
			tally.period.Since = min(f.FirstEventAt, cmp.Or(f.Coverage.First, event.Forever))
		}
	}
	return tally, period.Until
}
