package projections

import (
	"cmp"
	"slices"

	"tidemark/eventstore/event"
	"tidemark/projections/fleet"
	"tidemark/projections/history"
	"tidemark/projections/table"
)

var poolsTable = &Table{
	Name:    "pools",
	Summary: "every pool, with its size and a small chart of its history",
	About:   "One row per pool. With a window, only the pools that existed in it are listed, as they were at its end.",
	Params:  withFilters(fromParam, toParam),
	Shapes:  []Shape{shapeOf(poolsColumns, poolsRows)},
}

type poolsRow struct {
	poolState
	resizes int64
	// from and to are the span of the chart, which is drawn only for the rows that are given.
	from, to event.Time
}

func poolsRows(q *Query) (table.Source[poolsRow], error) {
	end, err := q.end()
	if err != nil {
		return table.Source[poolsRow]{}, err
	}
	if q.To == event.Forever {
		q.asOf = 0 // the present of each scope, as in state
	}
	return perPool(q, history.Everything, func(dst []poolsRow, f *fleet.Folded) ([]poolsRow, error) {
		f = f.UpTo(q.lastMoment())
		point := f.StateAt(0)
		if point == nil || point.Status == event.Deleted && point.At < q.From {
			return dst, nil
		}
		from, to := cmp.Or(q.From, f.FirstEventAt), end
		if q.To == event.Forever {
			if point.Status == event.Deleted {
				to = point.At
			}
			to = max(from, to) + 1
		}
		return append(dst, poolsRow{poolState{f, point}, int64(len(f.ResizesIn(q.From, q.To))), from, to}), nil
	})
}

// chartParts is the width of a small chart.
const chartParts = 24

// chartOf returns the peak size in equal parts of [from, to), or -1 where none is known.
func chartOf(h *history.History, from, to event.Time) []int64 {
	peaks := slices.Repeat([]int64{-1}, chartParts)
	width := (to-from)/chartParts + 1
	for i := max(0, h.PointAt(from)); i < len(h.Points) && h.Points[i].At < to; i++ {
		size := h.Points[i].Current.Total
		if !size.Known() {
			continue
		}
		last := (h.Until(i) - 1 - from) / width
		for part := (max(h.Points[i].At, from) - from) / width; part <= min(last, chartParts-1); part++ {
			peaks[part] = max(peaks[part], size.Int())
		}
	}
	return peaks
}

func poolsColumns() []table.Column[poolsRow] {
	type row = poolsRow
	state := func(r *row) poolState { return r.poolState }
	return append(poolColumns(func(r *row) *fleet.Folded { return r.pool }),
		table.Times("first_event_at", "time of the first event", func(r *row) event.Time { return r.pool.FirstEventAt }),
		table.Times("last_event_at", "time of the last event that told something new", func(r *row) event.Time { return r.pool.LastEventAt }),
		table.Times("last_seen_at", "time of the last event or poll", func(r *row) event.Time { return r.pool.LastSeenAt }).Shown(),
		table.Texts("vm_size", "the VM size, machine type or node size", func(r *row) string { return r.definition().VMSize }).Shown(),
		table.Counts("size", "the current size, in the unit", func(r *row) event.Count { return r.point.Current.Total }).Shown(),
		table.Counts("target", "the wanted size", func(r *row) event.Count { return r.point.Target.Total }),
		table.Texts("unit", "what the size counts", func(r *row) string { return r.unit() }),
		table.Texts("size_kind", "observed or configured", func(r *row) string { return r.sizeKind() }),
		statusColumn(state).Shown(),
		table.Totals("resizes", "number of resizes in the window", func(r *row) int64 { return r.resizes }).Shown(),
		table.Texts("details", "settings that have no column of their own", func(r *row) string { return r.definition().Details }).As(table.JSON),
		table.Lists("chart", "the peak size in 24 equal parts of the window, or of the pool's life so far", table.Chart, func(r *row) []int64 { return chartOf(r.pool.History, r.from, r.to) }).Shown(),
		lastSizeColumn(state), formulaColumn(state),
	)
}
