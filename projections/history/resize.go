package history

import (
	"cmp"
	"slices"
	"sort"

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
var OutcomeNames = []string{Succeeded: "succeeded", Failed: "failed", Superseded: "superseded", Unknown: "unknown", InProgress: "in_progress"}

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
	Start, End event.Time
	// Ready is when the nodes of a growth could run work, where readings show it.
	Ready                     event.Time
	StartEvent, CompleteEvent int64
	From, Target, To          event.Size
	Definition                int32
	Outcome                   Outcome
	Direction                 Direction
	Polled                    bool
	Autoscale                 event.Flag
	// polledCode says that the error code came from a poll.
	polledCode   bool
	Deallocation string
	// Result has an error's code, if one is known, and the service's message.
	Result event.Result
}

// Duration is for a resize that has ended.
func (r *Resize) Duration() event.Duration { return r.End.Sub(r.Start) }

// Events returns the positions behind the resize.
func (r *Resize) Events() []int64 {
	return slices.DeleteFunc([]int64{r.StartEvent, r.CompleteEvent}, func(position int64) bool { return position == 0 })
}

func (r *Resize) order() event.Time { return cmp.Or(r.Start, event.Forever) }

func compareResizes(a, b *Resize) int {
	if a, b := a.order().Milli(), b.order().Milli(); a != b {
		return cmp.Compare(a, b)
	}
	return cmp.Or(cmp.Compare(a.End.Milli(), b.End.Milli()), cmp.Compare(a.Definition, b.Definition))
}

// bound is the size that was next reported after a resize whose end is not known.
type bound struct {
	start, at     event.Time
	before, after event.Count
}

func startedBy(e *event.Event, outcome Outcome) Resize {
	return Resize{Start: e.At, StartEvent: e.Position, From: e.Current, Target: e.Target, Outcome: outcome, Autoscale: e.Autoscale, Deallocation: e.Deallocation}
}

func (f *fold) completedBy(index int32) Resize {
	e := &f.events[index]
	r := Resize{
		Start: e.Began, End: e.At, CompleteEvent: e.Position, Target: e.Target, To: e.Current,
		Autoscale: e.Autoscale, Deallocation: e.Deallocation, Result: event.Result{Message: e.Result.Message},
	}
	switch e.Result.Code {
	case event.Success:
	case "":
		r.Outcome = Unknown
	case event.Failure:
		r.Outcome = Failed
	default:
		r.Outcome, r.Result.Code = Failed, e.Result.Code
	}
	if start := f.partner[index]; start != none {
		r.From, r.StartEvent = f.events[start].Current, f.events[start].Position
	}
	return r
}

// sizeAt returns the size that a moment reports, if it reports one.
func (f *fold) sizeAt(m *moment) event.Count {
	switch m.step {
	case stepStart, stepComplete, stepSnapshot:
		return f.events[m.event].Current.Total
	case stepDeleted:
		return event.CountOf(0)
	}
	return 0
}

// nextSize returns the first moment from index on that reports a size, or nil.
func (f *fold) nextSize(index int) *moment {
	for ; index < len(f.moments); index++ {
		if f.sizeAt(&f.moments[index]).Known() {
			return &f.moments[index]
		}
	}
	return nil
}

// listResizes makes the resizes from the sorted timeline.
func (f *fold) listResizes() {
	resizes := make([]Resize, 0, len(f.completes)+len(f.completes)/64+len(f.polled)+1)
	var lone []int
	for i := range f.moments {
		switch m := &f.moments[i]; {
		case m.step == stepComplete:
			resizes = append(resizes, f.completedBy(m.event))
		case m.step == stepStart && f.partner[m.event] == none:
			lone = append(lone, i)
		}
	}
	sortResizes(resizes)
	f.addPolledErrors(resizes)

	logged := newCoverage(resizes)
	twins := f.matchPolled(logged, lone)
	for _, index := range lone {
		r := startedBy(&f.events[f.moments[index].event], InProgress)
		switch polled := twins[index]; {
		case polled != nil && polled.End != 0:
			polled.From, polled.StartEvent, polled.Deallocation = r.From, r.StartEvent, r.Deallocation
			polled.Start = min(polled.Start, r.Start)
			continue
		case polled != nil:
			r.Outcome, polled.Outcome = polled.Outcome, Superseded
			r.Outcome = f.unfinishedOutcome(&r, max(index+1, f.momentAfter(polled.lastAt)))
		case logged.covers(r.Start, r.Start):
			r.Outcome = Superseded
		default:
			r.Outcome = f.unfinishedOutcome(&r, index+1)
		}
		resizes = append(resizes, r)
	}
	for i := range f.polled {
		polled := &f.polled[i]
		if polled.Outcome == Superseded {
			continue
		}
		if polled.End == 0 {
			polled.Outcome = f.unfinishedOutcome(&polled.Resize, f.momentAfter(polled.lastAt))
		}
		resizes = append(resizes, polled.Resize)
	}
	resizes = f.appendUndated(resizes)
	sortResizes(resizes)
	f.history.Resizes = resizes
}

// sortResizes is stable. It borrows Definition, which is set later, to remember the order.
func sortResizes(resizes []Resize) {
	for i := range resizes {
		resizes[i].Definition = int32(i)
	}
	sortNearlySorted(resizes, compareResizes)
}

func (f *fold) momentAfter(t event.Time) int {
	return sort.Search(len(f.moments), func(i int) bool { return f.moments[i].milli > t.Milli() })
}

// unfinishedOutcome judges a resize with no end by the moments from index on.
func (f *fold) unfinishedOutcome(r *Resize, index int) Outcome {
	next := f.nextSize(index)
	if next == nil {
		return r.Outcome
	}
	f.unfinished = append(f.unfinished, bound{r.Start, next.at, r.From.Total, f.sizeAt(next)})
	return Unknown
}

func (f *fold) appendUndated(resizes []Resize) []Resize {
	if len(f.undated) == 0 {
		return resizes
	}
	var lastSized int64
	for i := range f.moments {
		if m := &f.moments[i]; f.sizeAt(m).Known() {
			lastSized = max(lastSized, f.events[m.event].Position)
		}
	}
	for i, index := range f.undated {
		outcome := Unknown
		if i == len(f.undated)-1 && f.events[index].Position > lastSized {
			outcome, f.pending = InProgress, index
		}
		resizes = append(resizes, startedBy(&f.events[index], outcome))
	}
	return resizes
}
