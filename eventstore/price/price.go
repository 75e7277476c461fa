// Package price holds hourly prices, and finds the one for a node.
package price

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"tidemark/eventstore/event"
)

// Rule gives the hourly price of the nodes that it selects. It is the document of an event.Price.
type Rule struct {
	Selector
	// The price is in force from From, and before Until.
	From, Until event.Time
	Price       float64
	// Currency is an ISO 4217 code, a sign that several currencies share, or empty.
	Currency string
	// IsList marks a list price of Azure's. Its selector names a VM size, a region, an OS and a priority, and nothing else.
	IsList bool
}

// Key is what a later rule of a user's shares with the one that it replaces.
type Key struct {
	Selector
	From event.Time
}

// Key returns the rule's key.
func (r *Rule) Key() Key { return Key{r.Selector, r.From} }

// document is a Rule as it is stored.
type document struct {
	Selector
	Priority string    `json:"priority,omitempty"`
	From     time.Time `json:"from,omitzero"`
	Until    time.Time `json:"until,omitzero"`
	Price    float64   `json:"price"`
	Currency string    `json:"currency,omitempty"`
	IsList   bool      `json:"list,omitempty"`
}

// MarshalJSON writes the rule's document.
func (r *Rule) MarshalJSON() ([]byte, error) {
	d := document{Selector: r.Selector, Priority: r.PriorityName(), Price: r.Price, Currency: r.Currency, IsList: r.IsList}
	if r.From != 0 {
		d.From = r.From.UTC()
	}
	// JSON has no time after the year 9999, whose last day is how ledgers say "for ever".
	if r.Until.UTC().Year() <= lastYear {
		d.Until = r.Until.UTC()
	}
	return json.Marshal(d)
}

const lastYear = 9999

// UnmarshalJSON reads the rule's document.
func (r *Rule) UnmarshalJSON(data []byte) error {
	var d document
	if err := json.Unmarshal(data, &d); err != nil {
		return err
	}
	*r = Rule{Selector: d.Selector, Until: event.Forever, Price: d.Price, Currency: d.Currency, IsList: d.IsList}
	if !d.From.IsZero() {
		r.From = event.TimeOf(d.From)
	}
	if !d.Until.IsZero() {
		r.Until = event.TimeOf(d.Until)
	}
	switch d.Priority {
	case "":
	case event.Dedicated.String():
		r.Priority = event.Dedicated
	case event.Spot.String(), lowPriority:
		r.Priority = event.Spot
		r.LowPriority = d.Priority == lowPriority
	default:
		return fmt.Errorf("there is no priority %q", d.Priority)
	}
	return nil
}

// List is a price list, in the order of its file.
type List []Rule

// find returns the rule for a normalized node at a time, or nil, and when that may next change.
// Of the rules in force the most specific wins, then the one that began last, then the first.
func (l List) find(node *Node, at event.Time) (best *Rule, until event.Time) {
	until = event.Forever
	var bestRank rank
	for i := range l {
		r := &l[i]
		if r.Until <= at {
			continue
		}
		rank := r.rank(node)
		if slices.Contains(rank[:], mismatch) {
			continue
		}
		if r.From > at {
			until = min(until, r.From)
			continue
		}
		order := slices.Compare(rank[:], bestRank[:])
		if best == nil || order > 0 || order == 0 && r.From > best.From {
			best = r
			bestRank = rank
		}
	}
	if best != nil {
		until = min(until, best.Until)
	}
	return best, until
}
