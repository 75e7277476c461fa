package finding

import (
	"tidemark/eventstore/event"
	"tidemark/projections/coverage"
	"tidemark/projections/history"
)

// isEmptied reports whether a pool has no nodes left, which ends whatever its last reading showed.
func isEmptied(p *history.Point) bool { return isGone(p) || p.Current.Total == event.CountOf(0) }

// emptiedAfter returns when the pool lost its last node after reading i and before the next, or Forever.
func (c *checker) emptiedAfter(i int) event.Time {
	limit := event.Forever
	if i+1 < len(c.Readings) {
		limit = c.Readings[i+1].At
	}
	for p := c.PointAt(c.Readings[i].At) + 1; p < len(c.Points) && c.Points[p].At <= limit; p++ {
		if isEmptied(&c.Points[p]) {
			return c.Points[p].At
		}
	}
	return event.Forever
}

// readingRun is readings in a row that all show something.
type readingRun struct {
	since, until event.Time
	// last is the time of its last reading.
	last event.Time
	// watched is how much of the time between them the readings cover.
	watched event.Duration
	most    event.Count
	events  []int64
	// cause is the last error of a node that the readings give.
	cause string
}

// readingRuns calls visit for each run of readings in which count is above 0.
func (c *checker) readingRuns(count func(reading int) event.Count, visit func(readingRun)) {
	c.readingRunsWhile(count, always, visit)
}

// readingRunsWhile also begins a new run at each reading for which goesOn does not hold.
func (c *checker) readingRunsWhile(count func(reading int) event.Count, goesOn func(int) bool, visit func(readingRun)) {
	shows := func(i int) bool { return count(i).Int() > 0 }
	lasts := func(i int) bool { return shows(i) && c.emptiedAfter(i-1) == event.Forever && goesOn(i) }
	n := len(c.Readings)
	if n > 0 && holdsFor(1, n, lasts) && c.emptiedAfter(n-1) == event.Forever {
		// A reading that was carried over lacks the points of its own time, on which its count may depend.
		c.needsEarlier = c.needsEarlier || shows(0) || c.Since != 0 && c.Readings[0].At < c.Points[0].At
	}
	eachRun(len(c.Readings), shows, lasts, func(first, end int) {
		run := readingRun{since: c.Readings[first].At, last: c.Readings[end-1].At, until: c.emptiedAfter(end - 1)}
		if end < len(c.Readings) {
			run.until = min(run.until, c.Readings[end].At)
		}
		for i := first; i < end; i++ {
			r := &c.Readings[i]
			if r.Error != nil {
				run.cause = Cause(r.Error.Code, r.Error.Message)
			}
			run.most = max(run.most, count(i))
			run.events = history.AddEvidence(run.events, r.Event)
			if i > first {
				run.watched += min(r.At.Sub(c.Readings[i-1].At), c.ReadingLasts)
			}
		}
		visit(run)
	})
}

// nodeCounts is one reading's counts of all priorities together.
type nodeCounts struct {
	inState       event.StateCounts
	total, usable event.Count
}

// appendCounts appends those of each reading. Most readings share their parts with the one before, and then their counts too.
func appendCounts(dst []*nodeCounts, readings []history.Reading) []*nodeCounts {
	var counts *nodeCounts
	for i := range readings {
		r := &readings[i]
		if i == 0 || &r.Parts[0] != &readings[i-1].Parts[0] {
			sum := r.Sum()
			counts = &nodeCounts{inState: sum, total: sum.Total(), usable: sum[event.Idle].Plus(sum[event.Running])}
		}
		dst = append(dst, counts)
	}
	return dst
}

func (c *checker) inState(state event.NodeState) func(reading int) event.Count {
	return func(reading int) event.Count { return c.counts[reading].inState[state] }
}

func (c *checker) unusableNodes() {
	c.readingRuns(c.inState(event.Unusable), func(run readingRun) {
		c.raise(run.since, run.until, run.events, "Nodes are unusable, and still billed: %d at the most.%s", run.most.Int(), run.errors())
	})
}

