package cost

import (
	"encoding/json"

	"tidemark/eventstore/event"
	"tidemark/eventstore/price"
	"tidemark/projections/history"
)

// Rates are the hourly prices of a pool's nodes, indexed by event.Dedicated and event.Spot.
type Rates [event.Spot + 1]Sum

// RatesAt returns the prices of a pool's nodes at a time, and when those may next change.
func RatesAt(prices price.List, pool event.Subject, d *history.Definition, at event.Time) (rates Rates, until event.Time) {
	node := price.Node{System: pool.System, Account: pool.Account, Pool: pool.Pool, VMSize: d.VMSize}
	// A setting that is not there leaves its field empty.
	_ = json.Unmarshal([]byte(d.Setting("accelerator_type")), &node.Accelerator)
	_ = json.Unmarshal([]byte(d.Setting("accelerator_count")), &node.Accelerators)
	until = event.Forever
	for node.Priority = event.Dedicated; node.Priority <= event.Spot; node.Priority++ {
		rate, changes, known := prices.Hourly(node, at)
		rates[node.Priority] = Sum{rate, known}
		until = min(until, changes)
	}
	return rates, until
}

// Bill is what some node time costs.
type Bill struct {
	Billable
	// Unpriced is the node time that has no price.
	Unpriced Sum
}

// Add prices some sums.
func (b *Bill) Add(sums *Sums, rates Rates) {
	for priority := event.Dedicated; priority <= event.Spot; priority++ {
		used, rate := sums.ByPriority[priority], rates[priority]
		if !rate.Known {
			b.Unpriced.addScaled(used.Billed, 1)
			continue
		}
		b.Unpriced.addScaled(used.Billed, 0)
		used.Billed.Known = used.Billed.Value != 0 // a price for nodes that the pool never had prices nothing
		b.addScaled(&used, rate.Value)
	}
}

// Merge adds another bill.
func (b *Bill) Merge(other *Bill) {
	b.addScaled(&other.Billable, 1)
	b.Unpriced.addScaled(other.Unpriced, 1)
}

// Cost is 0 where there were no hours, and null where there were only unpriced ones.
func (b *Bill) Cost() Sum {
	cost := b.Billed
	cost.Known = cost.Known || b.Unpriced.Known && b.Unpriced.Value == 0
	return cost
}
