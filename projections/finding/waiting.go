package finding

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"tidemark/eventstore/event"
	"tidemark/projections/autoscale/formula"
	"tidemark/projections/coverage"
	"tidemark/projections/history"
	"tidemark/projections/work"
)

// wait is a time in which a task lacked a node.
type wait struct {
	coverage.Span
	taskEvidence
	// confirmedUntil is the end of the part in which the task was heard of again, or was stranded.
	confirmedUntil event.Time
}

// A pool is looked at every roomStep for a free node. A task that was really waiting would have taken it within takenWithin.
const (
	roomStep    = 5 * event.Minute
	takenWithin = 2 * roomStep
)

// addOpenWaits leaves out the tasks that passed up a free node: they were deleted, or their events were lost.
func (w *Work) addOpenWaits() {
	heard := coverage.Span{Until: w.heardAt}
	var open []wait
	for _, t := range w.unended {
		span := t.OpenWait()
		if span.Within(heard).Length() >= w.thresholds.WaitFor {
			open = append(open, wait{Span: span, taskEvidence: evidenceOf(t)})
		}
	}
	if len(open) == 0 {
		return
	}
	stranding := w.strandingTimes()
	spans := make([]coverage.Span, len(open))
	for i := range open {
		spans[i] = open[i].Within(heard)
		open[i].confirmedUntil = min(open[i].Until, stranding.FirstOutside(open[i].Since))
	}
	room := w.roomIn(coverage.Union(spans))
	isLong := func(span coverage.Span) bool { return span.Length() >= takenWithin }
	for _, wait := range open {
		if !slices.ContainsFunc(room.Inside(wait.Span), isLong) {
			w.waits = append(w.waits, wait)
		}
	}
}

// strandingTimes returns when the pool was seen to have no node, and no task would have made it ask for one.
// A task that came then cannot have run unheard of, for as long as that lasts.
func (w *Work) strandingTimes() (spans coverage.Spans) {
	h := w.pool.History
	hasBlindFormula := make([]bool, len(h.Definitions))
	for i := range h.Definitions {
		hasBlindFormula[i] = ignoresWaitingTasks(h.Definitions[i].Formula)
	}
	for i := range h.Points {
		p := &h.Points[i]
		ignoresWork := p.Autoscale == event.No || hasBlindFormula[p.Definition]
		if p.Gone() || p.Current.Total != event.CountOf(0) || !ignoresWork {
			continue
		}
		for _, span := range w.pool.Coverage.Covered.Inside(coverage.Span{Since: p.At, Until: h.Until(i)}) {
			spans = spans.With(span)
		}
	}
	return spans
}

// ignoresWaitingTasks is false for a formula that is unknown or unreadable.
func ignoresWaitingTasks(text string) bool {
	compiled, err := formula.Compile(text)
	countsWaiting := func(m formula.Metric) bool { return m == formula.ActiveTasks || m == formula.PendingTasks }
	return text != "" && err == nil && !slices.ContainsFunc(compiled.Metrics(), countsWaiting)
}

// roomIn returns about when, within some spans, the pool had a free node.
func (w *Work) roomIn(spans coverage.Spans) (room coverage.Spans) {
	for _, span := range spans {
		for at := span.Since.Truncate(roomStep); at < span.Until; at = at.Add(roomStep) {
			if w.hasFreeNode(at) {
				room = room.With(coverage.Span{Since: at, Until: at.Add(roomStep)})
			}
		}
	}
	return room
}

func (w *Work) hasFreeNode(at event.Time) bool {
	p := w.pool.StateAt(at)
	if p == nil {
		return false
	}
	r := w.readingAt(at)
	if r != nil {
		return r.In(event.Idle).Int() > 0 && at.Sub(r.At) < takenWithin
	}
	load := w.Demand.At(at)
	perNode := slotsPerNodeAt(w.pool.History, at).Int()
	isFree := load.Running == 0 || perNode > 0 && int64(load.BusySlots) <= (p.Current.Total.Int()-1)*perNode
	return p.Status == event.Steady && p.Current.Total.Int() > 0 && isFree
}

// readingAt returns the reading that holds at a time, or nil.
func (w *Work) readingAt(at event.Time) *history.Reading {
	r := w.pool.CurrentReading(at)
	if r == nil || at.Sub(r.At) > w.thresholds.ReadingLasts {
		return nil
	}
	return r
}

