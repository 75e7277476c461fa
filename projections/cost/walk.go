package cost

import (
	"cmp"

	"tidemark/eventstore/event"
	"tidemark/projections/coverage"
	"tidemark/projections/history"
)

// ReadingLasts is how long a count of node states holds by default if no other follows. Hourly polls leave no gaps,
// and one poll does not make a month of idle cost.
const ReadingLasts = event.Hour

// Walk says how to add up a history.
type Walk struct {
	Window       coverage.Span
	ReadingLasts event.Duration
	// Only, if set, leaves out the nodes of the other priority.
	Only event.Priority
	// SumsAt returns where to add the time from at on, under a definition, and until when that holds.
	// The sums need only last until the next call.
	SumsAt func(d *history.Definition, at event.Time) (sums *Sums, until event.Time)
	// OnSize, if not nil, gets each stretch of a size that is added.
	OnSize func(since, until event.Time, size int64)
}

// Add adds up the part of a history that lies in the window.
func (w Walk) Add(h *history.History) {
	walker := newWalker(w, h)
	walker.add(walker.Window, cursorAt(h, walker.Window.Since))
}

// AddInParts is Add without SumsAt. It passes on the sums of each part of the time, whose end until gives, before it asks for the next.
// A time may come again, for its pre-emptions or doubts. The sums last until use returns.
func (w Walk) AddInParts(
	h *history.History,
	until func(d *history.Definition, at event.Time) event.Time,
	use func(d *history.Definition, at event.Time, part *Sums),
) {
	var part Sums
	var definition *history.Definition
	var since event.Time
	w.SumsAt = func(d *history.Definition, at event.Time) (*Sums, event.Time) {
		if definition != nil {
			use(definition, since, &part)
		}
		part = Sums{}
		definition = d
		since = at
		return &part, until(d, at)
	}
	w.Add(h)
	if definition != nil {
		use(definition, since, &part)
	}
}

// walker adds up one history, in stretches that SumsAt gives.
type walker struct {
	Walk
	*history.History
	// sums serve for one definition, in one stretch.
	sums       *Sums
	definition int32
	stretch    coverage.Span
	sizes      sizeSums
	// reading indexes the first that may still hold.
	reading int
}

// newWalker narrows the window to the history's own time.
func newWalker(w Walk, h *history.History) walker {
	w.Window.Since = max(w.Window.Since, h.Since)
	if h.ClosedAt != 0 {
		w.Window.Until = min(w.Window.Until, h.ClosedAt)
	}
	return walker{Walk: w, History: h}
}

// cursor has the indexes of the first point and the first doubt that matter from some time on.
type cursor struct {
	point, doubt int32
}

func cursorAt(h *history.History, t event.Time) cursor {
	return cursor{point: int32(max(0, h.PointAt(t))), doubt: int32(len(h.Doubts) - len(h.DoubtsFrom(t)))}
}

// add adds a part of the window. start must be of a time that is not after it.
func (w *walker) add(part coverage.Span, start cursor) {
	if part.Length() <= 0 {
		return
	}
	w.Window = part
	w.reading = max(0, w.ReadingAt(part.Since))
	w.addPoints(int(start.point))
	w.flushSizes()
	if w.Only != event.Dedicated {
		w.addPreemptions()
	}
	for i := int(start.doubt); i < len(w.Doubts) && w.Doubts[i].Since < part.Until; i++ {
		if w.Doubts[i].Until > part.Since {
			w.addDoubt(&w.Doubts[i])
		}
	}
}

// enter makes the stretch in hand the one with a definition at a time.
func (w *walker) enter(definition int32, at event.Time) {
	if definition != w.definition || at < w.stretch.Since || at >= w.stretch.Until {
		w.flushSizes()
		w.definition = definition
		w.stretch.Since = at
		w.sums, w.stretch.Until = w.SumsAt(&w.Definitions[definition], at)
	}
}

func (w *walker) addPoints(first int) {
	for i := first; i < len(w.Points) && w.Points[i].At < w.Window.Until; i++ {
		p := &w.Points[i]
		hasCounts := p.Current.Total.Known() || len(w.Readings) > 0
		if !hasCounts || p.Gone() || p.Status == event.Failed || w.Definitions[p.Definition].Configured {
			continue
		}
		if w.Only != 0 {
			p = pointOf(p, w.Only)
		}
		until := min(w.Until(i), w.Window.Until)
		for since := max(p.At, w.Window.Since); since < until; since = w.stretch.Until {
			w.enter(p.Definition, since)
			w.addSize(p, since, min(until, w.stretch.Until))
			if w.reading < len(w.Readings) {
				w.addReadings(p, since, min(until, w.stretch.Until))
			}
		}
	}
}

// sizeSums has the sizes of the stretch in hand. They are most of a log, so they do without a flag on each sum.
type sizeSums struct {
	nodes, dedicated, spot, short float64
	// The greatest of each count is known if any is.
	peak, mostDedicated, mostSpot, mostShort event.Count
}

func (w *walker) addSize(p *history.Point, since, until event.Time) {
	s, size := &w.sizes, p.Current
	span := float64(until - since)
	if !size.Total.Known() {
		return
	}
	s.nodes += float64(size.Total.Int()) * span
	s.dedicated += float64(size.Dedicated.Int()) * span
	s.spot += float64(size.Spot.Int()) * span
	s.peak = max(s.peak, size.Total)
	s.mostDedicated = max(s.mostDedicated, size.Dedicated)
	s.mostSpot = max(s.mostSpot, size.Spot)
	if !w.Definitions[p.Definition].Capped {
		s.short += float64(p.Short.Int()) * span
		s.mostShort = max(s.mostShort, p.Short)
	}
	if w.OnSize != nil {
		w.OnSize(since, until, size.Total.Int())
	}
}

