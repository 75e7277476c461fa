package history

import (
	"tidemark/eventstore/event"
	"tidemark/projections/coverage"
)

// The sweep follows each stretch in which a pool's size is not pinned down, and makes it a reason for doubt when it ends.

// unsettled is such a stretch that has not ended.
type unsettled struct {
	cause unsettledCause
	since event.Time
	// seen has the sizes that the pool had meanwhile, and wanted those that it may have reached from wantedSince on.
	seen, wanted bounds
	wantedSince  event.Time
	// beganEmpty says that it began with the pool's creation.
	beganEmpty bool
	// target is that of the resize under way.
	target event.Size
}

type unsettledCause uint8

const (
	settled unsettledCause = iota
	moving                 // a resize or a deletion is under way
	unborn                 // this life of the pool has given no size yet
	unsized                // the size has lapsed, or was reported as having no value
)

func isMoving(status event.Status) bool {
	return status == event.Resizing || status == event.Stopping || status == event.Deleting
}

func (s *sweeper) doubt(r reason) {
	if r.Length() > 0 {
		s.reasons = append(s.reasons, r)
		s.doubtsEarlier = s.doubtsEarlier || r.Since < s.Since
	}
}

// settle ends the unsettled stretch at a time. next is the size reported then, if any.
// ownEnd says that the report ends the resize under way, so that the pool did not reach a target which it now lacks.
func (s *sweeper) settle(at event.Time, next event.Size, ownEnd bool) {
	u := &s.unsettled
	r := reason{Span: coverage.Span{Since: u.since, Until: at}, bounds: u.seen.with(next), assumed: u.cause == unsized}
	r.uncovered = !r.known() && !u.wanted.known()
	if !ownEnd {
		s.doubtWanted(at)
	}
	switch u.cause {
	case settled:
	case unborn:
		s.doubtBeforeFirstSize(r)
	default:
		s.doubt(r)
	}
	*u = unsettled{}
}

func (s *sweeper) doubtWanted(until event.Time) {
	u := &s.unsettled
	if u.wanted.known() {
		s.doubt(reason{Span: coverage.Span{Since: max(u.since, u.wantedSince), Until: until}, bounds: u.wanted})
	}
}

// doubtBeforeFirstSize leaves out the time before the first observation in which the scope was not covered.
func (s *sweeper) doubtBeforeFirstSize(r reason) {
	before := coverage.Span{Since: r.Since, Until: s.firstObservedAt}
	r.Since = max(r.Since, s.firstObservedAt)
	s.doubt(r)
	if r.uncovered {
		before.Since = max(before.Since, s.scope.CoveredSince(s.firstObservedAt))
	}
	for _, r.Span = range s.scope.Covered.Inside(before) {
		s.doubt(r)
	}
}

// boundReport takes a report of a size, before the state does.
func (s *sweeper) boundReport(e *event.Event, status event.Status, size, target event.Size) {
	u, before := &s.unsettled, s.state.Current
	goesOn := u.cause == moving && e.Kind == event.Snapshot && isMoving(status) &&
		(status != event.Resizing || e.Began <= u.since.Add(pairSpan))
	switch {
	case goesOn:
		u.seen = u.seen.with(size)
	case u.cause != settled:
		if u.beganEmpty && e.Kind == event.ResizeComplete {
			u.since = max(u.since, e.Began) // only the start of its first resize was lost
		}
		ownEnd := u.cause == moving && !isMoving(status) && !e.Target.Contradicts(u.target)
		s.settle(s.at, size, ownEnd)
	case size != before:
		since := s.sizedAt
		if e.Kind == event.ResizeComplete {
			since = max(since, e.Began)
		}
		s.doubt(reason{Span: coverage.Span{Since: since, Until: s.at}, bounds: bounds{}.with(size)})
	}

	switch {
	case !size.Total.Known():
		*u = unsettled{cause: unsized, since: s.at}
	case !isMoving(status):
		return
	case !goesOn:
		*u = unsettled{cause: moving, since: s.at, seen: bounds{}.with(size)}
		if e.Kind == event.Snapshot {
			// The poll came later than the transition that it is dated from, when the pool may have had fewer nodes.
			u.seen = u.seen.with(zeroSize.Updated(before))
		}
	}
	if status == event.Deleting {
		target = zeroSize
	}
	u.target, u.wanted = target, u.wanted.with(target)
}

// boundDeletionStart notes that nodes may go from now on.
func (s *sweeper) boundDeletionStart() {
	u := &s.unsettled
	if u.cause == settled {
		*u = unsettled{cause: moving, since: s.at}
	}
	if u.cause == moving {
		u.wanted = u.wanted.with(zeroSize)
	}
}

// boundDeletion takes the end of a pool that was there until at least since.
func (s *sweeper) boundDeletion(since event.Time) {
	s.settle(s.at, event.Size{}, false)
	s.doubt(reason{Span: coverage.Span{Since: since, Until: s.at}, bounds: bounds{}.with(zeroSize)})
}

// boundTarget notes a target that a pool of unknown size may have reached.
func (s *sweeper) boundTarget() {
	u := &s.unsettled
	if u.cause != unborn && u.cause != unsized {
		return
	}
	wider := u.wanted.with(s.state.Target)
	if wider != u.wanted {
		s.doubtWanted(s.at)
		u.wanted = wider
		u.wantedSince = s.at
	}
}

// boundCount takes a count of nodes. One that differs from the size widens the bounds until the two agree again.
func (s *sweeper) boundCount(total event.Count) {
	counted := event.Size{Total: total}
	u := &s.unsettled
	switch {
	case u.cause != settled:
		u.seen = u.seen.with(counted)
	case total == s.state.Current.Total:
		s.counted = event.Size{}
	default:
		s.counted = counted
		s.doubt(reason{Span: coverage.Span{Since: s.observedBefore, Until: s.at}, bounds: bounds{}.with(counted)})
	}
}
