package cost

import (
	"tidemark/eventstore/event"
	"tidemark/projections/coverage"
	"tidemark/projections/history"
	"tidemark/projections/work"
)

// Load is what a pool had, and what ran on it, in a quarter of an hour in which its tasks were being collected.
type Load struct {
	work.Quarter
	// NodeTime is that of the whole pool, and slots the slot time that its nodes offered.
	NodeTime, slots float64
	// counted is the part of NodeTime that polls give a state, and countedRunning the part of that in which they show tasks.
	counted, countedRunning float64
	// lacksSlots says that the slots of some nodes are not known.
	lacksSlots bool
	// used is the slot time of all jobs, and unended the node time of the runs that have yet to end.
	used, unended event.Duration
}

// ShareOf returns the part of the node time that goes to so much slot time. The shares of all jobs add up to 1 at most.
// Where the pool's slots are not known, the jobs share the time in which nodes were busy.
func (l *Load) ShareOf(slotTime event.Duration) float64 {
	if l.lacksSlots {
		return min(1, float64(l.Busy)/l.NodeTime) * float64(slotTime) / float64(l.used)
	}
	return float64(slotTime) / max(l.slots, float64(l.used))
}

// SlotsIn returns the slot time that a part of the node time offered.
func (l *Load) SlotsIn(part *Sums) Sum {
	if l.lacksSlots || l.NodeTime == 0 {
		return Sum{}
	}
	return Sum{Value: l.slots * part.Time[Nodes].Value / l.NodeTime, Known: true}
}

// uncounted is the node time that no poll gives a state, as after a resize that came between two polls.
func (l *Load) uncounted() float64 { return max(0, l.NodeTime-l.counted) }

// AddIdle gives a part of the node time its share of the idle time that no poll has counted. It returns what it has added.
func (l *Load) AddIdle(part *Sums) (idle Sum) {
	if l.uncounted() == 0 || !part.Time[Nodes].Known {
		return idle
	}
	uncountedBusy := max(0, float64(l.Busy+l.unended)-l.countedRunning)
	scaled := func(time float64) float64 { return max(0, l.uncounted()-uncountedBusy) * (time / l.NodeTime) }
	idle.Add(scaled(part.Time[Nodes].Value))
	part.Time[event.Idle].Add(idle.Value)
	for priority := event.Dedicated; priority <= event.Spot; priority++ {
		billable := &part.ByPriority[priority]
		billable.Idle.Add(scaled(billable.Billed.Value))
	}
	return idle
}

// Loads has a Load for each quarter in which a pool had nodes or ran tasks, while those were being collected.
type Loads struct {
	byStart map[event.Time]*Load
	// collected is made of whole quarters.
	collected coverage.Spans
	// PolledFrom is the time from which polls give every node a state.
	PolledFrom event.Time
}

func quarterAt(t event.Time) coverage.Span {
	start := t.Truncate(work.QuarterHour)
	return coverage.Span{Since: start, Until: start.Add(work.QuarterHour)}
}

// LoadsOf measures a history within the window of a walk. Tasks were being collected in the given spans, and wherever one ran.
func LoadsOf(h *history.History, walk Walk, quarters work.Quarters, collected []coverage.Span) *Loads {
	loads := &Loads{byStart: make(map[event.Time]*Load, len(quarters))}
	for i, span := range collected {
		collected[i] = coverage.Span{Since: quarterAt(span.Since).Since, Until: quarterAt(span.Until - 1).Until}
	}
	for i := range quarters {
		loads.byStart[quarters[i].Start] = &Load{Quarter: quarters[i], used: quarters[i].SlotTime()}
		collected = append(collected, quarterAt(quarters[i].Start))
	}
	loads.collected = coverage.Union(collected)
	walk.AddInParts(h, func(_ *history.Definition, at event.Time) event.Time { return loads.Until(at) }, loads.measure)
	for _, load := range loads.byStart {
		if load.uncounted() > 0 {
			loads.PolledFrom = max(loads.PolledFrom, load.Start.Add(work.QuarterHour))
		}
	}
	return loads
}

func (ls *Loads) measure(d *history.Definition, at event.Time, part *Sums) {
	quarter := quarterAt(at)
	if !ls.collected.Covers(quarter) {
		return
	}
	load := ls.byStart[quarter.Since]
	if load == nil {
		load = &Load{Quarter: work.Quarter{Start: quarter.Since}}
		ls.byStart[quarter.Since] = load
	}
	nodeTime := part.Time[Nodes].Value
	perNode := work.SlotsPerNode(d)
	load.NodeTime += nodeTime
	load.slots += nodeTime * float64(perNode.Int())
	load.lacksSlots = load.lacksSlots || nodeTime > 0 && !perNode.Known()
	for state := range event.NodeStates {
		load.counted += part.Time[state].Value
	}
	load.countedRunning += part.Time[event.Running].Value
}

// AddRunning takes a run that has not ended, so that its nodes do not count as idle. The history must reach back to its start.
func (ls *Loads) AddRunning(run work.NodeRun, h *history.History) {
	span := coverage.Span{Since: run.At, Until: min(ls.PolledFrom, emptiedAfter(h, run.At))}
	for quarter := quarterAt(span.Since); quarter.Since < span.Until; quarter = quarterAt(quarter.Until) {
		load := ls.byStart[quarter.Since]
		if load != nil {
			load.unended += span.Within(quarter).Length() * event.Duration(run.OpenNodes)
		}
	}
}

// emptiedAfter returns when a pool next had no node, or Forever. One that grows from none may run tasks before it counts its nodes.
func emptiedAfter(h *history.History, t event.Time) event.Time {
	for _, p := range h.Points[h.PointAt(t)+1:] {
		if p.Gone() || p.Current.Total == event.CountOf(0) && p.Target.Total.Int() == 0 {
			return p.At
		}
	}
	return event.Forever
}

// At returns the load at a time, or nil.
func (ls *Loads) At(t event.Time) *Load { return ls.byStart[quarterAt(t).Since] }

// Until returns when the load at a time ends or, if there is none, when the next may begin.
func (ls *Loads) Until(t event.Time) event.Time {
	return max(quarterAt(t).Until, ls.collected.FirstInside(t))
}

// AddShare adds a share of other node time. Nodes' states and their peak are of the pool, and are not shared.
func (s *Sums) AddShare(other *Sums, share float64) {
	theirs := other.shared()
	for i, sum := range s.shared() {
		sum.addScaled(*theirs[i], share)
	}
	s.Uncovered = append(s.Uncovered, other.Uncovered...)
}

// KeepShare takes away all that AddShare can give, but for a share.
func (s *Sums) KeepShare(share float64) {
	for _, sum := range s.shared() {
		sum.Value *= share
	}
}

func (s *Sums) shared() [12]*Sum {
	dedicated := &s.ByPriority[event.Dedicated]
	spot := &s.ByPriority[event.Spot]
	return [...]*Sum{
		&s.Time[Nodes], &s.Time[Assumed], &s.Time[Below], &s.Time[Above], &s.Time[Dedicated], &s.Time[Spot],
		&dedicated.Billed, &dedicated.Below, &dedicated.Above, &spot.Billed, &spot.Below, &spot.Above,
	}
}
