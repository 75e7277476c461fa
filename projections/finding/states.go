package finding

import (
	"cmp"

	"tidemark/eventstore/event"
	"tidemark/projections/history"
)

func (c *checker) pointEvents(first, end int) (events []int64) {
	for i := first; i < end; i++ {
		events = history.AddEvidence(events, c.Points[i].Event)
	}
	return events
}

// wantsMore is false for an HPC job, whose target is only a cap.
func (c *checker) wantsMore(i int) bool {
	p := &c.Points[i]
	return isShort(p) && p.Status != event.Deleting && p.Status != event.Failed && !c.Definitions[p.Definition].Capped
}

// shortOfTarget lets an episode run through the attempts that fail to end it.
func (c *checker) shortOfTarget() {
	steady := func(i int) bool { return c.Points[i].Status == event.Steady }
	c.pointRuns(func(i int) bool { return steady(i) && c.wantsMore(i) }, c.wantsMore, func(first, end int) {
		var waited event.Duration
		last := &c.Points[first]
		for i := first; i < end; i++ {
			if steady(i) {
				last = &c.Points[i]
				waited += min(c.Until(i), c.now).Sub(last.At)
			}
		}
		if waited < c.ShortFor {
			return
		}
		c.raise(c.Points[first].At, c.Until(end-1), c.pointEvents(first, end), "Steady at %d for a target of %d: %s short%s",
			last.Current.Total.Int(), last.Target.Total.Int(), Nodes(last.Short), because(c.causeAt(last.At)))
	})
}

// causeAt says the error that polls showed at t, or "".
func (c *checker) causeAt(t event.Time) string {
	episode := c.ErrorAt(t)
	if episode != nil {
		return Cause(episode.Error.Code, episode.Error.Message)
	}
	return ""
}

func (c *checker) provisioningFailed() {
	failed := func(i int) bool { return c.Points[i].Status == event.Failed }
	c.pointRuns(failed, failed, func(first, end int) {
		since := c.Points[first].At
		c.raise(since, c.Until(end-1), c.pointEvents(first, end), "It could not be provisioned%s", because(c.causeAt(since)))
	})
}

func (c *checker) autoscaleStalled() {
	c.needsEarlier = c.needsEarlier || holdsFor(0, len(c.Points), c.wantsMore)
	var reported event.Time
	check := func(since event.Time, cause string, events []int64) {
		i := c.PointAt(since)
		if i < 0 || since < reported || c.Points[i].Autoscale != event.Yes || c.Points[i].Status != event.Steady || !c.wantsMore(i) {
			return
		}
		until := c.firstPoint(since, func(p *history.Point) bool {
			return p.Status != event.Steady || !isShort(p) || p.Autoscale != event.Yes
		})
		later := c.ResizesIn(since, event.Forever-1)
		if len(later) > 0 {
			until = min(until, later[0].At)
		}
		interval := cmp.Or(c.Definitions[c.Points[max(i, c.PointAt(until)-1)].Definition].Interval, c.EvaluationInterval)
		patience := interval * event.Duration(c.StalledIntervals)
		heardUntil := max(c.now.Add(-c.LateLogs), c.LastSeenAt)
		if min(until, heardUntil).Sub(since) >= patience {
			reported = until
			c.raise(since, until, events, "Autoscale made no new attempt within %s of an error, and the pool is %s short: %s.",
				patience, Nodes(c.Points[i].Short), cmp.Or(cause, "the resize failed"))
		}
	}
	// Errors come from failed resizes and from polls, each in order of time.
	polled := c.episodesOf(history.StandingError)
	checkPolledBefore := func(t event.Time) {
		for ; len(polled) > 0 && polled[0].Since < t; polled = polled[1:] {
			check(polled[0].Since, Cause(polled[0].Error.Code, polled[0].Error.Message), polled[0].Events)
		}
	}
	for i := range c.Resizes {
		r := &c.Resizes[i]
		if r.Outcome == history.Failed {
			checkPolledBefore(r.At)
			check(r.End, Cause(c.Remarks[r.Remark].ErrorCode, c.Remarks[r.Remark].Message), r.Events())
		}
	}
	checkPolledBefore(event.Forever)
}

func (c *checker) outsideBounds() {
	if len(c.Definitions) == 1 {
		return
	}
	outside := func(i int) bool {
		p := &c.Points[i]
		d := &c.Definitions[p.Definition]
		size := p.Current.Total
		waiting := d.Capped && size.Int() == 0 // a job that has not started, or has ended
		return size.Known() && !isGone(p) && !waiting && (d.Min.Known() && size < d.Min || d.Max.Known() && size > d.Max)
	}
	c.pointRuns(func(i int) bool { return c.Points[i].Status == event.Steady && outside(i) }, outside, func(first, end int) {
		p := &c.Points[first]
		side := "above its maximum"
		bound := c.Definitions[p.Definition].Max
		low := c.Definitions[p.Definition].Min
		if low.Known() && p.Current.Total < low {
			side = "below its minimum"
			bound = low
		}
		c.raise(p.At, c.Until(end-1), c.pointEvents(first, end), "The size is %d, %s of %d.", p.Current.Total.Int(), side, bound.Int())
	})
}

func (c *checker) episodesOf(kind history.EpisodeKind) (found []history.Episode) {
	for _, episode := range c.Episodes {
		if episode.Kind == kind {
			found = append(found, episode)
		}
	}
	return found
}

func (c *checker) unexplainedChange() {
	for _, s := range c.episodesOf(history.UnexplainedChange) {
		if c.now.Sub(s.Until) > c.LateLogs {
			c.raise(s.Since, s.Until, s.Events, "The size went from %d to %d with no resize on record.", s.From.Int(), s.To.Int())
		}
	}
}

func (c *checker) targetOutOfRange() {
	for _, s := range c.episodesOf(history.TargetRefused) {
		c.raise(s.Since, s.Until, s.Events, "The target %d is outside the job's range, so the previous one stands.", s.To.Int())
	}
}

func (c *checker) autoscaleError() {
	for _, s := range c.episodesOf(history.EvaluationError) {
		c.raise(s.Since, s.Until, s.Events, "The autoscale formula fails: %s.", Cause(s.Error.Code, s.Error.Message))
	}
}

func (c *checker) ambiguous() {
	if c.Ambiguous != 0 && (c.FirstEventAt != 0 || c.Pending != nil) {
		c.raise(c.FirstEventAt, 0, []int64{c.Ambiguous}, "Several pools have this name, and these records do not say which is theirs.")
	}
}
