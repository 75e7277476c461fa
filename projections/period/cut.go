package period

import (
	"cmp"
	"errors"
	"slices"
	"sort"

	"tidemark/eventstore/event"
	"tidemark/internal/nearsort"
	"tidemark/projections/coverage"
	"tidemark/projections/history"
)

// Lengths say where periods end.
type Lengths struct {
	// MinBytes is the size of a pool's events below which it has no periods, since folding them all is as quick.
	MinBytes int64
	// Events is how many a period should have. The last grows to that in steps of Step.
	Events, Step int
	// Lag is how far behind a scope's newest record its periods end, so that events which come a little late do not reopen one.
	Lag event.Duration
	// TaskEvents is how many task events a pool needs to have its sums stored, and how many more make them due again.
	TaskEvents int64
}

// Usual lengths make a period of a pool that is polled every five minutes three or four days long, and leave a few hours open.
var Usual = Lengths{MinBytes: 256 << 10, Events: 2048, Step: 64, Lag: event.Hour, TaskEvents: 1024}

// Source gives what a pool's periods are folded from.
type Source interface {
	// Events returns those whose Newest is in [from, to), and the pool's name as the earliest of them spells it.
	// They last until the next call.
	Events(from, to event.Time) (events []event.Event, name string, err error)
	// Coverage returns that of the pool's scope, with single records from a time on.
	Coverage(from event.Time) (*coverage.Scope, error)
}

// cutter makes a pool's list of periods.
type cutter struct {
	Lengths
	source  Source
	periods []*Period
	// events are those of span, in the order of their Newest.
	events []event.Event
	span   coverage.Span
	name   string
	memory history.History
}

// Cut returns a pool's periods up to a time, and the number of events after them.
// Of the old ones it keeps those that nothing has changed, so it costs only the others.
func (l Lengths) Cut(source Source, old []*Period, outdated coverage.Spans, upTo event.Time) (periods []*Period, open int, err error) {
	c := &cutter{Lengths: l, source: source}
	n := len(old)
	if n > 0 && old[n-1].Events < l.Events {
		old = old[:n-1] // it grows
	}
	for i := 0; i < len(old); {
		opensAsBefore := i == 0 || c.last() != nil && c.last().closing == old[i-1].closing && c.last().Name == old[i].Name
		if opensAsBefore && outdated.Inside(coverage.Span{Since: old[i].Since, Until: old[i].Next()}) == nil {
			c.periods = append(c.periods, old[i])
			i++
			continue
		}
		replaced, err := c.refold(old[i:])
		if err != nil {
			return nil, 0, err
		}
		i += replaced
	}
	open, err = c.cutOpen(upTo)
	return c.periods, open, err
}

func (c *cutter) last() *Period {
	if len(c.periods) == 0 {
		return nil
	}
	return c.periods[len(c.periods)-1]
}

// refold makes the first of some old periods anew, together with the next ones if it can no longer end where it did.
func (c *cutter) refold(old []*Period) (replaced int, err error) {
	for n := 1; ; n = min(2*n, len(old)) {
		end := old[n-1].Next()
		if err := c.read(end); err != nil {
			return 0, err
		}
		if _, err := c.cutWhole(len(c.events) - c.Events); err != nil {
			return 0, err
		}
		ended, err := c.endAt(end)
		if ended || err != nil || n == len(old) {
			return n, err
		}
	}
}

// cutOpen cuts what follows the last period, and returns how many events it leaves open.
func (c *cutter) cutOpen(upTo event.Time) (open int, err error) {
	if err := c.read(event.Forever); err != nil {
		return 0, err
	}
	rests, err := c.cutWhole(c.indexAt(upTo))
	if err != nil {
		return 0, err
	}
	// A shorter period may follow. The last rest nearly always serves.
	const tries = 3
	for _, rest := range slices.Backward(rests[max(0, len(rests)-tries):]) {
		if rest <= c.last().Next() {
			continue
		}
		ended, err := c.endAt(rest)
		if err != nil {
			return 0, err
		}
		if ended {
			break
		}
	}
	err = c.mergeUntilFolded(event.Forever, func(events []event.Event, scope *coverage.Scope) error {
		opening, err := c.last().Closing()
		open = len(events)
		if err != nil || opening == nil {
			return err
		}
		return c.memory.FoldOpen(opening, events, scope)
	})
	return open, err
}

