package period

import (
	"bytes"
	"errors"
	"fmt"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/internal/codec"
	"tidemark/projections/coverage"
	"tidemark/projections/history"
)

// VerifyPool folds each of a pool's periods that has no event from a time on again, and compares it with what is stored.
func (h *Head) VerifyPool(pool ID, source Source, before event.Time) error {
	periods, err := h.Periods(pool)
	if err != nil {
		return err
	}
	scope, err := source.Coverage(0)
	if err != nil {
		return err
	}
	var previous *Period
	var memory history.History
	for _, stored := range periods {
		if stored.Next() > before {
			break
		}
		events, _, err := source.Events(previous.Next(), stored.Next())
		if err != nil {
			return err
		}
		sortByNewest(events)
		again, err := fold(&memory, previous, events, stored.Name, scope)
		if errors.Is(err, history.ErrNotAtRest) || errors.Is(err, history.ErrReachesBack) || err == nil && again.closing != stored.closing {
			return differs(stored.Until)
		}
		if err != nil {
			return err
		}
		err = errors.Join(
			h.compare(h.scope.poolSeries(historySeries, pool), stored.Until, again.history),
			h.compare(h.scope.poolSeries(daysSeries, pool), stored.Until, again.days))
		if err != nil {
			return err
		}
		previous = stored
	}
	return nil
}

// VerifyCheckpoints works out each checkpoint up to a time from the scope's contacts, and compares it with what is stored.
func (h *Head) VerifyCheckpoints(contacts []eventstore.Contact, upTo event.Time) error {
	series := h.scope.series(checkpointSeries)
	values, err := h.store.DerivedFrom(series, 0, upTo)
	var times []event.Time
	for _, value := range values {
		if value.At <= upTo {
			times = append(times, value.At)
		}
	}
	for _, again := range coverage.CheckpointsAt(contacts, times) {
		err = errors.Join(err, h.compare(series, again.At, codec.Encode(again.Describe)))
	}
	return err
}

func (h *Head) compare(series string, at event.Time, want []byte) error {
	value, err := h.last(series, at)
	if err != nil {
		return err
	}
	if value == nil || value.At != at {
		return ErrChanged
	}
	stored, err := unpack(value.Body)
	if err == nil && !bytes.Equal(stored, want) {
		return differs(at)
	}
	return err
}

func differs(at event.Time) error {
	return fmt.Errorf("%w: a period that ends at %s differs from the log", eventstore.ErrIndexDamaged, at)
}
