package history

import (
	"cmp"
	"sort"

	"tidemark/eventstore/event"
)

// coverage tells whether logged resizes, sorted by their start, cover a time.
type coverage struct {
	resizes []Resize
	// reach has the latest end among the resizes up to each. It is made when first needed.
	reach *[]int64
}

func newCoverage(resizes []Resize) coverage { return coverage{resizes, new([]int64)} }

// covers reports whether a resize started by startedBy and had not ended by t.
func (c coverage) covers(startedBy, t event.Time) bool {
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
func (f *fold) matchPolled(logged coverage, lone []int) map[int]*polledResize {
	if len(f.polled) == 0 {
		return nil
	}
	twins := map[int]*polledResize{}
	for i := range f.polled {
		polled := &f.polled[i]
		// The log's clock and the reply's differ a little.
		startedBy := polled.Start.Add(pairSpan)
		if polled.End != 0 {
			startedBy = min(startedBy, max(polled.Start, polled.End.Add(-event.Millisecond)))
		}
		if logged.covers(startedBy, polled.Start) {
			polled.Outcome = Superseded
			continue
		}
		n := sort.Search(len(lone), func(i int) bool { return f.moments[lone[i]].at > startedBy })
		if n == 0 || twins[lone[n-1]] != nil {
			continue
		}
		start := &f.moments[lone[n-1]]
		// Seen only stopping, it is the resize of the start before it, unless the pool was steady in between.
		stoppedIt := polled.beganUnseen && f.nextSize(lone[n-1]+1) != nil &&
			f.events[f.nextSize(lone[n-1]+1).event].Position == polled.StartEvent
		if stoppedIt || start.at >= polled.Start.Add(-pairSpan) {
			twins[lone[n-1]] = polled
		}
	}
	return twins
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
		if old := h.Remarks[r.Remark]; old.ErrorCode == "" && max(r.End.Sub(e.Began), e.Began.Sub(r.End)) <= pairSpan {
			r.Remark = h.remark(old.Deallocation, e.Result.Code, cmp.Or(old.Message, e.Result.Message))
		}
	}
}

// maxReadyGap is how long a stretch without readings may be before the time of readiness is a guess.
const maxReadyGap = event.Hour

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
		if r.End == 0 {
			continue
		}
		before := r.From.Total
		if !before.Known() && h.Points[point].At <= r.Start {
			before = h.Points[point].Current.Total
		}
		h.markOpen(point, bound{r.Start, r.End, before, r.To.Total})
		if len(h.Readings) > 0 && r.Direction() == Up && r.To.Total > r.From.Total {
			r.Ready = h.readyAt(i)
		}
	}
	for _, b := range f.unfinished {
		h.markOpen(max(0, h.PointAt(b.start)), b)
	}
}

// markOpen notes on the points from index on that the size was not pinned down during b.
func (h *History) markOpen(index int, b bound) {
	if !b.before.Known() || !b.after.Known() || b.before == b.after {
		return
	}
	for ; index < len(h.Points) && h.Points[index].At.Milli() < b.at.Milli(); index++ {
		if p := &h.Points[index]; p.OpenAt == 0 && p.Current.Total.Known() {
			p.OpenAt = max(p.At, b.start)
			p.Low, p.High = min(b.before, b.after, p.Current.Total), max(b.before, b.after, p.Current.Total)
		}
	}
}

// readyAt returns when readings first show all the nodes of a growth usable, before the next resize.
func (h *History) readyAt(index int) event.Time {
	r, limit := &h.Resizes[index], event.Forever
	if index+1 < len(h.Resizes) {
		limit = max(r.End, h.Resizes[index+1].order())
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
