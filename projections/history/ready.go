package history

import "tidemark/eventstore/event"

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
