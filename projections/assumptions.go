package projections

import (
	"tidemark/eventstore/event"
	"tidemark/projections/coverage"
	"tidemark/projections/fleet"
	"tidemark/projections/history"
)

// AssumptionsQuestion asks for the times in which nothing confirms the pools' sizes.
type AssumptionsQuestion struct {
	Filter
	Window
}

// AssumptionRow is a stretch in which one size is assumed, cut at the edges of the window.
type AssumptionRow struct {
	Pool *fleet.Folded
	coverage.Span
	Size event.Count
}

// Assumptions gives each pool's stretches in order of time.
func (v *View) Assumptions(question AssumptionsQuestion) (*Answer[AssumptionRow], error) {
	q := v.newQuery(question.Filter, question.Window)
	end, err := q.end()
	if err != nil {
		return nil, err
	}
	need := q.needSizes(end)
	need.Depth = history.Doubts
	source, err := perPool(q, need, func(dst []AssumptionRow, f *fleet.Folded) ([]AssumptionRow, error) {
		return appendAssumptions(dst, f, coverage.Span{Since: q.From, Until: end}), nil
	})
	return newAnswer(q, source, err)
}

func appendAssumptions(dst []AssumptionRow, f *fleet.Folded, window coverage.Span) []AssumptionRow {
	first := len(dst)
	for _, doubt := range f.DoubtsFrom(window.Since) {
		point := assumedPoint(f, &doubt)
		row := AssumptionRow{Pool: f, Span: doubt.Within(window)}
		if point == nil || row.Length() == 0 {
			continue
		}
		row.Size = point.Current.Total
		last := len(dst) - 1
		if last >= first && dst[last].Until == row.Since && dst[last].Size == row.Size {
			dst[last].Until = row.Until
			continue
		}
		if doubt.Length() > event.Millisecond { // a pool that lapses at an observation does so a millisecond after it
			dst = append(dst, row)
		}
	}
	return dst
}

// assumedPoint returns the point whose size is assumed during a doubt, or nil.
func assumedPoint(f *fleet.Folded, doubt *history.Doubt) *history.Point {
	if !doubt.Assumed || doubt.Point < 0 {
		return nil
	}
	point := &f.Points[doubt.Point]
	if !point.Current.Total.Known() || f.Definitions[point.Definition].Configured {
		return nil
	}
	return point
}
