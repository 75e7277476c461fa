package record

import (
	"cmp"
	"slices"
	"strconv"

	"tidemark/eventstore/event"
)

// Snapshot starts the event for a reply. since is when what it shows began, if the reply says so;
// if it does not, the poll's time is needed, and what names the reply in the error.
func (r *Reader) Snapshot(since event.Time, what string) event.Event {
	e := event.Event{Kind: event.Snapshot, At: since, Extra: &event.Extra{}}
	r.DateSnapshot(&e, what)
	return e
}

// DateSnapshot gives a snapshot the poll's time as its Seen, and as its At if it has none.
func (r *Reader) DateSnapshot(e *event.Event, what string) {
	e.Seen = r.given.At
	r.datedByPoll = e.At == 0
	if r.datedByPoll {
		r.RequirePollTime(what)
		e.At = e.Seen
	}
}

// Settings collects what has no column of its own. A value that is unknown is left out.
type Settings []event.Setting

func (s *Settings) add(name, json string) { *s = append(*s, event.Setting{Name: name, JSON: json}) }

// Text adds a text.
func (s *Settings) Text(name, value string) {
	if value != "" {
		s.add(name, jsonString(value))
	}
}

// Count adds a number.
func (s *Settings) Count(name string, value event.Count) {
	if value.Known() {
		s.add(name, strconv.FormatInt(value.Int(), 10))
	}
}

// Positive is Count for a setting in which 0 means that it is off.
func (s *Settings) Positive(name string, value event.Count) {
	if value.Int() > 0 {
		s.Count(name, value)
	}
}

// On adds a feature only if it is on, since tools differ in whether they mention one that is off.
func (s *Settings) On(name string, value bool) {
	if value {
		s.add(name, "true")
	}
}

// Seconds is Positive for a duration.
func (s *Settings) Seconds(name string, value event.Duration) {
	s.Positive(name, event.CountOf(int64(value/event.Second)))
}

// Sorted returns the settings in the order of their names.
func (s Settings) Sorted() []event.Setting {
	slices.SortFunc(s, func(a, b event.Setting) int { return cmp.Compare(a.Name, b.Name) })
	return s
}
