package history

import (
	"cmp"
	"slices"
	"strings"

	"tidemark/eventstore/event"
)

// noDefinitions is shared by the many pools of which only resizes are known.
var noDefinitions = []Definition{{}}

// define adds what an event says of the pool's set-up.
func (s *sweeper) define(e *event.Event) {
	x := extraOf(e)
	if !x.Whole && e.Autoscale != event.No && sameDefinition(&x.Definition, &noExtra.Definition) {
		return // as with a count of nodes
	}
	old := s.Definitions[s.state.Definition].Definition
	d := x.Definition
	if !x.Whole {
		d = updatedDefinition(old, d)
	}
	if showsAllLabels(e) && !slices.ContainsFunc(x.Definition.Settings, isLabels) && slices.ContainsFunc(d.Settings, isLabels) {
		d.Settings = slices.DeleteFunc(slices.Clone(d.Settings), isLabels)
	}
	if e.Autoscale == event.No {
		d.Formula = ""
	}
	if strings.EqualFold(d.VMSize, old.VMSize) {
		d.VMSize = old.VMSize // Azure's APIs differ in its case
	}
	if sameDefinition(&d, &old) {
		return
	}
	s.state.Definition = int32(len(s.Definitions))
	s.Definitions = append(s.Definitions, Definition{d, detailsOf(&d)})
	if old.Unit != "" && d.Unit != old.Unit {
		// The sizes were in the old unit.
		s.state.Current = event.Size{}
		s.state.Target = event.Size{}
		if s.cores != nil {
			s.sizeFromCores()
		}
	}
}

// showsAllLabels reports whether a pool has no labels but the event's: it is a reply from which little was cut.
func showsAllLabels(e *event.Event) bool {
	x := extraOf(e)
	return e.Kind == event.Snapshot && !e.Logged && x.Created != 0 && x.Definition.VMSize != ""
}

func isLabels(s event.Setting) bool { return s.Name == event.SettingLabels }

// Labels returns the pool's own.
func (d *Definition) Labels() event.Labels { return event.Labels(d.Setting(event.SettingLabels)) }

func sameDefinition(a, b *event.Definition) bool {
	return a.Min == b.Min && a.Max == b.Max && a.Unit == b.Unit && a.Configured == b.Configured && a.Capped == b.Capped &&
		a.VMSize == b.VMSize && a.Priority == b.Priority && a.Timeout == b.Timeout && a.Interval == b.Interval &&
		a.Formula == b.Formula && slices.Equal(a.Settings, b.Settings)
}

// updatedDefinition returns d, with what it leaves out taken from old.
func updatedDefinition(old, d event.Definition) event.Definition {
	return event.Definition{
		Min: cmp.Or(d.Min, old.Min), Max: cmp.Or(d.Max, old.Max), Unit: cmp.Or(d.Unit, old.Unit),
		Configured: d.Configured || old.Configured, Capped: d.Capped || old.Capped,
		VMSize: cmp.Or(d.VMSize, old.VMSize), Priority: cmp.Or(d.Priority, old.Priority),
		Timeout: cmp.Or(d.Timeout, old.Timeout), Interval: cmp.Or(d.Interval, old.Interval),
		Formula: cmp.Or(d.Formula, old.Formula), Settings: mergeSettings(old.Settings, d.Settings),
	}
}

// Setting returns the JSON of a setting, or "".
func (d *Definition) Setting(name string) string {
	for _, setting := range d.Settings {
		if setting.Name == name {
			return setting.JSON
		}
	}
	return ""
}

func mergeSettings(old, update []event.Setting) []event.Setting {
	if len(update) == 0 || slices.Equal(update, old) {
		return old
	}
	merged := slices.Concat(update, old)
	slices.SortStableFunc(merged, func(a, b event.Setting) int { return cmp.Compare(a.Name, b.Name) })
	return slices.CompactFunc(merged, func(a, b event.Setting) bool { return a.Name == b.Name })
}

// detailsOf writes the settings as a JSON object. Their names need no escaping.
func detailsOf(d *event.Definition) string {
	var members []string
	for _, setting := range d.Settings {
		members = append(members, `"`+setting.Name+`":`+setting.JSON)
	}
	if members == nil {
		return ""
	}
	return "{" + strings.Join(members, ",") + "}"
}
