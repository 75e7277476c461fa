package projections

import (
	"cmp"
	"slices"

	"tidemark/eventstore/event"
	"tidemark/projections/fleet"
	"tidemark/projections/history"
	"tidemark/projections/table"
)

var stateTable = &Table{
	Name:    "state",
	Summary: "each pool's size and status, now or at any past time",
	About: "One row per pool. The size is what the latest event at or before the time reported as current, never the target. " +
		"A pool has no row before its first event, size 0 after its deletion, and a null size once it has been silent for too long.",
	Params: withFilters(atParam),
	Shapes: []Shape{shapeOf(stateColumns, stateRows)},
}

// poolState is a pool at one point.
type poolState struct {
	pool  *fleet.Folded
	point *history.Point
}

func (s poolState) definition() *history.Definition { return &s.pool.Definitions[s.point.Definition] }

func (s poolState) unit() string { return s.pool.UnitOf(s.definition()) }

func (s poolState) sizeKind() string {
	if s.definition().Configured {
		return "configured"
	}
	return "observed"
}

type stateRow struct {
	poolState
	nodesAt event.Time
	nodes   event.StateCounts
}

func stateRows(q *Query) (table.Source[stateRow], error) {
	return perPool(q, history.Everything, func(dst []stateRow, f *fleet.Folded) ([]stateRow, error) {
		row := stateRow{poolState: poolState{f, f.StateAt(q.At)}}
		if row.point == nil {
			return dst, nil
		}
		if reading := f.CurrentReading(cmp.Or(q.At, event.Forever)); reading != nil {
			row.nodesAt, row.nodes = reading.At, reading.Sum()
		}
		return append(dst, row), nil
	})
}

func statusColumn[R any](state func(*R) poolState) table.Column[R] {
	const doc = "steady, resizing, stopping, deleting, deleted, failed (to provision) or unknown (it has lapsed)"
	return table.Texts("status", doc, func(r *R) string { return state(r).point.Status.String() })
}

func lastSizeColumn[R any](state func(*R) poolState) table.Column[R] {
	const doc = "the last known size, where that has lapsed"
	return table.Counts("last_size", doc, func(r *R) event.Count { return state(r).point.LastSize }).Shown().After("size")
}

func formulaColumn[R any](state func(*R) poolState) table.Column[R] {
	return table.Texts("formula", "the autoscale formula, as a poll showed it", func(r *R) string { return state(r).definition().Formula })
}

// countColumns are the parts of a pool's size.
func countColumns[R any](state func(*R) poolState) []table.Column[R] {
	return []table.Column[R]{
		table.Counts("size", "the current size, in the unit", func(r *R) event.Count { return state(r).point.Current.Total }).Shown(),
		table.Counts("dedicated", "dedicated nodes", func(r *R) event.Count { return state(r).point.Current.Dedicated }).Shown(),
		table.Counts("spot", "Spot (low-priority) nodes", func(r *R) event.Count { return state(r).point.Current.Spot }).Shown(),
		table.Counts("target", "the wanted size; for an HPC job, its cap", func(r *R) event.Count { return state(r).point.Target.Total }).Shown(),
		table.Counts("target_dedicated", "wanted dedicated nodes", func(r *R) event.Count { return state(r).point.Target.Dedicated }),
		table.Counts("target_spot", "wanted Spot nodes", func(r *R) event.Count { return state(r).point.Target.Spot }),
		table.Counts("used", "Vertex AI replicas in use", func(r *R) event.Count { return state(r).point.Used }).Shown(),
		table.Texts("unit", "nodes or, for an HPC job, cores, sockets or gpus", func(r *R) string { return state(r).unit() }),
		table.Texts("size_kind", "observed, or configured where the size is only a setting", func(r *R) string { return state(r).sizeKind() }),
	}
}

func definitionColumns[R any](state func(*R) poolState) []table.Column[R] {
	return []table.Column[R]{
		table.Counts("min", "the least size that is allowed", func(r *R) event.Count { return state(r).definition().Min }).Shown(),
		table.Counts("max", "the greatest size that is allowed", func(r *R) event.Count { return state(r).definition().Max }).Shown(),
		table.Texts("vm_size", "the VM size, machine type or node size", func(r *R) string { return state(r).definition().VMSize }),
		table.Texts("details", "settings that have no column of their own", func(r *R) string { return state(r).definition().Details }).As(table.JSON),
	}
}

func stateColumns() []table.Column[stateRow] {
	type row = stateRow
	state := func(r *row) poolState { return r.poolState }
	return slices.Concat(
		poolColumns(func(r *row) *fleet.Folded { return r.pool }),
		[]table.Column[row]{
			table.Times("since", "when this state began; null under an undated start", func(r *row) event.Time { return r.point.At }).Shown(),
			statusColumn(state).Shown(),
		},
		countColumns(state), definitionColumns(state),
		[]table.Column[row]{
			table.Flags("autoscale", "whether the pool scales by itself", func(r *row) event.Flag { return r.point.Autoscale }),
			table.Times("nodes_at", "time of the latest count of node states", func(r *row) event.Time { return r.nodesAt }),
		},
		nodeStateColumns(func(r *row) *event.StateCounts { return &r.nodes }, event.Idle, event.Running, event.Unusable),
		[]table.Column[row]{
			table.IDs("event", "position of the event that this state rests on", func(r *row) int64 { return r.point.Event }),
			lastSizeColumn(state), formulaColumn(state),
		},
	)
}

func nodeStateColumns[R any](counts func(*R) *event.StateCounts, shown ...event.NodeState) (columns []table.Column[R]) {
	for state := range event.NodeStates {
		column := table.Counts(state.String(), "nodes in the state "+state.String(), func(r *R) event.Count { return counts(r)[state] })
		column.Brief = shown == nil || slices.Contains(shown, state)
		columns = append(columns, column)
	}
	return columns
}
