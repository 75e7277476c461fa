package history

import (
	"cmp"
	"slices"

	"tidemark/eventstore/event"
	"tidemark/projections/coverage"
)

// sweeper walks the timeline once, and keeps the state.
type sweeper struct {
	*History
	// sharesMemory says that the History is a copy of another, whose lists must stay as they are.
	sharesMemory bool
	scope        *coverage.Scope
	// confirmed is when polls and allocations show what the pool did, and existed when they show that it was there.
	confirmed, existed coverage.Spans

	sweepState
	unsettled unsettled
	reasons   []reason
	// doubtsEarlier says that a reason began in the period before.
	doubtsEarlier bool

	// at and position are those of the moment in hand.
	at       event.Time
	position int64
	// observedBefore is the last time of an observation before observedAt.
	observedBefore event.Time
	// open has the index plus one of the episode of each kind that has not ended.
	open [episodeKinds]int
	// cores counts the cores that a job holds on each machine. It is nil without allocations.
	cores     map[string]int64
	coresHeld int64
}

// sweepState is the part of a sweeper that goes from one period to the next.
type sweepState struct {
	state State
	life
	// endWasInferred says that the pool's last deletion was not reported by its service.
	endWasInferred bool
	// observedAt and observedBy are those of the last observation, and sizedAt and sizedBy those of the last with a size.
	observedAt, sizedAt event.Time
	observedBy, sizedBy int64
	// A later poll could change the verdict on some silences: the last that no log covered, which ended at unloggedUntil,
	// and those with the lists at lackedAt, which lacked the pool.
	unloggedUntil event.Time
	lackedAt      []event.Time
}

var zeroSize = event.Split(event.CountOf(0), event.CountOf(0))

func (f *fold) sweep() {
	s := &f.swept
	*s = sweeper{
		History: f.history, scope: f.scope, reasons: f.reasons[:0],
		confirmed: coverage.Union(f.confirmed), existed: coverage.Union(f.existed),
	}
	reused := cap(s.Points) > 0 // then its spare room serves the next fold
	if f.opening != nil {
		s.sweepState = f.opening.sweep
		s.lackedAt = slices.Clone(s.lackedAt)
		s.at = s.observedAt
		s.findOpenEpisodes()
	}
	s.Points = slices.Grow(s.Points, len(f.moments)+1)
	s.Readings = slices.Grow(s.Readings, f.readings)
	s.newsAt = slices.Grow(s.newsAt, len(f.moments)-len(f.snapshots))

	due, judged := nothingHappens, false
	for i := range f.moments {
		m := &f.moments[i]
		if m.step == stepNothing {
			continue
		}
		if !judged && s.alive() && m.milli > s.observedAt.Milli() {
			next := f.nextObservation(i)
			due, judged = s.judge(next.at, &f.events[next.event]), true
		}
		if due != nothingHappens {
			s.carryOut(&due, m.at)
		}
		if s.take(m, &f.events[m.event]) {
			judged = false
		}
	}
	if f.pending != none {
		s.setPending(&f.events[f.pending])
	}
	f.reasons = s.reasons
	if f.endsPeriod {
		s.ClosedAt = s.observedAt
		s.addDoubts(s.reasons, coverage.Span{Until: event.Forever})
		return
	}
	s.conclude()
	if !reused && cap(s.Points) > 2*len(s.Points) {
		s.Points, s.newsAt = slices.Clone(s.Points), slices.Clone(s.newsAt)
	}
}

// take applies a moment, and reports whether it is an observation.
func (s *sweeper) take(m *moment, e *event.Event) (observed bool) {
	// Moments are sorted by the millisecond, so the digits below it could run backwards.
	s.at, s.position = max(s.at, m.at), e.Position
	observed = m.isObservation(e)
	if s.state.Status == event.Lapsed {
		if !observed {
			return false
		}
		s.resume(e)
	}
	news := s.apply(m.step, e)
	switch {
	case s.commit() || news:
		s.FirstEventAt, s.LastEventAt = cmp.Or(s.FirstEventAt, s.at), s.at
		s.newsAt = append(s.newsAt, s.at)
	case observed && (len(s.repeatsAt) == 0 || s.repeatsAt[len(s.repeatsAt)-1] != s.at):
		s.repeatsAt = append(s.repeatsAt, s.at)
	}
	if observed {
		s.observe(m.step, e)
	}
	return observed
}

// conclude turns the reasons into doubts, and judges the silence after the last observation as of the scope's newest record.
func (s *sweeper) conclude() {
	if !s.alive() {
		s.addDoubts(s.reasons, coverage.Span{Until: event.Forever})
		return
	}
	// A stretch that has not ended gives the same doubts up to the last observation, whatever follows that.
	open := s.unsettled
	s.settle(s.observedAt, event.Size{}, false)
	s.addDoubts(s.reasons, coverage.Span{Until: s.observedAt})
	s.unsettled, s.unsettled.since = open, s.observedAt
	s.reasons, s.cores = nil, nil
	s.confirmed, s.existed = nil, nil

	s.judgedAt = max(s.scope.Newest, s.observedAt)
	s.scope = s.scope.AsOf(s.judgedAt)
	tail := *s
	if ended := s.finish(s.judgedAt); !ended {
		s.tail = &tail
	}
}

