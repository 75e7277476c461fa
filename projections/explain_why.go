package projections

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/go-faster/jx"

	"tidemark/eventstore/event"
	"tidemark/projections/finding"
	"tidemark/projections/history"
	"tidemark/projections/work"
)

// whereCallersAre says where to look for whoever changed a pool by hand.
var whereCallersAre = map[event.System]string{
	event.Batch: "The Azure Activity Log names the caller only if the call went through Resource Manager. " +
		"Calls by az batch and the Batch SDKs do not, so often nobody records it.",
	event.AML:    "The workspace's Activity Log may name the caller.",
	event.Vertex: "The project's Cloud Audit Logs may name the caller.",
}

func (e *explanation) trigger(r *history.Resize) {
	var text string
	switch r.Trigger {
	case history.ByAutoscale:
		text = "Autoscale set it off."
	case history.ByHand:
		text = strings.TrimSpace("It was manual: autoscale was off. " + whereCallersAre[e.System])
	case history.ByCreation:
		text = "It came with the pool's creation."
	case history.ByDeletion:
		text = "It came with the pool's deletion."
	default:
		if r.Autoscale != event.No {
			return
		}
		text = "Autoscale was off, but the records do not show whether it was manual."
	}
	e.say("trigger", r.Events(), "%s", text)
}

// tasks says how many ran and waited at a time, and for what.
func (e *explanation) tasks(w *finding.Work, at event.Time) {
	load := w.Demand.At(at)
	if load == (work.Load{}) && e.Coverage.AsOf(at).GapFrom(at) == at {
		return // nothing was collected, so there may have been some
	}
	text := finding.Tasks(int64(load.Running)) + " ran"
	if at < e.now {
		text = fmt.Sprintf("At the newest record, of %s, %s", finding.Clock(at), text)
	}
	if w.Demand.KnowsWaits || load.Waiting > 0 {
		text += fmt.Sprintf(" and %d waited for a node.", load.Waiting)
	} else {
		text += ". Only polls of tasks would show whether any waited."
	}
	oversized := w.Oversized(at)
	if int64(load.Waiting) > oversized {
		cause, _ := w.WaitCause(at)
		text += " " + cause
	}
	if oversized > 0 {
		text += fmt.Sprintf(" %s needed more slots than a node has.", finding.Tasks(oversized))
	}
	if load.Dependent > 0 {
		text += fmt.Sprintf(" %d more may have waited for other tasks.", load.Dependent)
	}
	if load.Unconfirmed > 0 {
		text += fmt.Sprintf(" Of all these, %d had no later event, and may have been gone.", load.Unconfirmed)
	}
	e.say("tasks", nil, "%s", text)
}

// autoscale gives the formula, and what it last computed.
func (e *explanation) autoscale(v *View, p *history.Point) error {
	if p.Autoscale == event.No || p.Status == event.Deleted {
		return nil
	}
	run, position, err := e.LastEvaluation(min(e.now, e.LastSeenAt))
	var record string
	if err == nil && position != 0 {
		record, err = v.recordAt(position)
	}
	// A logged evaluation has the very formula that it ran.
	formula := cmp.Or(textIn(jx.DecodeStr(record), "formula"), e.Definitions[p.Definition].Formula)
	if formula != "" {
		e.say("formula", nil, "Its autoscale formula is: %s", oneLine(formula))
	}
	if position == 0 || p.Gone() {
		return err
	}
	subject := "The last evaluation on record, at " + finding.Clock(run.At)
	if run.Error.Code != "" {
		e.say("evaluation", []int64{position}, "%s, failed and changed nothing: %s.", subject, finding.Cause(run.Error.Code, run.Error.Message))
		return err
	}
	values := oneLine(strings.ReplaceAll(textIn(jx.DecodeStr(record), "results"), ";", "; "))
	e.say("evaluation", []int64{position}, "%s, computed: %s", subject, cmp.Or(values, "a target of "+describe(run.Target, "nodes")))
	return err
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// textIn finds a field in a record of any form: at any depth, under a typed column's name, or in JSON within a string.
func textIn(d *jx.Decoder, name string) (found string) {
	if d.Next() != jx.Object {
		return ""
	}
	_ = d.Obj(func(d *jx.Decoder, key string) error { // what was found before a fault will do
		switch d.Next() {
		case jx.Object:
			found = cmp.Or(textIn(d, name), found)
			return nil
		case jx.String:
			text, err := d.Str()
			if !strings.EqualFold(strings.TrimSuffix(key, "_s"), name) {
				text = textIn(jx.DecodeStr(text), name)
			}
			found = cmp.Or(text, found)
			return err
		}
		return d.Skip()
	})
	return found
}
