package projections

import (
	"cmp"
	"slices"

	"tidemark/eventstore/event"
	"tidemark/internal/rank"
	"tidemark/projections/cost"
	"tidemark/projections/coverage"
	"tidemark/projections/fleet"
	"tidemark/projections/work"
)

// JobsQuestion asks what each job did in a window.
type JobsQuestion struct {
	Filter
	Window
	Jobs      JobFilter
	Labels    LabelFilter
	OmitCosts bool
}

// JobRow is one job of a pool. Jobs that had the same name there are one.
type JobRow struct {
	Pool *fleet.Folded
	Job  string
	// FirstAt and LastAt are the first and the last that is known of its tasks in the window.
	FirstAt, LastAt event.Time
	// Ended counts the tasks that ended in the window, and Failed some of those. Unended counts those that were not heard to end.
	Ended, Failed, Unended int64
	// SlotHours is of the runs with both ends known, as far as they lie in the window.
	SlotHours Amount
	// Waits counts the ended tasks whose wait is known. The rest mean nothing if it is 0.
	Waits                      int64
	WaitMean, WaitP50, WaitP95 event.Duration
	// Cost is that of the job's share in usage. It is unknown without prices, and if it is in several currencies.
	Cost, UnpricedHours Amount
	Currency            string
}

// jobTally is what the tasks of one job add up to.
type jobTally struct {
	JobRow
	slotTime event.Duration
	waits    []int64
}

// Jobs gives each pool's jobs in the order of their first tasks.
func (v *View) Jobs(question JobsQuestion) (*Answer[JobRow], error) {
	q := v.newQuery(question.Filter, question.Window)
	window := coverage.Span{Since: q.From, Until: q.To}
	keys, keysErr := q.newKeyMaker(Grouping{}, question.Labels)
	adder, adderErr := q.newUsageAdder(Grouping{Pool: true, Job: true}, nil, cost.ReadingLasts)
	workload, workloadErr := q.fleet.Workload(window)
	if err := cmp.Or(keysErr, adderErr, workloadErr); err != nil {
		return nil, err
	}
	if err := keys.readJobLabels(window); err != nil {
		return nil, err
	}
	isPriced := adder.prices != nil && !question.OmitCosts
	need := workload.Need()
	if isPriced {
		need = adder.needHistory()
	}
	source, err := perPoolOfWorkload(q, workload, need, func(dst []JobRow, f *fleet.Folded, _ *fleet.Workload) ([]JobRow, error) {
		jobs, jobsErr := jobsOf(f, workload, window)
		poolKeys, keysErr := keys.forPool(f)
		err := cmp.Or(jobsErr, keysErr)
		if err != nil {
			return dst, err
		}
		jobs = slices.DeleteFunc(jobs, func(j JobRow) bool { return !question.Jobs.selects(j.Job) || !poolKeys.selectsJob(j.Job, j.FirstAt) })
		if isPriced && len(jobs) > 0 && f.IsStored() {
			err = adder.priceJobs(f, jobs)
		}
		return append(dst, jobs...), err
	})
	return newAnswer(q, source, err)
}

// jobsOf returns a pool's jobs in order, without their costs.
func jobsOf(f *fleet.Folded, workload *fleet.Workload, window coverage.Span) ([]JobRow, error) {
	tallies := map[string]*jobTally{}
	tallyOf := func(job string) *jobTally {
		tally := tallies[job]
		if tally == nil {
			tally = &jobTally{JobRow: JobRow{Pool: f, Job: job}}
			tallies[job] = tally
		}
		return tally
	}
	summed, err := workload.EachTaskAndSums(f.Pool, func(t *work.Task) {
		if t.Type == event.UserTask && t.LastHeard >= window.Since && cmp.Or(t.Submitted, t.At()) < window.Until {
			tallyOf(t.Job).add(t, window)
		}
	})
	for i := range summed {
		addSummed(&summed[i], window, tallyOf)
	}
	jobs := make([]JobRow, 0, len(tallies))
	for _, tally := range tallies {
		jobs = append(jobs, tally.row())
	}
	slices.SortFunc(jobs, func(a, b JobRow) int { return cmp.Or(cmp.Compare(a.FirstAt, b.FirstAt), cmp.Compare(a.Job, b.Job)) })
	return jobs, err
}

// priceJobs gives some of a pool's jobs their costs. The adder must group by job, and the history be as its needHistory asks.
func (a *usageAdder) priceJobs(f *fleet.Folded, jobs []JobRow) error {
	var tallies groups[usageTally]
	err := a.add(f, &tallies)
	byJob := map[string][]UsageRow{}
	for i := range tallies.list {
		g := &tallies.list[i]
		byJob[g.Job] = g.tally.appendRows(byJob[g.Job], &g.GroupKey, true)
	}
	for i := range jobs {
		rows := byJob[jobs[i].Job]
		if len(rows) == 1 {
			jobs[i].Cost = rows[0].Cost
			jobs[i].UnpricedHours = rows[0].UnpricedHours
			jobs[i].Currency = rows[0].Currency
		}
	}
	return err
}

func (j *jobTally) add(t *work.Task, window coverage.Span) {
	if t.LastHeard != 0 {
		j.FirstAt = min(cmp.Or(j.FirstAt, event.Forever), max(cmp.Or(t.Submitted, t.At()), window.Since))
		j.LastAt = max(j.LastAt, min(t.LastHeard, window.Until))
	}
	j.SlotHours.Known = j.SlotHours.Known || t.Slots.Known()
	j.slotTime += t.SlotTimeIn(window)
	if t.Ended == 0 {
		j.Unended++
	}
	if t.Ended == 0 || t.Ended >= window.Until {
		return
	}
	j.Ended++
	if t.Outcome == work.Failed {
		j.Failed++
	}
	wait, isKnown := t.Wait()
	if isKnown {
		j.waits = append(j.waits, int64(wait))
	}
}

// addSummed adds what stays of the pruned tasks of a quarter of an hour. Those of a job count as if all had ended with the last.
func addSummed(quarter *work.SummedQuarter, window coverage.Span, tallyOf func(job string) *jobTally) {
	for name, job := range quarter.Jobs {
		slotTime := quarter.Share(job.SlotTime, window)
		if slotTime > 0 {
			tallyOf(name).slotTime += slotTime
			tallyOf(name).SlotHours.Known = true
		}
		if job.Last == 0 || job.Last < window.Since || job.First >= window.Until {
			continue
		}
		j := tallyOf(name)
		j.FirstAt = min(cmp.Or(j.FirstAt, event.Forever), max(job.First, window.Since))
		j.LastAt = max(j.LastAt, min(job.Last, window.Until))
		j.SlotHours.Known = j.SlotHours.Known || job.HasSlots
		j.Unended += job.Unended
		if job.Last < window.Until {
			j.Ended += job.Ended
			j.Failed += job.Failed
			j.waits = append(j.waits, job.Waits...)
		}
	}
}

func (j *jobTally) row() JobRow {
	row := j.JobRow
	row.SlotHours.Value = float64(j.slotTime) / float64(event.Hour)
	row.Waits = int64(len(j.waits))
	if row.Waits == 0 {
		return row
	}
	var total float64
	for _, wait := range j.waits {
		total += float64(wait)
	}
	percentiles := rank.Percentiles(j.waits, 50, 95)
	row.WaitMean = event.Duration(total / float64(row.Waits))
	row.WaitP50 = event.Duration(percentiles[0])
	row.WaitP95 = event.Duration(percentiles[1])
	return row
}
