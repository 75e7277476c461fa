package fleet

import (
	"cmp"
	"errors"
	"slices"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/projections/cost"
	"tidemark/projections/coverage"
	"tidemark/projections/history"
	"tidemark/projections/period"
)

// Part is a stored period, as its history or as its sums.
type Part struct {
	History *history.History
	Days    cost.Days
	// Steps has the sizes behind Days, if a Need asked for them.
	Steps *history.History
}

// mayHavePeriods is false for a pool with few events, and for one with events that its scope knows nothing of.
func (r *Reader) mayHavePeriods(p *Pool, scope *Scope) bool {
	isForeign := func(s *eventstore.Stream) bool { return !scope.IsSpelled(s.Account) }
	return p.bytes() >= r.lengths.MinBytes && !p.Ambiguous && !slices.ContainsFunc(p.streams, isForeign)
}

func (p *Pool) bytes() (bytes int64) {
	for _, stream := range p.streams {
		bytes += stream.Size
	}
	return bytes
}

func (p *Pool) id() period.ID {
	names := make([]string, len(p.streams))
	for i, stream := range p.streams {
		names[i] = stream.Account + "\x01" + stream.Pool
	}
	return period.IDOf(names)
}

// foldPeriods joins the stored periods that are needed to the open one, which it folds unless it is given.
func (f *Fleet) foldPeriods(p *Pool, scope *Scope, open *Folded, need Need) (*Folded, error) {
	stored, err := scope.stored()
	if err != nil {
		return nil, err
	}
	if stored.Pools[p.id()].DueAt == 0 {
		f.reader.lacksPeriods.Store(true)
	}
	if open == nil {
		open, err = f.foldOpen(p, scope, stored, need)
	}
	switch {
	case err != nil || open.reaches(need.From):
		return open, err
	case open.Since >= stored.validUntil:
		return nil, period.ErrChanged
	case need.Sums:
		return withSums(open, stored, need)
	}

	keep := f.mayKeep() && !open.isPolled() && need.To >= open.Since && f.reader.cache.mayHold(p)
	var spare *history.History
	sparePeriods := new([]*history.History)
	if keep {
		need.Depth = history.Everything
	} else if need.Spare != nil {
		spare = &need.Spare.joined
		sparePeriods = &need.Spare.periods
	}
	periods, err := stored.Histories(p.id(), need.From, max(need.From, min(need.To, open.Since)), need.Depth, *sparePeriods...)
	if err != nil {
		return nil, err
	}
	*sparePeriods = periods
	closedAt := periods[len(periods)-1].ClosedAt
	switch {
	case closedAt > open.Since:
		return nil, period.ErrChanged
	case need.To < closedAt:
		return open.with(history.Join(periods, spare)), nil
	case closedAt < open.Since: // the window ends just where a period does
		need.To++
		return f.foldPeriods(p, scope, open, need)
	}
	joined := open.with(history.Join(append(slices.Clip(periods), open.History), spare))
	if keep {
		f.reader.cache.put(joined)
	}
	return joined, nil
}

// isPolled reports whether the pool's scope is. Its past is then not worth keeping: it is large, and the next poll outdates it.
func (f *Folded) isPolled() bool { return f.Coverage.Polls.First != 0 }

// foldOpen folds the events after the last period that still holds.
func (f *Fleet) foldOpen(p *Pool, scope *Scope, stored *stored, need Need) (*Folded, error) {
	before := stored.validUntil
	step := event.Duration(0)
	for {
		last, err := stored.LastBefore(p.id(), before)
		if err != nil {
			return nil, err
		}
		if last == nil {
			return f.foldWhole(p, scope, need)
		}
		folded, err := foldAfter(p, scope, last)
		if err == nil && f.mayKeep() {
			folded.Trim()
			f.reader.cache.put(folded)
		}
		if !errors.Is(err, history.ErrReachesBack) {
			return folded, err
		}
		// Steps grow, so that an event which reaches far back costs only a few folds.
		before = last.Until.Add(-step)
		step = max(event.Day, 4*step)
	}
}

func foldAfter(p *Pool, scope *Scope, last *period.Period) (*Folded, error) {
	opening, err := last.Closing()
	if err != nil {
		return nil, err
	}
	folded := &Folded{Pool: p, Name: last.Name, History: new(history.History), Scope: scope}
	return folded, p.withEvents(last.Next(), event.Forever, nil, func(events []event.Event, _ string) error {
		span := coverage.Span{Since: last.CoverageFrom(), Until: last.Until}
		for i := range events {
			span.Until = max(span.Until, events[i].Newest())
		}
		folded.Coverage, err = scope.coverageOfPool(span, true)
		if err != nil {
			return err
		}
		return folded.FoldOpen(opening, events, folded.Coverage)
	})
}

// withSums reads the histories only of the periods at the edges of the window, and of those with a split day.
func withSums(open *Folded, stored *stored, need Need) (*Folded, error) {
	last := min(need.To+1, open.Since)
	periods, err := stored.Days(open.id(), need.From, max(need.From, last))
	if err != nil {
		return nil, err
	}
	if periods[len(periods)-1].Until > open.Since {
		return nil, period.ErrChanged
	}
	steps := make([]*history.History, len(periods))
	if need.Steps {
		steps, err = stored.Histories(open.id(), need.From, max(need.From, last), history.Sizes)
	}
	if err != nil || len(steps) != len(periods) {
		return nil, cmp.Or(err, period.ErrChanged)
	}
	folded := *open
	for i, p := range periods {
		if p.Since >= need.From && p.Until <= need.To && !need.splitsDayIn(p.Span) {
			folded.Before = append(folded.Before, Part{Days: p.Days, Steps: steps[i]})
			continue
		}
		edge, err := stored.Histories(open.id(), p.Until, p.Until, history.Everything)
		if err != nil {
			return nil, err
		}
		if p.Until > need.To {
			folded.History = edge[0]
		} else {
			folded.Before = append(folded.Before, Part{History: edge[0]})
		}
	}
	return &folded, nil
}

// splitsDayIn takes the span of a period. The first has no start, so it counts as split.
func (n *Need) splitsDayIn(span coverage.Span) bool {
	if n.SplitsDay == nil || span.Since == 0 {
		return n.SplitsDay != nil
	}
	for day := span.Since.Truncate(event.Day); day < span.Until; day = day.Add(event.Day) {
		if n.SplitsDay(day) {
			return true
		}
	}
	return false
}