// errors is a sentence about the nodes' errors, or "".
func (run *readingRun) errors() string {
	if run.cause == "" {
		return ""
	}
	return " The nodes' commonest error is " + run.cause + "."
}

func (c *checker) stuckPreparing() {
	// While a pool grows, the nodes that are preparing may be others at each reading.
	noGrowth := func(i int) bool { return c.counts[i].total <= c.counts[i-1].total }
	c.readingRunsWhile(c.inState(event.Preparing), noGrowth, func(run readingRun) {
		if run.watched >= c.PreparingFor {
			c.raise(run.since, run.until, run.events, "Every reading over %s showed nodes that were still preparing, and billed: %d at the most.%s",
				run.watched, run.most.Int(), run.errors())
		}
	})
}

func (c *checker) preempted() {
	c.readingRuns(c.inState(event.Preempted), func(run readingRun) {
		c.raise(run.since, run.until, run.events, "Nodes are pre-empted, so they count in the size and do no work: %d at the most.",
			run.most.Int())
	})
}

func (c *checker) stateSumMismatch() {
	var p *history.Point
	var holds coverage.Span
	difference := func(reading int) event.Count {
		r := &c.Readings[reading]
		total := c.counts[reading].total
		if r.At < holds.Since || r.At >= holds.Until {
			point := c.PointAt(r.At)
			holds = coverage.Span{Since: r.At, Until: c.Until(point)}
			if point >= 0 {
				p = &c.Points[point]
			}
		}
		if p == nil || p.Status != event.Steady || !p.Current.Total.Known() || total == p.Current.Total {
			return 0
		}
		// A resize that the log has not brought yet, or whose start it lost, explains any difference.
		before := c.ResizesIn(1, r.At)
		if len(before) > 0 && before[len(before)-1].End > r.At {
			return 0
		}
		return event.CountOf(max(total.Int()-p.Current.Total.Int(), p.Current.Total.Int()-total.Int()))
	}
	c.readingRuns(difference, func(run readingRun) {
		if c.now.Sub(run.since) > c.LateLogs {
			c.raise(run.since, run.until, run.events, "The node states differ from the pool's size by up to %s.", Nodes(run.most))
		}
	})
}

// neverUsable counts the growths that readings show to have brought nothing, between readings that show a usable node.
func (c *checker) neverUsable() {
	unusable := func(i int) bool { return c.counts[i].usable == event.CountOf(0) }
	if c.Earlier.Growth != 0 && c.Earlier.Growth >= c.Earlier.Usable && len(c.Readings) > 0 {
		c.needsEarlier = c.needsEarlier || holdsFor(1, len(c.Readings), unusable)
	}
	eachRun(len(c.Readings), unusable, unusable, func(first, end int) {
		from, until := event.Time(1), event.Forever
		if first > 0 {
			from = c.Readings[first-1].At
		}
		if end < len(c.Readings) {
			until = c.Readings[end].At
		}
		var count int64
		var since, last event.Time
		var events []int64
		resizes := c.ResizesIn(from, min(until, event.Forever-1))
		for i := range resizes {
			r, next := &resizes[i], until
			if i+1 < len(resizes) {
				next = resizes[i+1].At
			}
			// A growth counts if a reading saw nodes after it began, and before the next resize.
			seen := c.ReadingAt(next - 1)
			if r.Direction() != history.Up || seen < first || c.Readings[seen].At < r.At || c.counts[seen].total.Int() == 0 {
				continue
			}
			count++
			if count == 1 {
				since = r.At
			}
			last = r.At
			events = history.AddEvidence(events, r.StartEvent, c.Readings[seen].Event)
		}
		if count >= c.Growths {
			c.raise(since, min(until, c.firstPoint(last, isGone)), events, "The pool grew %d times, and no node became idle or running.", count)
		}
	})
}
