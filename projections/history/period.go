package history

import (
	"cmp"
	"errors"
	"slices"

	"tidemark/eventstore/event"
	"tidemark/projections/coverage"
)

// A long history can be folded in periods, each from the Closing of the one before. Joined, they equal one fold of all events.
//
// An event belongs to the period that its Newest lies in. A period can end only where the pool is at rest, so that little is
// carried over. Even so, a later event can speak of an earlier time. A fold notices that, and the two periods must then be one.

// The reasons for which events do not make a period.
var (
	// ErrNotAtRest reports that something is still open at the last event.
	ErrNotAtRest = errors.New("the pool is not at rest")
	// ErrReachesBack reports that an event bears on the period before.
	ErrReachesBack = errors.New("an event reaches back into the period before")
)

// Closing is the state in which a period leaves a pool.
type Closing struct {
	// carried has the point, definition, reading and episodes that hold at the end. The next period's history begins as a copy of it.
	carried History
	sweep   sweepState
	polls   pollState
	follow  followState
	limits  reachLimits
}

// At returns the time of the period's last observation.
func (c *Closing) At() event.Time { return c.sweep.observedAt }

// Next returns the time from which events belong to the next period.
func (c *Closing) Next() event.Time { return c.At().WholeMilli().Add(event.Millisecond) }

// reachLimits say how near a later event may come before it bears on a period that has ended.
type reachLimits struct {
	// A logged resize must begin after logged, and a polled transition be after polled, or it could pair with an earlier one.
	logged, polled event.Time
	// readyBy, if not 0, is until when a reading could show the nodes of the last growth usable.
	readyBy event.Time
}

// Earlier is what a history that does not begin with the pool's first event knows of the time before: when some things last happened.
type Earlier struct {
	Resize, Growth, Success, Failure event.Time
	// Usable is the last reading with a usable node.
	Usable event.Time
	// LongIdle is the last reading that had shown idle nodes for that long. IdleSince, if the last showed any, is since when.
	LongIdle, IdleSince event.Time
}

// LongIdle spares most pools a look into the past for a habit of idling.
const LongIdle = event.Hour

// FoldPeriod makes h the history of one period, which ends with the last of the events, and returns its Closing.
func (h *History) FoldPeriod(opening *Closing, events []event.Event, scope *coverage.Scope) (*Closing, error) {
	f := h.startFold(opening, events, scope)
	defer f.recycle()
	f.endsPeriod = true
	if err := f.run(Everything); err != nil {
		return nil, err
	}
	if !f.isAtRest() {
		return nil, ErrNotAtRest
	}
	closing := &Closing{carried: h.carriedOver(), sweep: f.swept.sweepState, polls: f.polls, follow: f.follow, limits: f.reachLimits()}
	closing.sweep.state.Definition = closing.carried.Points[0].Definition
	return closing, nil
}

// continueFrom makes an empty history begin with what a period carries over.
func (h *History) continueFrom(carried *History) {
	h.Since = carried.Since
	h.Earlier = carried.Earlier
	h.FirstEventAt = carried.FirstEventAt
	h.LastEventAt = carried.LastEventAt
	h.LastSeenAt = carried.LastSeenAt
	h.Points = append(h.Points, carried.Points...)
	h.Definitions = slices.Clip(carried.Definitions)
	h.Readings = slices.Clip(carried.Readings)
	h.newsAt = append(h.newsAt, carried.newsAt...)
	h.repeatsAt = append(h.repeatsAt, carried.repeatsAt...)
	for _, episode := range carried.Episodes {
		h.Episodes = append(h.Episodes, episode.clone())
	}
}

