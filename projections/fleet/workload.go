package fleet

import (
	"cmp"
	"maps"
	"slices"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/projections/coverage"
	"tidemark/projections/history"
	"tidemark/projections/work"
)

// Workload gives the tasks that bear on one window. It is safe for concurrent use.
//
// A job, and a task that waits, are stored without a pool. The Workload gives each to the pool that its job had at the time.
type Workload struct {
	fleet *Fleet
	// reach is the window, and the time around it in which events can bear on it.
	reach coverage.Span
	// placed has the events that were stored without a pool, in order of time. Those of unknown jobs are with a nameless pool.
	placed map[*Pool][]event.TaskEvent
}

// widened returns a span with so much more at each end.
func widened(span coverage.Span, by event.Duration) coverage.Span {
	return coverage.Span{Since: max(0, span.Since.Add(-by)), Until: min(span.Until, event.Forever.Add(-by)).Add(by)}
}

// Workload reads what all of a window's pools share.
func (f *Fleet) Workload(window coverage.Span) (*Workload, error) {
	w := &Workload{fleet: f, reach: widened(window, work.Reach), placed: map[*Pool][]event.TaskEvent{}}
	pools, err := f.namelessPools()
	for i := 0; i < len(pools) && err == nil; i++ {
		err = w.place(pools[i])
	}
	for _, events := range w.placed {
		slices.SortStableFunc(events, func(a, b event.TaskEvent) int { return cmp.Compare(a.At, b.At) })
	}
	return w, err
}

// jobPools has, for each job's name, the pools that jobs of that name had, and since when.
type jobPools map[string][]jobPool

type jobPool struct {
	since event.Time
	pool  *Pool
}

// at returns the pool of the last job of that name that was there at a time or, with none, of the first. It may return nil.
func (j jobPools) at(job string, t event.Time) *Pool {
	var first, last jobPool
	for _, other := range j[job] {
		if first.pool == nil || other.since <= first.since {
			first = other
		}
		if other.since <= t && (last.pool == nil || other.since > last.since) {
			last = other
		}
	}
	return cmp.Or(last.pool, first.pool)
}

func (j jobPools) add(job string, since event.Time, pool *Pool) {
	known := j[job]
	if len(known) == 0 || known[len(known)-1].pool != pool {
		j[job] = append(known, jobPool{since, pool})
	}
}

// place gives the events of an account's nameless pool to their pools.
func (w *Workload) place(nameless *Pool) error {
	var events []event.TaskEvent
	err := w.fleet.eachTaskEvent(nameless, w.reach, func(chunk []event.TaskEvent) { events = append(events, chunk...) })
	if err != nil {
		return err
	}
	pools, err := w.poolsOfJobs(nameless, events)
	if err != nil {
		return err
	}
	for _, e := range events {
		owner := pools.at(e.Job, cmp.Or(e.Submitted, e.At))
		if owner != nil || !e.Kind.IsOfJob() {
			owner = cmp.Or(owner, nameless)
			w.placed[owner] = append(w.placed[owner], e)
		}
	}
	return nil
}

// poolsOfJobs takes a job's pool from its own events. Only if it has none does it look for its other tasks, which is much work.
func (w *Workload) poolsOfJobs(nameless *Pool, events []event.TaskEvent) (jobPools, error) {
	pools := jobPools{}
	for i := range events {
		e := &events[i]
		if e.JobPool == "" {
			continue
		}
		owner, err := w.fleet.OwnerOfTasks(event.Subject{System: nameless.System, Account: nameless.Account, Pool: e.JobPool})
		if err != nil {
			return nil, err
		}
		pools.add(e.Job, cmp.Or(e.Submitted, e.At), owner)
	}
	unknown := map[string]bool{}
	for i := range events {
		if pools[events[i].Job] == nil && !events[i].Kind.IsOfJob() && events[i].Kind != event.TaskSums {
			unknown[events[i].Job] = true
		}
	}
	if len(unknown) == 0 {
		return pools, nil
	}
	named, err := w.fleet.PoolsWithTasks(nil)
	for i := 0; i < len(named) && err == nil; i++ {
		p := named[i]
		if p.key == "" || !p.mayShareAccount(nameless) {
			continue
		}
		err = w.fleet.eachTaskEvent(p, w.reach, func(chunk []event.TaskEvent) {
			for _, e := range chunk {
				if unknown[e.Job] {
					pools.add(e.Job, cmp.Or(e.Submitted, e.Started, e.At), p)
				}
			}
		})
	}
	return pools, err
}

// Pools returns, in order, those that may have tasks. With names, it may leave out the pools of others.
func (w *Workload) Pools(names []string) ([]*Pool, error) {
	pools, err := w.fleet.PoolsWithTasks(names)
	pools = slices.DeleteFunc(pools, func(p *Pool) bool { return p.key == "" })
	return slices.Compact(sortPools(slices.AppendSeq(pools, maps.Keys(w.placed)))), err
}

// Weight estimates the work of reading a pool's tasks, in events.
func (w *Workload) Weight(p *Pool) int64 {
	streams, _ := w.fleet.TaskStreams(p) // a failure shows when they are read
	return streams.Weight() + int64(len(w.placed[p]))
}

// EachTask visits, in no fixed order, at least those of a pool's tasks that waited or ran in the window.
func (w *Workload) EachTask(p *Pool, visit func(*work.Task)) error {
	_, err := w.EachTaskAndSums(p, visit)
	return err
}

// EachTaskAndSums is EachTask, and also returns what stays of the window's pruned tasks.
func (w *Workload) EachTaskAndSums(p *Pool, visit func(*work.Task)) ([]work.SummedQuarter, error) {
	var streams eventstore.TaskStreams
	var err error
	if p.key != "" {
		streams, err = w.fleet.TaskStreams(p)
	}
	if err != nil {
		return nil, err
	}
	return foldTasks(streams, w.placed[p], w.reach, work.NewFolder(visit))
}

// foldTasks folds the events that some streams have in a span, with others that are in order of time.
func foldTasks(
	streams eventstore.TaskStreams, others []event.TaskEvent, span coverage.Span, folder *work.Folder,
) ([]work.SummedQuarter, error) {
	err := streams.Each(span.Since, span.Until, func(chunk []event.TaskEvent, end event.Time) {
		due, _ := slices.BinarySearchFunc(others, end, func(e event.TaskEvent, t event.Time) int { return cmp.Compare(e.At, t) })
		folder.Add(append(chunk, others[:due]...))
		others = others[due:]
	})
	if err != nil {
		return nil, err
	}
	folder.Finish()
	return work.ReadSums(folder.Sums)
}

// Demand returns a pool's work over time, which is right within the window. It also passes on each task, if visit is not nil.
// A task's outcome is final only once Demand returns. The pool's history must reach back work.Reach before the window.
func (w *Workload) Demand(f *Folded, visit func(*work.Task)) (*work.Demand, error) {
	demand := new(work.Demand)
	err := w.EachTask(f.Pool, func(t *work.Task) {
		demand.Add(t)
		if visit != nil {
			visit(t)
		}
	})
	if err != nil {
		return nil, err
	}
	newest, err := w.fleet.view.Newest()
	demand.Finish(f.History, newest)
	return demand, err
}

// Need is what Demand wants of a history.
func (w *Workload) Need() Need {
	return Need{Depth: history.Sizes, From: w.reach.Since, To: w.reach.Until}
}
