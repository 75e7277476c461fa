package finding

import (
	"cmp"
	"slices"

	"tidemark/eventstore/event"
	"tidemark/projections/cost"
	"tidemark/projections/coverage"
	"tidemark/projections/history"
	"tidemark/projections/work"
)

// slotUse is how full a pool's nodes were in some of its working time. Slots are judged by the day, since one job's tail says little.
type slotUse struct {
	coverage.Span
	// usable is the node time that could have run tasks, and waste has the share of it that was empty.
	usable float64
	waste  Waste
	events []int64
}

func (u *slotUse) merge(other *slotUse) {
	u.Span = coverage.Span{Since: cmp.Or(u.Since, other.Since), Until: other.Until}
	u.usable += other.usable
	u.waste.merge(other.waste)
	u.events = history.AddEvidence(u.events, other.events...)
}

func (u *slotUse) emptyPercent() float64 { return 100 * u.waste.nodeTime.Value / u.usable }

func (c *checker) emptySlots() {
	days := c.emptyDays()
	recurs := func(i int) bool { return c.recurs(days[i-1].Until-1, days[i].Since) }
	earliest := c.now
	eachRun(len(days), always, recurs, func(first, end int) {
		var use slotUse
		for i := first; i < end; i++ {
			use.merge(&days[i])
		}
		goesOn := use.Until.Add(2*work.QuarterHour) > c.heardUntil()
		mayRecur := c.mayRecur(use.Until - 1)
		if mayRecur {
			earliest = min(earliest, use.Since)
		}
		if mayRecur && (goesOn || int64(end-first) >= c.HabitTimes) {
			use.Until = event.Forever
		}
		found := c.raise(use.Since, use.Until, use.events, "On %s, %.0f%% of the slots were empty while the pool worked.%s",
			Amount(event.CountOf(int64(end-first)), "days"), use.emptyPercent(), use.waste.sentence())
		found.Waste = use.waste
	})
	// The day in which the history begins is not whole.
	c.needsEarlier = c.needsEarlier || earliest.Sub(c.Since) < c.HabitPause+event.Day
}

// emptyDays returns, in order, the days that wasted enough for a finding.
func (c *checker) emptyDays() (days []slotUse) {
	unheard := c.Work.unheardQuarters(c.heardUntil())
	var starts []event.Time
	for _, quarter := range slices.Concat(c.Quarters, unheard) {
		starts = append(starts, quarter.Start)
	}
	slices.Sort(starts)
	for i, first := range starts {
		if i > 0 && DayOf(first) == DayOf(starts[i-1]) {
			continue
		}
		var day slotUse
		end := min(DayOf(first).Add(event.Day), c.heardUntil())
		for start := first; start.Add(work.QuarterHour) <= end; start = start.Add(work.QuarterHour) {
			c.addQuarter(&day, start, quarterAt(c.Quarters, start), quarterAt(unheard, start))
		}
		hours, _ := day.waste.Hours()
		if hours >= float64(c.EmptyHours) && day.emptyPercent() >= float64(c.EmptyPercent) {
			days = append(days, day)
		}
	}
	return days
}

// unheardQuarters adds up the runs whose end was not heard of. They count as used, so that a lost event raises nothing.
func (w *Work) unheardQuarters(until event.Time) work.Quarters {
	adder := work.NewAdder(coverage.Span{Until: until})
	for _, t := range w.unended {
		believed := work.Task{Job: t.Job, Slots: t.Slots, Nodes: t.Nodes}
		for _, run := range t.Runs {
			if run.End == 0 {
				believed.Runs = append(believed.Runs, work.Run{Node: run.Node, Start: run.Start, End: run.Until})
			}
		}
		adder.Add(&believed)
	}
	return adder.Quarters()
}

// quarterAt returns an empty Quarter if nothing ran.
func quarterAt(quarters work.Quarters, start event.Time) work.Quarter {
	i, found := slices.BinarySearchFunc(quarters, start, func(q work.Quarter, t event.Time) int { return cmp.Compare(q.Start, t) })
	if !found {
		return work.Quarter{}
	}
	return quarters[i]
}

// addQuarter adds a quarter of an hour to a day, if its tasks were being collected and its slots are known.
func (c *checker) addQuarter(day *slotUse, start event.Time, ended, unheard work.Quarter) {
	span := coverage.Span{Since: start, Until: start.Add(work.QuarterHour)}
	busy := float64(ended.Busy + unheard.Busy)
	slotTime := float64(ended.SlotTime() + unheard.SlotTime())
	perNode := slotsPerNodeAt(c.History, span.Until-1)
	collected := c.Coverage.Covered
	if busy == 0 {
		collected = c.Coverage.Log.Covered // polls of pools say nothing of tasks
	}
	if start < c.Since || !perNode.Known() || !collected.Covers(span) {
		return
	}
	parts := c.sumsIn(span)
	var sums cost.Sums
	for i := range parts {
		sums.Merge(&parts[i].Sums)
	}
	if busy == 0 && sums.Time[event.Idle].Known {
		return // idle_nodes reports that
	}
	billed := sums.ByPriority[event.Dedicated].Billed.Value + sums.ByPriority[event.Spot].Billed.Value
	usable := billed - sums.Time[event.Preparing].Value - sums.Time[event.Unusable].Value
	if usable <= 0 {
		return
	}
	// Polls miss some tasks. A node that ran such a one counts as full.
	unexplained := max(0, sums.Time[event.Running].Value-busy)
	empty := usable - unexplained - slotTime/float64(perNode.Int())
	use := slotUse{Span: span, usable: usable, events: []int64{c.StateAt(span.Until - 1).Event}}
	for i := range parts {
		for priority := event.Dedicated; priority <= event.Spot; priority++ {
			use.waste.add(parts[i].ByPriority[priority].Billed.Value*empty/billed, parts[i].rates[priority])
		}
	}
	day.merge(&use)
}
