package model

import (
	"cmp"
	"container/heap"
	"math/rand/v2"
	"slices"

	"tidemark/eventstore/event"
	"tidemark/projections/autoscale/formula"
)

// retention is how long Batch keeps a task's files by default, and so how long retaineddata keeps its node.
const retention = event.Week

// seed fixes the draws of times, and the rand() of formulas.
const seed = 1

// resize is a change of size in progress.
type resize struct {
	option formula.Deallocation
	// growth is done at grownAt. A shrink takes removal, once its nodes are free to go.
	growth  *Growth
	grownAt event.Time
	removal event.Duration
	leaving []*node
	// draining counts the leaving nodes that still run a task. Until there is none, endsAt is Forever.
	draining int
	endsAt   event.Time
}

// draw picks one of some measurements by the time alone, so that scenarios that resize at the same time have the same luck.
func (r *replay) draw(choices int) int {
	return rand.New(rand.NewPCG(seed, uint64(r.now))).IntN(choices)
}

func (r *replay) beginResize(target Size, option formula.Deallocation) {
	r.outcome.Resizes++
	r.target = target
	r.resize = &resize{option: option, growth: &r.Growths[r.draw(len(r.Growths))], grownAt: r.now, endsAt: event.Forever}
	for priority, nodes := range r.nodes {
		surplus := len(nodes) - target[priority]
		switch {
		case surplus < 0:
			r.resize.grownAt = r.now.Add(r.resize.growth.Takes)
		case surplus > 0:
			r.resize.removal = r.Shrinks[r.draw(len(r.Shrinks))]
			r.dismiss(nodes, surplus)
		}
	}
	r.starting = slices.DeleteFunc(r.starting, func(n *node) bool { return n.isLeaving })
	if r.resize.draining > 0 && (option == formula.Requeue || option == formula.Terminate) {
		r.killLeavingTasks(option)
	}
	r.continueResize()
}

// dismiss closes the nodes that have the least to do, and of those the newest.
func (r *replay) dismiss(nodes []*node, count int) {
	slices.SortStableFunc(nodes, func(a, b *node) int { return cmp.Or(b.freeSlots-a.freeSlots, cmp.Compare(b.readyAt, a.readyAt)) })
	for _, n := range nodes[:count] {
		if n.isOpen {
			r.open.remove(n)
		}
		n.isLeaving = true
		if n.freeSlots < r.SlotsPerNode {
			r.resize.draining++
		}
	}
	r.resize.leaving = append(r.resize.leaving, nodes[:count]...)
}

// killLeavingTasks ends each task that has a leaving node, on all its nodes.
func (r *replay) killLeavingTasks(option formula.Deallocation) {
	killed := map[int32]bool{}
	for _, run := range r.runs {
		if run.node != nil && run.node.isLeaving {
			killed[run.task] = true
		}
	}
	kept := r.runs[:0]
	for _, run := range r.runs {
		if run.node == nil || !killed[run.task] {
			kept = append(kept, run)
			continue
		}
		r.release(run)
		switch {
		case !run.isPrimary:
		case option == formula.Requeue:
			r.outcome.Requeued++
			r.queue.add(run.task, &r.stretch.Tasks[run.task])
		default:
			r.outcome.Terminated++
			r.failed++
		}
	}
	r.runs = kept
	heap.Init(&r.runs)
}

// continueResize dates the end of the resize once its nodes have drained, and completes it when that has come.
func (r *replay) continueResize() {
	resize := r.resize
	if resize == nil || resize.draining > 0 {
		return
	}
	if resize.endsAt == event.Forever {
		freeAt := r.now
		for _, n := range resize.leaving {
			if resize.option == formula.RetainedData && n.lastEnd != 0 {
				freeAt = max(freeAt, n.lastEnd.Add(retention))
			}
		}
		resize.endsAt = max(resize.grownAt, freeAt.Add(resize.removal))
	}
	if resize.endsAt <= r.now {
		r.completeResize()
	}
}

func (r *replay) completeResize() {
	startUps := r.resize.growth.StartUps
	for priority, target := range r.target {
		r.nodes[priority] = slices.DeleteFunc(r.nodes[priority], func(n *node) bool { return n.isLeaving })
		added := target - len(r.nodes[priority])
		for i := range added {
			startUp := startUps[(2*i+1)*len(startUps)/(2*added)] // evenly spaced quantiles
			r.starting = append(r.starting, r.addNode(priority, r.now.Add(startUp)))
		}
	}
	slices.SortStableFunc(r.starting, func(a, b *node) int { return cmp.Compare(a.readyAt, b.readyAt) })
	r.resize = nil
	r.recordSize()
}

func (r *replay) addNode(priority int, readyAt event.Time) *node {
	n := &node{freeSlots: r.SlotsPerNode, readyAt: readyAt}
	r.nodes[priority] = append(r.nodes[priority], n)
	return n
}

func (r *replay) openStartedNodes() {
	for len(r.starting) > 0 && r.starting[0].readyAt <= r.now {
		r.open.add(r.starting[0])
		r.starting = r.starting[1:]
	}
}

func (r *replay) recordSize() {
	for priority, nodes := range r.nodes {
		r.outcome.Nodes[priority].Set(r.now, len(nodes))
	}
}
