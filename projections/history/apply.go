package history

import (
	"cmp"
	"slices"

	"tidemark/eventstore/event"
)

// What each moment of the sweep does to the pool's state.

// apply changes the state. It reports whether the moment is news even if the state stays.
func (s *sweeper) apply(what step, e *event.Event) (news bool) {
	switch what {
	case stepStart:
		s.report(e, event.Resizing)
	case stepComplete:
		s.report(e, event.Steady)
		if e.Result.Code == event.Success {
			s.end(StandingError)
		}
	case stepCreate:
		s.create(e)
	case stepDeleting:
		s.startDeletion(e)
	case stepDeleted:
		if len(s.Points) == 0 {
			s.begin(e) // it was there, with a size that nothing gives
		}
		s.state.Current = zeroSize
		s.state.Target = zeroSize
		s.deleted(max(e.Began, s.observedAt))
		s.endWasInferred = false
	case stepEnd:
		if s.state.Status != event.Deleted {
			s.vanished()
		}
	case stepEvaluate:
		s.evaluate(e)
		return e.Kind == event.Autoscale
	case stepSnapshot:
		s.snapshot(e)
		return e.At != e.Seen || e.Began != 0
	case stepSeen:
		s.seen(e)
		return false
	case stepReading:
		return s.reading(e)
	case stepHold, stepRelease:
		s.allocate(e, what)
	}
	return true
}

// report takes the counts and status that an event gives.
func (s *sweeper) report(e *event.Event, status event.Status) {
	s.begin(e)
	// Batch empties a pool that it is deleting with an ordinary resize.
	emptying := s.state.Status == event.Deleting && e.Kind != event.Snapshot && (e.Kind == event.ResizeComplete || e.Target == zeroSize)
	if status == event.Deleting && s.state.Status != event.Deleting {
		s.deletingSince = s.at
	}
	size := s.state.Current.Updated(e.Current)
	target := s.state.Target.Updated(e.Target)
	if e.Current.Total != 0 || e.Current.Spot != 0 {
		s.checkExplained(e, size.Total)
		s.boundReport(e, status, size, target)
		s.sizedAt = s.at
		s.sizedBy = s.position
		s.state.LastSize = 0
		s.counted = event.Size{}
		s.hasRun = s.hasRun || size.Total.Int() > 0
	}
	s.state.Current = size
	s.state.Target = target
	s.state.Autoscale = cmp.Or(e.Autoscale, s.state.Autoscale)
	if e.Autoscale == event.No {
		s.end(EvaluationError)
	}
	if status != 0 && !emptying {
		s.state.Status = status
	}
}

// checkExplained notes a steady pool that turns up with another size. A complete event, and a poll with
// a new transition time, explain their own size. So does a lapse, and a reply in mid-resize may show part of the change.
func (s *sweeper) checkExplained(e *event.Event, size event.Count) {
	before := s.state.Current.Total
	if size == before || !size.Known() || !before.Known() || s.state.Status != event.Steady || s.unsettled.cause != settled {
		return
	}
	sameTransition := e.Kind == event.Snapshot && e.Status == event.Steady && e.Began != 0 && e.Began.Milli() < s.at.Milli()
	if e.Kind != event.ResizeStart && !sameTransition {
		return
	}
	s.Episodes = append(s.Episodes, Episode{
		Kind: UnexplainedChange, Since: s.at, Until: s.at, Events: []int64{s.sizedBy, s.position}, From: before, To: size,
	})
}

// create can be logged just after the start of the pool's first resize, which it must not undo.
func (s *sweeper) create(e *event.Event) {
	if s.state.Status == event.Deleting {
		s.vanished() // the end of the deletion was lost
	}
	s.begin(e)
	if s.state.Status != event.Resizing {
		s.state.Target = s.state.Target.Updated(e.Target)
		s.state.Status = event.Steady
	}
	s.state.Autoscale = cmp.Or(e.Autoscale, s.state.Autoscale)
	s.define(e)
}

func (s *sweeper) startDeletion(e *event.Event) {
	if s.state.Status == event.Deleted || s.state.Status == event.Deleting {
		return
	}
	s.begin(e)
	s.state.Status = event.Deleting
	s.deletingSince = s.at
	s.boundDeletionStart()
}

