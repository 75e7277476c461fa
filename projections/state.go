package projections

import (
	"cmp"

	"tidemark/eventstore/event"
	"tidemark/projections/fleet"
	"tidemark/projections/history"
)

// PoolState is a pool at one point of its history. Neither may be changed.
type PoolState struct {
	Pool  *fleet.Folded
	Point *history.Point
}

// Definition returns how the pool was set up.
func (s PoolState) Definition() *history.Definition { return &s.Pool.Definitions[s.Point.Definition] }

// Unit returns what the size counts.
func (s PoolState) Unit() string { return s.Pool.UnitOf(s.Definition()) }

// StateQuestion asks what pools were like at one time.
type StateQuestion struct {
	Filter
	StatusFilter
	// At is 0 for the present.
	At event.Time
}

// StateRow is a pool's state, with its latest count of nodes by state. NodesAt is 0 if no count holds.
type StateRow struct {
	PoolState
	NodesAt event.Time
	Nodes   event.StateCounts
}

// State gives a row for each pool of which something was known by then.
func (v *View) State(question StateQuestion) (*Answer[StateRow], error) {
	q := v.newQuery(question.Filter, Window{})
	at := min(question.At, v.Now)
	selects := q.selectByStatus(question.StatusFilter)
	source, err := perPool(q, needAt(at), func(dst []StateRow, f *fleet.Folded) ([]StateRow, error) {
		point := f.StateAt(at)
		if point == nil || !selects(point.Status) {
			return dst, nil
		}
		row := StateRow{PoolState: PoolState{f, point}}
		reading := f.CurrentReading(cmp.Or(at, event.Forever))
		if reading != nil {
			row.NodesAt = reading.At
			row.Nodes = reading.Sum()
		}
		return append(dst, row), nil
	})
	return newAnswer(q, source, err)
}
