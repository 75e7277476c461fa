package finding

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"tidemark/eventstore/event"
	"tidemark/internal/rank"
	"tidemark/projections/history"
)

func (c *checker) stuck() {
	for i := range c.Resizes {
		r := &c.Resizes[i]
		timeout := c.Definitions[r.Definition].Timeout
		switch {
		case r.Start == 0:
		case r.End == 0:
			c.stuckWithoutEnd(r, timeout)
		// Without the pool's own timeout, one that ended after the usual only shows that this pool's is longer.
		case timeout != 0 && r.Duration() > timeout+c.LateLogs:
			found := c.raise(r.Start.Add(timeout), r.End, r.Events(), "The resize to %s took %s, with a timeout of %s.",
				Nodes(r.Target.Total), r.Duration(), timeout)
			found.onset = r.Start
		}
	}
}

func (c *checker) stuckWithoutEnd(r *history.Resize, ownTimeout event.Duration) {
	timeout := cmp.Or(ownTimeout, c.ResizeTimeout)
	end := c.now
	if r.Polled {
		end = c.LastSeenAt // without a log, only a later poll shows that it is still going on
	}
	if r.Outcome != history.InProgress || end.Sub(r.Start) <= timeout+c.LateLogs {
		return
	}
	remark := c.Remarks[r.Remark]
	overdue := fmt.Sprintf("has not ended within its timeout of %s", timeout)
	if r.Polled && ownTimeout == 0 {
		overdue = fmt.Sprintf("was still under way after %s", end.Sub(r.Start))
	}
	found := c.raise(r.Start.Add(timeout), 0, r.Events(), "The resize to %s %s%s",
		Nodes(r.Target.Total), overdue, because(Cause(remark.ErrorCode, remark.Message)))
	found.onset = r.Start
	if r.Polled {
		found.Next = "Check the pool's errors, the core quota and the region's capacity for this VM size."
	}
}

func isShort(p *history.Point) bool { return p.Short.Int() > 0 }

func isGone(p *history.Point) bool { return p.Gone() }

func (c *checker) failedRepeatedly() {
	failed := func(i int) bool { return c.Resizes[i].Outcome == history.Failed }
	lasts := func(i int) bool {
		return c.Resizes[i].Outcome != history.Succeeded && c.GoneBetween(c.Resizes[i-1].At, c.Resizes[i].At) == 0
	}
	if c.Earlier.Failure > c.Earlier.Success {
		c.needsEarlier = c.needsEarlier || holdsFor(0, len(c.Resizes), func(i int) bool { return c.Resizes[i].Outcome != history.Succeeded })
	}
	eachRun(len(c.Resizes), failed, lasts, func(first, end int) {
		var count int64
		var events []int64
		var cause string
		last := &c.Resizes[first]
		for i := first; i < end && int64(end-first) >= c.Failures; i++ {
			r := &c.Resizes[i]
			if failed(i) {
				remark := c.Remarks[r.Remark]
				if remark.ErrorCode != "" || !strings.Contains(cause, "(") {
					cause = cmp.Or(Cause(remark.ErrorCode, remark.Message), cause)
				}
				count++
				last = r
				events = history.AddEvidence(events, r.CompleteEvent)
			}
		}
		if count < c.Failures {
			return
		}
		until := c.firstPoint(last.End, func(p *history.Point) bool {
			return isGone(p) || p.At > last.End && p.Status == event.Steady && p.Current == p.Target
		})
		if end < len(c.Resizes) && c.Resizes[end].End != 0 {
			until = min(until, c.Resizes[end].End)
		}
		c.raise(c.Resizes[first].End, until, events, "%d resizes in a row failed: %s.", count, cmp.Or(cause, "no error was given"))
	})
}

