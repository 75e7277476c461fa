package projections

import (
	"tidemark/eventstore/event"
	"tidemark/projections/cost"
	"tidemark/projections/coverage"
	"tidemark/projections/fleet"
	"tidemark/projections/history"
)

// workSums is what tasks show of some node time.
type workSums struct {
	slots cost.Sum
	// offered is the slot time that the nodes had, where that is known, and filled the part of it that ran tasks.
	offered, filled cost.Sum
	// idle is the part of the idle time that no poll has counted.
	idle cost.Sum
	// parted says that a job was parted from the empty slots beside it, which leaves no meaning in how full the slots were.
	parted bool
}

func (w *workSums) merge(from *workSums) {
	w.slots = w.slots.Plus(from.slots)
	w.offered = w.offered.Plus(from.offered)
	w.filled = w.filled.Plus(from.filled)
	w.idle = w.idle.Plus(from.idle)
	w.parted = w.parted || from.parted
}

// addWithTasks adds a pool by the quarter of an hour. Each job's share follows from its quarter alone, and so from no grouping.
func (p *poolAdder) addWithTasks(f *fleet.Folded, activity *fleet.Activity) error {
	loads, err := p.loadsOf(f, activity)
	if err != nil {
		return err
	}
	for _, priority := range p.priorities() {
		p.keys.key.Priority = priority
		var sizes levels
		walk := p.walk(priority)
		if !p.by.Pool {
			walk.OnSize = sizes.add
		}
		until := func(d *history.Definition, at event.Time) event.Time { return min(p.moveTo(d, at), loads.Until(at)) }
		walk.AddInParts(f.History, until, func(_ *history.Definition, at event.Time, sums *cost.Sums) {
			part := ratedSums{Sums: *sums, sizes: sizes}
			load := loads.At(at)
			if load != nil && load.NodeTime > 0 {
				p.share(&part, load, sums.Time[cost.Nodes].Value/load.NodeTime)
			}
			p.sumsOf(&p.keys.key, p.keys.selected).merge(&part)
			sizes = levels{open: sizes.open[:0]}
		})
	}
	p.addRunsWithoutNodes(f, activity, loads)
	return nil
}

// loadsOf takes tasks to have been collected near a known run, for as long as the pool's scope was.
func (p *poolAdder) loadsOf(f *fleet.Folded, activity *fleet.Activity) (*cost.Loads, error) {
	var collected []coverage.Span
	covered := f.Coverage.AsOf(p.window.Until).Covered
	for _, span := range activity.NearRuns {
		collected = append(collected, covered.Inside(span)...)
	}
	loads := cost.LoadsOf(f.History, p.walk(0), activity.Quarters, collected)
	running, err := p.fleet.StillRunning(f.Pool, loads.PolledFrom)
	if err == nil && len(running) > 0 && running[0].At < f.Since {
		f, err = p.fleet.Fold(f.Pool, fleet.Need{Depth: history.Sizes, From: running[0].At, To: p.window.Until, AsOf: p.window.Until})
	}
	if err != nil {
		return nil, err
	}
	for _, run := range running {
		loads.AddRunning(run, f.History)
	}
	return loads, nil
}

// addRunsWithoutNodes keeps the slot time of the quarters in which the pool is not known to have had a node.
func (p *poolAdder) addRunsWithoutNodes(f *fleet.Folded, activity *fleet.Activity, loads *cost.Loads) {
	p.keys.key.Priority = p.priorities()[0] // as for nodes whose priority is not told
	for i := range activity.Quarters {
		load := loads.At(activity.Quarters[i].Start)
		if load.NodeTime > 0 {
			continue
		}
		at := max(load.Start, p.window.Since)
		p.moveTo(definitionAt(f, at), at)
		var part ratedSums
		p.share(&part, load, 1)
		if part.work.slots.Value > 0 {
			p.sumsOf(&p.keys.key, p.keys.selected).merge(&part)
		}
	}
}

// share takes a part of a quarter, with so much of its node time, and moves the shares of jobs to their own groups.
// What stays in the part is the pool's.
func (p *poolAdder) share(part *ratedSums, load *cost.Load, fraction float64) {
	offered := load.SlotsIn(&part.Sums)
	part.work = workSums{slots: cost.Sum{Known: true}, idle: load.AddIdle(&part.Sums)}
	rest := 1.0
	for _, job := range load.Jobs {
		share := load.ShareOf(job.Slots)
		done := workSums{slots: cost.Sum{Value: float64(job.Slots) * fraction, Known: true}, filled: offered.Times(share)}
		sums := p.sumsApart(job.Job, load.Start)
		if sums == nil {
			part.work.merge(&done)
			continue
		}
		done.parted = true
		part.work.parted = true
		sums.work.merge(&done)
		sums.AddShare(&part.Sums, share)
		rest -= share
	}
	const roundingError = 1e-12
	if rest < roundingError {
		rest = 0
	}
	part.KeepShare(rest)
	part.work.offered = offered
}

// sumsApart returns where to add a job's share in a quarter, or nil if it goes with the rest of its pool.
func (p *poolAdder) sumsApart(job string, quarter event.Time) *ratedSums {
	if !p.partsJobs() {
		return nil
	}
	key, selected := p.keys.ofJob(job, quarter)
	if key == p.keys.key && selected == p.keys.selected {
		return nil
	}
	return p.sumsOf(&key, selected)
}
