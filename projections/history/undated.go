package history

import (
	"slices"

	"tidemark/eventstore/event"
)

// undatedPlacer pairs undated starts with complete events. It names events by their indexes, which are in the order of arrival.
type undatedPlacer struct {
	*fold
	// allCompletes has every complete event, and free those with no dated start, by their target.
	allCompletes []int32
	free         map[event.Size][]int32
	lastFree     map[importTarget]int32
	// counted has the waits that a resize already stands for.
	counted map[wait]bool
	// left has the starts that are resizes of their own.
	left []int32
}

type importTarget struct {
	importID int64
	target   event.Size
}

// wait is a start's values and the complete event that it waits for. Equal waits are one resize.
type wait struct {
	current, target event.Size
	deallocation    string
	autoscale       event.Flag
	complete        int32
}

// placeUndated gives each undated start to its complete event, and leaves in f.undated one of each kind that has none.
func (f *fold) placeUndated() {
	if len(f.undated) == 0 {
		return
	}
	p := newUndatedPlacer(f)
	waiting := p.pairWithEarlier(p.pairWithLater(f.undated))
	// The latest of equal starts stands for them, since it shows that the resize was still on.
	for _, start := range slices.Backward(waiting) {
		p.leave(start, none)
	}
	slices.Sort(p.left)
	f.undated = p.left
}

func newUndatedPlacer(f *fold) *undatedPlacer {
	p := &undatedPlacer{fold: f, free: map[event.Size][]int32{}, lastFree: map[importTarget]int32{}, counted: map[wait]bool{}}
	for _, moment := range f.completes {
		p.allCompletes = append(p.allCompletes, f.moments[moment].event)
	}
	slices.Sort(p.allCompletes)
	for _, complete := range p.allCompletes {
		e := &f.events[complete]
		if f.partner[complete] == none {
			p.free[e.Target] = append(p.free[e.Target], complete)
			p.lastFree[importTarget{e.Import, e.Target}] = complete
		}
	}
	return p
}

// pairWithLater gives each free complete event to the nearest start of its target that came before it.
// It returns the starts that no such event follows.
func (p *undatedPlacer) pairWithLater(starts []int32) (unfollowed []int32) {
	for _, start := range slices.Backward(starts) {
		free := p.free[p.events[start].Target]
		next, _ := slices.BinarySearch(free, start)
		switch {
		case next == len(free):
			unfollowed = append(unfollowed, start)
		case p.partner[free[next]] == none:
			p.take(start, free[next])
		default:
			p.leave(start, free[next])
		}
	}
	slices.Reverse(unfollowed)
	return unfollowed
}

// pairWithEarlier tries the last free complete event of each start's import and target. It returns the starts that still wait.
func (p *undatedPlacer) pairWithEarlier(starts []int32) (waiting []int32) {
	for _, start := range starts {
		e := &p.events[start]
		earlier, found := p.lastFree[importTarget{e.Import, e.Target}]
		switch {
		case found && p.partner[earlier] == none:
			p.take(start, earlier)
		case found && p.counted[p.waitOf(start, earlier)] && p.completeBefore(start) == earlier:
			// It repeats the start of the resize that ended last.
		default:
			waiting = append(waiting, start)
		}
	}
	return waiting
}

// completeBefore is for a start that came after some complete event.
func (p *undatedPlacer) completeBefore(start int32) int32 {
	next, _ := slices.BinarySearch(p.allCompletes, start)
	return p.allCompletes[next-1]
}

func (p *undatedPlacer) take(start, complete int32) {
	p.addMoment(0, stepStart, start)
	p.link(&p.moments[len(p.moments)-1], complete)
	p.counted[p.waitOf(start, complete)] = true
}

// leave makes a start a resize of its own, unless an equal one is counted.
func (p *undatedPlacer) leave(start, complete int32) {
	w := p.waitOf(start, complete)
	if !p.counted[w] {
		p.left = append(p.left, start)
		p.counted[w] = true
	}
}

func (p *undatedPlacer) waitOf(start, complete int32) wait {
	e := &p.events[start]
	return wait{e.Current, e.Target, e.Deallocation, e.Autoscale, complete}
}
