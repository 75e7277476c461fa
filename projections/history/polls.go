package history

import (
	"cmp"
	"slices"

	"tidemark/eventstore/event"
	"tidemark/projections/coverage"
)

// datePolls moves each snapshot to the time from which it holds, and adds the moments of
// its own time and of the readings and evaluations that it carries.
func (f *fold) datePolls() {
	var previous *event.Event
	var evaluated event.Time
	var polledAt []event.Time
	for _, index := range f.snapshots {
		e, eventIndex := f.eventAt(index), f.moments[index].event
		switch {
		case previous != nil && previous.At.Milli() == e.At.Milli():
			f.moments[index].moveTo(e.Newest())
			if showSame(previous, e) {
				f.moments[index].step = stepSeen
			}
		case e.Seen.Milli() > e.At.Milli():
			f.addMoment(e.Seen, stepSeen, eventIndex)
		}
		previous = e
		x := extraOf(e)
		if len(x.Readings) > 0 {
			f.addMoment(e.Seen, stepReading, eventIndex)
		}
		if run := x.Evaluation.At; run != 0 && run != evaluated {
			evaluated = run
			f.addMoment(run, stepEvaluate, eventIndex)
		}

		since := cmp.Or(e.Began, e.At)
		f.confirmed = appendSpan(f.confirmed, wholeMillis(since, e.Newest()))
		f.existed = appendSpan(f.existed, wholeMillis(min(since, cmp.Or(x.Created, since)), e.Newest()))
		if e.Seen != 0 {
			polledAt = append(polledAt, e.Seen)
		}
	}
	slices.Sort(polledAt)
	for i := 1; i < len(polledAt); i++ {
		if polledAt[i].Sub(polledAt[i-1]) <= closePolls {
			f.confirmed = appendSpan(f.confirmed, wholeMillis(polledAt[i-1], polledAt[i]))
		}
	}
}

func wholeMillis(since, until event.Time) coverage.Span {
	return coverage.Span{Since: since.WholeMilli(), Until: until.WholeMilli()}
}

// appendSpan adds to a list in any order. It joins a span with the last if it can, which keeps the list short.
func appendSpan(spans []coverage.Span, span coverage.Span) []coverage.Span {
	if n := len(spans); n > 0 && span.Since < spans[n-1].Since && span.Length() > 0 {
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