func (c *checker) workWaiting() {
	var all, confirmed coverage.Spans
	for _, wait := range c.Work.waits {
		all = all.With(wait.Span)
		confirmed = confirmed.With(coverage.Span{Since: wait.Since, Until: wait.confirmedUntil})
	}
	for _, span := range c.byMonth(c.collectedPartOf(all)) {
		for _, stretch := range c.withoutGrowth(span) {
			// A task that was not heard of again counts only if the pool itself shows why it would wait.
			_, earlyCause := c.Work.WaitCause(min(stretch.Since.Add(c.WaitFor), c.lastMomentOf(stretch)))
			_, lateCause := c.Work.WaitCause(c.lastMomentOf(stretch))
			if earlyCause || lateCause {
				c.raiseWaiting(stretch, false)
				continue
			}
			for _, part := range confirmed.Inside(stretch) {
				c.raiseWaiting(part, true)
			}
		}
	}
}

func (c *checker) collectedPartOf(spans coverage.Spans) (parts coverage.Spans) {
	for _, span := range spans {
		parts = append(parts, c.Coverage.Covered.Inside(span)...)
	}
	return parts
}

func (c *checker) lastMomentOf(span coverage.Span) event.Time {
	return min(span.Until-1, c.heardUntil())
}

// withoutGrowth cuts a span wherever the pool gained a node, and leaves out the time in which its size is not known.
func (c *checker) withoutGrowth(span coverage.Span) (stretches []coverage.Span) {
	for i := max(0, c.PointAt(span.Since)); i < len(c.Points) && c.Points[i].At < span.Until; i++ {
		p := &c.Points[i]
		part := coverage.Span{Since: p.At, Until: c.Until(i)}.Within(span)
		last := len(stretches) - 1
		switch {
		case p.Gone() || !p.Current.Total.Known():
		case last >= 0 && stretches[last].Until == part.Since && p.Current.Total <= c.Points[i-1].Current.Total:
			stretches[last].Until = part.Until
		default:
			stretches = append(stretches, part)
		}
	}
	return stretches
}

func (c *checker) raiseWaiting(span coverage.Span, onlyConfirmed bool) {
	heard := c.heardUntil()
	length := min(span.Until, heard).Sub(span.Since)
	if length < c.WaitFor {
		return
	}
	var count int64
	var events []int64
	var job string
	for _, wait := range c.Work.waits {
		if wait.Since > c.lastMomentOf(span) {
			break
		}
		if wait.Until > span.Since && (!onlyConfirmed || wait.confirmedUntil > max(wait.Since, span.Since)) {
			count++
			job = cmp.Or(job, wait.job)
			events = c.cite(events, wait.taskEvidence)
		}
	}
	if span.Until > heard {
		span.Until = event.Forever
	}
	at := min(span.Since.Add(c.WaitFor), heard)
	_, lacksRoom := c.Work.WaitCause(heard)
	if lacksRoom && span.Until == event.Forever {
		at = heard
	}
	cause, _ := c.Work.WaitCause(min(at, span.Until-1))
	events = history.AddEvidence(events, c.StateAt(span.Since).Event)
	c.raise(span.Since, span.Until, events, "Work waited for %s while the pool did not grow: %s, the first of job %s. %s",
		length, Tasks(count), job, cause)
}

// WaitCause says in a sentence what a task that waited at a time was waiting for.
// It reports whether the pool showed a lack of room. An empty pool that asks for no nodes shows none: it looks the same without work.
func (w *Work) WaitCause(at event.Time) (sentence string, lacksRoom bool) {
	p := w.pool.StateAt(at)
	if p == nil || p.Gone() || !p.Current.Total.Known() {
		return "The pool's nodes at that time are not on record.", false
	}
	causes := slices.Concat(w.targetCauses(p, at), w.nodeCauses(at))
	load := w.Demand.At(at)
	slots := p.Current.Total.Int() * slotsPerNodeAt(w.pool.History, at).Int()
	r := w.readingAt(at)
	switch {
	case slots > 0 && int64(load.BusySlots) >= slots:
		causes = append(causes, fmt.Sprintf("every slot was busy (%d)%s", slots, w.limitOf(p)))
	case len(causes) > 0:
	case p.Current.Total.Int() == 0:
		return "The pool had no nodes" + w.limitOf(p) + ".", false
	case r != nil && r.In(event.Idle) == event.CountOf(0) && r.In(event.Running).Int() > 0:
		causes = append(causes, "every node was running tasks"+w.limitOf(p))
	default:
		return "The records show no cause: check that the job is enabled, and its limit of parallel tasks.", false
	}
	sentence = strings.Join(causes, "; ") + "."
	return strings.ToUpper(sentence[:1]) + sentence[1:], true
}

