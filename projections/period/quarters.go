package period

import (
	"context"
	"slices"
	"strings"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/internal/codec"
	"tidemark/projections/coverage"
	"tidemark/projections/work"
)

// The sums of a pool's tasks depend on nothing but its task events, so they are stored apart from its periods, a day to a value.

const (
	workHeadSeries = "work"
	quartersSeries = "quarters"
)

// WorkHead says what is stored of the sums of one pool's tasks. All of it was right for the log at Position.
type WorkHead struct {
	store *eventstore.Store
	pool  ID
	// Position is 0 if nothing is stored.
	Position int64
	// The sums are worth storing again once the pool has DueAt task events, or the log has more than Retractions.
	DueAt       int64
	Retractions int
	// days has the start of each day in which something ran.
	days []event.Time
}

// ReadWorkHead returns a pool's head, which is empty if nothing is stored.
func ReadWorkHead(store *eventstore.Store, pool ID) (*WorkHead, error) {
	h := &WorkHead{store: store, pool: pool}
	value, err := store.LastDerived(pool.series(workHeadSeries), event.Forever)
	if value == nil {
		return h, err
	}
	h.Position = value.Position
	return h, decode(value, h.describe)
}

func (h *WorkHead) describe(c *codec.Codec) {
	codec.Int(c, &h.DueAt)
	codec.Int(c, &h.Retractions)
	codec.Rising(c, &h.days)
}

func dayOf(t event.Time) event.Time { return max(0, t.Truncate(event.Day)) }

// DaysChangedBy returns the whole days whose sums may change when some events are added or withdrawn.
func DaysChangedBy(changes []event.TaskEvent) coverage.Spans {
	var spans []coverage.Span
	for i := range changes {
		e := &changes[i]
		since := e.At.Add(-work.SumsReach)
		if e.Started != 0 {
			since = min(since, e.Started)
		}
		span := coverage.Span{Since: dayOf(since), Until: dayOf(e.At.Add(work.SumsReach)).Add(event.Day)}
		if len(spans) == 0 || spans[len(spans)-1] != span {
			spans = append(spans, span)
		}
	}
	return coverage.Union(spans)
}

// Sums returns the stored sums of a span, which begins and ends with quarters. If it ends within a day, it may lack that day's last runs.
func (h *WorkHead) Sums(span coverage.Span) (sums work.Sums, err error) {
	first, _ := slices.BinarySearch(h.days, dayOf(span.Since))
	end, _ := slices.BinarySearch(h.days, span.Until)
	days := h.days[first:end]
	if len(days) == 0 {
		return sums, nil
	}
	values, err := h.store.DerivedFrom(h.pool.series(quartersSeries), days[0], days[len(days)-1]-1)
	if err != nil {
		return sums, err
	}
	isAsListed := func(value eventstore.Derived, day event.Time) bool {
		return value.At == day && value.Position <= h.Position
	}
	if !slices.EqualFunc(values, days, isAsListed) {
		return sums, ErrChanged
	}
	for i := range values {
		var day work.Sums
		if err := decode(&values[i], day.Describe); err != nil {
			return sums, err
		}
		sums.Append(day.Within(span))
	}
	return sums, nil
}

// Replace stores next, which has all but its days, with the given sums in the place of those of some whole days.
// It gives eventstore.ErrOvertaken if h is no longer the stored head.
func (h *WorkHead) Replace(ctx context.Context, next WorkHead, outdated coverage.Spans, sums work.Sums) error {
	series := h.pool.series(quartersSeries)
	update := eventstore.DerivedUpdate{Guard: h.pool.series(workHeadSeries), GuardPosition: h.Position}
	put := func(series string, at event.Time, describe func(*codec.Codec)) {
		update.Put = append(update.Put, eventstore.Derived{Series: series, At: at, Position: next.Position, Body: pack(codec.Encode(describe))})
	}
	for _, span := range outdated {
		update.Delete = append(update.Delete, eventstore.DerivedRange{Series: series, From: span.Since, To: span.Until - 1})
	}
	next.days = slices.DeleteFunc(slices.Clone(h.days), func(day event.Time) bool { return outdated.FirstOutside(day) > day })
	for _, start := range sums.Days() {
		day := sums.Within(coverage.Span{Since: start, Until: start.Add(event.Day)})
		put(series, start, day.Describe)
		next.days = append(next.days, start)
	}
	slices.Sort(next.days)
	put(update.Guard, 0, next.describe)
	return h.store.UpdateDerived(ctx, &update)
}

// DropWork removes the stored sums of the pools that unwanted picks.
func DropWork(ctx context.Context, store *eventstore.Store, unwanted func(ID) bool) error {
	heads, err := store.DerivedSeries(workHeadSeries + "/")
	var update eventstore.DerivedUpdate
	for _, head := range heads {
		pool := parseID(strings.TrimPrefix(head, workHeadSeries+"/"))
		if unwanted(pool) {
			update.Delete = append(update.Delete,
				eventstore.DerivedRange{Series: head, To: event.Forever},
				eventstore.DerivedRange{Series: pool.series(quartersSeries), To: event.Forever})
		}
	}
	if err != nil || len(update.Delete) == 0 {
		return err
	}
	return store.UpdateDerived(ctx, &update)
}