// flushSizes moves the sizes to the sums of their stretch.
func (w *walker) flushSizes() {
	s, sizes := w.sums, &w.sizes
	if !sizes.peak.Known() {
		return
	}
	s.Time[Nodes].Add(sizes.nodes)
	s.Time[Dedicated].addScaled(Sum{sizes.dedicated, sizes.mostDedicated.Known()}, 1)
	s.Time[Spot].addScaled(Sum{sizes.spot, sizes.mostSpot.Known()}, 1)
	s.Time[Short].addScaled(Sum{sizes.short, sizes.mostShort.Known()}, 1)
	s.Peak = max(s.Peak, sizes.peak)
	s.ByPriority[event.Dedicated].Billed.Add(sizes.nodes - sizes.spot)
	s.ByPriority[event.Spot].Billed.Add(sizes.spot)
	*sizes = sizeSums{}
}

func (w *walker) addReadings(p *history.Point, since, until event.Time) {
	for ; w.reading < len(w.Readings) && w.Readings[w.reading].At < until; w.reading++ {
		r := &w.Readings[w.reading]
		end := min(r.At.Add(w.ReadingLasts), w.ReadingUntil(w.reading))
		span := min(end, until) - max(r.At, since)
		if span > 0 {
			for i := range r.Parts {
				w.addPart(p, &r.Parts[i], float64(span))
			}
		}
		if end > until {
			return // it holds for the next point too
		}
	}
}

func (w *walker) addPart(p *history.Point, part *event.Reading, span float64) {
	priority := max(part.Priority, event.Dedicated)
	if w.Only != 0 && w.Only != priority {
		return
	}
	for state, count := range part.States {
		w.sums.Time[state].addCount(count, span)
	}
	if priority == event.Spot {
		w.sums.Time[WatchedSpot].addCount(cmp.Or(p.Current.Spot, part.States.Total()), span)
	}
	billable := &w.sums.ByPriority[priority]
	billable.Idle.addCount(part.States[event.Idle], span)
	billable.Unusable.addCount(part.States[event.Unusable], span)
	// Nodes that are not billed come off the size, but only as far as the size includes them.
	free := part.States[event.Preempted].Int() + part.Deallocated.Int()
	if free > 0 && p.Current.Total.Known() {
		size := p.Current.Of(priority)
		free -= max(0, part.States.Total().Int()-size)
		billable.Billed.Add(-float64(min(max(0, free), size)) * span)
	}
}

// addPreemptions counts each rise in the pre-empted nodes, at the last moment before the reading that shows it.
func (w *walker) addPreemptions() {
	for i := max(1, w.ReadingAt(w.Window.Since)+1); i < len(w.Readings) && w.Readings[i].At <= w.Window.Until; i++ {
		before := w.Readings[i].At - 1
		rise := w.Readings[i].In(event.Preempted).Int() - w.Readings[i-1].In(event.Preempted).Int()
		if rise > 0 && w.CurrentReading(before) != nil {
			w.enter(w.StateAt(before).Definition, before)
			w.sums.Time[Preemptions].Add(float64(rise) * float64(event.Hour))
		}
	}
}

// addDoubt adds how far the bounds lie from the size that was counted.
func (w *walker) addDoubt(d *history.Doubt) {
	var size event.Size
	point := d.Point
	if point >= 0 {
		size = w.Points[point].Current
	}
	// Before a pool is first seen, it is taken to be set up as it then is.
	if point < 0 || w.Points[point].Status == event.Deleted && int(point)+1 < len(w.Points) {
		point++
	}
	definition := w.Points[point].Definition
	if w.Definitions[definition].Configured {
		return
	}
	span := d.Within(w.Window)
	for since := span.Since; since < span.Until; since = w.stretch.Until {
		w.enter(definition, since)
		w.addBounds(d, size, coverage.Span{Since: since, Until: min(span.Until, w.stretch.Until)})
	}
}

func (w *walker) addBounds(d *history.Doubt, size event.Size, span coverage.Span) {
	s, length := w.sums, float64(span.Length())
	if d.Uncovered {
		s.Uncovered = append(s.Uncovered, span)
	}
	if d.Low == d.High {
		return
	}
	low, high := d.Low, d.High
	if w.Only != 0 {
		size = sizeOf(size, w.Only)
		low = sizeOf(low, w.Only)
		high = sizeOf(high, w.Only)
	}
	if d.Assumed {
		s.Time[Assumed].addCount(size.Total, length)
	}
	if d.Point >= 0 && w.Points[d.Point].Status == event.Lapsed {
		s.Time[Lapsed].addCount(high.Total, length)
	}
	s.Time[Below].Add(float64(size.Total.Int()-low.Total.Int()) * length)
	s.Time[Above].Add(float64(high.Total.Int()-size.Total.Int()) * length)
	s.ByPriority[event.Dedicated].addBounds(size.Of(event.Dedicated), low.Dedicated, high.Dedicated, length)
	s.ByPriority[event.Spot].addBounds(size.Of(event.Spot), low.Spot, high.Spot, length)
}

func (b *Billable) addBounds(counted int64, low, high event.Count, length float64) {
	if high.Int() > 0 {
		b.Below.Add(float64(counted-low.Int()) * length)
		b.Above.Add(float64(high.Int()-counted) * length)
	}
}
