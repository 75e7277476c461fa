package projections

import (
	"slices"

	"tidemark/projections/fleet"
	"tidemark/projections/history"
)

// ResizesQuestion asks for the resizes that began in a window. One whose start is not known goes by its end.
type ResizesQuestion struct {
	Filter
	Window
	// An empty list selects all.
	Outcomes   []history.Outcome
	Directions []history.Direction
}

func (q *ResizesQuestion) wants(r *history.Resize) bool {
	return wanted(q.Outcomes, r.Outcome) && (len(q.Directions) == 0 || slices.Contains(q.Directions, r.Direction()))
}

// ResizeRow is a resize of a pool.
type ResizeRow struct {
	Pool *fleet.Folded
	*history.Resize
}

// Remarks returns what the service said about the resize.
func (r *ResizeRow) Remarks() *history.Remark { return &r.Pool.Remarks[r.Remark] }

// Resizes gives each pool's resizes in the order of their starts.
func (v *View) Resizes(question ResizesQuestion) (*Answer[ResizeRow], error) {
	q := v.newQuery(question.Filter, question.Window)
	source, err := perPool(q, q.need(history.Resizes), func(dst []ResizeRow, f *fleet.Folded) ([]ResizeRow, error) {
		resizes := f.ResizesIn(q.From, q.To)
		dst = slices.Grow(dst, len(resizes))
		for i := range resizes {
			if question.wants(&resizes[i]) {
				dst = append(dst, ResizeRow{f, &resizes[i]})
			}
		}
		return dst, nil
	})
	return newAnswer(q, source, err)
}
