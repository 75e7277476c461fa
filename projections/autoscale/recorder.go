package autoscale

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"tidemark/eventstore/event"
	"tidemark/internal/grow"
	"tidemark/internal/rank"
	"tidemark/projections/autoscale/model"
	"tidemark/projections/coverage"
	"tidemark/projections/history"
	"tidemark/projections/work"
)

// task is a task of the model, and what became of it in fact.
type task struct {
	model.Task
	// started is Forever if it never ran. ended is when it left the pool.
	started, ended event.Time
	// node is that of its last run.
	node, requeues int32
	// isGuessed says that Work is not known, and is that of a typical task.
	isGuessed bool
}

// run is a time for which a task was on a node. Nodes are numbered from 1, and 0 is an unknown one.
type run struct {
	coverage.Span
	// waitedSince is unknown if the task was not seen to wait.
	waitedSince event.Time
	node, slots int32
}

// Recorder keeps of each task only what a replay needs.
type Recorder struct {
	// end is that of the window. Whatever is still going on lasts until then.
	end   event.Time
	tasks []task
	runs  []run
	nodes map[string]int32
	// open has the tasks of which some end was not heard of. The demand settles whether they are still there at the end.
	open             []*work.Task
	demand           work.Demand
	knowsSubmissions bool
}

// NewRecorder returns a Recorder for a window with that end.
func NewRecorder(end event.Time) *Recorder {
	return &Recorder{end: end, nodes: map[string]int32{"": 0}}
}

// Add takes a task, in any order.
func (r *Recorder) Add(t *work.Task) {
	if t.Type != event.UserTask || t.LastHeard == 0 {
		return
	}
	r.knowsSubmissions = r.knowsSubmissions || t.Submitted != 0
	lacksEnd := func(r work.Run) bool { return r.Start == 0 || r.End == 0 }
	isOpen := t.Ended == 0 || slices.ContainsFunc(t.Runs, lacksEnd)
	if isOpen || t.Ended > r.end.Add(-work.Reach) { // no earlier task bears on what is there at the end
		r.demand.Add(t)
	}
	if isOpen {
		r.open = append(r.open, t)
	} else {
		r.record(t, 0)
	}
}

// record gives a run whose length is not known the typical one.
func (r *Recorder) record(t *work.Task, typical event.Duration) {
	kept := task{
		Task:     model.Task{Slots: int32(max(1, t.Slots.Int())), Nodes: int32(t.Nodes.Int()), Failed: t.Outcome == work.Failed},
		started:  event.Forever,
		requeues: int32(t.Requeues.Int()),
	}
	_, isWaitKnown := t.Wait()
	kept.Timed = !t.Dependent && (isWaitKnown || t.Submitted != 0 && len(t.Runs) == 0 && t.Outcome == work.Waiting)
	if kept.Timed {
		kept.Ready = t.Submitted
	}
	waitedSince := kept.Ready
	for i := range t.Runs {
		span := spanOfRun(t, &t.Runs[i], typical, r.end)
		kept.node = r.numberOf(t.Runs[i].Node)
		r.runs = append(grow.Doubled(r.runs, 1), run{span, waitedSince, kept.node, kept.Slots})
		waitedSince = span.Until
		kept.started = min(kept.started, span.Since)
		kept.ended = span.Until
		if !t.Runs[i].Requeued {
			kept.Work += span.Length()
		}
	}
	kept.isGuessed = typical != 0
	switch {
	case len(t.Runs) > 0:
		kept.Ready = min(cmp.Or(kept.Ready, kept.started), kept.started)
		kept.Work = cmp.Or(kept.Work, typical)
	case t.Dependent:
		return // it may never have waited for a node
	default:
		kept.neverRan(t, typical, r.end)
	}
	r.tasks = append(grow.Doubled(r.tasks, 1), kept)
}

