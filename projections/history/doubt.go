package history

import (
	"cmp"
	"slices"
	"sort"

	"tidemark/eventstore/event"
	"tidemark/internal/nearsort"
	"tidemark/projections/coverage"
)

// Doubt is a stretch in which the true size may differ from the one that the points give. It lies within one point, or before the first.
type Doubt struct {
	coverage.Span
	// Low and High bound the true size. Each priority is bounded apart, so they need not add up to the total.
	Low, High event.Size
	// Point indexes the point that holds meanwhile, or is -1.
	Point int32
	// Assumed says that nothing confirms the point's size, and Uncovered that not even the bounds can be relied on.
	Assumed, Uncovered bool
}

// DoubtsFrom returns the doubts that end after t.
func (h *History) DoubtsFrom(t event.Time) []Doubt {
	return h.Doubts[sort.Search(len(h.Doubts), func(i int) bool { return h.Doubts[i].Until > t }):]
}

// bounds are the least and the greatest of some sizes. The zero bounds have none.
type bounds struct {
	low, high event.Size
}

func (b bounds) known() bool { return b.high.Total != 0 }

// with returns the bounds widened by a size, if that is known. Nodes of no known priority count as dedicated.
func (b bounds) with(size event.Size) bounds {
	if !size.Total.Known() {
		return b
	}
	if !size.Dedicated.Known() || !size.Spot.Known() {
		size.Dedicated = event.CountOf(size.Total.Int() - size.Spot.Int())
		size.Spot = event.CountOf(size.Spot.Int())
	}
	return b.join(bounds{size, size})
}

func (b bounds) join(other bounds) bounds {
	if !b.known() {
		return other
	}
	if !other.known() {
		return b
	}
	b.low.Total = min(b.low.Total, other.low.Total)
	b.low.Dedicated = min(b.low.Dedicated, other.low.Dedicated)
	b.low.Spot = min(b.low.Spot, other.low.Spot)
	b.high.Total = max(b.high.Total, other.high.Total)
	b.high.Dedicated = max(b.high.Dedicated, other.high.Dedicated)
	b.high.Spot = max(b.high.Spot, other.high.Spot)
	return b
}

// reason is one ground for doubt. Reasons may overlap.
type reason struct {
	coverage.Span
	bounds
	assumed, uncovered bool
}

// addDoubts appends to h.Doubts what the reasons come to within a window that follows all earlier doubts. It reorders them.
func (h *History) addDoubts(reasons []reason, window coverage.Span) {
	nearsort.Stable(reasons,
		func(r *reason) int64 { return r.Since.Milli() },
		func(a, b *reason) int { return cmp.Compare(a.Since, b.Since) })
	h.Doubts = slices.Grow(h.Doubts, len(reasons))
	var room [8]*reason
	active := room[:0]
	point := h.PointAt(window.Since)
	for at := window.Since; len(reasons) > 0 || len(active) > 0; {
		if len(active) == 0 {
			at = max(at, reasons[0].Since)
		}
		if at >= window.Until {
			return
		}
		for len(reasons) > 0 && reasons[0].Since <= at {
			if reasons[0].Until > at {
				active = append(active, &reasons[0])
			}
			reasons = reasons[1:]
		}
		if len(active) == 0 {
			continue
		}
		for h.Until(point) <= at {
			point++
		}

		joint := reason{Span: coverage.Span{Since: at, Until: min(window.Until, h.Until(point))}}
		if len(reasons) > 0 {
			joint.Until = min(joint.Until, reasons[0].Since)
		}
		for _, r := range active {
			joint.Until = min(joint.Until, r.Until)
			joint.bounds = joint.join(r.bounds)
			joint.assumed = joint.assumed || r.assumed
			joint.uncovered = joint.uncovered || r.uncovered
		}
		h.addDoubt(&joint, point)
		at = joint.Until
		active = slices.DeleteFunc(active, func(r *reason) bool { return r.Until <= at })
	}
}

func (h *History) addDoubt(r *reason, point int) {
	var size event.Size
	if point >= 0 {
		size = h.Points[point].Current
	}
	b := r.with(size)
	if r.assumed || !size.Total.Known() {
		b = b.with(zeroSize)
	}
	if b.low != b.high || r.uncovered {
		h.Doubts = append(h.Doubts, Doubt{r.Span, b.low, b.high, int32(point), r.assumed, r.uncovered})
	}
}
