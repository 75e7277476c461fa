package work

import (
	"cmp"
	"slices"
	"sort"
	"strconv"

	"tidemark/eventstore/event"
	"tidemark/internal/grow"
	"tidemark/projections/history"
)

// Load is a pool's work at one time.
type Load struct {
	// Waiting tasks have no node. Dependent ones are counted apart, since they may be waiting for each other.
	Waiting, Dependent int32
	Running, BusySlots int32
	// Unconfirmed is how many of all those tasks were not heard of again, so that they may have been gone.
	Unconfirmed int32
}

func (l *Load) add(other *Load, sign int32) {
	l.Waiting += sign * other.Waiting
	l.Dependent += sign * other.Dependent
	l.Running += sign * other.Running
	l.BusySlots += sign * other.BusySlots
	l.Unconfirmed += sign * other.Unconfirmed
}

// Step is a Load, which holds from At until the next step.
type Step struct {
	At event.Time
	Load
}

// Demand is a pool's work over time. Give it every task, and then call Finish.
type Demand struct {
	// Steps are in order. Before the first there was no work.
	Steps []Step
	// KnowsWaits is false if no task has a time of submission, so that nothing is known of those that wait.
	KnowsWaits bool

	// open has the tasks with a wait or a run whose end was not heard of.
	open []*Task
}

// Add takes a task. It keeps only those that Finish may change.
func (d *Demand) Add(t *Task) {
	if t.Type != event.UserTask || t.LastHeard == 0 {
		return
	}
	d.KnowsWaits = d.KnowsWaits || t.Submitted != 0
	if t.IsOpen() {
		d.open = append(d.open, t)
	}
	_, isWaitKnown := t.Wait()
	if isWaitKnown || len(t.Runs) == 0 && t.Ended != 0 {
		d.addSpan(t.Submitted, cmp.Or(t.Started(), t.Ended), t.waiting())
	}
	for i := range t.Runs {
		run := &t.Runs[i]
		d.addSpan(run.Start, run.End, t.running())
		if i > 0 {
			d.addSpan(t.Runs[i-1].Until, run.Start, Load{Waiting: 1})
		}
	}
}

// IsOpen reports whether the task has a wait or a run whose end was not heard of.
func (t *Task) IsOpen() bool {
	return t.Ended == 0 || slices.ContainsFunc(t.Runs, func(r Run) bool { return r.End == 0 })
}

// waiting is the task's load before its first run.
func (t *Task) waiting() Load {
	if t.Dependent {
		return Load{Dependent: 1}
	}
	return Load{Waiting: 1}
}

func (t *Task) running() Load { return Load{Running: 1, BusySlots: int32(t.AllSlots())} }

// addSpan adds a load unless one of its ends is unknown. Until Finish, each step holds only its change.
func (d *Demand) addSpan(since, until event.Time, load Load) {
	if since == 0 || until <= since {
		return
	}
	var negated Load
	negated.add(&load, -1)
	d.Steps = append(grow.Doubled(d.Steps, 2), Step{since, load}, Step{until, negated})
}

// Finish decides how long each task that was not heard to end is believed, given the pool's history, which may be empty.
// A task that is no longer believed at the time asOf gets the outcome Unknown.
func (d *Demand) Finish(h *history.History, asOf event.Time) {
	var runs []openRun
	for _, t := range d.open {
		runs = t.appendOpenRuns(runs, h)
	}
	if len(runs) > 0 {
		d.sortSteps()
		d.endWithoutRoom(runs, h)
	}
	for _, r := range runs {
		load := r.task.running()
		load.Unconfirmed = 1
		d.addSpan(r.Start, r.Until, load)
	}
	for _, t := range d.open {
		d.conclude(t, h, asOf)
	}
	d.sortSteps()
	d.accumulate()
}

// openRun is a run whose end was not heard of.
type openRun struct {
	task *Task
	*Run
}

func (t *Task) appendOpenRuns(runs []openRun, h *history.History) []openRun {
	for i := range t.Runs {
		run := &t.Runs[i]
		if run.End == 0 && run.Start != 0 {
			run.Until = min(cmp.Or(run.Until, event.Forever), believedUntil(h, run.Start))
			runs = append(runs, openRun{t, run})
		}
	}
	return runs
}

// believedUntil returns when a task that was last heard of at some time has been silent for too long, or has lost its pool.
func believedUntil(h *history.History, heard event.Time) event.Time {
	limit := heard.Add(Reach)
	return cmp.Or(h.GoneBetween(heard, limit), limit)
}

