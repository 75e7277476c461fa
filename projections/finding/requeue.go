package finding

import (
	"tidemark/eventstore/event"
	"tidemark/projections/history"
	"tidemark/projections/work"
)

const (
	// requeueLateness is how long after the end of a shrink its requeues may be dated.
	requeueLateness = event.Minute
	// RequeueLasts is how long the finding stays open after the last requeue, so that an alert can see it.
	RequeueLasts = event.Hour
)

// requeue is a run that lost its node.
type requeue struct {
	taskEvidence
	at event.Time
	// lost is 0 if the run's length is not known.
	lost event.Duration
}

func requeueOf(t *work.Task, run *work.Run) requeue {
	r := requeue{taskEvidence: taskEvidence{t.Job, run.Until, run.Event}, at: run.Until}
	if run.Start != 0 {
		r.lost = run.Until.Sub(run.Start)
	}
	return r
}

// shrinkAt returns the resize that was removing nodes at a time without waiting for their tasks, or nil.
func (c *checker) shrinkAt(t event.Time) *history.Resize {
	before := c.ResizesIn(1, t+1)
	for i := len(before) - 1; i >= 0; i-- {
		r := &before[i]
		option := c.Remarks[r.Remark].Deallocation
		direction := r.Direction()
		shrinks := direction == history.Down || direction == history.Swap || direction == 0 && option == "requeue"
		isUnderWay := r.Outcome == history.InProgress || t <= r.End.Add(requeueLateness)
		switch {
		case shrinks && isUnderWay && (option == "" || option == "requeue"):
			return r
		case r.Outcome != history.Superseded:
			return nil
		}
	}
	return nil
}

// tasksRequeued raises one finding for each day.
func (c *checker) tasksRequeued() {
	var caused []requeue
	for _, r := range c.Work.requeues {
		if r.at >= c.Work.since && r.at <= c.now && c.shrinkAt(r.at) != nil {
			caused = append(caused, r)
		}
	}
	sameDay := func(i int) bool { return DayOf(caused[i].at) == DayOf(caused[i-1].at) }
	eachRun(len(caused), always, sameDay, func(first, end int) {
		var lost event.Duration
		var events []int64
		shrinks := map[*history.Resize]bool{}
		for _, r := range caused[first:end] {
			shrink := c.shrinkAt(r.at)
			shrinks[shrink] = true
			lost += r.lost
			events = c.cite(history.AddEvidence(events, shrink.StartEvent), r.taskEvidence)
		}
		until := caused[end-1].at
		if end == len(caused) && c.now.Sub(until) < RequeueLasts && c.GoneBetween(until, c.now) == 0 {
			until = event.Forever
		}
		found := c.raise(caused[first].at, until, events, "%s requeued %s, the first of job %s.",
			Amount(event.CountOf(int64(len(shrinks))), "shrinks"), Amount(event.CountOf(int64(end-first)), "running tasks"), caused[first].job)
		if lost > 0 {
			found.Message += " That threw away " + lost.String() + " of their work."
		}
	})
}

// DayOf returns the start of the day, in UTC, that t lies in.
func DayOf(t event.Time) event.Time { return t.Truncate(event.Day) }
