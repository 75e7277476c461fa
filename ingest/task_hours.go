package ingest

import (
	"cmp"
	"maps"
	"slices"

	"tidemark/eventstore/event"
	"tidemark/ingest/record"
)

// A task event shows that its account's log is being collected, but gives no contact, since tasks are too many.
// So an hour in which a piece has only tasks of an account gets one mark. Without it, a busy pool of a fixed size would lapse.

// taskHours finds those hours in one piece.
type taskHours struct {
	// firstTasks has, by the start of each hour, the first task event of each account.
	firstTasks map[event.Time][]loggedEvent
	// others has the logged pool events. Most pieces have no task, so it is not looked into until the end.
	others []loggedEvent
}

type loggedEvent struct {
	system  event.System
	account string
	at      event.Time
	line    int64
}

func (e *loggedEvent) hour() event.Time { return e.at.Truncate(event.Hour) }

// indexIn returns the index of the one of some events that is of the same account, or -1.
func (e *loggedEvent) indexIn(events []loggedEvent) int {
	for i := range events {
		if events[i].account == e.account && events[i].system == e.system {
			return i
		}
	}
	return -1
}

// note takes an event of a service's log.
func (h *taskHours) note(f *record.Found, line int64) {
	e := loggedEvent{f.Subject.System, f.Subject.Account, f.Event.At, line}
	if f.Event.Kind.Family() != event.Tasks {
		h.others = append(h.others, e)
		return
	}
	firsts := h.firstTasks[e.hour()]
	i := e.indexIn(firsts)
	switch {
	case i >= 0 && e.at < firsts[i].at:
		firsts[i] = e
	case i < 0 && e.at != 0 && e.account != "" && e.system.Traits().LogHasTasks:
		if h.firstTasks == nil {
			h.firstTasks = map[event.Time][]loggedEvent{}
		}
		h.firstTasks[e.hour()] = append(firsts, e)
	}
}

// addMarks follows the piece's last record.
func (h *taskHours) addMarks(p *parser) {
	if len(h.firstTasks) == 0 {
		return
	}
	for _, other := range h.others {
		firsts := h.firstTasks[other.hour()]
		i := other.indexIn(firsts)
		if i >= 0 {
			h.firstTasks[other.hour()] = slices.Delete(firsts, i, i+1)
		}
	}
	marks := slices.Concat(slices.Collect(maps.Values(h.firstTasks))...)
	slices.SortStableFunc(marks, func(a, b loggedEvent) int { return cmp.Or(cmp.Compare(a.line, b.line), cmp.Compare(a.at, b.at)) })
	for _, first := range marks {
		scope := event.Subject{System: first.system, Account: first.account}
		p.batch.Add(&scope, &event.Event{Kind: event.CaughtUp, At: first.at}, []byte(`{"tasks":true}`), first.line)
	}
}
