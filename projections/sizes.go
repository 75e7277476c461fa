package projections

import (
	"slices"

	"tidemark/eventstore/event"
	"tidemark/projections/coverage"
	"tidemark/projections/fleet"
	"tidemark/projections/history"
)

// SizesQuestion asks for every change of the pools' sizes, targets and settings.
type SizesQuestion struct {
	Filter
	Window
	// CutAtMonths also begins a new row with each month.
	CutAtMonths bool
}

// SizeRow is a state and the time for which it held, cut at the edges of the window. Until is Forever while it lasts.
type SizeRow struct {
	PoolState
	Since, Until event.Time
}

// Sizes gives each pool's rows in order of time.
func (v *View) Sizes(question SizesQuestion) (*Answer[SizeRow], error) {
	q := v.newQuery(question.Filter, question.Window)
	end, err := q.end()
	if err != nil {
		return nil, err
	}
	source, err := perPool(q, q.needSizes(end), func(dst []SizeRow, f *fleet.Folded) ([]SizeRow, error) {
		first := len(dst)
		dst = appendSizes(dst, f, q.From, q.To)
		if question.CutAtMonths {
			dst = appendByMonth(dst[:first], slices.Clone(dst[first:]), end)
		}
		return dst, nil
	})
	return newAnswer(q, source, err)
}

func appendSizes(dst []SizeRow, f *fleet.Folded, from, to event.Time) []SizeRow {
	first := len(dst)
	for i := max(0, f.PointAt(from)); i < len(f.Points) && max(f.Points[i].At, from) < to; i++ {
		state := PoolState{f, &f.Points[i]}
		until := min(f.Until(i), to)
		if len(dst) > first && sameSize(dst[len(dst)-1].PoolState, state) {
			dst[len(dst)-1].Until = until
			continue
		}
		dst = append(dst, SizeRow{PoolState: state, Since: max(state.Point.At, from), Until: until})
	}
	return dst
}

// sameSize reports whether two states have the same size, target and settings.
func sameSize(a, b PoolState) bool {
	p, q := a.Point, b.Point
	if p.Current != q.Current || p.Target != q.Target || p.Used != q.Used || p.LastSize != q.LastSize || p.Gone() != q.Gone() {
		return false
	}
	return sameSettings(a.Definition(), b.Definition())
}

// sameSettings compares what Sizes shows of two definitions.
func sameSettings(x, y *history.Definition) bool {
	if x == y {
		return true
	}
	return x.Min == y.Min && x.Max == y.Max && x.Unit == y.Unit && x.VMSize == y.VMSize &&
		x.Details == y.Details && x.Formula == y.Formula && x.Configured == y.Configured
}

// appendByMonth cuts rows at the start of each month up to end. A pool that is deleted or has lapsed has no size to carry on.
func appendByMonth(dst, rows []SizeRow, end event.Time) []SizeRow {
	var month coverage.Span
	for _, row := range rows {
		for !row.Point.Gone() {
			if row.Since >= month.Until {
				month = coverage.MonthOf(row.Since)
			}
			if month.Until >= row.Until || month.Until > end {
				break
			}
			dst = append(dst, SizeRow{PoolState: row.PoolState, Since: row.Since, Until: month.Until})
			row.Since = month.Until
			row.Point = &row.Pool.Points[row.Pool.PointAt(row.Since)] // as at the start of a window
		}
		dst = append(dst, row)
	}
	return dst
}
