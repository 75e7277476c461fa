package prune

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/projections/coverage"
	"tidemark/projections/fleet"
	"tidemark/projections/work"
)

// taskPlan says which tasks stay.
type taskPlan struct {
	workloads map[event.Time]*fleet.Workload
	pools     map[*fleet.Pool]*poolWork
	// stays has the position of the last event of each task that stays.
	stays map[int64]bool
	// live has the milliseconds in which the tasks of some names were heard of. It has each also without its pool, as a wait names it.
	live map[liveTask][]eventstore.Range
	jobs map[string]bool
	// keepsSums says that the sums of the other tasks stay for all time. sums has the events of those that are new.
	keepsSums bool
	sums      []eventstore.SubjectEvent

	owners map[event.Subject]*fleet.Pool
	// err is the first failure to find an owner.
	err error
}

type liveTask struct {
	pool      *fleet.Pool
	job, name string
}

func (p *planner) planTasks(ctx context.Context, keepsSums bool) error {
	p.tasks = taskPlan{
		workloads: map[event.Time]*fleet.Workload{},
		pools:     map[*fleet.Pool]*poolWork{},
		stays:     map[int64]bool{},
		live:      map[liveTask][]eventstore.Range{},
		jobs:      map[string]bool{},
		keepsSums: keepsSums,
		owners:    map[event.Subject]*fleet.Pool{},
	}
	err := p.eachWorkingPool(ctx, p.firstDay(), func(pool *fleet.Pool, _ *fleet.Workload) (err error) {
		p.tasks.pools[pool], err = p.planWork(pool)
		return err
	})
	if err != nil {
		return err
	}
	return p.eachWorkingPool(ctx, 0, p.sumUp)
}

// workloadSince returns the workload from a time to the horizon.
func (p *planner) workloadSince(since event.Time) (workload *fleet.Workload, err error) {
	if p.tasks.workloads[since] == nil {
		p.tasks.workloads[since], err = p.fleet.Workload(coverage.Span{Since: since, Until: p.horizon})
	}
	return p.tasks.workloads[since], err
}

func (p *planner) eachWorkingPool(ctx context.Context, since event.Time, visit func(*fleet.Pool, *fleet.Workload) error) error {
	workload, err := p.workloadSince(since)
	if err != nil {
		return err
	}
	pools, err := workload.Pools(nil)
	for i := 0; i < len(pools) && err == nil; i++ {
		err = cmp.Or(ctx.Err(), visit(pools[i], workload))
	}
	return err
}

// sumUp notes the events of a pool's tasks that stay, and makes the sums of the others.
func (p *planner) sumUp(pool *fleet.Pool, workload *fleet.Workload) error {
	folded, err := p.fleet.Fold(pool, workload.Need())
	if err != nil {
		return err
	}
	summer := work.NewSummer(p.horizon)
	err = workload.EachTask(pool, func(t *work.Task) {
		if t.Type != event.UserTask {
			return
		}
		stays := p.tasks.stays[t.Event] || t.LastHeard == 0 || t.LastHeard >= p.cut
		if stays {
			p.tasks.keep(pool, t)
		}
		summer.Add(t, !stays)
	})
	for _, sums := range summer.Events() {
		if p.keepsSumsOf(pool, sums.At) {
			p.tasks.sums = append(p.tasks.sums, eventstore.SubjectEvent{Subject: folded.Subject(), Event: sums})
		}
	}
	return err
}

// keepsSumsOf is always true of the last week before the horizon, whose runs show that a pool's tasks are being collected.
func (p *planner) keepsSumsOf(pool *fleet.Pool, day event.Time) bool {
	w := p.tasks.pools[pool]
	return p.tasks.keepsSums || day >= p.firstDay().Add(-work.Reach) || w != nil && day >= w.sumsFrom
}

func (tp *taskPlan) keep(pool *fleet.Pool, t *work.Task) {
	job := strings.Clone(t.Job)
	name := strings.Clone(t.Name)
	tp.jobs[job] = true
	for _, key := range []liveTask{{pool, job, name}, {nil, job, name}} {
		tp.live[key] = append(tp.live[key], eventstore.Range{t.FirstHeard.Milli(), t.LastHeard.Milli()})
	}
}

func (p *planner) fateOfTaskEvent(r *eventstore.Record) eventstore.Fate {
	task := r.Extra.Task
	var stays bool
	switch {
	case r.Kind == event.TaskSums:
		stays = p.keepsSumsOf(p.ownerOf(r.Subject), r.At)
	case r.Kind.IsOfJob():
		// A job's events give its labels to its sums, and its pool to a task that waits.
		stays = p.tasks.keepsSums || p.tasks.jobs[task.Job] || r.At >= p.horizon.Add(-work.Reach)
	default:
		spans := p.tasks.live[liveTask{p.ownerOf(r.Subject), task.Job, task.Name}]
		at := eventstore.Range{r.At.Milli(), r.At.Milli()}
		stays = slices.ContainsFunc(spans, func(heard eventstore.Range) bool { return r.At == 0 || heard.Covers(at) })
	}
	if stays {
		return eventstore.Stays
	}
	return eventstore.Goes
}

// ownerOf returns nil for a subject without a pool.
func (p *planner) ownerOf(subject event.Subject) *fleet.Pool {
	owner, known := p.tasks.owners[subject]
	if known || subject.Pool == "" {
		return owner
	}
	owner, err := p.fleet.OwnerOfTasks(subject)
	p.tasks.err = cmp.Or(p.tasks.err, err)
	p.tasks.owners[subject] = owner
	return owner
}
