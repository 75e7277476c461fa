package period

import (
	"tidemark/eventstore/event"
	"tidemark/internal/codec"
	"tidemark/projections/coverage"
	"tidemark/projections/history"
)

// Reads hold no transaction, and another process may replace periods at any time. So each checks that it got
// only what its Head stands for, with nothing missing, and otherwise gives ErrChanged.

// LastBefore returns the last of a pool's periods that has no event from a time on, or nil.
func (h *Head) LastBefore(pool ID, t event.Time) (*Period, error) {
	if h.Pools[pool].ClosedAt == 0 {
		return nil, nil
	}
	value, err := h.last(h.scope.poolSeries(periodSeries, pool), t.WholeMilli()-1)
	if value == nil {
		return nil, err
	}
	p := new(Period)
	return p, decode(value, p.describe)
}

// Periods returns all those of a pool.
func (h *Head) Periods(pool ID) ([]*Period, error) {
	closedAt := h.Pools[pool].ClosedAt
	if closedAt == 0 {
		return nil, nil
	}
	return readRun(h, h.scope.poolSeries(periodSeries, pool), 0, closedAt, (*Period).describe, func(p *Period) coverage.Span { return p.Span })
}

// Histories returns those of a pool's periods that hold the times from one up to and with another. A period must end at or after both.
// They are made in spare, as far as that goes.
func (h *Head) Histories(pool ID, from, to event.Time, depth history.Depth, spare ...*history.History) ([]*history.History, error) {
	describe := func(h *history.History, c *codec.Codec) { h.DescribeTo(c, depth) }
	return readRun(h, h.scope.poolSeries(historySeries, pool), from, to, describe, func(h *history.History) coverage.Span {
		return coverage.Span{Since: h.Since, Until: h.ClosedAt}
	}, spare...)
}

// Days is Histories for their sums.
func (h *Head) Days(pool ID, from, to event.Time) ([]*Days, error) {
	return readRun(h, h.scope.poolSeries(daysSeries, pool), from, to, (*Days).describe, func(d *Days) coverage.Span { return d.Span })
}

func readRun[T any](
	h *Head, series string, from, to event.Time, describe func(*T, *codec.Codec), spanOf func(*T) coverage.Span, spare ...*T,
) ([]*T, error) {
	values, err := h.store.DerivedFrom(series, from, to-1)
	if err != nil {
		return nil, err
	}
	run := make([]*T, len(values))
	copy(run, spare)
	var reached event.Time
	for i := range values {
		if run[i] == nil {
			run[i] = new(T)
		}
		if err := decode(&values[i], func(c *codec.Codec) { describe(run[i], c) }); err != nil {
			return nil, err
		}
		span := spanOf(run[i])
		follows := i > 0 && span.Since == reached || i == 0 && span.Since < max(from, 1)
		if !follows || values[i].Position > h.Position {
			return nil, ErrChanged
		}
		reached = span.Until
	}
	if len(run) == 0 || reached < to {
		return nil, ErrChanged
	}
	return run, nil
}
