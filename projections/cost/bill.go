package cost

import (
	"cmp"
	"encoding/json"

	"tidemark/eventstore/event"
	"tidemark/eventstore/price"
	"tidemark/projections/history"
)

// Rates are the hourly prices of a pool's nodes, indexed by event.Dedicated and event.Spot.
type Rates [event.Spot + 1]price.Rate

// NodeUnder adds what a definition says to what is known of a node from its pool and account.
func NodeUnder(d *history.Definition, node price.Node) price.Node {
	node.VMSize = d.VMSize
	node.Region = cmp.Or(OwnRegion(d), node.Region)
	node.OS = cmp.Or(setting[string](d, event.SettingOS), node.System.Traits().DefaultOS)
	node.Accelerator = setting[string](d, "accelerator_type")
	node.Accelerators = setting[int64](d, "accelerator_count")
	return node
}

// OwnRegion is empty unless a pool has a region that may differ from its account's.
func OwnRegion(d *history.Definition) string { return setting[string](d, event.SettingRegion) }

func setting[T string | int64](d *history.Definition, name string) (value T) {
	text := d.Setting(name)
	if text != "" {
		_ = json.Unmarshal([]byte(text), &value) // one of another type says nothing
	}
	return value
}

// RatesAt returns the prices of a node of either priority at a time, and when those may next change.
func RatesAt(prices *price.Book, node price.Node, at event.Time) (rates Rates, until event.Time) {
	until = event.Forever
	for node.Priority = event.Dedicated; node.Priority <= event.Spot; node.Priority++ {
		rate, changes := prices.Rate(node, at)
		rates[node.Priority] = rate
		until = min(until, changes)
	}
	return rates, until
}

// Currency returns the currency under which some node time is counted: that of its first priced nodes.
// It is not known if neither priority has a price.
func (r *Rates) Currency(sums *Sums) (currency string, known bool) {
	dedicated := r[event.Dedicated]
	spot := r[event.Spot]
	onlySpot := sums.ByPriority[event.Dedicated].IsZero() && !sums.ByPriority[event.Spot].IsZero()
	if !dedicated.Known || onlySpot && spot.Known {
		return spot.Currency, spot.Known
	}
	return dedicated.Currency, true
}

// Bill is what some node time costs, in one currency.
type Bill struct {
	Billable
	// AtListPrices is the part of Billed that rests on list prices, and Backdated the part of that from before they were fetched.
	AtListPrices, Backdated Sum
	// ByPriority has the parts of Billed.
	ByPriority [event.Spot + 1]Sum
	// Unpriced is the node time that has no price, and Missing says why.
	Unpriced Sum
	Missing  price.Missing
}

// Add prices the time of the nodes of one priority.
func (b *Bill) Add(priority event.Priority, used Billable, rate price.Rate) {
	if !rate.Known {
		b.Unpriced.addScaled(used.Billed, 1)
		if used.Billed.Value > 0 {
			b.Missing |= rate.Missing
		}
		return
	}
	b.Unpriced.addScaled(used.Billed, 0)
	used.Billed.Known = used.Billed.Value != 0 // a price for nodes that the pool never had prices nothing
	b.addScaled(&used, rate.Price)
	b.ByPriority[priority].addScaled(used.Billed, rate.Price)
	if rate.IsList {
		b.AtListPrices.addScaled(used.Billed, rate.Price)
	}
	if rate.Backdated {
		b.Backdated.addScaled(used.Billed, rate.Price)
	}
}

// Cost is 0 where there were no hours, and null where there were only unpriced ones.
func (b *Bill) Cost() Sum {
	cost := b.Billed
	cost.Known = cost.Known || b.Unpriced.Known && b.Unpriced.Value == 0
	return cost
}
