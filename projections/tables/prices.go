package tables

import (
	"context"

	"tidemark/eventstore/event"
	"tidemark/projections"
	"tidemark/projections/table"
)

// Prices lists the prices in force.
var Prices = &Table{
	Name:    "prices",
	Summary: "the hourly prices that usage goes by",
	About: "One row per price: first your own, the latest load first, and then Azure's list prices, which yours outrank. " +
		"A column that is null sets no limit. Add prices with prices load or prices fetch, and withdraw them with retract.",
	Params:  []*Param{sortParam, KnownAtParam},
	Shapes:  []Shape{shapeOf(pricesColumns(), askPrices)},
	Priced:  true,
	isLight: always,
}

func askPrices(_ context.Context, r *Request) (*projections.Answer[projections.PriceRow], error) {
	return r.View.Prices()
}

func priceSource(r *projections.PriceRow) string {
	if r.Document.IsList {
		return "list"
	}
	return "own"
}

func priceStatedAt(r *projections.PriceRow) event.Time {
	if r.Position == 0 {
		return 0
	}
	return r.At
}

func pricesColumns() []table.Column[projections.PriceRow] {
	type row = projections.PriceRow
	return []table.Column[row]{
		table.Texts("source", "own, or list for one of Azure's list prices", priceSource).Shown(),
		table.Texts("system", systemDoc, func(r *row) string { return string(r.Document.System) }).Shown(),
		table.Texts("account", "a short name, a host, a full scope or a glob", func(r *row) string { return r.Document.Account }).Shown(),
		table.Texts("cluster", "an account in HPC Pack, and a pool elsewhere", func(r *row) string { return r.Document.Cluster }).Shown(),
		table.Texts("pool", "a name or a glob", func(r *row) string { return r.Document.Pool }).Shown(),
		table.Texts("pool_or_size", "from a file with one column for both", func(r *row) string { return r.Document.PoolOrSize }).Shown(),
		table.Texts("vm_size", "a name or a glob", func(r *row) string { return r.Document.VMSize }).Shown(),
		table.Texts("accelerator", "its type without the brand, or none", func(r *row) string { return r.Document.Accelerator }).Shown(),
		table.IDs("accelerator_count", "how many the node has", func(r *row) int64 { return r.Document.Accelerators }).Shown(),
		table.Texts("region", "without spaces or hyphens", func(r *row) string { return r.Document.Region }).Shown(),
		table.Texts("os", "linux or windows", func(r *row) string { return r.Document.OS }).Shown(),
		table.Texts("priority", "dedicated, spot or, in a list price, low_priority",
			func(r *row) string { return r.Document.PriorityName() }).Shown(),
		table.Times("from", "when it begins; the first list price of a node also serves for earlier times",
			func(r *row) event.Time { return r.Document.From }).Shown(),
		table.Times("until", "the first moment at which it no longer holds",
			func(r *row) event.Time { return r.Document.Until }).Shown(),
		table.Numbers("price", "for one node and hour", func(r *row) (float64, bool) { return r.Document.Price, true }).Shown().WithAllDecimals(),
		table.Texts("currency", "its code, or a sign that several share", func(r *row) string { return r.Document.Currency }).Shown(),
		table.Times("stated_at", "when it was loaded or fetched; null for a row of --prices", priceStatedAt),
		table.IDs("import", "the import that stored it", func(r *row) int64 { return r.Import }).Shown(),
		table.IDs("position", "of its event", func(r *row) int64 { return r.Position }),
	}
}
