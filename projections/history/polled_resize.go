package history

import (
	"cmp"

	"tidemark/eventstore/event"
)

// polledResize is a resize as a run of snapshots shows it.
type polledResize struct {
	Resize
	// shownAt is the first of its transitions that a poll shows. It is its start only if Start is known.
	shownAt event.Time
	// lastAt is when its last snapshot holds from, and stopped says that it was seen stopping.
	lastAt  event.Time
	stopped bool
	// shownBy is the position of the first of its snapshots.
	shownBy int64
}

// pollFollower walks the timeline, and finds the resizes that snapshots show.
// Only transition times make one: a poll's own time would be a guess.
type pollFollower struct {
	*fold
	*followState
}

// followState is what a pollFollower knows of the pool.
type followState struct {
	// size and target are the last that were reported, and observedAt is when the pool was last heard of.
	size, target event.Size
	observedAt   event.Time
	// hasPrevious says that there was a snapshot with a transition time, and previousError is that of the last.
	hasPrevious   bool
	previousError event.Result
}

func (f *fold) followPolls() {
	if len(f.snapshots) == 0 && !f.endsPeriod {
		return
	}
	p := pollFollower{f, &f.follow}
	for i := range f.moments {
		m := &f.moments[i]
		e := &f.events[m.event]
		switch m.step {
		case stepDeleted, stepEnd:
			p.forget()
		case stepStart, stepComplete:
			p.size = e.Current
			p.target = e.Target
		case stepSnapshot:
			p.take(e, m.at)
		}
		if m.isObservation(e) {
			p.observedAt = m.at
		}
	}
	f.endsInPolledResize = f.openPolled() != nil
}

// forget is for a name that is used again.
func (p *pollFollower) forget() {
	open := p.openPolled()
	if open != nil {
		open.Outcome = Unknown
	}
	*p.followState = followState{}
}

// isAnotherPool reports whether a snapshot is of a later pool than the one before.
func (p *pollFollower) isAnotherPool(e *event.Event, at event.Time) bool {
	created := extraOf(e).Created
	if created != 0 {
		return created > p.observedAt
	}
	return len(p.scope.ListsIn(p.observedAt.WholeMilli(), at.WholeMilli())) > 0
}

// openPolled returns the polled resize that no poll has shown the end of, or nil.
func (f *fold) openPolled() *polledResize {
	n := len(f.polled)
	if n > 0 && f.polled[n-1].Outcome == InProgress {
		return &f.polled[n-1]
	}
	return nil
}

func (p *pollFollower) take(e *event.Event, at event.Time) {
	if e.Current == (event.Size{}) && e.Began == 0 {
		return
	}
	if p.isAnotherPool(e, at) {
		p.forget()
	}
	before := p.size
	p.size = p.size.Updated(e.Current)
	p.target = p.target.Updated(e.Target)
	if e.Began == 0 {
		return
	}
	if e.Status == event.Steady && e.Result.Code != "" {
		p.polledErrors = append(p.polledErrors, e)
	}
	// A reply that gives no target at all may have another than the last.
	var target event.Size
	if e.Target != (event.Size{}) {
		target = p.target
	}

	open := p.openPolled()
	moving := e.Status == event.Resizing || e.Status == event.Stopping
	switch {
	case open == nil:
		if !moving && p.endedBetweenPolls(e, at, before) {
			p.add(e, at, Resize{From: before, Target: target}).end(p, e)
		}
	case moving && open.goesOn(e, target):
		open.Target = open.Target.Updated(target) // autoscale can move it in mid-resize
		open.lastAt = at
		open.stopped = open.stopped || e.Status == event.Stopping
		p.noteCause(open, e)
	case e.Status == event.Steady && !target.Contradicts(open.Target) && e.Began >= open.shownAt:
		open.Target = open.Target.Updated(target)
		open.end(p, e)
	default:
		open.Outcome = Unknown
	}
	if moving && p.openPolled() == nil {
		r := Resize{StartEvent: e.Position, From: p.size, Target: target}
		if e.Status == event.Resizing { // stopping overwrites the time of the start
			r.Start = e.Began
		}
		p.noteCause(p.add(e, at, r), e)
	}
	p.hasPrevious = true
	p.previousError = e.Result
}

func (r *polledResize) goesOn(e *event.Event, target event.Size) bool {
	return e.Began.Milli() == r.shownAt.Milli() || e.Status == event.Stopping && (!target.Contradicts(r.Target) || !r.stopped)
}

// endedBetweenPolls reports whether a snapshot shows a new transition that changed the size, or failed to.
func (p *pollFollower) endedBetweenPolls(e *event.Event, at event.Time, before event.Size) bool {
	isNew := e.Status == event.Steady && e.Began.Milli() == at.Milli() && before.Total.Known() && p.size.Total.Known()
	failed := p.hasPrevious && e.Result.Code != "" && p.size.ShortOf(p.target).Int() > 0
	return isNew && (p.size.Contradicts(before) || failed)
}

func (p *pollFollower) add(e *event.Event, at event.Time, r Resize) *polledResize {
	r.Outcome = InProgress
	r.Polled = true
	r.Autoscale = e.Autoscale
	p.polled = append(p.polled, polledResize{
		Resize: r, shownAt: e.Began, shownBy: e.Position, lastAt: at, stopped: e.Status == event.Stopping,
	})
	return &p.polled[len(p.polled)-1]
}

// noteCause takes the deallocation option and the error of a snapshot in mid-resize. Azure ML reports an error while it goes on trying.
func (p *pollFollower) noteCause(r *polledResize, e *event.Event) {
	remark := p.history.Remarks[r.Remark]
	remark.Deallocation = cmp.Or(remark.Deallocation, r.deallocationIn(e))
	isLeftOver := p.previousError == e.Result
	if e.Result.Code != "" && !isLeftOver {
		remark.ErrorCode = e.Result.Code
		remark.Message = e.Result.Message
	}
	r.Remark = p.history.remark(remark)
}

func (r *polledResize) end(p *pollFollower, e *event.Event) {
	r.End = e.Began
	r.CompleteEvent = e.Position
	r.To = p.size
	r.Outcome = Succeeded
	if e.Result.Code != "" {
		r.Outcome = Failed
	}
	deallocation := cmp.Or(p.history.Remarks[r.Remark].Deallocation, r.deallocationIn(e))
	r.Remark = p.history.remark(Remark{deallocation, e.Result.Code, e.Result.Message})
}

// deallocationIn returns the option that a snapshot gives. That of the formula applies only where nodes are removed.
func (r *polledResize) deallocationIn(e *event.Event) string {
	if e.Deallocation == "" && r.Target.ShortOf(r.From).Int() > 0 {
		return extraOf(e).Decision.Deallocation
	}
	return e.Deallocation
}