// conclude adds the last wait of a task that has not ended, and gives it its outcome.
func (d *Demand) conclude(t *Task, h *history.History, asOf event.Time) {
	if t.Ended != 0 {
		return
	}
	last := t.LastRun()
	until := min(cmp.Or(t.GoneBy, event.Forever), believedUntil(h, t.LastHeard))
	isWaiting := last == nil || last.End != 0 || last.Until <= t.LastHeard && last.Start < t.LastHeard
	if isWaiting {
		since := cmp.Or(t.Submitted, t.FirstHeard)
		load := t.waiting()
		if last != nil {
			since = last.Until
			load = Load{Waiting: 1}
		}
		load.Unconfirmed = 1
		d.addSpan(since, until, load)
	} else {
		until = last.Until
	}
	if until <= asOf {
		t.Outcome = Unknown
		t.GoneBy = until
	}
}

// endWithoutRoom ends the oldest open runs whenever the pool has fewer slots than all runs would take.
func (d *Demand) endWithoutRoom(runs []openRun, h *history.History) {
	slices.SortStableFunc(runs, func(a, b openRun) int { return cmp.Compare(a.Start, b.Start) })
	moments := make([]event.Time, 0, len(d.Steps)+len(h.Points)+len(runs))
	for i := range d.Steps {
		if d.Steps[i].BusySlots > 0 {
			moments = append(moments, d.Steps[i].At)
		}
	}
	for i := range h.Points {
		moments = append(moments, h.Points[i].At)
	}
	for _, r := range runs {
		moments = append(moments, r.Start)
	}
	slices.Sort(moments)

	var busy int64
	var begun []openRun
	changes := d.Steps
	for _, now := range slices.Compact(moments) {
		for ; len(changes) > 0 && changes[0].At <= now; changes = changes[1:] {
			busy += int64(changes[0].BusySlots)
		}
		for ; len(runs) > 0 && runs[0].Start <= now; runs = runs[1:] {
			begun = append(begun, runs[0])
		}
		if len(begun) > 0 {
			begun = fitInto(begun, roomAt(h, now)-busy, now)
		}
	}
}

// fitInto ends the oldest of some runs until the others fit into so many slots, and returns those.
func fitInto(runs []openRun, room int64, now event.Time) []openRun {
	runs = slices.DeleteFunc(runs, func(r openRun) bool { return r.Until <= now })
	for i := len(runs) - 1; i >= 0; i-- {
		room -= max(1, runs[i].task.AllSlots())
		if room < 0 && runs[i].Start < now {
			for _, r := range runs[:i+1] {
				r.Until = now
			}
			return runs[i+1:]
		}
	}
	return runs
}

// roomAt returns how many slots a pool may have had. In mid-resize, that counts the nodes on their way.
func roomAt(h *history.History, t event.Time) int64 {
	const unbounded = 1 << 40
	p := h.StateAt(t)
	if p == nil || !p.Current.Total.Known() {
		return unbounded
	}
	nodes := p.Current.Total.Int()
	if p.Status != event.Steady {
		nodes = max(nodes, p.Target.Total.Int())
	}
	perNode := SlotsPerNode(&h.Definitions[p.Definition])
	if nodes > 0 && !perNode.Known() {
		return unbounded
	}
	return nodes * perNode.Int()
}

// SlotsPerNode is unknown unless an event or a poll of the pool has given it.
func SlotsPerNode(d *history.Definition) event.Count {
	slots, err := strconv.ParseInt(d.Setting("task_slots"), 10, 32)
	if err != nil || slots <= 0 {
		return 0
	}
	return event.CountOf(slots)
}

func (d *Demand) sortSteps() {
	slices.SortFunc(d.Steps, func(a, b Step) int { return cmp.Compare(a.At, b.At) })
}

// accumulate turns sorted changes into steps.
func (d *Demand) accumulate() {
	var load Load
	changes := d.Steps
	d.Steps = d.Steps[:0]
	for i := range changes {
		load.add(&changes[i].Load, 1)
		if i+1 == len(changes) || changes[i+1].At != changes[i].At {
			d.Steps = append(d.Steps, Step{changes[i].At, load})
		}
	}
	d.open = nil
}

// StepAt returns the index of the step that holds at a time, or -1.
func (d *Demand) StepAt(t event.Time) int {
	return sort.Search(len(d.Steps), func(i int) bool { return d.Steps[i].At > t }) - 1
}

// At returns the load at a time.
func (d *Demand) At(t event.Time) Load {
	i := d.StepAt(t)
	if i < 0 {
		return Load{}
	}
	return d.Steps[i].Load
}
