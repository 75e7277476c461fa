package tables

import (
	"context"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"

	"tidemark/eventstore/event"
	"tidemark/projections"
	"tidemark/projections/table"
)

// Usage is node-hours and cost.
var Usage = &Table{
	Name:    "usage",
	Summary: "node-hours and, with prices, cost",
	About: "One row per group, unit and currency, since neither units nor currencies are added together. " +
		"The window ends by default at the store's newest event or poll, not today. " +
		"Pools that have lapsed, or whose size is only configured, add nothing. Hours with no price are counted as unpriced, never as free. " +
		"Every grouping adds up to the same total: what has no job or no label is a row of its own. " +
		"The terminal shows the bounds and the covered share where they matter.",
	Params: withFilters(labelParam, timezoneParam, fromParam, toParam, byParam(usageKeys), readingLastsParam),
	Shapes: []Shape{groupedShapeOf(usageColumns, askUsage).omitting(usageOmits)},
	Priced: true,

	readsTasks: true,
	readsSums:  true,
}

func askUsage(ctx context.Context, r *Request) (*projections.Answer[projections.UsageRow], error) {
	question := projections.UsageQuestion{Filter: r.Filter, Window: r.Window, By: r.grouping(), Labels: r.labels, Thresholds: r.thresholds}
	return r.View.Usage(ctx, question)
}

func usageOmits(r *Request) []string {
	omitted := r.unusedKeys(usageKeys)
	if !r.View.Priced() {
		omitted = append(omitted, "cost", "cost_low", "cost_high", "idle_cost", "unusable_cost", "unpriced_hours",
			"currency", "list_cost", "backdated_cost", "unpriced_reason", "dedicated_cost", "spot_cost")
	}
	return omitted
}

// The terminal shows how sure a figure is if less than wellCovered is covered, or a bound is more than closeBounds from it.
const (
	wellCovered = 0.99
	closeBounds = 0.05
)

// isUnsure returns a test of whether a batch has a row whose figure needs its bounds beside it.
func isUnsure(figure string) func(arrow.Record) bool {
	return func(record arrow.Record) bool {
		values := columnOf[*array.Float64](record, figure)
		low := columnOf[*array.Float64](record, figure+"_low")
		high := columnOf[*array.Float64](record, figure+"_high")
		covered := columnOf[*array.Float64](record, "covered")
		for i := range values.Len() {
			value := values.Value(i)
			if covered.Value(i) < wellCovered || max(value-low.Value(i), high.Value(i)-value) > closeBounds*value {
				return true
			}
		}
		return false
	}
}

