package projections

import (
	"slices"
	"sync"

	"tidemark/eventstore/event"
	"tidemark/projections/cost"
	"tidemark/projections/coverage"
	"tidemark/projections/finding"
	"tidemark/projections/fleet"
	"tidemark/projections/history"
	"tidemark/projections/work"
)

// workloads shares a question's workloads among its pools, by the starts of their windows.
type workloads struct {
	// since is the start of a pool's first try, and until the last moment in question that the store has heard of.
	since, until event.Time

	mu      sync.Mutex
	bySince map[event.Time]func() (*fleet.Workload, error)
}

func (q *findingsQuery) workloadSince(since event.Time) (*fleet.Workload, error) {
	q.workloads.mu.Lock()
	read := q.workloads.bySince[since]
	if read == nil {
		read = sync.OnceValues(func() (*fleet.Workload, error) { return q.fleet.Workload(coverage.Span{Since: since, Until: q.To}) })
		q.workloads.bySince[since] = read
	}
	q.workloads.mu.Unlock()
	return read()
}

// prepareWork decides from when on tasks are read, if at all. For open findings that is only the last day.
func (q *findingsQuery) prepareWork() error {
	if !slices.ContainsFunc(q.kinds, func(k *finding.Kind) bool { return k.NeedsTasks }) {
		return nil
	}
	hasTasks, err := q.fleet.HasTasks()
	if err != nil || !hasTasks {
		return err
	}
	newest, err := q.Log.Newest()
	q.workloads = &workloads{until: min(newest, q.now), bySince: map[event.Time]func() (*fleet.Workload, error){}}
	since := q.workloads.until
	if q.closed {
		since = min(since, q.From)
	}
	q.workloads.since = finding.DayOf(max(0, since.Add(-finding.RequeueLasts)))
	return err
}

// withWork returns what the checks need of a pool's tasks, or nil if it has none, and its history from far enough back for them.
func (q *findingsQuery) withWork(f *fleet.Folded) (*fleet.Folded, *finding.Work, error) {
	present := f.StateAt(0)
	if q.workloads == nil || present == nil || q.onlyAsksNow() && present.Gone() {
		return f, nil, nil
	}
	since := q.workloads.since
	for back := event.Day; ; back *= 4 {
		workload, err := q.workloadSince(since)
		if err != nil || workload.Weight(f.Pool) == 0 {
			return f, nil, err
		}
		f, err = q.reachingBack(f, since.Add(-work.Reach))
		if err != nil {
			return nil, nil, err
		}
		gathered := finding.NewWork(finding.Pool{History: f.History, Coverage: f.Coverage}, since, q.thresholds)
		demand, err := workload.Demand(f, gathered.Add)
		if err != nil {
			return nil, nil, err
		}
		gathered.Finish(demand)
		if !gathered.NeedsEarlier() {
			return f, gathered, nil
		}
		since = max(since.Add(-back), coverage.MonthOf(since).Since)
	}
}

// reachingBack returns the pool with a history that begins before some time.
func (q *findingsQuery) reachingBack(f *fleet.Folded, from event.Time) (*fleet.Folded, error) {
	if f.Since == 0 || f.Since < from {
		return f, nil
	}
	need := q.need()
	need.From = max(0, from)
	return q.fleet.Fold(f.Pool, need)
}

// checked returns a pool as it was at the end of the window, with its prices and its work.
func (q *findingsQuery) checked(f *fleet.Folded, gathered *finding.Work) (finding.Pool, error) {
	pool := finding.Pool{History: f.UpTo(q.lastMoment()).History, Coverage: f.Coverage, Work: gathered}
	if f.Ambiguous {
		pool.Ambiguous = f.First
	}
	var err error
	if gathered != nil {
		since := finding.DayOf(f.Since)
		pool.Quarters, err = q.fleet.Quarters(f.Pool, coverage.Span{Since: since, Until: max(since, q.To)})
	}
	if err != nil || q.prices == nil || gathered == nil && len(f.Readings) == 0 {
		return pool, err
	}
	node, err := nodeOf(q.fleet, f)
	pool.RatesAt = func(d *history.Definition, at event.Time) (cost.Rates, event.Time) {
		return cost.RatesAt(q.prices, cost.NodeUnder(d, node), at)
	}
	return pool, err
}