func spanOfRun(t *work.Task, r *work.Run, typical event.Duration, end event.Time) coverage.Span {
	switch {
	case r.Start == 0:
		until := cmp.Or(r.End, t.LastHeard)
		return coverage.Span{Since: max(t.Submitted, until.Add(-typical)), Until: until}
	case r.End != 0:
		return coverage.Span{Since: r.Start, Until: max(r.Start, r.End)}
	case t.Outcome == work.Running && r.Until >= end:
		return coverage.Span{Since: r.Start, Until: max(end, r.Start.Add(typical))}
	}
	return coverage.Span{Since: r.Start, Until: max(r.Start, min(cmp.Or(r.Until, event.Forever), r.Start.Add(typical)))}
}

// neverRan describes a task that was only seen to wait. One that was not heard of again may well have run, and been deleted.
func (t *task) neverRan(from *work.Task, typical event.Duration, end event.Time) {
	t.Ready = cmp.Or(from.Submitted, from.FirstHeard)
	t.Work = typical
	switch from.Outcome {
	case work.Waiting:
		t.ended = end
	case work.Unknown:
		t.ended = from.LastHeard
	default:
		t.ended = from.Ended
		t.Withdrawn = true
		t.Work = max(0, t.ended.Sub(t.Ready))
	}
}

func (r *Recorder) numberOf(node string) int32 {
	number, known := r.nodes[node]
	if !known {
		number = int32(len(r.nodes))
		r.nodes[strings.Clone(node)] = number
	}
	return number
}

// numberNodesByName replaces the order in which nodes were met, which is that of their tasks' ends and so would leak those into a replay.
func (r *Recorder) numberNodesByName() {
	numbers := make([]int32, len(r.nodes))
	for i, name := range slices.Sorted(maps.Keys(r.nodes)) {
		numbers[r.nodes[name]] = int32(i)
	}
	for i := range r.tasks {
		r.tasks[i].node = numbers[r.tasks[i].node]
	}
	for i := range r.runs {
		r.runs[i].node = numbers[r.runs[i].node]
	}
}

// typicalWork is the median of the known lengths, and never 0.
func (r *Recorder) typicalWork() event.Duration {
	var lengths []int64
	for i := range r.runs {
		lengths = append(lengths, int64(r.runs[i].Length()))
	}
	if lengths == nil {
		return 10 * event.Minute
	}
	return max(event.Second, event.Duration(rank.Percentiles(lengths, 50)[0]))
}

func (r *Recorder) finish(h *history.History) recorded {
	if len(r.open) > 0 {
		r.demand.Finish(h, r.end)
		typical := r.typicalWork()
		for _, t := range r.open {
			r.record(t, typical)
		}
	}
	r.numberNodesByName()
	waiting := r.waitsWithoutRuns()
	var sorting sync.WaitGroup
	defer sorting.Wait()
	sorting.Go(func() { slices.SortFunc(r.tasks, compareTasks) })
	slices.SortFunc(r.runs, func(a, b run) int {
		return cmp.Or(cmp.Compare(a.Since, b.Since), cmp.Compare(a.waitedSince, b.waitedSince))
	})
	w := recorded{tasks: r.tasks, runs: r.runs, nodeCount: len(r.nodes), knowsSubmissions: r.knowsSubmissions}
	w.drawCurves(waiting)
	return w
}

func (r *Recorder) waitsWithoutRuns() (waits spanList) {
	for i := range r.tasks {
		if r.tasks[i].started == event.Forever {
			waits.add(r.tasks[i].Ready, r.tasks[i].ended)
		}
	}
	return waits
}

// compareTasks serves tasks that were ready together in the order in which they did start, node by node.
// An order by length would put like tasks on one node, and so free nodes sooner than Batch can.
func compareTasks(a, b task) int {
	if a.Ready != b.Ready {
		return cmp.Compare(a.Ready, b.Ready)
	}
	return cmp.Or(cmp.Compare(a.started, b.started), cmp.Compare(a.node, b.node), cmp.Compare(a.Work, b.Work))
}
