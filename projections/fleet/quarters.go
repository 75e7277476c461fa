package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/projections/coverage"
	"tidemark/projections/period"
	"tidemark/projections/work"
)

// Quarters returns what ran in a pool within a window.
func (f *Fleet) Quarters(p *Pool, window coverage.Span) (work.Quarters, error) {
	sums, err := f.sums(p, window)
	return sums.Quarters, err
}

// sums takes from the stored sums those that still hold.
func (f *Fleet) sums(p *Pool, window coverage.Span) (work.Sums, error) {
	streams, err := f.TaskStreams(p)
	if err != nil || len(streams) == 0 {
		return work.Sums{}, err
	}
	if streams.Weight() >= f.reader.lengths.TaskEvents {
		sums, err := f.storedSums(streams, window)
		if !isStale(err) {
			return sums, err
		}
	}
	return addUp(streams, window)
}

// workID differs for a view that lacks one of the streams, since what has changed in that one would not be seen.
func workID(streams eventstore.TaskStreams) period.ID {
	var names []string
	for _, s := range streams {
		names = append(names, fmt.Sprint(s.System, "\x01", s.Account, "\x01", s.Pool, "\x01", s.HoldsLongTasks()))
	}
	return period.IDOf(names)
}

// outdatedDays returns those for which a pool's stored sums do not hold in the view of its streams.
func outdatedDays(head *period.WorkHead, streams eventstore.TaskStreams) (coverage.Spans, error) {
	if head.Position == 0 {
		return coverage.Spans{{Until: event.Forever}}, nil
	}
	changes, err := streams.ChangedSince(head.Position)
	return period.DaysChangedBy(changes), err
}

func (f *Fleet) storedSums(streams eventstore.TaskStreams, window coverage.Span) (sums work.Sums, err error) {
	head, err := period.ReadWorkHead(f.reader.store, workID(streams))
	if err != nil {
		return sums, err
	}
	outdated, err := outdatedDays(head, streams)
	if err != nil {
		return sums, err
	}
	for _, valid := range outdated.Outside(work.WholeQuarters(window)) {
		before, foldErr := addUp(streams, coverage.Span{Since: window.Since, Until: valid.Since})
		stored, readErr := head.Sums(valid)
		if err := cmp.Or(foldErr, readErr); err != nil {
			return sums, err
		}
		sums.Append(before)
		sums.Append(stored)
		window.Since = valid.Until
	}
	rest, err := addUp(streams, window)
	sums.Append(rest)
	return sums, err
}

// addUp works the sums of a span out from the events.
func addUp(streams eventstore.TaskStreams, span coverage.Span) (work.Sums, error) {
	if span.Length() == 0 {
		return work.Sums{}, nil
	}
	adder := work.NewAdder(span)
	folder := work.NewFolder(adder.Add)
	folder.ReusesTasks = true
	summed, err := foldTasks(streams, nil, widened(span, work.SumsReach), folder)
	adder.AddSummed(summed)
	return adder.Sums(), err
}

// poolsWithQuarters returns the pools that have enough task events for their sums to be stored.
func (f *Fleet) poolsWithQuarters() (pools []*Pool, streams map[*Pool]eventstore.TaskStreams, err error) {
	all, err := f.PoolsWithTasks(nil)
	streams = map[*Pool]eventstore.TaskStreams{}
	for i := 0; i < len(all) && err == nil; i++ {
		p := all[i]
		streams[p], err = f.TaskStreams(p)
		if p.key != "" && streams[p].Weight() >= f.reader.lengths.TaskEvents {
			pools = append(pools, p)
		}
	}
	return pools, streams, err
}

// keepQuarters brings the stored sums of tasks up to the fleet's view, where enough has changed.
func (f *Fleet) keepQuarters(ctx context.Context) error {
	pools, streams, err := f.poolsWithQuarters()
	if err != nil {
		return err
	}
	kept := map[period.ID]bool{}
	for _, p := range pools {
		kept[workID(streams[p])] = true
	}
	if err := period.DropWork(ctx, f.reader.store, func(id period.ID) bool { return !kept[id] }); err != nil {
		return err
	}
	return EachPool(ctx, pools, func(p *Pool) error {
		err := f.keepQuartersOf(ctx, streams[p])
		if isStale(err) { // the next run makes them anew
			return period.DropWork(ctx, f.reader.store, func(id period.ID) bool { return id == workID(streams[p]) })
		}
		if errors.Is(err, eventstore.ErrOvertaken) {
			return nil
		}
		return err
	})
}

func (f *Fleet) keepQuartersOf(ctx context.Context, streams eventstore.TaskStreams) error {
	head, err := period.ReadWorkHead(f.reader.store, workID(streams))
	isDue := streams.Weight() >= head.DueAt || f.view.Retractions() != head.Retractions
	if err != nil || !isDue || head.Position >= f.view.Position() {
		return err
	}
	outdated, err := outdatedDays(head, streams)
	if err != nil {
		return err
	}
	var sums work.Sums
	for _, days := range outdated {
		part, err := addUp(streams, days)
		if err != nil {
			return err
		}
		sums.Append(part)
	}
	next := period.WorkHead{
		Position:    f.view.Position(),
		DueAt:       streams.Weight() + f.reader.lengths.TaskEvents,
		Retractions: f.view.Retractions(),
	}
	return head.Replace(ctx, next, outdated, sums)
}

// verifyQuarters compares the stored quarters that still hold with those of the events.
// It leaves out the last runs, which may differ with the window of their fold where events that lie days apart contradict each other.
func (f *Fleet) verifyQuarters(ctx context.Context) error {
	pools, streams, err := f.poolsWithQuarters()
	if err != nil {
		return err
	}
	always := coverage.Span{Until: event.Forever}
	return EachPool(ctx, pools, func(p *Pool) error {
		stored, err := f.storedSums(streams[p], always)
		if errors.Is(err, period.ErrChanged) {
			stored, err = f.storedSums(streams[p], always) // another process may have been replacing them
		}
		if err != nil && !errors.Is(err, period.ErrChanged) {
			return err
		}
		folded, err := addUp(streams[p], always)
		if err == nil && !slices.EqualFunc(stored.Quarters, folded.Quarters, work.Quarter.Equal) {
			return fmt.Errorf("%w: the stored sums of the tasks of pool %q differ from the log", eventstore.ErrIndexDamaged, p.Spelling())
		}
		return err
	})
}