func usageColumns(request *Request) []table.Column[projections.UsageRow] {
	type row = projections.UsageRow
	type amount = projections.Amount
	figures := func(name, doc string, get func(*row) amount) table.Column[row] {
		return table.Numbers(name, doc, func(r *row) (float64, bool) {
			a := get(r)
			return a.Value, a.Known
		})
	}
	amounts := func(name, doc string, get func(*row) amount) table.Column[row] {
		return figures(name, doc, get).Totalled(table.Summed)
	}
	unsureHours := isUnsure("node_hours")
	unsureCost := isUnsure("cost")
	job := table.Texts("job", "with --by job: null for the rest of the pools' time", func(r *row) string { return r.Job }).Shown()
	columns := append(keyColumns(request, func(r *row) *projections.GroupKey { return &r.GroupKey }, job),
		table.Texts("priority", "with --by priority: dedicated or spot", func(r *row) string { return r.Priority.String() }).Shown(),
		table.Texts("unit", "what the hours are of", func(r *row) string { return r.Unit }).Shown().Totalled(table.Unit),
		amounts("node_hours", "the size over time, as reported; without lapsed time", func(r *row) amount { return r.Hours }).Shown(),
		amounts("node_hours_low", "without assumed time, and at the smaller size where two observations disagree",
			func(r *row) amount { return r.HoursLow }).ShownIf(unsureHours),
		amounts("node_hours_high", "at the larger size, with lapsed time, and with the time before a pool was first seen with nodes",
			func(r *row) amount { return r.HoursHigh }).ShownIf(unsureHours),
		amounts("dedicated_hours", "of dedicated nodes", func(r *row) amount { return r.DedicatedHours }),
		amounts("spot_hours", "of Spot nodes", func(r *row) amount { return r.SpotHours }).Shown(),
	)
	for state := range event.NodeStates {
		column := amounts(state.String()+"_hours", "of nodes in the state "+state.String()+", while a reading holds",
			func(r *row) amount { return r.StateHours[state] })
		if state == event.Idle {
			column = column.Shown()
			column.Doc = "of idle nodes, while a reading holds; without one, of nodes that ran no task"
		}
		columns = append(columns, column)
	}
	return append(columns,
		amounts("short_hours", "node-hours that were missing to the target", func(r *row) amount { return r.ShortHours }).Shown(),
		table.Counts("peak", "the largest size of the group's pools together", func(r *row) event.Count { return r.Peak }).Shown(),
		amounts("cost", "with prices: of the priced hours, less pre-empted and deallocated nodes; null if none is priced",
			func(r *row) amount { return r.Cost }).Shown(),
		amounts("idle_cost", "with prices: the part of the cost that went on idle nodes", func(r *row) amount { return r.IdleCost }).Shown(),
		amounts("unusable_cost", "with prices: the part that went on unusable nodes", func(r *row) amount { return r.UnusableCost }),
		amounts("unpriced_hours", "with prices: node-hours that have no price, and are not in the cost",
			func(r *row) amount { return r.UnpricedHours }).Shown(),
		figures("covered", "the share of the row's period in which its pools were covered; the bounds hold for that time",
			func(r *row) amount { return r.Covered }).ShownIf(unsureHours).After("node_hours_high"),
		amounts("assumed_hours", "the part of node_hours that is not confirmed", func(r *row) amount { return r.AssumedHours }),
		amounts("cost_low", "with prices: the cost at the low bound of each priority's nodes",
			func(r *row) amount { return r.CostLow }).ShownIf(unsureCost).After("cost"),
		amounts("cost_high", "with prices: the cost at the high bound",
			func(r *row) amount { return r.CostHigh }).ShownIf(unsureCost).After("cost_low"),
		table.Texts("currency", "with prices: of the row's costs; null if its prices name none",
			func(r *row) string { return r.Currency }).Shown().After("cost").Totalled(table.Unit),
		amounts("list_cost", "with prices: the part of the cost that rests on Azure's list prices, and not on your own",
			func(r *row) amount { return r.ListCost }).ShownIf(hasNumberAboveZero("list_cost")),
		amounts("backdated_cost", "with prices: the part of list_cost that is for the time before its price was fetched",
			func(r *row) amount { return r.BackdatedCost }).ShownIf(hasNumberAboveZero("backdated_cost")),
		table.Texts("unpriced_reason", "with prices: why hours are unpriced; one or more of no_vm_size, no_region, no_os and no_price",
			func(r *row) string { return r.Missing.String() }),
		amounts("preemptions", "Spot nodes that polls showed to be newly pre-empted; one that is back by the next poll is missed",
			func(r *row) amount { return r.Preemptions }),
		figures("preemption_rate", "pre-emptions for each Spot node-hour in which a reading held",
			func(r *row) amount { return r.PreemptionRate }),
		amounts("dedicated_cost", "with prices: the part of the cost that went on dedicated nodes",
			func(r *row) amount { return r.DedicatedCost }),
		amounts("spot_cost", "with prices: the part that went on Spot nodes",
			func(r *row) amount { return r.SpotCost }),
		amounts("slot_hours", "the run time of tasks by their slots; null where no tasks are known",
			func(r *row) amount { return r.SlotHours }).Shown().After("spot_hours"),
		figures("utilization", "the share of the nodes' slots that ran tasks, while those were being collected; null if jobs are apart",
			func(r *row) amount { return r.Utilization }).Shown().After("slot_hours"),
		table.Texts("idle_source", "what shows the idle hours: polls, tasks or both", idleSource).ShownIf(hasIdleByTasks).After("idle_hours"),
		amounts("lapsed_hours", "the part of node_hours_high in which the pools had lapsed", func(r *row) amount { return r.LapsedHours }),
	)
}

func idleSource(r *projections.UsageRow) string {
	const roundingError = 1e-9
	idle := r.StateHours[event.Idle]
	byTasks := r.IdleHoursByTasks
	switch {
	case !idle.Known:
		return ""
	case !byTasks.Known:
		return "polls"
	case r.StateHours[event.Running].Known || idle.Value > byTasks.Value+roundingError:
		return "both"
	}
	return "tasks"
}

func hasIdleByTasks(record arrow.Record) bool {
	sources := columnOf[*array.String](record, "idle_source")
	for i := range sources.Len() {
		if sources.IsValid(i) && sources.Value(i) != "polls" {
			return true
		}
	}
	return false
}