func (s *sweeper) evaluate(e *event.Event) {
	run := e.Evaluation()
	// An evaluation can be logged just after its pool's deletion.
	if s.state.Status == event.Deleted && (e.Kind == event.Snapshot || s.at.Sub(s.sizedAt) <= creationSlack) {
		return
	}
	if run.Error.Code != "" {
		s.extend(EvaluationError, run.Error, 0)
	} else {
		s.end(EvaluationError)
	}
	if e.Kind == event.Autoscale {
		if !s.alive() {
			s.state.Current = event.Size{}
		}
		s.begin(e)
	}
	// The last run that a first reply mentions is no reason to give the pool an earlier state.
	if s.alive() {
		s.state.Target = s.state.Target.Updated(run.Target)
		s.state.Autoscale = event.Yes
	}
}

// seen takes a poll's own time, where what the poll shows has been applied at an earlier one.
func (s *sweeper) seen(e *event.Event) {
	switch {
	case !s.alive() && s.endWasInferred && e.Status != event.Deleted, s.unsettled.cause == unsized && e.Current.Total.Known():
		s.snapshot(e)
	case s.alive() && e.Current.Total.Known() && !e.Current.Contradicts(s.state.Current):
		s.sizedAt = s.at
		s.sizedBy = s.position
	}
}

func (s *sweeper) snapshot(e *event.Event) {
	if s.state.Status == event.Deleted && e.Status == 0 && e.Current.Total == 0 {
		return // a late count of nodes does not bring the pool back
	}
	if s.state.Status == event.Deleted && e.Status == event.Deleted {
		// A finished job stays in its cluster's list.
		s.firstObservedAt = s.at
		s.state.Status = 0
	}
	s.begin(e)
	s.define(e)
	e = s.withoutUnprovisioned(e)
	target := s.state.Target
	s.report(e, e.Status)
	s.state.Used = cmp.Or(extraOf(e).Used, s.state.Used)
	s.checkCap(e.Target.Total, target)

	switch {
	case e.Status == event.Deleted:
		if s.state.Current.Total.Known() {
			s.state.Current = event.Size{Total: event.CountOf(0)}
		}
		if s.firstObservedAt == s.at {
			// It was never seen with anything.
			s.life = life{}
			s.unsettled = unsettled{}
		}
		s.deleted(s.observedAt)
		s.endWasInferred = false
	case e.Result.Code != "":
		s.extend(StandingError, e.Result, 0)
	case e.Status != 0:
		s.end(StandingError)
	}
}

// checkCap puts back the target that held before, if a cap lies outside the pool's range.
func (s *sweeper) checkCap(wanted event.Count, before event.Size) {
	d := &s.Definitions[s.state.Definition]
	if !d.Capped || wanted == 0 {
		return
	}
	isOutside := d.Min.Known() && wanted < d.Min || d.Max.Known() && wanted > d.Max
	if wanted.Known() && isOutside {
		s.state.Target = before
		s.extend(TargetRefused, event.Result{}, wanted)
	} else {
		s.end(TargetRefused)
	}
}

// withoutUnprovisioned returns a snapshot in which the count of a resource that has never run is only its target.
func (s *sweeper) withoutUnprovisioned(e *event.Event) *event.Event {
	provisioning := extraOf(e).Provisioning
	waits := !s.hasRun && (provisioning != 0 || s.provisioning && e.Status == event.Deleting)
	if !waits {
		if s.provisioning && e.Status != 0 {
			s.provisioning = false
			s.state.Target = event.Size{}
		}
		return e
	}
	s.provisioning = true
	asked := *e
	asked.Current = event.Size{Total: event.CountOf(0)}
	if e.Current.Total.Int() > 0 {
		asked.Target = e.Current
	}
	if provisioning == event.ProvisioningFailed {
		asked.Status = event.Failed
	}
	return &asked
}

// reading reports whether the counts differ from those before.
func (s *sweeper) reading(e *event.Event) bool {
	parts := e.Extra.Readings
	if parts[0].Priority == 0 {
		parts = slices.Clone(parts)
		parts[0].Priority = s.Definitions[s.state.Definition].Priority
	}
	next := Reading{At: s.at, Event: s.position, Parts: parts}
	if e.Extra.NodeError != (event.Result{}) {
		cause := e.Extra.NodeError
		next.Error = &cause
	}
	if s.alive() && e.Current.Total == 0 {
		s.boundCount(next.Total())
	}
	n := len(s.Readings)
	repeats := n > 0 && slices.Equal(s.Readings[n-1].Parts, parts)
	if repeats {
		next.Parts = s.Readings[n-1].Parts // most readings repeat the last, and need no memory of their own
	}
	s.Readings = append(s.Readings, next)
	return n == 0 || !repeats && s.Readings[n-1].Sum() != next.Sum()
}
