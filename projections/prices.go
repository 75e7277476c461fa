package projections

import (
	"context"
	"maps"
	"slices"

	"tidemark/eventstore/event"
	"tidemark/eventstore/price"
	"tidemark/projections/cost"
	"tidemark/projections/fleet"
	"tidemark/projections/history"
	"tidemark/projections/table"
)

// WithPrices returns the view with other prices in the place of its Reader's. They outrank those in the store.
func (v *View) WithPrices(given price.List) *View {
	priced := *v
	priced.prices = price.NewCache(given)
	return &priced
}

// priceBook returns nil if the view has no prices.
func (v *View) priceBook() (*price.Book, error) {
	book, err := v.prices.At(v.Log)
	if err != nil || book.Empty() {
		return nil, err
	}
	return book, nil
}

// Priced reports whether the view has prices.
func (v *View) Priced() bool {
	book, _ := v.priceBook() // a question that needs them reports the error
	return book != nil
}

// PriceRow is a price in force.
type PriceRow = price.Statement

// Prices gives the user's own prices, and then the list prices.
func (v *View) Prices() (*Answer[PriceRow], error) {
	book, err := v.prices.At(v.Log)
	if err != nil {
		return nil, err
	}
	return newAnswer(v.newQuery(Filter{}, Window{}), table.Of(book.Statements()), nil)
}

// nodeOf returns what a pool and its account say of its nodes.
func nodeOf(pools *fleet.Fleet, f *fleet.Folded) (price.Node, error) {
	scope, err := pools.ScopeOf(f.Pool)
	if err != nil {
		return price.Node{}, err
	}
	region, err := scope.Region()
	if err != nil {
		return price.Node{}, err
	}
	mode, err := scope.AllocationMode()
	return price.Node{System: f.System, Account: f.Account, Pool: f.Name, Region: region, PaysSpot: mode == event.UserSubscription}, err
}

// Machines returns, in order, those that any pool has ever had and that can have a list price.
func (r *Reader) Machines(ctx context.Context) ([]price.Machine, error) {
	v, err := r.Present()
	if err != nil {
		return nil, err
	}
	systems := slices.DeleteFunc(slices.Clone(event.Systems), func(s event.System) bool { return !s.Traits().HasListPrices })
	q := v.newQuery(Filter{Systems: systems}, Window{})
	need := fleet.Need{Depth: history.Everything, To: event.Forever, Sums: true}
	source, err := perPool(q, need, func(dst []price.Machine, f *fleet.Folded) ([]price.Machine, error) {
		definitions, err := definitionsOf(f)
		if err != nil {
			return dst, err
		}
		node, err := nodeOf(v.fleet, f)
		for _, d := range definitions {
			if d.VMSize != "" {
				dst = append(dst, cost.NodeUnder(d, node).Machine())
			}
		}
		return dst, err
	})
	answer, err := newAnswer(q, source, err)
	if err != nil {
		return nil, err
	}
	machines := map[price.Machine]bool{}
	err = answer.Each(ctx, func(m *price.Machine) { machines[*m] = true })
	return slices.SortedFunc(maps.Keys(machines), price.Machine.Compare), err
}

// definitionsOf returns those of a history and of the periods before it.
func definitionsOf(f *fleet.Folded) ([]*history.Definition, error) {
	var definitions []*history.Definition
	addAll := func(h *history.History) {
		for i := range h.Definitions {
			definitions = append(definitions, &h.Definitions[i])
		}
	}
	var days cost.DayReader
	for _, part := range f.Before {
		if part.History != nil {
			addAll(part.History)
		}
		err := days.Each(part.Days, func(day *cost.Day) { definitions = append(definitions, day.Definition) })
		if err != nil {
			return nil, err
		}
	}
	addAll(f.History)
	return slices.Compact(definitions), nil
}
