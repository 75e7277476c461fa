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
	q := v.newQuery(question.Filter, Window{})
	at := min(question.At, v.Now)
	need := needAt(at)
	need.From = 0 // the usual time to grow and the open findings rest on all that came before
	source, err := perPool(q, need, func(dst []ExplainRow, f *fleet.Folded) ([]ExplainRow, error) {
		return append(dst, explain(f, at, v.Now)...), nil
	})
	return newAnswer(q, source, err)
}

// explanation gathers the statements about one pool at one time.
type explanation struct {
	*fleet.Folded
	// at is Forever for the present, and now is the time from which ages count.
	at, now event.Time
	rows    []ExplainRow
}

func (e *explanation) state(topic string, events []int64, format string, args ...any) {
	e.rows = append(e.rows, ExplainRow{e.Folded, topic, fmt.Sprintf(format, args...), events})
}

// explain returns the statements about a pool at a time, or in the present if that is 0.
func explain(f *fleet.Folded, at, now event.Time) []ExplainRow {
	e := explanation{at: cmp.Or(at, event.Forever)}
	e.Folded = f.UpTo(e.at)
	e.now = cmp.Or(at, max(now, e.LastSeenAt))
	point := e.StateAt(at)
	if point == nil {
		e.state("size", nil, "Nothing is known of the pool at %s: no dated event is that early.", finding.Clock(e.now))
		return e.rows
	}
	e.size(PoolState{e.Folded, point})
	e.collection()
	e.formula(point)
	e.lastResize()
	if usual, samples := finding.Usual(e.History, history.Up); samples > 0 {
		e.state("growth", nil, "Growth here usually takes %s (the median of %d).", usual, samples)
	}
	e.nodes()
	e.standingError(point)
	for _, found := range finding.Find(checked(e.Folded), finding.Kinds, DefaultThresholds(), cmp.Or(at, now)) {
		if found.Until == 0 {
			e.state("finding", found.Events, "Open finding %s: %s %s", found.Name, found.Message, found.Next)
		}
	}
	return e.rows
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
		when, verb = "At "+finding.Clock(e.at), "had"
	}
	switch p.Status {
	case event.Lapsed:
		e.state("size", []int64{p.Event}, "%s it %s an unknown size: it was last heard of at %s, with %s, and that lapsed at %s.",
			when, verb, finding.Clock(e.LastSeenAt), finding.Amount(p.LastSize, s.Unit()), finding.Clock(p.At))
		return
	case event.Failed:
		e.state("size", []int64{p.Event}, "%s it %s no %s: by %s its provisioning had failed.", when, verb, s.Unit(), finding.Clock(p.At))
		return
	case event.Deleted:
		e.state("size", []int64{p.Event}, "%s it %s no %s: it ended at %s.", when, verb, cmp.Or(s.Unit(), "resources"), finding.Clock(p.At))
		return
	}
	text := fmt.Sprintf("%s it %s %s", when, verb, describe(p.Current, s.Unit()))
	if d.Configured {
		text += " (a setting, not running machines)"
	}
	if p.Target.Total.Known() {
		text += fmt.Sprintf(", for a %s of %s", map[bool]string{false: "target", true: "cap"}[d.Capped], describe(p.Target, ""))
	}
	if d.Min.Known() && d.Max.Known() {
		text += fmt.Sprintf(", in a range of %d to %d", d.Min.Int(), d.Max.Int())
	}
	if p.At != 0 {
		text += fmt.Sprintf("; %s since %s", cmp.Or(p.Status.String(), "unchanged"), finding.Clock(p.At))
	}
	e.state("size", []int64{p.Event}, "%s.", text)
}

// collection says if the moment lies in a gap.
func (e *explanation) collection() {
	for _, gap := range e.Coverage.AsOf(min(e.at, e.now)).Gaps() {
		if gap.Since < e.at && e.at < gap.Until {
			e.state("coverage", gap.Events()[:1], "Nothing had been collected from its account since %s.", finding.Clock(gap.Since))
		}
	}
}

func (e *explanation) formula(p *history.Point) {
	if formula := e.Definitions[p.Definition].Formula; formula != "" && p.Autoscale != event.No && p.Status != event.Deleted {
		e.state("formula", nil, "Its autoscale formula is: %s", strings.Join(strings.Fields(formula), " "))
	}
}

func (e *explanation) lastResize() {
	resizes := e.Resizes
	for len(resizes) > 0 {
		if r := &resizes[len(resizes)-1]; r.Outcome != history.Superseded && (r.At != 0 || r.Outcome == history.InProgress) {
			break
		}
		resizes = resizes[:len(resizes)-1]
	}
	if len(resizes) == 0 {
		return
	}
	r := &resizes[len(resizes)-1]
	text := "The last resize has no time, and"
	switch {
	case r.Start != 0:
		text = "The last resize began at " + finding.Clock(r.Start) + " and"
	case r.At != 0:
		text = "The last resize began between two polls, and"
	}
	if text += " asked for " + describe(r.Target, "nodes"); r.From.Total.Known() {
		text += fmt.Sprintf(", from %d", r.From.Total.Int())
	}
	took, after := "", ""
	if r.Timed() {
		took, after = " in "+r.Duration().String(), " after "+r.Duration().String()
	}
	switch remark := e.Remarks[r.Remark]; {
	case r.Outcome == history.InProgress && e.at != event.Forever:
		text += ". It was still under way"
	case r.Outcome == history.InProgress:
		text += ". It has not ended"
	case r.End == 0:
		text += ". How it ended is not on record"
	case r.Outcome == history.Failed:
		text += fmt.Sprintf(". It failed%s with %s, %s ago: %s", after, describe(r.To, "nodes"), e.now.Sub(r.End),
			cmp.Or(finding.Cause(remark.ErrorCode, remark.Message), "no error was given"))
	default:
		if text += fmt.Sprintf(". It got %s%s", describe(r.To, "nodes"), took); r.To.ShortOf(r.Target).Int() > 0 {
			text += fmt.Sprintf(", %d short although it reported success", r.To.ShortOf(r.Target).Int())
		}
		if r.Ready != 0 {
			text += fmt.Sprintf("; they were usable within %s", r.Ready.Sub(r.Start))
		}
	}
	e.state("resize", r.Events(), "%s.", text)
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
	evidence, counts := []int64{reading.Event}, cmp.Or(strings.Join(parts, ", "), "none")
	e.state("nodes", evidence, "The last count of its nodes, %s old, showed %s.", e.now.Sub(reading.At), counts)
	if reading.Error != nil {
		e.state("error", evidence, "The commonest error of its nodes was %s.", finding.Cause(reading.Error.Code, reading.Error.Message))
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
	e.state("error", s.Events, "%s", text)
}