func (h *History) carriedOver() History {
	end := h.ClosedAt
	c := History{
		Since: end, Earlier: h.earlierAtEnd(), Definitions: noDefinitions,
		FirstEventAt: h.FirstEventAt, LastEventAt: h.LastEventAt, LastSeenAt: h.LastSeenAt,
		Points: lastOf(h.Points), newsAt: lastOf(h.newsAt), repeatsAt: lastOf(h.repeatsAt),
	}
	p := &c.Points[0]
	if p.Definition != 0 {
		c.Definitions = []Definition{{}, h.Definitions[p.Definition]}
		p.Definition = 1
	}
	if len(h.Readings) > 0 {
		c.Readings = lastOf(h.Readings)
		c.Readings[0].gone = c.Readings[0].gone || h.GoneBetween(c.Readings[0].At, end) != 0
		c.Readings[0].outdated = h.ReadingUntil(len(h.Readings)-1) <= end
	}
	for _, episode := range h.Episodes {
		if episode.Until == 0 {
			c.Episodes = append(c.Episodes, episode.clone())
		}
	}
	return c
}

func lastOf[T any](list []T) []T { return slices.Clone(list[max(0, len(list)-1):]) }

func (h *History) earlierAtEnd() Earlier {
	e := h.Earlier
	for i := range h.Resizes {
		r := &h.Resizes[i]
		e.Resize = r.At
		if r.Direction() == Up {
			e.Growth = r.At
		}
		switch r.Outcome {
		case Succeeded:
			e.Success = r.At
		case Failed:
			e.Failure = r.At
		}
	}
	for i := len(h.Readings) - 1; i >= 0; i-- {
		if h.Readings[i].Usable().Int() > 0 {
			e.Usable = h.Readings[i].At
			break
		}
	}
	for i := range h.Readings {
		e.noteIdling(&h.Readings[i])
	}
	return e
}

func (e *Earlier) noteIdling(r *Reading) {
	if r.In(event.Idle).Int() == 0 {
		e.IdleSince = 0
		return
	}
	e.IdleSince = cmp.Or(e.IdleSince, r.At)
	if r.At.Sub(e.IdleSince) >= LongIdle {
		e.LongIdle = r.At
	}
}

// isAtRest reports whether the sweep ended in a state that a Closing can hold.
func (f *fold) isAtRest() bool {
	s, h := &f.swept, f.history
	if len(f.events) == 0 || len(h.Points) == 0 || len(f.allocations) > 0 {
		return false
	}
	var newest, created event.Time
	for i := range f.events {
		if f.events[i].At == 0 {
			return false // any later event may be the end of an undated start
		}
		newest = max(newest, f.events[i].Newest())
		created = max(created, createdAt(&f.events[i]))
	}
	if newest.Sub(created) <= creationSlack {
		return false // the next resize may be that of the creation
	}
	polledOnce := s.polls.last != 0 && s.polls.count == 0 // its silence is judged by the polls around that one
	return s.observedAt.Milli() == newest.Milli() && s.at == s.observedAt && s.unsettled.cause == settled &&
		s.state.Status != event.Lapsed && !polledOnce && !f.endsInPolledResize && !h.isResizing()
}

func (f *fold) reachLimits() reachLimits {
	const lateness = event.Duration(pairLateness) * event.Millisecond
	var limits reachLimits
	if f.opening != nil {
		limits = f.opening.limits
	}
	for i := range f.events {
		e := &f.events[i]
		switch e.Kind {
		case event.ResizeStart:
			limits.logged = max(limits.logged, e.At.Add(pairSpan))
			limits.polled = max(limits.polled, e.At.Add(pairSpan))
		case event.ResizeComplete:
			limits.logged = max(limits.logged, e.At.Add(lateness))
			limits.polled = max(limits.polled, e.At.Add(pairSpan))
		case event.Snapshot:
			limits.logged = max(limits.logged, e.Began.Add(pairSpan))
		}
	}
	n := len(f.history.Resizes)
	if n > 0 {
		limits.readyBy = 0
		last := &f.history.Resizes[n-1]
		if last.canBeReady() && last.Ready == 0 {
			limits.readyBy = last.End.Add(maxReadyWait)
		}
	}
	return limits
}

