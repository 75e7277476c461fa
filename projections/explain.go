package projections

import (
	"cmp"
	"fmt"
	"strings"

	"tidemark/eventstore/event"
	"tidemark/projections/finding"
	"tidemark/projections/fleet"
	"tidemark/projections/history"
)

// ExplainQuestion asks why pools had the size that they had.
type ExplainQuestion struct {
	Filter
	// At is 0 for the present.
	At event.Time
}

// ExplainRow is a statement about a pool, with the positions of the events behind it.
type ExplainRow struct {
	Pool             *fleet.Folded
	Topic, Statement string
	Events           []int64
}

// Explain gives a few statements for each pool.
func (v *View) Explain(question ExplainQuestion) (*Answer[ExplainRow], error) {
	at := min(question.At, v.Now)
	open := FindingsQuestion{Filter: question.Filter, Open: true}
	if at != 0 {
		open.To = at + 1
	}
	q, err := v.newFindingsQuery(open)
	if err != nil {
		return nil, err
	}
	need := needAt(at)
	need.From = 0 // the usual time to grow and the open findings rest on all that came before
	source, err := perPool(q.query, need, func(dst []ExplainRow, f *fleet.Folded) ([]ExplainRow, error) {
		rows, err := explain(q, f, at)
		return append(dst, rows...), err
	})
	return newAnswer(q.query, source, err)
}

// explanation gathers the statements about one pool at one time.
type explanation struct {
	*fleet.Folded
	// at is Forever for the present, and now is the time from which ages count.
	at, now event.Time
	rows    []ExplainRow
}

func (e *explanation) say(topic string, events []int64, format string, args ...any) {
	e.rows = append(e.rows, ExplainRow{e.Folded, topic, fmt.Sprintf(format, args...), events})
}

// explain returns the statements about a pool at a time, or in the present if that is 0.
func explain(q *findingsQuery, f *fleet.Folded, at event.Time) ([]ExplainRow, error) {
	e := explanation{at: cmp.Or(at, event.Forever)}
	e.Folded = f.UpTo(e.at)
	e.now = cmp.Or(at, max(q.Now, e.LastSeenAt))
	point := e.StateAt(at)
	if point == nil {
		e.say("size", nil, "Nothing is known of the pool at %s: no dated event is that early.", finding.Clock(e.now))
		return e.rows, nil
	}
	_, gathered, err := q.withWork(f)
	if err != nil {
		return nil, err
	}
	e.size(PoolState{e.Folded, point})
	e.collection()
	if gathered != nil && !point.Gone() {
		e.tasks(gathered, q.workloads.until)
	}
	if err := e.autoscale(q.View, point); err != nil {
		return nil, err
	}
	e.lastResize()
	usual, samples := finding.Usual(e.History, history.Up)
	if samples > 0 {
		e.say("growth", nil, "Growth here usually takes %s (the median of %d).", usual, samples)
	}
	e.nodes()
	e.standingError(point)
	pool, err := q.checked(f, gathered)
	if err != nil {
		return nil, err
	}
	for _, found := range finding.Find(pool, q.kinds, q.thresholds, q.now) {
		if found.Until == 0 {
			e.say("finding", found.Events, "Open finding %s: %s %s", found.Name, found.Message, found.Next)
		}
	}
	return e.rows, nil
}

// describe says a size, with its priorities if it has Spot nodes.
func describe(size event.Size, unit string) string {
	if !size.Total.Known() {
		return "an unknown size"
	}
	if size.Total.Int() == 1 {
		unit = strings.TrimSuffix(unit, "s")
	}
	text := strings.TrimSpace(fmt.Sprintf("%d %s", size.Total.Int(), unit))
	if size.Spot.Int() > 0 {
		text += fmt.Sprintf(" (%d dedicated, %d Spot)", size.Dedicated.Int(), size.Spot.Int())
	}
	return text
}