func (s *sweeper) setPending(e *event.Event) {
	state := s.state
	if state.Status == event.Deleted {
		state = State{}
	}
	state.Current, state.Target = e.Current, e.Target
	state.Status, state.LastSize = event.Resizing, 0
	state.Autoscale = cmp.Or(e.Autoscale, state.Autoscale)
	s.Pending = &Point{}
	s.Pending.set(&state, e.Position)
}

// commit adds a point if the state has changed, and reports whether it has.
func (s *sweeper) commit() bool {
	n := len(s.Points)
	if n > 0 && s.Points[n-1].State == s.state || n == 0 && !s.alive() && s.state == (State{}) {
		return false
	}
	if n > 0 && s.Points[n-1].At.Milli() == s.at.Milli() {
		// The state before lasted no time.
		if n > 1 && s.Points[n-2].State == s.state {
			s.Points = s.Points[:n-1]
		} else {
			s.Points[n-1].set(&s.state, s.position)
		}
		return true
	}
	s.Points = slices.Grow(s.Points, 1)[:n+1]
	s.Points[n].At = s.at
	s.Points[n].set(&s.state, s.position)
	return true
}

func (p *Point) set(state *State, position int64) {
	p.State, p.Event = *state, position
	p.Short = state.Current.ShortOf(state.Target)
}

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
		s.state.Current, s.state.Target = zeroSize, zeroSize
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
	size, target := s.state.Current.Updated(e.Current), s.state.Target.Updated(e.Target)
	if e.Current.Total != 0 || e.Current.Spot != 0 {
		s.checkExplained(e, size.Total)
		s.boundReport(e, status, size, target)
		s.sizedAt, s.sizedBy = s.at, s.position
		s.state.LastSize, s.counted = 0, event.Size{}
		s.hasRun = s.hasRun || size.Total.Int() > 0
	}
	s.state.Current, s.state.Target = size, target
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
		s.state.Target, s.state.Status = s.state.Target.Updated(e.Target), event.Steady
	}
	s.state.Autoscale = cmp.Or(e.Autoscale, s.state.Autoscale)
	s.define(e)
}

func (s *sweeper) startDeletion(e *event.Event) {
	if s.state.Status == event.Deleted || s.state.Status == event.Deleting {
		return
	}
	s.begin(e)
	s.state.Status, s.deletingSince = event.Deleting, s.at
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
		s.state.Target, s.state.Autoscale = s.state.Target.Updated(run.Target), event.Yes
	}
}

// seen takes a poll's own time, where what the poll shows has been applied at an earlier one.
func (s *sweeper) seen(e *event.Event) {
	switch {
	case !s.alive() && s.endWasInferred && e.Status != event.Deleted, s.unsettled.cause == unsized && e.Current.Total.Known():
		s.snapshot(e)
	case s.alive() && e.Current.Total.Known() && !e.Current.Contradicts(s.state.Current):
		s.sizedAt, s.sizedBy = s.at, s.position
	}
}

func (s *sweeper) snapshot(e *event.Event) {
	if s.state.Status == event.Deleted && e.Status == 0 && e.Current.Total == 0 {
		return // a late count of nodes does not bring the pool back
	}
	if s.state.Status == event.Deleted && e.Status == event.Deleted {
		s.firstObservedAt, s.state.Status = s.at, 0 // a finished job stays in its cluster's list
	}
	s.begin(e)
	s.define(e)
	e = s.withoutUnprovisioned(e)
	target := s.state.Target
	s.report(e, e.Status)
	s.state.Used = cmp.Or(extraOf(e).Used, s.state.Used)

	if d, wanted := &s.Definitions[s.state.Definition], e.Target.Total; d.Capped && wanted != 0 {
		if wanted.Known() && (d.Min.Known() && wanted < d.Min || d.Max.Known() && wanted > d.Max) {
			s.state.Target = target
			s.extend(TargetRefused, event.Result{}, wanted)
		} else {
			s.end(TargetRefused)
		}
	}
	switch {
	case e.Status == event.Deleted:
		if s.state.Current.Total.Known() {
			s.state.Current = event.Size{Total: event.CountOf(0)}
		}
		if s.firstObservedAt == s.at {
			s.life, s.unsettled = life{}, unsettled{} // it was never seen with anything
		}
		s.deleted(s.observedAt)
		s.endWasInferred = false
	case e.Result.Code != "":
		s.extend(StandingError, e.Result, 0)
	case e.Status != 0:
		s.end(StandingError)
	}
}

// withoutUnprovisioned returns a snapshot in which the count of a resource that has never run is only its target.
func (s *sweeper) withoutUnprovisioned(e *event.Event) *event.Event {
	provisioning := extraOf(e).Provisioning
	waits := !s.hasRun && (provisioning != 0 || s.provisioning && e.Status == event.Deleting)
	if !waits {
		if s.provisioning && e.Status != 0 {
			s.provisioning, s.state.Target = false, event.Size{}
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
