package history

import (
	"sort"

	"tidemark/eventstore/event"
)

// loggedResizes tells whether resizes with a complete event, sorted by their start, cover a time.
type loggedResizes struct {
	resizes []Resize
	// reach has the latest end among the resizes up to each. It is made when first needed.
	reach *[]int64
}

func newLoggedResizes(resizes []Resize) loggedResizes { return loggedResizes{resizes, new([]int64)} }

// covers reports whether a resize started by startedBy and had not ended by t.
func (c loggedResizes) covers(startedBy, t event.Time) bool {
	if *c.reach == nil {
		*c.reach = make([]int64, len(c.resizes)+1)
		for i := range c.resizes {
			(*c.reach)[i+1] = max((*c.reach)[i], c.resizes[i].End.Milli())
		}
	}
	started := sort.Search(len(c.resizes), func(i int) bool { return c.resizes[i].Start.Milli() > startedBy.Milli() })
	return (*c.reach)[started] > t.Milli()
}

const pairSpan = event.Duration(pairWindow) * event.Millisecond

// matchPolled drops the polled resizes that a complete event covers. Of the others, it returns
// those that a lone start belongs to, by the index of that start's moment.
func (f *fold) matchPolled(logged loggedResizes, lone []int) map[int]*polledResize {
	if len(f.polled) == 0 {
		return nil
	}
	twins := map[int]*polledResize{}
	for i := range f.polled {
		polled := &f.polled[i]
		// The log's clock and the reply's differ a little.
		startedBy, openAt := polled.shownAt.Add(pairSpan), polled.shownAt
		if polled.End != 0 {
			startedBy = min(startedBy, max(polled.shownAt, polled.End.Add(-event.Millisecond)))
		}
		if polled.StartEvent == 0 { // only its end was seen
			openAt = polled.End.Add(-pairSpan)
		}
		if logged.covers(startedBy, openAt) {
			polled.Outcome = Superseded
			continue
		}
		n := sort.Search(len(lone), func(i int) bool { return f.moments[lone[i]].at > startedBy })
		if n > 0 && twins[lone[n-1]] == nil && f.startsPolled(lone[n-1], polled) {
			twins[lone[n-1]] = polled
		}
	}
	return twins
}

// startsPolled reports whether the lone start at a moment is that of a polled resize.
func (f *fold) startsPolled(index int, polled *polledResize) bool {
	start := &f.moments[index]
	if polled.Start != 0 {
		return start.at >= polled.Start.Add(-pairSpan)
	}
	// Seen only stopping or ended, it is the resize of the start before it, unless the pool was heard of in between.
	next := f.nextSize(index + 1)
	sameTarget := polled.stopped || !polled.Target.Contradicts(f.events[start.event].Target)
	return next != nil && f.events[next.event].Position == polled.shownBy && sameTarget
}

// withPolledError returns a logged remark with the error of a polled one, if it has none.
func (f *fold) withPolledError(logged, polled int32) int32 {
	remark, other := f.history.Remarks[logged], f.history.Remarks[polled]
	if remark.ErrorCode == "" && other.ErrorCode != "" {
		remark.ErrorCode = other.ErrorCode
		remark.Message = longer(remark.Message, other.Message)
	}
	return f.history.remark(remark)
}

// addPolledErrors gives a logged failure the error code that a poll after it showed.
// A reply's errors can be days old, so they are never put on a success.
func (f *fold) addPolledErrors(logged []Resize) {
	for _, e := range f.polledErrors {
		n := sort.Search(len(logged), func(i int) bool { return logged[i].Start.Milli() >= e.Began.Milli() })
		if n == 0 || logged[n-1].Outcome != Failed {
			continue
		}
		r, h := &logged[n-1], f.history
		if max(r.End.Sub(e.Began), e.Began.Sub(r.End)) <= pairSpan {
			r.Remark = f.withPolledError(r.Remark, h.remark(Remark{ErrorCode: e.Result.Code, Message: e.Result.Message}))
		}
	}
}

// maxReadyGap is how long a stretch without readings may be before the time of readiness is a guess.
const maxReadyGap = event.Hour

// maxReadyWait is how long after a growth its nodes may become usable and still be put down to it.
const maxReadyWait = event.Day

// canBeReady reports whether readings could date when a resize's nodes became usable.
func (r *Resize) canBeReady() bool {
	return r.Timed() && r.Direction() == Up && r.To.Total > r.From.Total
}

// relateResizes ties each resize to the points and readings around it.
func (f *fold) relateResizes() {
	h := f.history
	point := 0 // the last at or before the start of the resize in hand
	for i := range h.Resizes {
		r := &h.Resizes[i]
		for point+1 < len(h.Points) && h.Points[point+1].At <= r.order() {
			point++
		}
		if len(h.Points) == 0 {
			continue
		}
		last := point
		for last+1 < len(h.Points) && h.Points[last+1].At <= r.End {
			last++
		}
		r.Definition = h.Points[last].Definition
		if len(h.Readings) > 0 && r.canBeReady() {
			r.Ready = h.readyAt(i)
		}
	}
}

// readyAt returns when readings first show all the nodes of a growth usable, before the next resize.
func (h *History) readyAt(index int) event.Time {
	r := &h.Resizes[index]
	limit := r.End.Add(maxReadyWait)
	if index+1 < len(h.Resizes) {
		limit = min(limit, max(r.End, h.Resizes[index+1].order()))
	}
	watched := r.End
	for i := h.ReadingAt(r.Start) + 1; i < len(h.Readings) && h.Readings[i].At <= limit; i++ {
		reading := &h.Readings[i]
		at := reading.At
		usable := reading.Usable() >= r.To.Total
		if usable {
			var since event.Time
			for _, part := range reading.Parts {
				since = max(since, part.UsableSince)
			}
			if since > r.Start {
				at = since
			}
		}
		switch {
		case at.Sub(watched) > maxReadyGap:
			return 0
		case usable:
			return at
		}
		watched = max(watched, at)
	}
	return 0
}
