package prune

import (
	"cmp"
	"slices"

	"tidemark/eventstore/event"
	"tidemark/projections/work"
)

// These functions pick the old tasks that are worth trying to keep.

// anchorTasks picks, of tasks that are in order, the old ones that any later answer may rest on.
func anchorTasks(tasks []*work.Task, cut event.Time) map[*work.Task]bool {
	anchors := map[*work.Task]bool{}
	var lastRun, lastWait *work.Task
	lastOnNode := map[string]*work.Task{}
	hasOpenRun := map[string]bool{}
	for _, t := range tasks {
		if t.Ended == 0 && cmp.Or(t.GoneBy, event.Forever) >= cut {
			anchors[t] = true
		}
		run := t.LastRun()
		if run == nil || run.Start == 0 || run.Start >= cut || t.LastHeard < cut.Add(-work.Reach) {
			continue
		}
		lastRun = t
		if t.Submitted != 0 {
			lastWait = t
		}
		last := lastOnNode[run.Node]
		if last == nil || last.LastRun().Start < run.Start {
			lastOnNode[run.Node] = t
		}
		hasOpenRun[run.Node] = hasOpenRun[run.Node] || run.End == 0
	}
	// These two show that the pool's runs and waits are known, so that a time with none has 0 and not null.
	anchors[lastRun] = true
	anchors[lastWait] = true
	// A run with no end keeps its node busy only if it is the last there.
	for node, last := range lastOnNode {
		anchors[last] = anchors[last] || hasOpenRun[node]
	}
	return anchors
}

// unheardRuns picks the tasks with a run whose end was not heard of, and those that ran when such a run
// ceased to be believed before the cut, since they may have left it no room.
func unheardRuns(tasks []*work.Task, cut event.Time) map[*work.Task]bool {
	picked := map[*work.Task]bool{}
	var ends []event.Time
	for _, t := range tasks {
		for _, run := range t.Runs {
			if run.End == 0 {
				picked[t] = true
				ends = append(ends, min(run.Until, cut))
			}
		}
	}
	slices.Sort(ends)
	for _, t := range tasks {
		for _, run := range t.Runs {
			next, _ := slices.BinarySearch(ends, run.Start)
			if next < len(ends) && ends[next] < run.End {
				picked[t] = true
			}
		}
	}
	return picked
}

// withLaterNamesakes adds to the kept ones of all tasks, in their order, those that reuse the names of one that has not ended.
// They are what shows it to be gone.
func withLaterNamesakes(kept, all []*work.Task) (tasks []*work.Task) {
	type names struct{ job, task string }
	unended := map[names]bool{}
	for _, t := range all {
		isKept := len(kept) > 0 && kept[0] == t
		if isKept {
			kept = kept[1:]
		}
		if isKept || unended[names{t.Job, t.Name}] {
			tasks = append(tasks, t)
			unended[names{t.Job, t.Name}] = t.Ended == 0
		}
	}
	return tasks
}
