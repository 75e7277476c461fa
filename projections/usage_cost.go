package projections

import (
	"slices"
	"sync"

	"tidemark/eventstore/event"
	"tidemark/eventstore/price"
	"tidemark/projections/cost"
)

// currencyShare is the part of a tally that is paid for in one currency.
type currencyShare struct {
	currency string
	ratedSums
	bill cost.Bill
}

// isEmpty is true of a pool of which only a poll at the very end is known.
func (s *currencyShare) isEmpty() bool {
	hasTime := slices.ContainsFunc(s.Time[:], func(sum cost.Sum) bool { return sum.Known })
	return !hasTime && len(s.Uncovered) == 0 && s.bill.IsZero() && s.work.slots.Value == 0
}

// isZero is true of a priority of which a pool neither had nor wanted any node.
func (s *currencyShare) isZero() bool {
	hasTime := slices.ContainsFunc(s.Time[:], func(sum cost.Sum) bool { return sum.Value != 0 })
	return !hasTime && s.bill.IsZero() && s.work.slots.Value == 0
}

// currencyShares are in the order of their currencies.
type currencyShares []currencyShare

// with returns the shares with one for a currency, and its index.
func (shares currencyShares) with(currency string) (currencyShares, int) {
	i := 0
	for i < len(shares) && shares[i].currency < currency {
		i++
	}
	if i == len(shares) || shares[i].currency != currency {
		shares = slices.Insert(shares, i, currencyShare{currency: currency})
	}
	return shares, i
}

// splitByCurrency prices sums, and counts each hour in one of the shares, which it adds to an empty list.
// Where a pool pays for its dedicated and its Spot nodes in two currencies, the second gets only the cost.
func splitByCurrency(shares currencyShares, all []ratedSums, priced bool) currencyShares {
	ofUnpriced := onlyCurrency(all)
	for i := range all {
		sums := &all[i]
		home, known := sums.rates.Currency(&sums.Sums)
		if !known {
			home = ofUnpriced
		}
		var share int
		shares, share = shares.with(home)
		shares[share].merge(sums)
		for priority := event.Dedicated; priced && priority <= event.Spot; priority++ {
			used := sums.ByPriority[priority]
			rate := sums.rates[priority]
			switch {
			case !rate.Known || rate.Currency == home:
				shares, share = shares.with(home)
			case !used.IsZero():
				shares, share = shares.with(rate.Currency)
			default:
				continue
			}
			shares[share].bill.Add(priority, used, rate)
		}
	}
	return shares
}

// onlyCurrency returns the currency of all the priced sums, or "" if they have several.
func onlyCurrency(all []ratedSums) (only string) {
	found := false
	for i := range all {
		currency, known := all[i].rates.Currency(&all[i].Sums)
		switch {
		case known && found && currency != only:
			return ""
		case known:
			only = currency
			found = true
		}
	}
	return only
}

// costCaveats collects what a reader of some costs must know.
type costCaveats struct {
	mu                sync.Mutex
	listed, backdated bool
	missing           price.Missing
}

func (c *costCaveats) note(rows []UsageRow) {
	for i := range rows {
		row := &rows[i]
		if row.ListCost.Value > 0 || row.BackdatedCost.Value > 0 || row.Missing != 0 {
			c.add(row)
		}
	}
}

func (c *costCaveats) add(row *UsageRow) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.listed = c.listed || row.ListCost.Value > 0
	c.backdated = c.backdated || row.BackdatedCost.Value > 0
	c.missing |= row.Missing
}

var unpricedAdvice = []struct {
	missing price.Missing
	text    string
}{
	{price.NoVMSize, "their VM size is not known: load a poll of their pools, or give a price by pool"},
	{price.NoRegion, "their region is not known: load a reply about their account, or give a price with no region"},
	{price.NoOS, "their operating system is not known: load a poll of their pools, or give a price with no os"},
	{price.NoPrice, "no price is for their VM size and priority at that time: see usage --by vm_size, and prices"},
}

func (c *costCaveats) remark(q *query) {
	if c.listed {
		q.note("the list cost is at Azure's list prices, without your discounts, disks and network")
	}
	if c.backdated {
		q.note("the backdated cost is at list prices that were fetched later, and may have been different then")
	}
	for _, advice := range unpricedAdvice {
		if c.missing&advice.missing != 0 {
			q.note("some hours are unpriced because %s", advice.text)
		}
	}
}
