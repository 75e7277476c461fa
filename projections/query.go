package projections

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"tidemark/eventstore/event"
	"tidemark/projections/fleet"
	"tidemark/projections/history"
)

// Window is the time from From up to, but not including, To. An end that is 0 is open.
type Window struct {
	From, To event.Time
}

// query is the work on one question: its view, its pools, its window, and the notes that come up.
type query struct {
	*View
	Filter
	// From is not before the time that was pruned. To is Forever if the window is open, and else no later than Now.
	From, To event.Time

	mu    sync.Mutex
	notes []string
	// noteAtEnd, if set, adds what is known only once all rows are computed.
	noteAtEnd func()
}

func (v *View) newQuery(filter Filter, window Window) *query {
	to := cmp.Or(min(window.To, v.Now), event.Forever)
	horizon, _ := v.Log.Horizon() // damage shows in the notes
	from := max(window.From, min(horizon.Pools, to))
	return &query{View: v, Filter: filter.normalized(), From: from, To: to}
}

// note adds a note to the answer, unless it has that one.
func (q *query) note(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	q.mu.Lock()
	defer q.mu.Unlock()
	if !slices.Contains(q.notes, text) {
		q.notes = append(q.notes, text)
	}
}

func (q *query) allNotes() []string {
	if q.noteAtEnd != nil {
		q.noteAtEnd()
	}
	damage, _ := q.reader.store.KnownDamage() // a store that cannot say has failed the question too
	if len(damage) > 0 {
		q.note("%v (restore a backup, then run verify)", damage[0])
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.Clone(q.notes)
}

// end returns where a sum over time ends: with the window or, if that is open, at the newest event or poll.
func (q *query) end() (event.Time, error) {
	if q.To != event.Forever {
		return q.To, nil
	}
	newest, err := q.Log.Newest()
	return min(newest, q.Now), err
}

// lastMoment returns the last time in the window, or Forever.
func (q *query) lastMoment() event.Time {
	if q.To == event.Forever {
		return event.Forever
	}
	return max(1, q.To-1)
}

// need asks for the window of each history. Silences are judged as of its end or, if it is open, of each scope's newest record.
func (q *query) need(depth history.Depth) fleet.Need {
	need := fleet.Need{Depth: depth, From: q.From, To: q.To}
	if q.To != event.Forever {
		need.AsOf = q.To
	}
	return need
}

// needSizes asks for the sizes in the window, with silences judged as of end.
func (q *query) needSizes(end event.Time) fleet.Need {
	return fleet.Need{Depth: history.Sizes, From: q.From, To: q.To, AsOf: end}
}

// needAt asks for what holds at one time, or in the present if that is 0.
func needAt(at event.Time) fleet.Need {
	moment := cmp.Or(at, event.Forever)
	return fleet.Need{Depth: history.Everything, From: moment, To: moment, AsOf: at}
}

// wanted reports whether a value is among the chosen ones. An empty choice wants all.
func wanted[T comparable](chosen []T, value T) bool {
	return len(chosen) == 0 || slices.Contains(chosen, value)
}
