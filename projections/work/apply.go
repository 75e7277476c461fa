package work

import (
	"cmp"

	"tidemark/eventstore/event"
)

// begin makes t the task whose first event is e, which is not applied yet.
func (t *Task) begin(e *event.TaskEvent) {
	*t = Task{Job: e.Job, Name: e.Name, Type: e.Type, FirstHeard: e.At}
	t.Runs = t.firstRun[:0]
}

// taskOf returns the task that has only one event.
func taskOf(e *event.TaskEvent) *Task {
	t := new(Task)
	t.begin(e)
	t.apply(e)
	return t
}

// goesOnWith reports whether an event with the task's names is of this task, and not of a later one that uses them again.
func (t *Task) goesOnWith(e *event.TaskEvent) bool {
	switch {
	case t.Submitted != 0 && e.Submitted != 0:
		return t.Submitted.Milli() == e.Submitted.Milli()
	case e.Submitted.Milli() > t.LastHeard.Milli():
		return false
	case t.Ended == 0:
		return !e.Retries.Known() || e.Retries >= t.Retries
	}
	isTriedAgain := e.Retries.Int() > t.Retries.Int() || e.Requeues.Int() > t.Requeues.Int()
	return isTriedAgain || t.repeatsEnd(e) || t.isLateStart(e)
}

// repeatsEnd reports whether an event is another form of the one that ended the task: a fail beside its complete, or a poll.
func (t *Task) repeatsEnd(e *event.TaskEvent) bool {
	return e.Kind == event.TaskEnd && t.Ended.Milli() == e.At.Milli()
}

// isLateStart reports whether an event is the start of the last run, logged after that had ended.
func (t *Task) isLateStart(e *event.TaskEvent) bool {
	last := t.LastRun()
	return e.Kind == event.TaskStart && e.Started == 0 && last != nil && last.End != 0 && !last.logged && last.isOn(e) &&
		e.At.Sub(last.End) <= lateness && !last.Requeued
}

// isOn reports whether an event may be of the run, by its node and its number of retries.
func (r *Run) isOn(e *event.TaskEvent) bool {
	sameTry := r.retries == e.Retries || !r.retries.Known() || !e.Retries.Known()
	return sameTry && (r.Node == e.Node || r.Node == "" || e.Node == "")
}

func (t *Task) apply(e *event.TaskEvent) {
	switch {
	case t.isLateStart(e):
		t.LastRun().logged = true
		return
	case e.Kind == event.TaskWait:
		t.wait(e)
	case e.Kind == event.TaskStart:
		t.start(e)
	case e.Kind == event.TaskRequeue:
		t.endRun(e).Requeued = true
		t.reopen(Waiting)
		t.Requeues = max(t.Requeues, event.CountOf(t.requeuedRuns()))
	default:
		t.end(e)
	}
	t.Submitted = cmp.Or(t.Submitted, e.Submitted)
	t.Slots = max(t.Slots, e.Slots)
	t.Nodes = max(t.Nodes, e.Nodes)
	t.Retries = max(t.Retries, e.Retries)
	t.Requeues = max(t.Requeues, e.Requeues)
	t.Dependent = t.Dependent || e.Dependent
	t.LastHeard = e.At
	t.Event = e.Position
}

func (t *Task) requeuedRuns() (count int64) {
	for i := range t.Runs {
		if t.Runs[i].Requeued {
			count++
		}
	}
	return count
}

// reopen takes back the end of a task that is tried again.
func (t *Task) reopen(outcome Outcome) {
	t.Outcome = outcome
	t.Ended = 0
	t.Exited = false
	t.Error = ""
}

// openRun returns the run that may still go on, or nil.
func (t *Task) openRun() *Run {
	last := t.LastRun()
	if last == nil || last.Until != 0 {
		return nil
	}
	return last
}

// noteSilence comes before each event that has the task's names.
func (t *Task) noteSilence(until event.Time) {
	run := t.openRun()
	if run != nil && until.Sub(run.Start) > event.LongRun {
		run.silentForDay = true
	}
}

// abandonRun notes that the open run, if there is one, was over by some time.
func (t *Task) abandonRun(by event.Time) {
	run := t.openRun()
	if run != nil {
		run.Until = max(by, run.Start)
	}
}

