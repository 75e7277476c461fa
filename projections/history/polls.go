package history

import (
	"reflect"

	"tidemark/eventstore/event"
)

// polledResize is a resize as a run of snapshots shows it.
type polledResize struct {
	Resize
	// lastAt is when its last snapshot holds from, and stopped says that it was seen stopping.
	lastAt  event.Time
	stopped bool
	// beganUnseen says that it was first seen stopping, so its true start is earlier.
	beganUnseen bool
}

// datePolls moves each snapshot to the time from which it holds, adds the moments of
// the readings and evaluations that it carries, and finds the resizes that snapshots show.
func (f *fold) datePolls() {
	var previous *event.Event
	var evaluated event.Time
	for _, index := range f.snapshots {
		e, eventIndex := f.eventAt(index), f.moments[index].event
		if previous != nil && previous.At.Milli() == e.At.Milli() {
			f.moments[index].moveTo(e.Newest())
			if showSame(previous, e) {
				f.moments[index].step = stepNothing
			}
		}
		previous = e
		if f.moments[index].step == stepSnapshot {
			f.followResize(e, f.moments[index].at)
		}
		if e.Extra == nil {
			continue
		}
		if len(e.Extra.Readings) > 0 {
			f.addMoment(e.Seen, stepReading, eventIndex)
		}
		if run := e.Extra.Evaluation.At; run != 0 && run != evaluated {
			evaluated = run
			f.addMoment(run, stepEvaluate, eventIndex)
		}
	}
}

// showSame reports whether two replies agree in all that is not dated on its own.
func showSame(a, b *event.Event) bool {
	x, y := extraOf(a), extraOf(b)
	return a.Current == b.Current && a.Target == b.Target && a.Status == b.Status && a.Autoscale == b.Autoscale &&
		a.Result == b.Result && x.Used == y.Used && reflect.DeepEqual(x.Definition, y.Definition)
}

var noExtra event.Extra

func extraOf(e *event.Event) *event.Extra {
	if e.Extra == nil {
		return &noExtra
	}
	return e.Extra
}

// followResize takes the next snapshot. Only transition times make a resize: a poll's own time would be a guess.
func (f *fold) followResize(e *event.Event, at event.Time) {
	if e.Began == 0 {
		return
	}
	if e.Status == event.Steady && e.Result.Code != "" {
		f.polledErrors = append(f.polledErrors, e)
	}
	var open *polledResize
	if n := len(f.polled); n > 0 && f.polled[n-1].Outcome == InProgress {
		open = &f.polled[n-1]
	}
	moving := e.Status == event.Resizing || e.Status == event.Stopping
	switch {
	case open == nil:
	case moving && (e.Began.Milli() == open.Start.Milli() || e.Status == event.Stopping && (e.Target == open.Target || !open.stopped)):
		// Autoscale can move the target in mid-resize.
		open.Target, open.lastAt, open.stopped = open.Target.Updated(e.Target), at, open.stopped || e.Status == event.Stopping
		return
	case e.Status == event.Steady && e.Target == open.Target && e.Began >= open.Start:
		open.End, open.To, open.CompleteEvent, open.Outcome = e.Began, e.Current, e.Position, Succeeded
		open.Remark = f.history.remark(f.history.Remarks[open.Remark].Deallocation, e.Result.Code, e.Result.Message)
		if e.Result.Code != "" {
			open.Outcome = Failed
		}
	default:
		open.Outcome = Unknown
	}
	if moving {
		stopping := e.Status == event.Stopping
		started := polledResize{Resize: f.startedBy(e, e.Began, InProgress), lastAt: at, stopped: stopping, beganUnseen: stopping}
		started.Polled = true
		f.polled = append(f.polled, started)
	}
}

// addAllocations turns each core that a job held into a hold and, if it has ended, a release.
// An export made while the core was held and one made later give one hold.
func (f *fold) addAllocations() {
	type hold struct {
		core  string
		milli int64
	}
	var held, released map[hold]bool
	if len(f.allocations) > 0 {
		held, released = map[hold]bool{}, map[hold]bool{}
	}
	for _, index := range f.allocations {
		e := &f.events[index]
		since := e.At
		if e.Began != 0 {
			since = e.Began
		}
		h := hold{extraOf(e).Token, since.Milli()}
		if !held[h] {
			held[h] = true
			f.addMoment(since, stepHold, index)
		}
		if e.Began != 0 && !released[h] {
			released[h] = true
			f.addMoment(e.At, stepRelease, index)
		}
	}
}
