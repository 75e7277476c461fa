package acceptance

import (
	"fmt"
	"slices"
	"time"

	"tidemark/internal/simulate"
)

// state is what is believed of a pool.
type state struct {
	status string
	// size and target are nil while nothing gives them.
	size, target *simulate.Nodes
	lapsed       bool
	// deletionBegan is set while the pool is being deleted.
	deletionBegan       time.Time
	autoscale, autoPool bool
}

var deleted = state{status: "deleted", size: &simulate.Nodes{}, target: &simulate.Nodes{}}

// after returns the state that an observation leads to.
func (s state) after(o observation) state {
	if o.kind == deleteComplete || o.kind == absence {
		return deleted
	}
	if s.status == "" || s.status == "deleted" {
		s = state{status: "steady", size: s.size}
	}
	if s.lapsed && !o.counted && o.kind != deleteStart && o.target != *s.size {
		s.size = nil
	}
	s.lapsed = false
	s.autoPool = s.autoPool || o.autoPool
	if o.counted {
		s.size = &o.current
	}
	if o.kind != deleteStart {
		s.target = &o.target
		s.autoscale = o.autoscale
	}

	switch {
	case o.kind == deleteStart || o.deleting:
		if s.status != "deleting" {
			s.deletionBegan = o.at
		}
		s.status = "deleting"
	case o.kind == resizeStart || o.resizing:
		s.status = "resizing"
	case o.kind != evaluation && (o.kind != create || s.status == "deleting"):
		s.status = "steady"
	}
	return s
}

// stretch is a period in which a pool keeps one state.
type stretch struct {
	simulate.Period
	state
	assumed bool
}

// history returns the pool's states from its first observation on, with silence judged as of the given time.
func (p *modelPool) history(asOf time.Time) (history []stretch) {
	timeline, coverage := p.timeline(), p.scope.coverage(asOf)
	var s state
	for i, o := range timeline {
		if o.kind != poll || !repeatsReply(o, timeline[:i]) {
			s = s.after(o)
		}
		past, future := timeline[:i+1], timeline[i+1:]
		next := never
		if len(future) > 0 {
			next = future[0].at
		}
		confirmed := confirmedFrom(past, future, coverage)
		end := earlier(confirmed, endOfAssuming(s, past, coverage))
		history = append(history, stretch{simulate.Period{From: o.at, To: end}, s, true})
		if end.Before(confirmed) {
			if s.status == "deleting" {
				s = deleted
			} else {
				s.lapsed = true
			}
			history = append(history, stretch{simulate.Period{From: end, To: confirmed}, s, false})
		}
		history = append(history, stretch{simulate.Period{From: confirmed, To: next}, s, false})
	}
	return history
}

// repeatsReply reports whether a poll shows what the one before it did, or what is already dated from its transition.
func repeatsReply(o observation, past []observation) bool {
	for _, before := range slices.Backward(past) {
		if before.kind == poll || before.kind == transition {
			return before.began.Equal(o.began) && before.current == o.current
		}
	}
	return false
}

// confirmedFrom returns from when the time between the last past observation and the next is confirmed. That is its end if none is.
func confirmedFrom(past, future []observation, c coverage) time.Time {
	if len(future) == 0 {
		return never
	}
	from, to := past[len(past)-1].at, future[0].at
	if c.logCovers(from, to) {
		return from
	}
	isPoll := func(o observation) bool { return o.kind == poll || o.kind == absence }
	before, after := lastIndex(past, isPoll), slices.IndexFunc(future, isPoll)
	if before >= 0 && after >= 0 && future[after].at.Sub(past[before].at) <= 15*time.Minute+30*time.Second {
		return from
	}
	confirmed := to
	for _, o := range future {
		if !o.began.IsZero() {
			confirmed = earlier(confirmed, later(o.began, from))
		}
	}
	return confirmed
}

func lastIndex(observations []observation, matches func(observation) bool) int {
	for i, o := range slices.Backward(observations) {
		if matches(o) {
			return i
		}
	}
	return -1
}

// endOfAssuming returns when a pool that is not heard of again is deleted or lapses.
func endOfAssuming(s state, past []observation, c coverage) time.Time {
	last := past[len(past)-1].at
	switch s.status {
	case "deleted":
		return never
	case "deleting":
		if s.deletionBegan.Add(time.Hour).After(last) {
			return s.deletionBegan.Add(time.Hour)
		}
		return last.Add(time.Hour)
	}

	end := c.firstGap(last)
	if s.autoPool {
		end = earlier(end, last.Add(oneDay))
	}
	if s.autoscale {
		end = earlier(end, missedTurns(past, evaluation, c.log))
	}
	missed := missedTurns(past, poll, c.polls)
	if !c.logCovers(missed, missed.Add(time.Microsecond)) {
		end = earlier(end, missed)
	}
	return later(end, last.Add(time.Millisecond))
}

// missedTurns returns when a pool has missed its polls or its evaluations for too long, or never.
// The model is for turns at most 20 minutes apart, of which three fit in the hour.
func missedTurns(past []observation, of kind, f feed) time.Time {
	own := slices.DeleteFunc(slices.Clone(past), func(o observation) bool { return o.kind != of })
	if len(own) < 3 {
		return never
	}
	last := own[len(own)-1].at
	others := slices.DeleteFunc(turns(f.records), func(turn time.Time) bool { return !turn.After(last) })
	if len(others) < 3 {
		return never
	}
	return later(last.Add(time.Hour), others[2])
}

const (
	sizeColumns  = "pool status dedicated spot last_size"
	stateColumns = sizeColumns + " target_dedicated target_spot"
)

// stateAt returns rows of stateColumns.
func (m model) stateAt(t time.Time) (lines []string) {
	spell := func(n *simulate.Nodes) string {
		if n == nil {
			return "- -"
		}
		return fmt.Sprint(n.Dedicated, n.Spot)
	}
	for _, pool := range m.pools {
		for _, s := range pool.history(pool.scope.newest(t)) {
			switch {
			case !s.Contains(t):
			case !s.lapsed:
				lines = append(lines, fmt.Sprintf("%s %s %s - %s", pool.name, s.status, spell(s.size), spell(s.target)))
			case s.size == nil:
				lines = append(lines, pool.name+" unknown - - - - -")
			default:
				lines = append(lines, fmt.Sprintf("%s unknown - - %d - -", pool.name, s.size.Total()))
			}
		}
	}
	return lines
}

// hours has some columns of usage.
type hours struct {
	nodeHours, assumed float64
}

// usage is by the pool's name.
func (m model) usage(window simulate.Period) map[string]hours {
	usage := map[string]hours{}
	for _, pool := range m.pools {
		sum := usage[pool.name]
		for _, s := range pool.history(pool.scope.newest(window.To)) {
			if s.lapsed || s.size == nil {
				continue
			}
			part := float64(s.size.Total()) * s.Overlap(window).Hours()
			sum.nodeHours += part
			if s.assumed {
				sum.assumed += part
			}
		}
		usage[pool.name] = sum
	}
	return usage
}
