package autoscale

import (
	"fmt"
	"math"
	"slices"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"tidemark/eventstore/event"
	"tidemark/projections/autoscale/formula"
	"tidemark/projections/autoscale/model"
	"tidemark/projections/history"
)

// ModelError is how far a replay's node-hours are from the actual ones, as a share of those. Where there were none, any is all wrong.
func ModelError(actual, replayed *model.Outcome) float64 {
	distance := math.Abs(replayed.NodeHours() - actual.NodeHours())
	if actual.NodeHours() == 0 {
		return min(math.Ceil(distance), 1)
	}
	return distance / actual.NodeHours()
}

// notes is a list of sentences, in which numbers have separators.
type notes []string

var english = message.NewPrinter(language.English)

func (n *notes) add(format string, args ...any) { *n = append(*n, english.Sprintf(format, args...)) }

// Census counts the tasks that became ready in the spans.
type Census struct {
	All, Timed, Guessed int
}

// Census counts the tasks.
func (p *Past) Census() (c Census) {
	for _, span := range p.Spans {
		for _, t := range p.readyIn(span) {
			c.All++
			if t.Timed {
				c.Timed++
			}
			if t.isGuessed {
				c.Guessed++
			}
		}
	}
	return c
}

// Basis says what a replay rests on.
func (p *Past) Basis() []string {
	var n notes
	fill := "spread"
	if p.Pool.Pack {
		fill = "packed"
	}
	n.add("replayed %d tasks from %s to %s, %s on nodes of %d slots, with an evaluation every %s",
		p.Census().All, p.Extent().Since, p.Extent().Until, fill, p.Pool.SlotsPerNode, p.Interval())
	n.add("a growth takes %s, a node's start %s, and a removal %s",
		typically(p.growths, assumedGrowth), typically(p.startUps, assumedStartUp), typically(p.shrinks, assumedShrink))
	a := p.reproduce()
	if a.All > 0 {
		n.add("the interpreter reproduces %d of the pool's %d evaluations, and %d of the %d at which there were tasks",
			a.Reproduced, a.All, a.BusyReproduced, a.Busy)
	}
	return n
}

func typically(measured []event.Duration, assumed event.Duration) string {
	if len(measured) == 0 {
		return fmt.Sprintf("%s (assumed: none was measured)", assumed)
	}
	median := slices.Sorted(slices.Values(measured))[len(measured)/2]
	return english.Sprintf("%s (the median of %d)", median, len(measured))
}

const guessedSlots = "no event or poll gives the slots of a node, so they are the most that one was seen to use"

// DoubtsAt says what PoolAt cannot know of a time at which the pool was there.
func (p *Past) DoubtsAt(t event.Time) []string {
	var n notes
	if !p.history.StateAt(t).Current.Total.Known() {
		n.add("no event or poll gives the size then, so it counts as 0")
	}
	if len(p.tasks) > 0 && !p.knowsSubmissions {
		n.add("only polls show that a task waits, and there are none, so the samples count only running tasks")
	}
	if !p.knowsSlots {
		n.add(guessedSlots)
	}
	return n
}

// Doubts says what a replay cannot know of this pool.
func (p *Past) Doubts() []string {
	var n notes
	c := p.Census()
	if c.Timed < c.All {
		n.add("%d of %d tasks have no known submission, or waited for other tasks: each is replayed from its start, and has no wait; "+
			"only polls of tasks give submissions", c.All-c.Timed, c.All)
	}
	if c.Guessed > 0 {
		n.add("%d tasks lack a start or an end, or have not ended, and are given the median run time", c.Guessed)
	}
	left := p.Extent().Length() - p.Spans.Length()
	if left > 0 {
		n.add("%s is left out of every scenario: the pool was not collected then, was not there, or had an unknown size or other slots", left)
	}
	if !p.knowsSlots {
		n.add(guessedSlots)
	}
	if !p.knowsFill && p.Pool.SlotsPerNode > 1 {
		n.add("no event or poll gives the fill type, so tasks are spread, which is Batch's default")
	}
	failed := p.failedResizes()
	if failed > 0 {
		n.add("%d of the pool's resizes failed, but in a replay each succeeds, whatever the quota", failed)
	}
	if p.Unreplayable != nil {
		n.add("current follows the pool's recorded targets, since its formula cannot be replayed: %v", p.Unreplayable)
	} else if p.Formula() == nil {
		n.add("autoscale is off, so current follows the pool's recorded targets")
	}
	return n
}

func (p *Past) failedResizes() (count int) {
	extent := p.Extent()
	for _, r := range p.history.ResizesIn(extent.Since, extent.Until) {
		if r.Outcome == history.Failed {
			count++
		}
	}
	return count
}

// Remarks says what is worth knowing of one scenario, which has a name and may have a formula.
func (p *Past) Remarks(name string, f *formula.Formula, o *model.Outcome) []string {
	var n notes
	if o.Failures > 0 {
		n.add("%s: %d of %d evaluations failed and left the size as it was, first with %v", name, o.Failures, o.Evaluations, o.FirstFailure)
	}
	if o.Terminated > 0 {
		n.add("%s: %d tasks were killed for good, so it does less work", name, o.Terminated)
	}
	if slices.ContainsFunc(o.Nodes[formula.Spot], func(l model.Level) bool { return l.Count > 0 }) {
		n.add("%s has Spot nodes, of which a replay pre-empts none", name)
	}
	if f == nil {
		return n
	}
	if slices.Contains(f.Metrics(), formula.PreemptedNodeCount) {
		n.add("%s reads %s, and is tried only for the case that no node is pre-empted", name, formula.PreemptedNodeCount)
	}
	if slices.Contains(f.Metrics(), formula.SucceededTasks) || slices.Contains(f.Metrics(), formula.FailedTasks) {
		n.add("%s reads a count of tasks that have ended, which a replay takes to be all since its start", name)
	}
	for _, warning := range f.Warnings(p.Pool.SlotsPerNode, p.Extent().Until) {
		n.add("%s: %s", name, warning)
	}
	return n
}