func (c *checker) flapping() {
	// turns has the resizes that go the other way than the one before.
	var turns []*history.Resize
	var previous history.Direction
	// No episode runs through a pause as long as the window, so what came before one does not matter to an open finding.
	lastStart, paused := c.Earlier.Resize, false
	for i := range c.Resizes {
		r := &c.Resizes[i]
		direction := r.Direction()
		if r.Start != 0 && (direction == history.Up || direction == history.Down) {
			if previous != 0 && direction != previous {
				turns = append(turns, r)
			}
			paused = paused || previous != 0 && r.Start.Sub(lastStart) >= c.FlapWindow
			previous = direction
			lastStart = r.Start
		}
	}
	c.needsEarlier = c.needsEarlier || !paused && c.now.Sub(lastStart) < c.FlapWindow
	// A window is a run of Reversals turns, named by its first.
	n := int(c.Reversals)
	crowded := func(i int) bool { return turns[i+n-1].Start.Sub(turns[i].Start) < c.FlapWindow }
	first, last := -1, -1
	report := func() {
		var events []int64
		for _, r := range turns[first : last+1] {
			events = history.AddEvidence(events, r.StartEvent)
		}
		until := turns[last].Start
		if c.now.Sub(turns[last-n+1].Start) < c.FlapWindow {
			until = 0
		}
		c.raise(turns[first].Start, until, events, "The pool changed direction %d times in %s.",
			last-first+1, turns[last].Start.Sub(turns[first].Start))
	}
	for i := 0; i+n <= len(turns); i++ {
		if !crowded(i) {
			continue
		}
		if first >= 0 && i > last {
			report()
			first = -1
		}
		last = i + n - 1
		if first < 0 {
			first = i
		}
	}
	if first >= 0 {
		report()
	}
}

// Successes returns the timed resizes that succeeded in one direction.
func Successes(resizes []history.Resize, direction history.Direction) (successes []*history.Resize) {
	for i := range resizes {
		r := &resizes[i]
		if r.Outcome == history.Succeeded && r.Timed() && r.Direction() == direction {
			successes = append(successes, r)
		}
	}
	return successes
}

// Usual returns the median duration of the successes in one direction, and their number.
func Usual(h *history.History, direction history.Direction) (median event.Duration, samples int64) {
	successes := Successes(h.Resizes, direction)
	if len(successes) == 0 {
		return 0, 0
	}
	return medianDuration(successes), int64(len(successes))
}

func medianDuration(resizes []*history.Resize) event.Duration {
	durations := make([]int64, len(resizes))
	for i, r := range resizes {
		durations[i] = r.Duration().Milliseconds()
	}
	return event.Duration(rank.Percentiles(durations, 50)[0]) * event.Millisecond
}

// recentResizes is how many a resize is compared with. So neither later ones nor a pruning of far older ones change the verdict.
const recentResizes = 50

// slow compares each success with the recent ones up to it. A pool's first are compared with its first SlowSamples.
func (c *checker) slow() {
	samples := int(c.SlowSamples)
	limitFor := func(usual event.Duration) event.Duration {
		return max(usual*event.Duration(c.SlowFactor), usual+c.SlowMargin)
	}
	for _, direction := range []history.Direction{history.Up, history.Down} {
		successes := Successes(c.Resizes, direction)
		if len(successes) < max(1, samples) {
			continue
		}
		quickest := slices.MinFunc(successes, func(a, b *history.Resize) int { return cmp.Compare(a.Duration(), b.Duration()) })
		leastLimit := limitFor(quickest.Duration() - event.Millisecond) // a median is in whole milliseconds
		for i, r := range successes {
			if r.Duration() <= leastLimit {
				continue
			}
			end := max(i+1, samples)
			usual := medianDuration(successes[max(0, end-max(recentResizes, samples)):end])
			if r.Duration() > limitFor(usual) {
				c.raise(r.Start, r.End, r.Events(), "Scaling %s to %s took %s; here it usually takes %s.",
					direction, Nodes(r.Target.Total), r.Duration(), usual)
			}
		}
	}
}

func (c *checker) missingStart() {
	for i := range c.Resizes {
		r := &c.Resizes[i]
		if r.StartEvent == 0 && !r.Polled && c.now.Sub(r.End) > c.LateLogs {
			c.raise(r.Start, r.End, r.Events(), "The resize to %s has no start event, so the size before it is not confirmed.",
				Nodes(r.Target.Total))
		}
	}
}

func (c *checker) missingComplete() {
	for i := range c.Resizes {
		r := &c.Resizes[i]
		if r.Outcome != history.Unknown || r.CompleteEvent != 0 || r.Polled {
			continue
		}
		until := cmp.Or(r.Start, c.LastSeenAt)
		events := r.Events()
		next := c.PointAt(r.Start) + 1
		if r.Start != 0 && next < len(c.Points) {
			until = c.Points[next].At
			events = append(events, c.Points[next].Event)
		}
		if r.Start == 0 || c.now.Sub(until) > c.LateLogs {
			c.raise(r.Start, until, events, "The resize to %s has no complete event, so its end and outcome are unknown.", Nodes(r.Target.Total))
		}
	}
}