// targetCauses says what kept the pool from its target, or from working one out.
func (w *Work) targetCauses(p *history.Point, at event.Time) (causes []string) {
	h := w.pool.History
	cause := w.errorAt(at)
	switch {
	case !isShort(p):
	case cause != "":
		causes = append(causes, fmt.Sprintf("the pool was %s short of its target, after %s", Nodes(p.Short), cause))
	case p.Status == event.Resizing && p.Current.Total.Int() == 0:
		causes = append(causes, fmt.Sprintf("the pool had no nodes yet, and was growing to %d", p.Target.Total.Int()))
	case p.Status == event.Resizing:
		causes = append(causes, fmt.Sprintf("the pool was still growing from %d to %d", p.Current.Total.Int(), p.Target.Total.Int()))
	default:
		causes = append(causes, fmt.Sprintf("the pool was %s short of its target", Nodes(p.Short)))
	}
	for i := range h.Episodes {
		s := &h.Episodes[i]
		if s.Kind == history.EvaluationError && s.Since <= at && at < cmp.Or(s.Until, event.Forever) {
			causes = append(causes, "the autoscale formula failed with "+s.Error.Code)
		}
	}
	return causes
}

// errorAt says the error that polls showed at a time or else that of the last resize to end, if it failed. It may be "".
func (w *Work) errorAt(at event.Time) string {
	h := w.pool.History
	episode := h.ErrorAt(at)
	if episode != nil {
		return Cause(episode.Error.Code, episode.Error.Message)
	}
	for _, r := range slices.Backward(h.ResizesIn(max(1, at.Add(-work.Reach)), at+1)) {
		if r.End == 0 || r.End > at {
			continue
		}
		if r.Outcome != history.Failed {
			break
		}
		return cmp.Or(Cause(h.Remarks[r.Remark].ErrorCode, h.Remarks[r.Remark].Message), "a failed resize")
	}
	return ""
}

// nodeCauses names the nodes that could take no task.
func (w *Work) nodeCauses(at event.Time) (causes []string) {
	r := w.readingAt(at)
	if r == nil {
		return nil
	}
	for _, state := range []event.NodeState{event.Unusable, event.Preempted, event.Preparing} {
		if r.In(state).Int() > 0 {
			causes = append(causes, fmt.Sprintf("the pool had %s %s", Nodes(r.In(state)), state))
		}
	}
	return causes
}

var formulaComment = regexp.MustCompile(`//.*`)

// limitOf is a clause that says why the pool asked for no more nodes, or "".
func (w *Work) limitOf(p *history.Point) string {
	d := &w.pool.Definitions[p.Definition]
	target := p.Target.Total
	switch {
	case !target.Known() || isShort(p):
		return ""
	case d.Max.Known() && target >= d.Max:
		return ", and the pool was at its maximum of " + Nodes(d.Max)
	case p.Autoscale == event.No:
		return ", and its target was fixed at " + Nodes(target)
	case p.Autoscale == event.Yes && target.Int() > 1 && hasNumber(d.Formula, target.Int()):
		return fmt.Sprintf(", and autoscale asked for %s, which is written in the formula and so is probably its cap", Nodes(target))
	case p.Autoscale == event.Yes:
		return ", and autoscale had last asked for " + Nodes(target)
	}
	return ""
}

// hasNumber reports whether a formula has a number as a whole argument, value or branch, as a cap would be.
func hasNumber(formula string, n int64) bool {
	code := formulaComment.ReplaceAllString(formula, "")
	terms := strings.FieldsFunc(code, func(r rune) bool { return strings.ContainsRune("(),;=?:", r) })
	return slices.ContainsFunc(terms, func(term string) bool { return strings.TrimSpace(term) == fmt.Sprint(n) })
}
