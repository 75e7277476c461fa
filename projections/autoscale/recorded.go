package autoscale

import (
	"slices"
	"sort"
	"sync"

	"tidemark/eventstore/event"
	"tidemark/internal/grow"
	"tidemark/projections/autoscale/model"
	"tidemark/projections/coverage"
)

// recorded is a pool's work as it happened.
type recorded struct {
	// tasks are in order of Ready, and runs of their start.
	tasks            []task
	runs             []run
	nodeCount        int
	knowsSubmissions bool

	waiting, running, busyNodes model.Curve
}

// spanList gathers spans for a curve of how many hold at each time.
type spanList struct {
	begins, ends []event.Time
}

func (l *spanList) add(since, until event.Time) {
	if since != 0 && since < until {
		l.begins = append(grow.Doubled(l.begins, 1), since)
		l.ends = append(grow.Doubled(l.ends, 1), until)
	}
}

func (l *spanList) curve() model.Curve { return model.CurveOf(l.begins, l.ends) }

// drawCurves adds the runs' waits to some others. It does not look at the tasks.
func (w *recorded) drawCurves(waiting spanList) {
	var running, busy spanList
	busySpans := make([]coverage.Span, w.nodeCount)
	for _, r := range w.runs {
		waiting.add(r.waitedSince, r.Since)
		running.add(r.Since, r.Until)
		span := &busySpans[r.node]
		if r.Since > span.Until {
			busy.add(span.Since, span.Until)
			span.Since = r.Since
		}
		span.Until = max(span.Until, r.Until)
	}
	for _, span := range busySpans {
		busy.add(span.Since, span.Until)
	}
	var drawing sync.WaitGroup
	drawing.Go(func() { w.running = running.curve() })
	w.waiting = waiting.curve()
	w.busyNodes = busy.curve()
	drawing.Wait()
}

// mostSlotsInUse returns the most that any node was seen to use at once, and at least 1.
func (w *recorded) mostSlotsInUse() int {
	most := 1
	// A start in the log is dated by its envelope, and may seem to come before the end that made room for it.
	const slack = 5 * event.Second
	current := make([][]run, w.nodeCount)
	for _, r := range w.runs {
		others := slices.DeleteFunc(current[r.node], func(other run) bool { return other.Until <= r.Since.Add(slack) || r.node == 0 })
		current[r.node] = append(others, r)
		slots := 0
		for _, other := range current[r.node] {
			slots += int(other.slots)
		}
		most = max(most, slots)
	}
	return most
}

func (w *recorded) pendingAt(t event.Time) int { return w.waiting.At(t) + w.running.At(t) }

func (w *recorded) readyBefore(t event.Time) int {
	return sort.Search(len(w.tasks), func(i int) bool { return w.tasks[i].Ready >= t })
}

func (w *recorded) readyIn(span coverage.Span) []task {
	return w.tasks[w.readyBefore(span.Since):w.readyBefore(span.Until)]
}

// tasksOf returns the work of a span: what is left of the tasks that ran at its start, those that waited then, and the new ones.
func (w *recorded) tasksOf(span coverage.Span) []model.Task {
	var running, waiting []model.Task
	for _, t := range w.tasks[:w.readyBefore(span.Since)] {
		if t.ended <= span.Since {
			continue
		}
		rest := t.Task
		rest.Ready = span.Since
		rest.Timed = false
		if t.started < span.Since || t.Withdrawn {
			rest.Work = min(rest.Work, t.ended.Sub(span.Since))
			running = append(running, rest)
		} else {
			waiting = append(waiting, rest)
		}
	}
	fresh := w.readyIn(span)
	tasks := slices.Grow(append(running, waiting...), len(fresh))
	for i := range fresh {
		tasks = append(tasks, fresh[i].Task)
	}
	return tasks
}