// cutWhole ends periods of full length among the first events. It returns each time in those before which one may end.
func (c *cutter) cutWhole(first int) (rests []event.Time, err error) {
	// A try may read the events anew, into the same memory, so none is looked at after the first.
	indexes := make([]int, 0, len(c.events))
	rests = make([]event.Time, 0, len(c.events))
	for i, isRest := range history.RestsAfter(c.events) {
		if isRest && i < first {
			indexes = append(indexes, i)
			rests = append(rests, c.events[i].Newest().WholeMilli().Add(event.Millisecond))
		}
	}
	// The next try comes wait events after the last. retryAfter is the wait after a failure.
	tried := -1
	wait := c.Events
	retryAfter := 1
	for n, end := range rests {
		i := indexes[n]
		if i-tried < wait {
			continue
		}
		ended, err := c.endAt(end)
		if err != nil {
			return nil, err
		}
		// Waits grow with the work that a try takes, so that a pool which hardly ever rests costs no more than a few folds.
		tried = i
		wait = retryAfter
		retryAfter *= 4
		if ended {
			wait = max(c.Events, c.last().Events/2)
			retryAfter = 1
		}
	}
	return rests, nil
}

// endAt adds a period with the events before a time, unless the pool is not at rest there.
func (c *cutter) endAt(end event.Time) (ended bool, err error) {
	err = c.mergeUntilFolded(end, func(events []event.Event, scope *coverage.Scope) error {
		p, err := fold(&c.memory, c.last(), events, c.name, scope)
		if err == nil {
			c.periods = append(c.periods, p)
		}
		return err
	})
	if errors.Is(err, history.ErrNotAtRest) {
		return false, nil
	}
	return err == nil, err
}

// mergeUntilFolded folds the events between the last period and a time. While one reaches back, it takes in earlier periods.
func (c *cutter) mergeUntilFolded(end event.Time, try func([]event.Event, *coverage.Scope) error) error {
	for n := 1; ; n *= 2 {
		if c.last().Next() < c.span.Since {
			if err := c.read(c.span.Until); err != nil {
				return err
			}
		}
		scope, err := c.source.Coverage(c.last().CoverageFrom())
		if err != nil {
			return err
		}
		err = try(c.events[c.indexAt(c.last().Next()):c.indexAt(end)], scope)
		if !errors.Is(err, history.ErrReachesBack) {
			return err
		}
		c.periods = c.periods[:max(0, len(c.periods)-n)]
	}
}

// CoverageFrom returns the time from which the next period needs its scope's coverage. It is 0 for nil.
func (p *Period) CoverageFrom() event.Time {
	if p == nil {
		return 0
	}
	return p.Until.WholeMilli()
}

// read takes the events between the last period and a time.
func (c *cutter) read(end event.Time) (err error) {
	c.span = coverage.Span{Since: c.last().Next(), Until: end}
	c.events, c.name, err = c.source.Events(c.span.Since, c.span.Until)
	sortByNewest(c.events)
	return err
}

func sortByNewest(events []event.Event) {
	milli := func(e *event.Event) int64 { return e.Newest().Milli() }
	nearsort.Stable(events, milli, func(a, b *event.Event) int { return cmp.Compare(milli(a), milli(b)) })
}

// indexAt returns the index of the first event from a time on.
func (c *cutter) indexAt(t event.Time) int {
	return sort.Search(len(c.events), func(i int) bool { return c.events[i].Newest().Milli() >= t.Milli() })
}
