package history

import (
	"cmp"
	"slices"
	"sort"

	"tidemark/eventstore/event"
	"tidemark/internal/nearsort"
)

func (f *fold) startedBy(e *event.Event, at event.Time, outcome Outcome) Resize {
	return Resize{
		Start: at, At: at, StartEvent: e.Position, From: e.Current, Target: e.Target, Outcome: outcome,
		Autoscale: e.Autoscale, Remark: f.history.remark(Remark{Deallocation: e.Deallocation}),
	}
}

// complete fills r from a complete event and its start.
func (f *fold) complete(r *Resize, index int32) {
	e := &f.events[index]
	*r = Resize{}
	r.At = e.Began
	r.Start = e.Began
	r.End = e.At
	r.Target = e.Target
	r.To = e.Current
	r.CompleteEvent = e.Position
	r.Autoscale = e.Autoscale
	var errorCode string
	switch e.Result.Code {
	case event.Success:
	case "":
		r.Outcome = Unknown
	case event.Failure:
		r.Outcome = Failed
	default:
		r.Outcome = Failed
		errorCode = e.Result.Code
	}
	if !f.skipRemarks {
		r.Remark = f.history.remark(Remark{e.Deallocation, errorCode, e.Result.Message})
	}
	start := f.partner[index]
	if start != none {
		r.From = f.events[start].Current
		r.StartEvent = f.events[start].Position
	}
}

// sizeAt returns the size that a moment reports, if it reports one.
func (f *fold) sizeAt(m *moment) event.Count {
	switch m.step {
	case stepStart, stepComplete, stepSnapshot:
		return f.events[m.event].Current.Total
	case stepDeleted, stepEnd:
		return event.CountOf(0)
	}
	return 0
}

// nextSize returns the first moment from index on that reports a size, or nil.
func (f *fold) nextSize(index int) *moment {
	for ; index < len(f.moments); index++ {
		if f.sizeAt(&f.moments[index]).Known() {
			return &f.moments[index]
		}
	}
	return nil
}

// listResizes makes the resizes from the sorted timeline.
func (f *fold) listResizes() {
	resizes := slices.Grow(f.history.Resizes, max(len(f.completes), len(f.starts))+len(f.completes)/32+len(f.polled))
	var lone []int
	for i := range f.moments {
		m := &f.moments[i]
		switch {
		case m.step == stepComplete:
			resizes = resizes[:len(resizes)+1]
			f.complete(&resizes[len(resizes)-1], m.event)
		case m.step == stepStart && f.partner[m.event] == none:
			lone = append(lone, i)
		}
	}
	nearsort.Stable(resizes, func(r *Resize) int64 { return r.order().Milli() }, compareResizes)
	f.addPolledErrors(resizes)

	others := f.loneResizes(lone, &loggedResizes{resizes: resizes})
	others = f.appendPolled(others)
	f.history.Resizes = mergeResizes(resizes, f.appendUndated(others))
}

// loneResizes returns those of the moments that are starts with no complete event, but for any whose end a poll shows.
func (f *fold) loneResizes(lone []int, logged *loggedResizes) (others []Resize) {
	twins := f.matchPolled(logged, lone)
	for _, index := range lone {
		start := &f.events[f.moments[index].event]
		r := f.startedBy(start, start.At, InProgress)
		polled := twins[index]
		switch {
		case polled != nil && polled.End != 0:
			polled.From = r.From
			polled.StartEvent = r.StartEvent
			polled.Start = min(cmp.Or(polled.Start, r.Start), r.Start)
			continue
		case polled != nil:
			r.Outcome = polled.Outcome
			r.Remark = f.withPolledError(r.Remark, polled.Remark)
			polled.Outcome = Superseded
			r.Outcome = f.unfinishedOutcome(&r, max(index+1, f.momentAfter(polled.lastAt)))
		case logged.covers(r.Start, r.Start):
			r.Outcome = Superseded
		default:
			r.Outcome = f.unfinishedOutcome(&r, index+1)
		}
		others = append(others, r)
	}
	return others
}

// appendPolled appends the polled resizes that are not in the log.
func (f *fold) appendPolled(others []Resize) []Resize {
	for i := range f.polled {
		polled := &f.polled[i]
		if polled.Outcome == Superseded {
			continue
		}
		if polled.End == 0 {
			polled.Outcome = f.unfinishedOutcome(&polled.Resize, f.momentAfter(polled.lastAt))
		}
		polled.At = cmp.Or(polled.Start, polled.End, polled.shownAt)
		others = append(others, polled.Resize)
	}
	return others
}

// mergeResizes adds a few resizes to many that are sorted, moving each of those once.
func mergeResizes(many, few []Resize) []Resize {
	slices.SortStableFunc(few, func(a, b Resize) int { return compareResizes(&a, &b) })
	end := len(many)
	many = append(many, few...)
	for i := len(few) - 1; i >= 0; i-- {
		at := sort.Search(end, func(j int) bool { return compareResizes(&many[j], &few[i]) > 0 })
		copy(many[at+i+1:], many[at:end])
		many[at+i] = few[i]
		end = at
	}
	return many
}

func (f *fold) momentAfter(t event.Time) int {
	return sort.Search(len(f.moments), func(i int) bool { return f.moments[i].milli > t.Milli() })
}

// unfinishedOutcome judges a resize with no end by the moments from index on.
func (f *fold) unfinishedOutcome(r *Resize, index int) Outcome {
	if f.nextSize(index) == nil {
		return r.Outcome
	}
	return Unknown
}

func (f *fold) appendUndated(resizes []Resize) []Resize {
	if len(f.undated) == 0 {
		return resizes
	}
	lastSized := int32(none)
	for i := range f.moments {
		m := &f.moments[i]
		if f.sizeAt(m).Known() {
			lastSized = max(lastSized, m.event)
		}
	}
	for i, index := range f.undated {
		outcome := Unknown
		if i == len(f.undated)-1 && index > lastSized {
			outcome = InProgress
			f.pending = index
		}
		resizes = append(resizes, f.startedBy(&f.events[index], 0, outcome))
	}
	return resizes
}
