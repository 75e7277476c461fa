package acceptance

import (
	"slices"
	"time"

	"tidemark/internal/simulate"
)

// state is what is believed of a pool.
type state struct {
	// status is empty while nothing gives it.
	status string
	// size and target are nil while nothing gives them.
	size, target *simulate.Nodes
	// lastSize is a size from before a lapse that is no longer believed.
	lastSize *simulate.Nodes
	lapsed   bool
	// reassumed says that the size is from before a lapse.
	reassumed bool
	// since is the pool's first observation, and deletionBegan is set while it is being deleted.
	since, deletionBegan time.Time
	autoscale, autoPool  bool
}

var deleted = state{status: "deleted", size: &simulate.Nodes{}, target: &simulate.Nodes{}}

// after returns the state that an observation leads to.
func (s state) after(o observation) state {
	if o.kind == deleteComplete {
		return deleted
	}
	if s.since.IsZero() {
		s = state{size: s.size, since: o.at}
		if o.kind == evaluation {
			s.size = nil // the pool was made unheard, and may have grown since
		}
	}
	if s.lapsed {
		if s.status == "resizing" {
			s.status = ""
		}
		s.lapsed = false
		s.reassumed = true
		if o.kind == evaluation && s.size != nil && o.target != *s.size {
			s.size, s.lastSize = nil, s.size
		}
	}
	s.autoPool = s.autoPool || o.autoPool
	if o.counted {
		s.size, s.lastSize = &o.current, nil
		s.reassumed = false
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
	case o.counted || o.kind == create && s.status != "resizing":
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
		if o.kind != poll || !repeatsReply(o, timeline[:i]) || s.lapsed || s.status == "deleted" {
			s = s.after(o)
		}
		q := quiet{timeline[:i+1], timeline[i+1:], coverage}
		from := o.at
		hold := func(until time.Time, assumed bool) {
			history = append(history, stretch{simulate.Period{From: from, To: until}, s, assumed || s.reassumed})
			from = until
		}
		if s.status == "deleted" {
			hold(q.end(), false)
			continue
		}

		gone, listed := q.deletion(s)
		confirmed := gone.Equal(never) && q.confirmed() || listed && gone.Sub(o.at) <= closePolls
		lapse := never
		if !confirmed {
			lapse = q.lapse(s)
		}
		if lapse.Before(earlier(gone, q.end())) {
			hold(lapse, true)
			s.lapsed = true
		}
		if gone.Before(never) {
			hold(gone, !confirmed)
			s = deleted
		}
		hold(q.end(), !confirmed)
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

// stateAt returns each pool's state, by the pool's name.
func (m model) stateAt(t time.Time) map[string]state {
	states := map[string]state{}
	for _, pool := range m.pools {
		for _, s := range pool.history(pool.scope.newest(t)) {
			switch {
			case !s.Contains(t):
			case s.lapsed:
				states[pool.name] = state{status: "unknown", lastSize: s.size}
			default:
				states[pool.name] = s.state
			}
		}
	}
	return states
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
