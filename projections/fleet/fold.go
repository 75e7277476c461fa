package fleet

import (
	"cmp"
	"errors"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/projections/coverage"
	"tidemark/projections/history"
	"tidemark/projections/period"
)

// Need says what a question wants of a history.
type Need struct {
	Depth history.Depth
	// The history has at least all that holds or happens from From up to and with To. To is Forever for the present.
	From, To event.Time
	// Sums says that, of the stored periods which lie wholly in that window, the sums by day are enough. See Folded.Before.
	Sums bool
	// Steps says that each change of size is needed beside those sums.
	Steps bool
	// SplitsDay, if not nil, picks out by their starts the days in UTC for which one sum is not enough. Their periods are read whole.
	SplitsDay func(start event.Time) bool
	// AsOf is the time as of which the last silence is judged, if that is later than the scope's newest record.
	AsOf event.Time
	// Spare, if not nil, is memory in which a history that is not kept may be made.
	Spare *Spare
	// Soon, if not nil, says which other pools will be asked for soon, so that their events are read only once.
	Soon func(*Pool) bool
}

// Spare is memory for one pool's history at a time.
type Spare struct {
	folded, joined, later history.History
	periods               []*history.History
}

// unreadCoverage stands in where a history does not depend on its scope.
var unreadCoverage coverage.Scope

// Fold returns a pool's history.
func (f *Fleet) Fold(p *Pool, need Need) (*Folded, error) {
	if !p.IsStored() {
		return &Folded{Pool: p, Name: p.name, History: new(history.History), Coverage: &unreadCoverage}, nil
	}
	scopes, err := f.scopeShard(p.accountShard)
	if err != nil {
		return nil, err
	}
	folded := p.cached(scopes)
	if folded == nil || !folded.reaches(need.From) {
		folded, err = f.foldAnew(p, scopes, need)
		if err != nil {
			return nil, err
		}
	}
	var later *history.History
	if need.Spare != nil {
		later = &need.Spare.later
	}
	return folded.with(folded.AsOf(need.AsOf, need.From, later)), nil
}

// reaches reports whether a history has all that holds or happens from a time on.
func (f *Folded) reaches(from event.Time) bool { return f.Since == 0 || f.Since < from }

// foldAnew uses the stored periods where it can. They only save time, so it does without any that it cannot read.
func (f *Fleet) foldAnew(p *Pool, scopes *scopeShard, need Need) (*Folded, error) {
	scope, err := f.ScopeOf(p)
	if err != nil {
		return nil, err
	}
	open := p.cached(scopes)
	const tries = 3
	for try := 0; try < tries && f.reader.mayHavePeriods(p, scope); try++ {
		folded, err := f.foldPeriods(p, scope, open, need)
		if !isStale(err) {
			return folded, err
		}
		open = nil
		scope.forgetStored()
	}
	return f.foldWhole(p, scope, need)
}

func isStale(err error) bool {
	return errors.Is(err, period.ErrChanged) || errors.Is(err, eventstore.ErrDerivedDamaged)
}

// foldWhole folds all of a pool's events. It gives the history everything if the Reader can keep it.
func (f *Fleet) foldWhole(p *Pool, scope *Scope, need Need) (*Folded, error) {
	keep := f.mayKeep() && f.reader.cache.mayHold(p)
	folded := &Folded{Pool: p, Coverage: &unreadCoverage, Scope: scope}
	if keep || need.Spare == nil {
		folded.History = new(history.History)
	} else {
		folded.History = &need.Spare.folded
	}
	if keep {
		need.Depth = history.Everything
	}
	err := p.WithEvents(need.Soon, func(events []event.Event, name string) error {
		folded.Name = name
		return f.foldEvents(folded, scope, events, need.Depth)
	})
	if err == nil && keep {
		folded.Trim()
		f.reader.cache.put(folded)
	}
	return folded, err
}

// mayKeep is false for a past view, whose histories would displace those of the present.
func (f *Fleet) mayKeep() bool { return f.reader.isPresent(f) }

func (f *Fleet) foldEvents(folded *Folded, scope *Scope, events []event.Event, depth history.Depth) (err error) {
	span := coverage.Span{Since: event.Forever}
	var polled, evaluated bool
	for i := range events {
		e := &events[i]
		span.Since = min(span.Since, e.At, cmp.Or(e.Began, e.At))
		span.Until = max(span.Until, e.Newest())
		polled = polled || e.Kind == event.Snapshot
		evaluated = evaluated || e.Kind == event.Autoscale
	}
	if span.Since == 0 { // an undated start
		if err := f.view.SortByArrival(events); err != nil {
			return err
		}
	}
	if len(events) > 0 {
		folded.First = events[0].Position
	}
	// The times of logged resizes do not depend on the scope, which is costly to read.
	if depth != history.ResizeTimes || polled {
		span.Since = span.Since.WholeMilli()
		folded.Coverage, err = scope.coverageOfPool(span, polled || evaluated)
		if err != nil {
			return err
		}
	}
	folded.Fold(events, folded.Coverage, depth)
	return nil
}

// Work estimates the cost of a question about the pool, in events to fold.
func (p *Pool) Work() int64 {
	const perPool, mostEvents = 16, 8 << 10 // a pool with more is likely to have periods
	if p.entry.Load() != nil {
		return perPool + min(p.weight, mostEvents)/4
	}
	return perPool + min(p.weight, mostEvents)
}
