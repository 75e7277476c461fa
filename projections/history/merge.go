package history

import (
	"sort"

	"tidemark/eventstore/event"
)

// loggedResizes tells whether resizes with a complete event, sorted by their start, cover a time.
type loggedResizes struct {
	resizes []Resize
	// reach has the latest end among the resizes up to each. It is made when first needed.
	reach []int64
}

// covers reports whether a resize started by startedBy and had not ended by t.
func (c *loggedResizes) covers(startedBy, t event.Time) bool {
	if c.reach == nil {
		c.reach = make([]int64, len(c.resizes)+1)
		for i := range c.resizes {
			c.reach[i+1] = max(c.reach[i], c.resizes[i].End.Milli())
		}
	}
	started := sort.Search(len(c.resizes), func(i int) bool { return c.resizes[i].Start.Milli() > startedBy.Milli() })
	return c.reach[started] > t.Milli()
}

const pairSpan = event.Duration(pairWindow) * event.Millisecond

// matchPolled drops the polled resizes that a complete event covers. Of the others, it returns
// those that a lone start belongs to, by the index of that start's moment.
func (f *fold) matchPolled(logged *loggedResizes, lone []int) map[int]*polledResize {
	if len(f.polled) == 0 {
		return nil
	}
	twins := map[int]*polledResize{}
	for i := range f.polled {
		polled := &f.polled[i]
		// The log's clock and the reply's differ a little.
		startedBy := polled.shownAt.Add(pairSpan)
		openAt := polled.shownAt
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
	remark := f.history.Remarks[logged]
	other := f.history.Remarks[polled]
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
