package ingest

import (
	"cmp"
	"maps"
	"slices"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/ingest/record"
)

// A task event shows that its account's log is being collected, but gives no contact, since tasks are too many.
// So an hour in which an input has only tasks of an account gets one mark. Without it, a busy pool of a fixed size would lapse.

// taskHours finds those hours in a piece, or in several.
type taskHours struct {
	// witnesses has, by the start of each hour, one event of each account: a pool's event if there is any, or else its first task event.
	witnesses map[event.Time][]loggedEvent
	// others has a piece's logged pool events. Most pieces have no task, so it is not looked into until the end.
	others []loggedEvent
}

type loggedEvent struct {
	system  event.System
	account string
	at      event.Time
	line    int64
	isTask  bool
}

// note takes an event of a service's log.
func (h *taskHours) note(f *record.Found, line int64) {
	e := loggedEvent{f.Subject.System, f.Subject.Account, f.Event.At, line, f.Event.Kind.Family() == event.Tasks}
	if e.isTask {
		h.add(&e)
	} else {
		h.others = append(h.others, e)
	}
}

func (h *taskHours) add(e *loggedEvent) {
	hour := e.at.Truncate(event.Hour)
	witnesses := h.witnesses[hour]
	for i := range witnesses {
		old := &witnesses[i]
		if old.account != e.account || old.system != e.system {
			continue
		}
		if old.isTask && (!e.isTask || e.at < old.at) {
			*old = *e
		}
		return
	}
	if e.at == 0 || e.account == "" || !e.system.Traits().LogHasTasks {
		return
	}
	if h.witnesses == nil {
		h.witnesses = map[event.Time][]loggedEvent{}
	}
	h.witnesses[hour] = append(witnesses, *e)
}

// join adds the hours of a piece.
func (h *taskHours) join(piece *taskHours) {
	if len(piece.witnesses) == 0 {
		return
	}
	for _, witnesses := range piece.witnesses {
		for i := range witnesses {
			h.add(&witnesses[i])
		}
	}
	for i := range piece.others {
		h.add(&piece.others[i])
	}
}

// moveMarksTo adds the marks to a batch, and forgets their hours.
func (h *taskHours) moveMarksTo(batch *eventstore.Batch) {
	if len(h.witnesses) == 0 {
		return
	}
	marks := slices.Concat(slices.Collect(maps.Values(h.witnesses))...)
	marks = slices.DeleteFunc(marks, func(e loggedEvent) bool { return !e.isTask })
	slices.SortStableFunc(marks, func(a, b loggedEvent) int { return cmp.Or(cmp.Compare(a.line, b.line), cmp.Compare(a.at, b.at)) })
	for _, first := range marks {
		scope := event.Subject{System: first.system, Account: first.account}
		batch.Add(&scope, &event.Event{Kind: event.CaughtUp, At: first.at}, []byte(`{"tasks":true}`), first.line)
	}
	clear(h.witnesses)
}
