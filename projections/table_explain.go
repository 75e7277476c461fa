package projections

import (
	"cmp"
	"fmt"
	"strings"

	"tidemark/eventstore/event"
	"tidemark/projections/finding"
	"tidemark/projections/history"
	"tidemark/projections/table"
)

// Explain is the table behind the command of that name, which prints its rows as prose.
var Explain = &Table{
	Name:    "explain",
	Summary: "why a pool had the size that it had",
	About: "A few statements for each pool, each with the events behind it: its size, its last resize, how long growth usually takes, " +
		"its nodes, the age of any error, and its open findings.",
	Params: withFilters(atParam),
	Shapes: []Shape{shapeOf(explainColumns, explainRows)},
}

type explainRow struct {
	pool             *Folded
	topic, statement string
	events           []int64
}

// explanation gathers the statements about one pool at one time.
type explanation struct {
	*Folded
	// at is Forever for the present, and now is the time from which ages count.
	at, now event.Time
	rows    []explainRow
}

func (e *explanation) state(topic string, events []int64, format string, args ...any) {
	e.rows = append(e.rows, explainRow{e.Folded, topic, fmt.Sprintf(format, args...), events})
}

func clock(t event.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") }

func explainRows(q *Query) (table.Source[explainRow], error) {
	thresholds := q.findingThresholds()
	return perPool(q, history.Everything, func(dst []explainRow, f *Folded) ([]explainRow, error) {
		e := explanation{Folded: f, at: cmp.Or(q.At, event.Forever), now: cmp.Or(q.At, max(q.Now, f.LastSeenAt)), rows: dst}
		point := f.StateAt(q.At)
		if point == nil {
			e.state("size", nil, "Nothing is known of the pool at %s: no dated event is that early.", clock(e.now))
			return e.rows, nil
		}
		e.size(poolState{f, point})
		e.lastResize()
		if usual, samples := finding.Usual(f.History, history.Up); samples > 0 {
			e.state("growth", nil, "Growth here usually takes %s (the median of %d).", usual, samples)
		}
		e.nodes()
		e.standingError(point)
		for _, found := range finding.Find(f.checked(), finding.Kinds, thresholds, q.Now) {
			if found.Since <= e.at && (found.Until == 0 || found.Until > e.at) {
				e.state("finding", found.Events, "Open finding %s: %s %s", found.Name, found.Message, found.Next)
			}
		}
		return e.rows, nil
	})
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

func (e *explanation) size(s poolState) {
	p, d := s.point, s.definition()
	when, verb := "Now", "has"
	if e.at != event.Forever {
		when, verb = "At "+clock(e.at), "had"
	}
	if p.Status == event.Deleted {
		e.state("size", []int64{p.Event}, "%s it %s no %s: it ended at %s.", when, verb, cmp.Or(s.unit(), "resources"), clock(p.At))
		return
	}
	text := fmt.Sprintf("%s it %s %s", when, verb, describe(p.Current, s.unit()))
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
		text += fmt.Sprintf("; %s since %s", cmp.Or(p.Status.String(), "unchanged"), clock(p.At))
	}
	e.state("size", []int64{p.Event}, "%s.", text)
}

func (e *explanation) lastResize() {
	resizes := e.ResizesIn(0, min(e.at+1, event.Forever))
	for len(resizes) > 0 {
		if r := &resizes[len(resizes)-1]; r.Outcome != history.Superseded && (r.Start != 0 || r.Outcome == history.InProgress) {
			break
		}
		resizes = resizes[:len(resizes)-1]
	}
	if len(resizes) == 0 {
		return
	}
	r := &resizes[len(resizes)-1]
	text := "The last resize has no time, and"
	if r.Start != 0 {
		text = "The last resize began at " + clock(r.Start) + " and"
	}
	if text += " asked for " + describe(r.Target, "nodes"); r.From.Total.Known() {
		text += fmt.Sprintf(", from %d", r.From.Total.Int())
	}
	switch remark := e.Remarks[r.Remark]; {
	case r.Outcome == history.InProgress:
		text += ". It has not ended"
	case r.End == 0:
		text += ". How it ended is not on record"
	case r.End > e.at:
		text += fmt.Sprintf(". It was still under way, and ended %s later with %d", r.End.Sub(e.at), r.To.Total.Int())
	case r.Outcome == history.Failed:
		text += fmt.Sprintf(". It failed after %s with %s, %s ago: %s", r.Duration(), describe(r.To, "nodes"), e.now.Sub(r.End),
			cmp.Or(finding.Cause(remark.ErrorCode, remark.Message), "no error was given"))
	default:
		if text += fmt.Sprintf(". It got %s in %s", describe(r.To, "nodes"), r.Duration()); r.To.ShortOf(r.Target).Int() > 0 {
			text += fmt.Sprintf(", %d short although it reported success", r.To.ShortOf(r.Target).Int())
		}
		if r.Ready != 0 && r.Ready <= e.at {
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
	e.state("nodes", []int64{reading.Event}, "The last count of its nodes, %s old, showed %s.", e.now.Sub(reading.At), cmp.Or(strings.Join(parts, ", "), "none"))
}

func (e *explanation) standingError(p *history.Point) {
	for _, s := range e.Spells {
		if s.Kind != history.StandingError || s.Since > e.at || s.Until != 0 && s.Until <= e.at {
			continue
		}
		text := fmt.Sprintf("It carries an error that is %s old: %s.", e.now.Sub(s.Since), finding.Cause(s.Error.Code, s.Error.Message))
		if p.Short == event.CountOf(0) {
			text += " It has all that it asks for, so the error is stale."
		}
		e.state("error", s.Events, "%s", text)
	}
}

func explainColumns() []table.Column[explainRow] {
	type row = explainRow
	return append(poolColumns(func(r *row) *Folded { return r.pool }),
		table.Texts("topic", "size, resize, growth, nodes, error or finding", func(r *row) string { return r.topic }),
		table.Texts("statement", "a sentence or two", func(r *row) string { return r.statement }).Shown(),
		table.Lists("events", "positions of the events behind it", table.Positions, func(r *row) []int64 { return r.events }).Shown(),
	)
}