func (e *explanation) size(s PoolState) {
	p, d := s.Point, s.Definition()
	when, verb := "Now", "has"
	if e.at != event.Forever {
		when = "At " + finding.Clock(e.at)
		verb = "had"
	}
	switch p.Status {
	case event.Lapsed:
		e.say("size", []int64{p.Event}, "%s it %s an unknown size: it was last heard of at %s, with %s, and that lapsed at %s.",
			when, verb, finding.Clock(e.LastSeenAt), finding.Amount(p.LastSize, s.Unit()), finding.Clock(p.At))
		return
	case event.Failed:
		e.say("size", []int64{p.Event}, "%s it %s no %s: by %s its provisioning had failed.", when, verb, s.Unit(), finding.Clock(p.At))
		return
	case event.Deleted:
		e.say("size", []int64{p.Event}, "%s it %s no %s: it ended at %s.", when, verb, cmp.Or(s.Unit(), "resources"), finding.Clock(p.At))
		return
	}
	text := fmt.Sprintf("%s it %s %s", when, verb, describe(p.Current, s.Unit()))
	if d.Configured {
		text += " (a setting, not running machines)"
	}
	switch {
	case p.Target.Total.Known() && d.Capped:
		text += ", for a cap of " + describe(p.Target, "")
	case p.Target.Total.Known():
		text += ", for a target of " + describe(p.Target, "")
	}
	if d.Min.Known() && d.Max.Known() {
		text += fmt.Sprintf(", in a range of %d to %d", d.Min.Int(), d.Max.Int())
	}
	if p.At != 0 {
		text += fmt.Sprintf("; %s since %s", cmp.Or(p.Status.String(), "unchanged"), finding.Clock(p.At))
	}
	e.say("size", []int64{p.Event}, "%s.", text)
}

// collection says if the moment lies in a gap.
func (e *explanation) collection() {
	for _, gap := range e.Coverage.AsOf(min(e.at, e.now)).Gaps() {
		if gap.Since < e.at && e.at < gap.Until {
			e.say("coverage", gap.Events()[:1], "Nothing had been collected from its account since %s.", finding.Clock(gap.Since))
		}
	}
}

func (e *explanation) lastResize() {
	for i := len(e.Resizes) - 1; i >= 0; i-- {
		r := &e.Resizes[i]
		if r.Outcome != history.Superseded && (r.At != 0 || r.Outcome == history.InProgress) {
			e.say("resize", r.Events(), "%s. %s.", resizeStart(r), e.resizeEnd(r))
			e.trigger(r)
			return
		}
	}
}

func resizeStart(r *history.Resize) string {
	text := "The last resize has no time, and"
	switch {
	case r.Start != 0:
		text = "The last resize began at " + finding.Clock(r.Start) + " and"
	case r.At != 0:
		text = "The last resize began between two polls, and"
	}
	text += " asked for " + describe(r.Target, "nodes")
	if r.From.Total.Known() {
		text += fmt.Sprintf(", from %d", r.From.Total.Int())
	}
	return text
}

func (e *explanation) resizeEnd(r *history.Resize) string {
	switch {
	case r.Outcome == history.InProgress && e.at != event.Forever:
		return "It was still under way"
	case r.Outcome == history.InProgress:
		return "It has not ended"
	case r.End == 0:
		return "How it ended is not on record"
	case r.Outcome == history.Failed:
		return e.resizeFailure(r)
	}
	text := "It got " + describe(r.To, "nodes")
	if r.Timed() {
		text += " in " + r.Duration().String()
	}
	short := r.To.ShortOf(r.Target).Int()
	if short > 0 {
		text += fmt.Sprintf(", %d short although it reported success", short)
	}
	if r.Ready != 0 {
		text += fmt.Sprintf("; they were usable within %s", r.Ready.Sub(r.Start))
	}
	return text
}

func (e *explanation) resizeFailure(r *history.Resize) string {
	text := "It failed"
	if r.Timed() {
		text += " after " + r.Duration().String()
	}
	remark := e.Remarks[r.Remark]
	cause := cmp.Or(finding.Cause(remark.ErrorCode, remark.Message), "no error was given")
	return fmt.Sprintf("%s with %s, %s ago: %s", text, describe(r.To, "nodes"), e.now.Sub(r.End), cause)
}

func (e *explanation) nodes() {
	reading := e.CurrentReading(e.at)
	if reading == nil {
		return
	}
	var parts []string
	for state, count := range reading.Sum() {
		if count.Int() > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", count.Int(), event.NodeState(state)))
		}
	}
	events := []int64{reading.Event}
	counts := cmp.Or(strings.Join(parts, ", "), "none")
	e.say("nodes", events, "The last count of its nodes, %s old, showed %s.", e.now.Sub(reading.At), counts)
	if reading.Error != nil {
		e.say("error", events, "The commonest error of its nodes was %s.", finding.Cause(reading.Error.Code, reading.Error.Message))
	}
}

func (e *explanation) standingError(p *history.Point) {
	s := e.ErrorAt(e.now)
	if s == nil {
		return
	}
	text := fmt.Sprintf("It carries an error that is %s old: %s.", e.now.Sub(s.Since), finding.Cause(s.Error.Code, s.Error.Message))
	if p.Short == event.CountOf(0) && p.Status != event.Failed {
		text += " It has all that it asks for, so the error is stale."
	}
	e.say("error", s.Events, "%s", text)
}