// eventsReachBack reports whether one of the sorted moments bears on the period before.
func (f *fold) eventsReachBack() bool {
	opening := f.opening
	if len(f.allocations) > 0 {
		return true
	}
	for i := range f.moments {
		m := &f.moments[i]
		e := &f.events[f.moments[i].event]
		reaches := m.at < opening.Next()
		switch m.step {
		case stepStart, stepComplete, stepNothing:
			reaches = reaches || cmp.Or(e.Began, e.At).Milli() <= max(opening.limits.logged, opening.At()).Milli()
		case stepDeleted:
			reaches = reaches || e.Began != 0 && e.Began.Add(-triggerLateness) <= opening.At()
		case stepSnapshot:
			showsResize := e.Began.Milli() == m.milli || e.Result.Code != "" || e.Status == event.Resizing || e.Status == event.Stopping
			reaches = reaches || e.Began != 0 && showsResize && e.Began.Milli() <= max(opening.limits.polled, opening.At()).Milli()
		}
		if reaches {
			return true
		}
	}
	return f.settlesEarlierSilence()
}

// settlesEarlierSilence reports whether the polls show something of a silence that the period before had to judge without them.
func (f *fold) settlesEarlierSilence() bool {
	swept := &f.opening.sweep
	beginsBy := func(t event.Time) func(coverage.Span) bool {
		return func(span coverage.Span) bool { return span.Since <= t }
	}
	// A reply with a transition has confirmed all that a later one could. A count of nodes has not.
	if swept.unloggedUntil > f.opening.polls.reply.Seen && slices.ContainsFunc(f.confirmed, beginsBy(swept.unloggedUntil-1)) {
		return true
	}
	return len(swept.lackedAt) > 0 && slices.ContainsFunc(f.existed, beginsBy(slices.Max(swept.lackedAt)))
}

// sweepReachesBack reports whether the finished history has a doubt or a reading that bears on the period before.
func (f *fold) sweepReachesBack() bool {
	h := f.history
	readyBy := f.opening.limits.readyBy
	if len(h.Resizes) > 0 {
		readyBy = min(readyBy, h.Resizes[0].order())
	}
	return f.swept.doubtsEarlier || h.ReadingAt(readyBy) >= len(f.opening.carried.Readings)
}

// RestsAfter reports whether a period is likely to be able to end with each of some events, which are in the order of their Newest.
// It is a quick guess that spares most folds that would fail.
func RestsAfter(events []event.Event) []bool {
	const readyTakes = 10 * event.Minute
	rests := make([]bool, len(events))
	var moving bool
	var polledAt, transition, quietFrom event.Time
	for i := range events {
		e := &events[i]
		at := e.Newest()
		switch e.Kind {
		case event.ResizeStart:
			moving = true
			quietFrom = at.Add(pairSpan)
		case event.ResizeComplete:
			moving = false
			transition = at
		case event.Snapshot:
			polledAt = at
			transition = max(transition, e.Began)
			moving = isMoving(e.Status) || moving && e.Status == 0
		}
		if moving || i+1 < len(events) && events[i+1].Newest().Milli() == at.Milli() {
			continue
		}
		endsSilence := i > 0 && at.Sub(events[i-1].Newest()) > closePolls
		if endsSilence && e.Began == 0 && i+1 < len(events) && events[i+1].Seen != 0 && events[i+1].Seen.Sub(at) < coverage.TurnLength {
			continue // the reply that follows a count of nodes may settle the silence before that
		}
		if at.Sub(polledAt) > event.Day {
			rests[i] = at > quietFrom && !beginsBy(events[i+1:], at.Add(event.Duration(pairLateness)*event.Millisecond))
		} else {
			rests[i] = polledAt == at && at.Sub(transition) > readyTakes && !beginsBy(events[i+1:], at)
		}
	}
	return rests
}

// beginsBy reports whether the next logged event speaks of a time up to t.
func beginsBy(events []event.Event, t event.Time) bool {
	return len(events) > 0 && events[0].Kind != event.Snapshot && cmp.Or(events[0].Began, events[0].At) <= t
}
