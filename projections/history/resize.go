package history

import (
	"cmp"
	"slices"

	"tidemark/eventstore/event"
)

// Outcome says how a resize ended, or why that is not known.
type Outcome uint8

// The outcomes of a resize.
const (
	Succeeded Outcome = iota
	Failed
	Superseded // it started inside another resize, which took over its target
	Unknown
	InProgress
)

// OutcomeNames spells the outcomes.
var OutcomeNames = []string{
	Succeeded: "succeeded", Failed: "failed", Superseded: "superseded", Unknown: "unknown", InProgress: "in_progress",
}

func (o Outcome) String() string { return OutcomeNames[o] }

// Direction says which way a resize was meant to go. It is unknown without a start.
type Direction uint8

// The directions of a resize.
const (
	Up Direction = iota + 1
	Down
	Swap // as many nodes, of another priority
	Level
)

// DirectionNames spells the directions.
var DirectionNames = []string{Up: "up", Down: "down", Swap: "swap", Level: "none"}

func (d Direction) String() string { return DirectionNames[d] }

// Resize is one attempt to change a pool's size.
type Resize struct {
	// Start is unknown for an undated start, and where polls did not see the resize begin.
	Start, End event.Time
	// At places it among others and in a window: its start or else its end, or when it was seen stopping.
	At event.Time
	// Ready is when the nodes of a growth could run work, where readings show it.
	Ready                     event.Time
	StartEvent, CompleteEvent int64
	From, Target, To          event.Size
	Definition                int32
	Outcome                   Outcome
	Polled                    bool
	Autoscale                 event.Flag
	Trigger                   Trigger
	// Remark indexes the history's Remarks. Without pointers, millions of resizes cost the collector nothing.
	Remark int32
}

// Remark is the text that goes with a resize.
type Remark struct {
	Deallocation string
	// ErrorCode is that of a failure, if one is known.
	ErrorCode, Message string
}

// remark returns the index of a Remark. A pool's resizes repeat a few, which it finds among the latest.
func (h *History) remark(remark Remark) int32 {
	const searched = 16
	for i := len(h.Remarks) - 1; i >= max(0, len(h.Remarks)-searched); i-- {
		if h.Remarks[i] == remark {
			return int32(i)
		}
	}
	h.Remarks = append(h.Remarks, remark)
	return int32(len(h.Remarks) - 1)
}

// Timed reports whether both its start and its end are known.
func (r *Resize) Timed() bool { return r.Start != 0 && r.End != 0 }

// Duration is for a resize that is Timed.
func (r *Resize) Duration() event.Duration { return r.End.Sub(r.Start) }

// Direction compares the target with the size at the start.
func (r *Resize) Direction() Direction {
	from, target := r.From.Total, r.Target.Total
	switch {
	case !from.Known() || !target.Known():
		return 0
	case target > from:
		return Up
	case target < from:
		return Down
	case r.From != r.Target:
		return Swap
	}
	return Level
}

// Events returns the positions behind the resize.
func (r *Resize) Events() []int64 {
	return slices.DeleteFunc([]int64{r.StartEvent, r.CompleteEvent}, func(position int64) bool { return position == 0 })
}

func (r *Resize) order() event.Time { return cmp.Or(r.At, event.Forever) }

func compareResizes(a, b *Resize) int {
	return cmp.Or(cmp.Compare(a.order().Milli(), b.order().Milli()), cmp.Compare(a.End.Milli(), b.End.Milli()))
}
