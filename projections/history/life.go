package history

import (
	"slices"

	"tidemark/eventstore/event"
	"tidemark/projections/coverage"
)

// life is what the sweep knows of a pool since it was made. A name that is used again begins another.
type life struct {
	// firstObservedAt is 0 while there is no pool.
	firstObservedAt    event.Time
	deletingSince      event.Time
	polls, evaluations cadence
	autoPool           bool
	// hasRun says that it has had nodes, and provisioning that it was last seen waiting for its first.
	hasRun, provisioning bool
	// counted is the last count of nodes, if that differs from the size.
	counted event.Size
	// beforeLapse is the state that lapsed.
	beforeLapse State
}

func (s *sweeper) alive() bool { return s.firstObservedAt != 0 }

// observe notes an observation that has been applied.
func (s *sweeper) observe(what step, e *event.Event) {
	if s.at.Milli() > s.observedAt.Milli() {
		s.observedBefore = s.observedAt
	}
	s.observedAt = s.at
	s.observedBy = s.position
	if len(s.lackedAt) > 0 && e.Kind == event.Snapshot {
		s.lackedAt = slices.DeleteFunc(s.lackedAt, func(t event.Time) bool { return t >= existedSince(e).WholeMilli() })
	}
	if !s.alive() {
		return
	}
	s.autoPool = s.autoPool || e.AutoPool
	switch {
	case e.Kind == event.Autoscale:
		s.evaluations.add(s.at)
	case e.Kind == event.Snapshot && !e.Logged && e.Seen.Milli() == s.at.Milli() && what != stepEvaluate:
		s.polls.add(s.at)
	}
	s.boundTarget()
}

// begin starts a life with an event, unless one is under way.
func (s *sweeper) begin(e *event.Event) {
	if s.alive() {
		return
	}
	if s.state.Status == event.Deleted {
		s.state = State{Current: s.state.Current}
	}
	s.firstObservedAt = s.at
	s.unsettled = unsettled{cause: unborn, since: s.earliestBirth(e), beganEmpty: e.Kind == event.Create}
	if e.Kind == event.Snapshot && e.Seen.Sub(s.scope.Polls.TurnBefore(e.Seen)) > closePolls {
		s.uncover(coverage.Span{Since: s.unsettled.since, Until: e.Seen})
	}
}

// earliestBirth returns since when the pool of a first observation may have been there, as far as the scope was watched.
func (s *sweeper) earliestBirth(e *event.Event) event.Time {
	if e.Kind == event.Allocation {
		return s.at
	}
	since := max(s.sizedAt, s.scope.First, createdAt(e))
	if e.AutoPool {
		since = max(since, s.at.Add(-autoPoolLasts))
	}
	lists := s.scope.ListsIn(0, s.at.WholeMilli())
	if len(lists) > 0 && createdAt(e) == 0 {
		since = max(since, lists[len(lists)-1].Since)
	}
	return since
}

// deleted ends the life of a pool that was there until at least since.
func (s *sweeper) deleted(since event.Time) {
	if s.alive() {
		s.boundDeletion(since)
	}
	s.state.Status = event.Deleted
	s.state.Used = min(s.state.Used, event.CountOf(0))
	s.state.LastSize = 0
	s.sizedAt = s.at
	s.sizedBy = s.position
	s.life = life{}
	s.endEpisodes()
}

// vanished ends the life of a pool whose service did not report that.
func (s *sweeper) vanished() {
	size := s.state.Current
	if s.state.Status == event.Lapsed {
		size = s.beforeLapse.Current
	}
	empty := event.Size{Total: event.CountOf(0)}
	if size.Dedicated.Known() {
		empty = zeroSize
	}
	s.state.Current = empty
	s.state.Target = empty
	s.deleted(s.observedAt)
	s.endWasInferred = true
	s.abandonResize()
}

func (s *sweeper) lapse() {
	u := s.unsettled
	s.settle(s.at, event.Size{}, false)
	s.unsettled = unsettled{cause: unsized, since: s.at, seen: u.seen.with(s.state.Current).with(s.counted), wanted: u.wanted}
	s.beforeLapse = s.state
	s.state = State{Status: event.Lapsed, LastSize: s.state.Current.Total, Definition: s.state.Definition, Autoscale: s.state.Autoscale}
	s.endEpisodes()
	s.abandonResize()
}

// resume ends a lapse with an observation. The last size is believed again, unless the observation speaks against it.
func (s *sweeper) resume(e *event.Event) {
	s.state = s.beforeLapse
	if isMoving(s.state.Status) {
		s.state.Status = 0
	}
	var hint event.Size
	if e.Kind == event.Autoscale {
		hint = e.Target
	} else {
		counted := Reading{Parts: extraOf(e).Readings}
		hint.Total = counted.Total()
	}
	if e.Current.Total == 0 && hint.Contradicts(s.state.Current) {
		s.state.LastSize = s.state.Current.Total
		s.state.Current = event.Size{}
	}
}

// abandonResize gives up on hearing the end of a resize that is under way.
func (s *sweeper) abandonResize() {
	_, end := s.Started(1, s.at+1)
	if end == 0 || s.Resizes[end-1].Outcome != InProgress {
		return
	}
	if s.sharesResizes {
		s.Resizes = slices.Clone(s.Resizes)
	}
	s.Resizes[end-1].Outcome = Unknown
}

// carryOut applies the parts of a verdict that are due by t.
func (s *sweeper) carryOut(v *verdict, t event.Time) {
	if v.lapsedAt <= t && v.lapsedAt < v.deletedAt {
		s.at = max(s.at, v.lapsedAt)
		s.position = s.observedBy
		s.lapse()
		s.commit()
		v.lapsedAt = event.Forever
	}
	if v.deletedAt <= t && v.deletedAt != event.Forever {
		s.at = max(s.at, v.deletedAt)
		s.position = v.deletedBy
		s.vanished()
		s.commit()
		*v = nothingHappens
	}
}

// finish judges the silence after the last observation as of a time, and adds the doubts from that observation on.
func (s *sweeper) finish(asOf event.Time) (ended bool) {
	silence := coverage.Span{Since: s.observedAt, Until: event.Forever}
	v := s.judge(asOf, nil)
	ended = v != nothingHappens
	s.carryOut(&v, event.Forever)
	s.settle(event.Forever, event.Size{}, false)
	s.addDoubts(s.reasons, silence)
	return ended
}
