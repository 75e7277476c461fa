package work

import (
	"cmp"
	"slices"
	"strings"

	"tidemark/eventstore/event"
	"tidemark/internal/nearsort"
)

// lateness is how long after its own time a start may be logged, and so how long an ended task waits for more of its events.
const lateness = 10 * event.Minute

// Folder makes tasks of events. It holds only the tasks that have not ended, so its memory does not grow with the past.
type Folder struct {
	// Sums has the events of the kind TaskSums that it was given.
	Sums []event.TaskEvent
	// ReusesTasks says that visit keeps none.
	ReusesTasks bool

	visit func(*Task)
	spare []*Task
	// current has the last task of each name, until it is visited. ended has those of them that have ended, in that order.
	current map[taskKey]*Task
	ended   []*Task
	// undated events make a task only if no other event names it.
	undated map[taskKey]event.TaskEvent
	jobEnds map[string][]event.Time
}

type taskKey struct{ job, name string }

// NewFolder returns a Folder that passes each task to visit once, when nothing more can change it. visit may keep the task.
func NewFolder(visit func(*Task)) *Folder {
	return &Folder{
		visit:   visit,
		current: map[taskKey]*Task{},
		undated: map[taskKey]event.TaskEvent{},
		jobEnds: map[string][]event.Time{},
	}
}

// Add takes events that are later than all before, in any order.
func (f *Folder) Add(events []event.TaskEvent) {
	for _, next := range inOrder(events) {
		e := &events[next.index]
		f.visitEnded(e.At.Add(-lateness))
		switch {
		case e.Kind == event.JobEnd:
			f.jobEnds[e.Job] = append(f.jobEnds[e.Job], e.At)
		case e.Kind == event.JobActive:
		case e.Kind == event.TaskSums:
			f.Sums = append(f.Sums, *e)
		case e.At == 0:
			f.undated[taskKey{e.Job, e.Name}] = *e
		case e.Type != event.UserTask:
			f.visit(taskOf(e)) // it has one event, and its name is the same on every node
		default:
			f.add(e)
		}
	}
}

// ordinal is an event's place in the order. It is far smaller than the event, and so quicker to sort.
type ordinal struct {
	milli  int64
	index  int32
	kind   event.Kind
	logged event.Flag
}

// inOrder gives one task's events an order that does not depend on how they came.
func inOrder(events []event.TaskEvent) []ordinal {
	order := make([]ordinal, len(events))
	for i := range events {
		e := &events[i]
		order[i] = ordinal{milli: e.At.Milli(), index: int32(i), kind: e.Kind, logged: event.FlagOf(e.Logged)}
	}
	nearsort.Stable(order, func(o *ordinal) int64 { return o.milli }, func(a, b *ordinal) int {
		if a.milli != b.milli {
			return cmp.Compare(a.milli, b.milli)
		}
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.logged, b.logged))
	})
	return order
}

// Finish visits the tasks that are left.
func (f *Folder) Finish() {
	f.visitEnded(event.Forever)
	open := make([]*Task, 0, len(f.current)+len(f.undated))
	for _, t := range f.current {
		ends := f.jobEnds[t.Job]
		next, _ := slices.BinarySearch(ends, t.LastHeard)
		if next < len(ends) {
			t.giveUp(ends[next])
		}
		open = append(open, t)
	}
	for _, e := range f.undated {
		t := taskOf(&e)
		t.Outcome = Unknown
		open = append(open, t)
	}
	slices.SortFunc(open, Compare)
	for _, t := range open {
		f.visit(t)
	}
}

// Compare orders tasks by their time and their names.
func Compare(a, b *Task) int {
	if a.At() != b.At() {
		return cmp.Compare(a.At(), b.At())
	}
	return cmp.Or(strings.Compare(a.Job, b.Job), strings.Compare(a.Name, b.Name), cmp.Compare(a.LastHeard, b.LastHeard))
}

func (f *Folder) visitEnded(before event.Time) {
	for len(f.ended) > 0 && f.ended[0].Ended < before {
		t := f.ended[0]
		f.ended = f.ended[1:]
		if !t.isVisited && t.Ended != 0 {
			delete(f.current, taskKey{t.Job, t.Name})
			f.release(t)
		}
		t.timesEnded--
		if f.ReusesTasks && t.isVisited && t.timesEnded == 0 {
			f.spare = append(f.spare, t)
		}
	}
}

func (f *Folder) newTask(e *event.TaskEvent) *Task {
	if len(f.spare) == 0 {
		f.spare = append(f.spare, new(Task))
	}
	t := f.spare[len(f.spare)-1]
	f.spare = f.spare[:len(f.spare)-1]
	t.begin(e)
	return t
}

// release visits a task that may still be among the ended ones.
func (f *Folder) release(t *Task) {
	t.isVisited = true
	f.visit(t)
}

func (f *Folder) add(e *event.TaskEvent) {
	key := taskKey{e.Job, e.Name}
	if len(f.undated) > 0 {
		delete(f.undated, key)
	}
	t := f.current[key]
	if t != nil {
		t.noteSilence(e.At)
	}
	if t != nil && !t.goesOnWith(e) {
		t.giveUp(cmp.Or(e.Submitted, e.Started, e.At))
		f.release(t)
		t = nil
	}
	if t == nil {
		t = f.newTask(e)
		f.current[key] = t
	}
	endedBefore := t.Ended
	t.apply(e)
	if t.Ended == endedBefore || t.Ended == 0 {
		return
	}
	f.ended = append(f.ended, t)
	t.timesEnded++
	for _, earlier := range t.splitOffStrangers() {
		f.visit(earlier)
	}
}
