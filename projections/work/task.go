// Package work folds one pool's task events into its tasks, and those into its demand and its sums.
//
// Like a pool's history, each is a pure function of the set of events. docs/work.md states the rules.
package work

import (
	"cmp"

	"tidemark/eventstore/event"
	"tidemark/projections/coverage"
)

// Reach is how long a task is believed to wait or run after its last event, and so how far beyond a window its events are read.
const Reach = event.Week

// Task is all that its events and polls say of one task.
type Task struct {
	Job, Name string
	// Submitted is known only from polls. Ended is unknown until the task has succeeded or failed.
	Submitted, Ended event.Time
	// Runs are its times on a node, in order. Earlier ones may be missing.
	Runs []Run
	// Slots is what it takes on each of its nodes. Nodes is unknown if it takes one.
	Slots, Nodes      event.Count
	Retries, Requeues event.Count
	Type              event.TaskType
	Outcome           Outcome
	// Dependent says that it waits for other tasks before it waits for a node.
	Dependent bool
	// ExitCode means nothing unless Exited is set.
	Exited   bool
	ExitCode int32
	// Error is the code of its failure, or of the last failure to place it.
	Error string
	// FirstHeard and LastHeard are the times of its first and last event, and Event is the position of the last.
	FirstHeard, LastHeard event.Time
	Event                 int64
	// GoneBy is when a task that was not heard to end was no longer there, or 0.
	GoneBy event.Time

	isVisited bool
	// timesEnded is how often it is among its Folder's ended tasks.
	timesEnded int32
	// firstRun is the memory of Runs, since most tasks have one.
	firstRun [1]Run
}

// Run is one time of a task on a node.
type Run struct {
	Node string
	// Start is unknown if no event of the run gives it, and End if the end was not heard of.
	Start, End event.Time
	// Until is the End or, without one, a time by which the run was over. It is 0 while the run may go on.
	Until    event.Time
	Requeued bool
	// Event is the position of the run's last event.
	Event int64

	retries event.Count
	// exact says that Start is the service's own, and not the time of a log's envelope. logged says that the start event has come.
	exact, logged bool
	// silentForDay says that nothing showed the run to be over within event.LongRun of its start.
	silentForDay bool
}

// Length is known if both ends of the run are.
func (r *Run) Length() (length event.Duration, known bool) {
	return r.End.Sub(r.Start), r.Start != 0 && r.End != 0
}

// within is empty unless both ends of the run are known.
func (r *Run) within(window coverage.Span) coverage.Span {
	if r.Start == 0 {
		return coverage.Span{}
	}
	return coverage.Span{Since: r.Start, Until: r.End}.Within(window)
}

// Outcome is how a task ended, or what it is doing.
type Outcome uint8

// The outcomes of a task.
const (
	Waiting Outcome = iota
	Running
	Succeeded
	Failed
	// Unknown is for a task that was not heard to end, and is no longer believed to wait or run.
	Unknown
)

// OutcomeNames is indexed by Outcome.
var OutcomeNames = []string{Waiting: "waiting", Running: "running", Succeeded: "succeeded", Failed: "failed", Unknown: "unknown"}

func (o Outcome) String() string { return OutcomeNames[o] }

// LastRun returns nil for a task that has not run.
func (t *Task) LastRun() *Run {
	if len(t.Runs) == 0 {
		return nil
	}
	return &t.Runs[len(t.Runs)-1]
}

// Started returns the start of the first run that has one, or 0.
func (t *Task) Started() event.Time {
	for i := range t.Runs {
		if t.Runs[i].Start != 0 {
			return t.Runs[i].Start
		}
	}
	return 0
}

// At is the time by which windows select the task: its start or, without one, when it was submitted or first heard of.
func (t *Task) At() event.Time { return cmp.Or(t.Started(), t.Submitted, t.FirstHeard) }

// Wait is the time from submission to the first run. It is unknown if that run may be missing.
func (t *Task) Wait() (wait event.Duration, known bool) {
	if t.Submitted == 0 || !t.hasAllRuns() || len(t.Runs) == 0 || t.Runs[0].Start == 0 {
		return 0, false
	}
	return max(0, t.Runs[0].Start.Sub(t.Submitted)), true
}

func (t *Task) hasAllRuns() bool {
	var earlier int64
	for i := range t.Runs {
		if i+1 < len(t.Runs) || t.Outcome == Waiting || t.Runs[i].Requeued {
			earlier++
		}
	}
	return earlier >= t.Retries.Int()+t.Requeues.Int()
}

// RunTime adds up the runs of which both ends are known.
func (t *Task) RunTime() (total event.Duration, known bool) {
	for i := range t.Runs {
		length, isKnown := t.Runs[i].Length()
		if isKnown {
			total += length
			known = true
		}
	}
	return total, known
}

// SlotTimeIn adds up the part of the runs with both ends known that lies in a window.
func (t *Task) SlotTimeIn(window coverage.Span) (total event.Duration) {
	for i := range t.Runs {
		total += t.Runs[i].within(window).Length() * event.Duration(t.AllSlots())
	}
	return total
}

// AllSlots is what the task takes on all its nodes together. It is 0 where the system has no slots.
func (t *Task) AllSlots() int64 { return t.Slots.Int() * max(1, t.Nodes.Int()) }
