package acceptance

import (
	"slices"
	"time"
)

const closePolls = 15*time.Minute + 30*time.Second

// quiet is the time between the last of a pool's past observations and the first of its future ones, if there is one.
type quiet struct {
	past, future []observation
	coverage
}

func (q quiet) start() time.Time { return q.past[len(q.past)-1].at }

func (q quiet) end() time.Time {
	if len(q.future) == 0 {
		return never
	}
	return q.future[0].at
}

func (q quiet) confirmed() bool {
	return len(q.future) > 0 && (q.logCovers(q.start(), q.end()) || q.bridged())
}

// bridged reports whether the time lies between close polls, or a later record reaches back over it.
func (q quiet) bridged() bool {
	isPoll := func(o observation) bool { return o.kind == poll }
	before, after := lastIndex(q.past, isPoll), slices.IndexFunc(q.future, isPoll)
	if before >= 0 && after >= 0 && q.future[after].at.Sub(q.past[before].at) <= closePolls {
		return true
	}
	return slices.ContainsFunc(q.future, func(o observation) bool { return !o.began.IsZero() && !o.began.After(q.start()) })
}

func lastIndex(observations []observation, matches func(observation) bool) int {
	for i, o := range slices.Backward(observations) {
		if matches(o) {
			return i
		}
	}
	return -1
}

// deletion returns when the pool went without an event that says so, or never. listed says that a complete list shows it.
func (q quiet) deletion(s state) (gone time.Time, listed bool) {
	gone = never
	if len(q.future) > 0 {
		// A pool's own create event can be logged just after the start of its first resize.
		created := q.future[0].created
		if created.After(q.start()) && (created.Sub(s.since) > 10*time.Minute || s.status == "deleting") {
			gone = created
		}
	}
	if s.status == "deleting" && !q.bridged() {
		over := s.deletionBegan.Add(time.Hour)
		if !over.After(q.start()) {
			over = q.start().Add(time.Hour)
		}
		if over.Before(earlier(q.end(), q.asOf)) {
			gone = earlier(gone, over)
		}
	}
	// A list that had the pool would be an observation of it, so any list in between lacks it.
	for _, list := range q.lists {
		if list.After(q.start()) && list.Before(earlier(gone, q.end())) && !q.stillThereAt(list) {
			gone, listed = list, true
		}
	}
	return gone, listed
}

// stillThereAt reports whether later observations show that the same pool existed at t.
func (q quiet) stillThereAt(t time.Time) bool {
	if slices.ContainsFunc(q.future, func(o observation) bool { return o.kind == poll && o.created.Before(t) }) {
		return true
	}
	if len(q.future) == 0 {
		return false
	}
	next := q.future[0]
	switch {
	case !next.logged() || next.kind == create:
		return false
	case next.kind == deleteStart || next.kind == deleteComplete:
		return true
	case next.kind == resizeStart && next.current.Total() > 0, next.kind == resizeComplete && next.began.Before(t):
		return true
	}
	return q.logCovers(t, q.end()) // or it would have told of a creation
}

// lapse returns when a size that nothing confirms is no longer believed, or never.
func (q quiet) lapse(s state) time.Time {
	if s.status == "deleting" {
		return never
	}
	at := q.firstGap(q.start())
	if s.autoPool {
		at = earlier(at, q.start().Add(oneDay))
	}

	evaluations := q.own(evaluation, s)
	if s.autoscale && len(evaluations) >= 3 && q.start().Sub(evaluations[len(evaluations)-1]) <= patience(evaluations) {
		at = earlier(at, q.missedTurns(evaluations, q.log))
	}
	polls := q.own(poll, s)
	if len(polls) > 1 || len(polls) == 1 && len(q.future) == 0 {
		at = earlier(at, q.logUncoveredFrom(q.missedTurns(polls, q.polls)))
	}
	if at.After(q.asOf) {
		return never
	}
	return later(at, q.start().Add(time.Millisecond))
}

// own returns the times of the past observations of a kind, without those of earlier pools of the name.
func (q quiet) own(of kind, s state) (times []time.Time) {
	for _, o := range q.past {
		if o.kind == of && !o.at.Before(s.since) {
			times = append(times, o.at)
		}
	}
	return times
}

// patience is three of a pool's turns, by the median of the last five, and at least an hour.
func patience(own []time.Time) time.Duration {
	var intervals []time.Duration
	for i := max(1, len(own)-5); i < len(own); i++ {
		intervals = append(intervals, own[i].Sub(own[i-1]))
	}
	if len(intervals) == 0 {
		return time.Hour
	}
	slices.Sort(intervals)
	return max(time.Hour, 3*intervals[len(intervals)/2])
}

// missedTurns returns when the pool has missed its own turns, and the feed has had three.
func (q quiet) missedTurns(own []time.Time, f feed) time.Time {
	others := slices.DeleteFunc(turns(f.records), func(turn time.Time) bool { return !turn.After(q.start()) })
	if len(others) < 3 {
		return never
	}
	return later(q.start().Add(patience(own)), others[2])
}
