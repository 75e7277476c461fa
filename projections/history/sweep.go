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
	// sharesResizes says that the History has those of another, which must stay as they are.
	sharesResizes bool
	scope         *coverage.Scope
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
	// A later poll could change the verdict on some silences: the last that nothing confirmed, which ended at unloggedUntil,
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
	if f.opening != nil {
		s.sweepState = f.opening.sweep
		s.lackedAt = slices.Clone(s.lackedAt)
		s.at = s.observedAt
		s.findOpenEpisodes()
	}
	s.Points = slices.Grow(s.Points, len(f.moments)+1)
	s.Readings = slices.Grow(s.Readings, f.readings)
	s.newsAt = slices.Grow(s.newsAt, len(f.moments)-len(f.snapshots))

	due := nothingHappens
	judged := false
	for i := range f.moments {
		m := &f.moments[i]
		if m.step == stepNothing {
			continue
		}
		if !judged && s.alive() && m.milli > s.observedAt.Milli() {
			next := f.nextObservation(i)
			due = s.judge(next.at, &f.events[next.event])
			judged = true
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
}

// take applies a moment, and reports whether it is an observation.
func (s *sweeper) take(m *moment, e *event.Event) (observed bool) {
	// Moments are sorted by the millisecond, so the digits below it could run backwards.
	s.at = max(s.at, m.at)
	s.position = e.Position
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
		s.FirstEventAt = cmp.Or(s.FirstEventAt, s.at)
		s.LastEventAt = s.at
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
	s.unsettled = open
	s.unsettled.since = s.observedAt
	s.reasons = nil
	s.cores = nil
	s.confirmed = nil
	s.existed = nil

	s.judgedAt = max(s.scope.Newest, s.observedAt)
	s.scope = s.scope.AsOf(s.judgedAt)
	before := tail{scope: s.scope, sweepState: s.sweepState, unsettled: s.unsettled, at: s.at}
	if !s.finish(s.judgedAt) {
		s.tail = new(before)
	}
}

func (s *sweeper) setPending(e *event.Event) {
	state := s.state
	if state.Status == event.Deleted {
		state = State{}
	}
	state.Current = e.Current
	state.Target = e.Target
	state.Status = event.Resizing
	state.LastSize = 0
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
	p.State = *state
	p.Event = position
	p.Short = state.Current.ShortOf(state.Target)
}
