package prune

import (
	"reflect"
	"slices"

	"tidemark/eventstore/event"
	"tidemark/projections"
	"tidemark/projections/coverage"
	"tidemark/projections/finding"
	"tidemark/projections/fleet"
	"tidemark/projections/history"
	"tidemark/projections/work"
)

// poolWork is what a question that begins at the horizon reads of one pool's work.
type poolWork struct {
	*planner
	pool *fleet.Pool
	// workload is for the time from since, which is the start of a day, to the horizon.
	since    event.Time
	workload *fleet.Workload
	coverage *coverage.Scope
	// The sums of the pool's tasks stay from sumsFrom on, and quarters has those.
	sumsFrom event.Time
	quarters work.Quarters
}

// workAnswers is what a pool's tasks say of the time from the horizon on.
type workAnswers struct {
	demand   []work.Step
	findings []finding.Finding
}

// planWork notes which of a pool's tasks stay, and from when on its sums do.
func (p *planner) planWork(pool *fleet.Pool) (*poolWork, error) {
	folded, err := p.fleet.Fold(pool, fleet.Need{Depth: history.Everything, To: event.Forever})
	if err != nil {
		return nil, err
	}
	w := &poolWork{planner: p, pool: pool, coverage: folded.Coverage}
	tasks, err := w.readFrom(p.firstDay())
	if err != nil {
		return nil, err
	}
	gathered, _ := w.gather(tasks, folded.History)
	if gathered.NeedsEarlier() {
		tasks, err = w.readFrom(coverage.MonthOf(w.since).Since)
	}
	if err != nil {
		return nil, err
	}
	w.quarters, err = p.fleet.Quarters(pool, coverage.Span{Until: p.horizon.Add(work.Reach)})
	if err != nil {
		return nil, err
	}
	want := w.answers(tasks, folded.History)
	w.sumsFrom = w.since.Add(-work.Reach)
	for i := range want.findings {
		w.sumsFrom = min(w.sumsFrom, want.findings[i].Since.Truncate(event.Day))
	}
	w.quarters = slices.Clone(slices.DeleteFunc(w.quarters, func(q work.Quarter) bool { return q.Start < w.sumsFrom }))
	for _, t := range w.fewestTasks(tasks, folded.History, want) {
		p.tasks.stays[t.Event] = true
	}
	return w, nil
}

// firstDay is the day from which the findings at the horizon read tasks, unless one of them began earlier.
func (p *planner) firstDay() event.Time {
	return max(0, p.cut.Add(-finding.RequeueLasts)).Truncate(event.Day)
}

func (w *poolWork) readFrom(since event.Time) (tasks []*work.Task, err error) {
	w.since = since
	w.workload, err = w.workloadSince(since)
	if err != nil {
		return nil, err
	}
	return w.readTasks()
}

// readTasks returns the user's dated tasks, in order.
func (w *poolWork) readTasks() (tasks []*work.Task, err error) {
	err = w.workload.EachTask(w.pool, func(t *work.Task) {
		if t.Type == event.UserTask && t.LastHeard != 0 {
			tasks = append(tasks, t)
		}
	})
	slices.SortFunc(tasks, work.Compare)
	return tasks, err
}

// fewestTasks returns tasks that give the wanted answers. It tries the anchors with ever more of the last tasks,
// each time also with the runs whose end was not heard of.
func (w *poolWork) fewestTasks(tasks []*work.Task, h *history.History, want workAnswers) []*work.Task {
	_, concluded := w.gather(tasks, h)
	anchors := anchorTasks(concluded, w.cut)
	unheard := unheardRuns(concluded, w.cut)
	for back := event.Duration(0); ; back = max(event.Hour, 2*back) {
		for _, withUnheard := range []bool{false, true} {
			var kept []*work.Task
			for i, t := range concluded {
				if anchors[t] || withUnheard && unheard[t] || t.LastHeard >= w.cut.Add(-back) {
					kept = append(kept, tasks[i])
				}
			}
			kept = withLaterNamesakes(kept, tasks)
			if len(kept) == len(tasks) || reflect.DeepEqual(w.answers(kept, h), want) {
				return kept
			}
		}
	}
}

// checkAgainst returns a test of whether the tasks that stay give the same answers under another history as under the true one.
// w is nil for a pool without tasks.
func (w *poolWork) checkAgainst(truth *history.History) (func(*history.History) bool, error) {
	if w == nil {
		return func(*history.History) bool { return true }, nil
	}
	tasks, err := w.readTasks()
	tasks = slices.DeleteFunc(tasks, func(t *work.Task) bool { return !w.tasks.stays[t.Event] })
	want := w.answers(tasks, truth)
	return func(h *history.History) bool { return reflect.DeepEqual(w.answers(tasks, h), want) }, err
}

// gather returns the work of some tasks, and each task as that concludes it. The given ones stay as they are.
func (w *poolWork) gather(tasks []*work.Task, h *history.History) (gathered *finding.Work, concluded []*work.Task) {
	gathered = finding.NewWork(finding.Pool{History: h, Coverage: w.coverage}, w.since, projections.DefaultThresholds())
	demand := new(work.Demand)
	for _, t := range tasks {
		if t.IsOpen() {
			t = new(*t)
			t.Runs = slices.Clone(t.Runs)
		}
		demand.Add(t)
		gathered.Add(t)
		concluded = append(concluded, t)
	}
	demand.Finish(h, w.newest)
	gathered.Finish(demand)
	return gathered, concluded
}

func (w *poolWork) answers(tasks []*work.Task, h *history.History) workAnswers {
	gathered, _ := w.gather(tasks, h)
	demand := gathered.Demand
	a := workAnswers{demand: []work.Step{{At: w.horizon, Load: demand.At(w.horizon)}}}
	a.demand = append(a.demand, demand.Steps[demand.StepAt(w.horizon)+1:]...)
	if len(h.Points) == 0 {
		return a
	}

	kinds := kindsThat(func(k *finding.Kind) bool { return k.NeedsTasks })
	thresholds := projections.DefaultThresholds()
	pool := finding.Pool{Coverage: w.coverage, Work: gathered, Quarters: w.quarters}
	for _, at := range []event.Time{w.horizon, min(w.now, w.horizon.Add(work.Reach))} {
		pool.History = h.UpTo(at)
		a.findings = append(a.findings, w.reachingHorizon(finding.Find(pool, kinds, thresholds, at))...)
	}

	// A window that ends on the horizon's day may find that day wasteful, so its empty slots count even if they are few.
	pool.History = h.UpTo(w.horizon)
	pool.Since = w.horizon.Truncate(event.Day)
	thresholds.EmptyHours = 0
	thresholds.EmptyPercent = 0
	isOfOtherKind := func(f finding.Finding) bool {
		_, isWaste := f.Waste.Hours()
		return !isWaste
	}
	a.findings = append(a.findings, slices.DeleteFunc(finding.Find(pool, kinds, thresholds, w.horizon), isOfOtherKind)...)
	return a
}
