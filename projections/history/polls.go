package history

import (
	"cmp"

	"tidemark/eventstore/event"
	"tidemark/projections/coverage"
)

// pollState is what dating a poll needs to know of those before.
type pollState struct {
	// reply is the last snapshot of the latest transition that a poll was dated from.
	reply event.Event
	// evaluated is the time of the last evaluation that one mentioned, and polledAt that of the last poll.
	evaluated, polledAt event.Time
}

// datePolls moves each snapshot to the time from which it holds, and adds the moments of
// its own time and of the readings and evaluations that it carries.
func (f *fold) datePolls() {
	previous := &f.polls.reply
	reply := &f.polls.reply
	for _, index := range f.snapshots {
		e := f.eventAt(index)
		eventIndex := f.moments[index].event
		switch {
		case previous.At.Milli() == e.At.Milli():
			f.moments[index].moveTo(e.Newest())
			if showSame(previous, e) {
				f.moments[index].step = stepSeen
			}
		case e.Seen.Milli() > e.At.Milli():
			f.addMoment(e.Seen, stepSeen, eventIndex)
		}
		previous = e
		if e.Began != 0 || e.At != e.Seen || e.At.Milli() == reply.At.Milli() {
			reply = e
		}
		if len(extraOf(e).Readings) > 0 {
			f.addMoment(e.Seen, stepReading, eventIndex)
			f.readings++
		}
		if e.EvaluatedAt != 0 && e.EvaluatedAt != f.polls.evaluated {
			f.polls.evaluated = e.EvaluatedAt
			f.addMoment(e.EvaluatedAt, stepEvaluate, eventIndex)
		}
		f.confirmed = appendSpan(f.confirmed, wholeMillis(cmp.Or(e.Began, e.At), e.Newest()))
		f.existed = appendSpan(f.existed, wholeMillis(existedSince(e), e.Newest()))
	}
	f.polls.reply = *reply
}

// existedSince returns how far back a snapshot shows its pool to have been there.
func existedSince(e *event.Event) event.Time {
	since := cmp.Or(e.Began, e.At)
	return min(since, cmp.Or(extraOf(e).Created, since))
}

// confirmClosePolls takes the sorted timeline, which has a moment at the time of each poll.
func (f *fold) confirmClosePolls() {
	for i := 0; i < len(f.moments) && len(f.snapshots) > 0; i++ {
		m := &f.moments[i]
		seen := f.events[m.event].Seen
		if seen.Milli() != m.milli {
			continue
		}
		if f.polls.polledAt != 0 && seen.Sub(f.polls.polledAt) <= closePolls {
			f.confirmed = appendSpan(f.confirmed, wholeMillis(f.polls.polledAt, seen))
		}
		f.polls.polledAt = max(f.polls.polledAt, seen)
	}
}

func wholeMillis(since, until event.Time) coverage.Span {
	return coverage.Span{Since: since.WholeMilli(), Until: until.WholeMilli()}
}

// appendSpan adds to a list in any order. It joins a span with the last if it can, which keeps the list short.
func appendSpan(spans []coverage.Span, span coverage.Span) []coverage.Span {
	n := len(spans)
	if n > 0 && span.Since < spans[n-1].Since && span.Length() > 0 {
		return append(spans, span)
	}
	return coverage.Spans(spans).With(span)
}

// showSame reports whether two replies agree in all that is not dated on its own.
func showSame(a, b *event.Event) bool {
	x, y := extraOf(a), extraOf(b)
	return a.Current == b.Current && a.Target == b.Target && a.Status == b.Status && a.Autoscale == b.Autoscale &&
		a.Result == b.Result && x.Used == y.Used && x.Provisioning == y.Provisioning && sameDefinition(&x.Definition, &y.Definition)
}

var noExtra event.Extra

func extraOf(e *event.Event) *event.Extra {
	if e.Extra == nil {
		return &noExtra
	}
	return e.Extra
}