// giveUp notes that a task which has not ended was no longer there at some time.
func (t *Task) giveUp(by event.Time) {
	if t.Ended == 0 {
		t.abandonRun(by)
		t.Outcome = Unknown
		t.GoneBy = max(by, t.LastHeard)
	}
}

func (t *Task) wait(e *event.TaskEvent) {
	run := t.openRun()
	if run != nil && e.Requeues.Int() > t.Requeues.Int() {
		run.Requeued = true
	}
	t.abandonRun(e.At)
	t.reopen(Waiting)
	t.Error = e.Error
}

func (t *Task) start(e *event.TaskEvent) {
	run := t.openRun()
	if run == nil || !run.beginsWith(e) {
		t.abandonRun(e.At)
		run = t.addRun(e)
	}
	if e.Started != 0 || run.Start == 0 {
		run.Start = e.At
		run.exact = e.Started != 0
	}
	run.logged = run.logged || e.Logged
	run.Event = e.Position
	t.reopen(Running)
}

// beginsWith reports whether a start is another form of the one that began the run. The log's comes before a job's preparation,
// and the service's own time after it.
func (r *Run) beginsWith(e *event.TaskEvent) bool {
	switch {
	case !r.isOn(e):
		return false
	case e.Started != 0:
		return !r.exact || r.Start.Milli() == e.Started.Milli()
	}
	isLoggedAgain := e.Logged && r.logged
	return !isLoggedAgain && e.At.Sub(r.Start) <= lateness || e.At.Milli() == r.Start.Milli()
}

func (t *Task) addRun(e *event.TaskEvent) *Run {
	t.Runs = append(t.Runs, Run{Node: e.Node, retries: e.Retries})
	return t.LastRun()
}

// endRun returns the run that an event ends, which it adds if its start was not heard of.
func (t *Task) endRun(e *event.TaskEvent) *Run {
	run := t.LastRun()
	if run == nil || !run.endsWith(e) {
		t.abandonRun(cmp.Or(e.Started, e.At))
		run = t.addRun(e)
	}
	switch {
	case e.Started != 0:
		run.Start = e.Started
		run.exact = true
	case e.Slots.Known() && run.End == 0 && e.At.Sub(run.Start) > event.LongRun:
		run.Start = 0 // sums read no further back, and must not depend on their window
	}
	run.Node = cmp.Or(run.Node, e.Node)
	run.End = e.At
	run.Until = e.At
	run.Event = e.Position
	return run
}

func (r *Run) endsWith(e *event.TaskEvent) bool {
	switch {
	case r.End != 0:
		return r.End.Milli() == e.At.Milli() || r.exact && r.Start.Milli() == e.Started.Milli()
	case r.exact && e.Started != 0:
		return r.Start.Milli() == e.Started.Milli()
	case e.Kind == event.TaskRequeue && r.Until != 0:
		return r.isOn(e) && e.At.Sub(r.Until) <= lateness // a poll showed it waiting again
	}
	return r.Until == 0 && r.isOn(e)
}

func (t *Task) end(e *event.TaskEvent) {
	if e.Started != 0 || t.openRun() != nil {
		t.endRun(e)
	}
	if !t.repeatsEnd(e) {
		t.reopen(Succeeded)
		t.Ended = e.At
	}
	if e.Failed {
		t.Outcome = Failed
	}
	if e.Exited {
		t.Exited = true
		t.ExitCode = e.ExitCode
	}
	t.Error = max(t.Error, e.Error)
}

// splitOffStrangers takes from an ended task the first runs that its counts leave no room for. Each was of an earlier task
// with the same names, whose end was lost.
func (t *Task) splitOffStrangers() (strangers []*Task) {
	if !t.Retries.Known() || !t.Requeues.Known() {
		return nil
	}
	for int64(len(t.Runs)) > t.Retries.Int()+t.Requeues.Int()+1 && t.Runs[0].End == 0 {
		run := t.Runs[0]
		t.Runs = t.Runs[1:]
		t.FirstHeard = run.Until
		strangers = append(strangers, &Task{
			Job: t.Job, Name: t.Name, Runs: []Run{run}, Slots: t.Slots, Nodes: t.Nodes, Retries: run.retries, Outcome: Unknown,
			FirstHeard: run.Start, LastHeard: run.Start, Event: run.Event, GoneBy: run.Until,
		})
	}
	return strangers
}
