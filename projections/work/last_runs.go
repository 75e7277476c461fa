package work

import (
	"cmp"
	"slices"

	"tidemark/eventstore/event"
)

// NodeRun is the run that began last on one node in one day. Those of a week say which nodes are still at work.
type NodeRun struct {
	// Node is a hash of the node's name.
	Node uint64
	// At is the run's start or, if that is unknown, its end.
	At event.Time
	// OpenNodes is how many nodes the run takes, or 0 if it is over.
	OpenNodes int64
}

func nodeRunOf(t *Task, run *Run) NodeRun {
	last := NodeRun{At: cmp.Or(run.Start, run.End)}
	// A day's sums see no further than a day ahead, and must not depend on their window.
	if run.End == 0 && (run.Until == 0 || run.silentForDay) {
		last.OpenNodes = max(1, t.Nodes.Int())
	}
	return last
}

// compareNodeRuns puts last, of runs that began together, one that is over.
func compareNodeRuns(a, b NodeRun) int {
	return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(b.OpenNodes, a.OpenNodes), cmp.Compare(a.Node, b.Node))
}

// withLastRun adds a run to those of its node, which has at most one for each day, in order.
func withLastRun(days []NodeRun, run NodeRun) []NodeRun {
	day := run.At.Truncate(event.Day)
	next := len(days) // runs come nearly in order
	for next > 0 && days[next-1].At >= day.Add(event.Day) {
		next--
	}
	if next == 0 || days[next-1].At < day {
		return slices.Insert(days, next, run)
	}
	if compareNodeRuns(days[next-1], run) < 0 {
		days[next-1] = run
	}
	return days
}

// StillRunning returns the runs that are the last on their node and are not over, in order. The sums must reach to the present.
func (s *Sums) StillRunning() (open []NodeRun) {
	seen := map[uint64]bool{}
	for _, run := range slices.Backward(s.LastRuns) {
		if !seen[run.Node] && run.OpenNodes > 0 {
			open = append(open, run)
		}
		seen[run.Node] = true
	}
	slices.Reverse(open)
	return open
}
