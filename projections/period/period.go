// Package period cuts a pool's long history into periods, and stores them.
//
// Each period keeps its history, its sums by day and the state in which it leaves the pool. The present then needs only the events
// since the last period, and a year only its sums. All of it follows from the log, and is made again if it is lost.
package period

import (
	"errors"
	"fmt"

	"github.com/minio/minlz"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/internal/codec"
	"tidemark/projections/cost"
	"tidemark/projections/coverage"
	"tidemark/projections/history"
)

// version is part of every name. It must change with the rules of the fold, and with how anything here is described.
const version = "11"

// Period is the end of a stored period. Its history and its sums are read apart.
type Period struct {
	// Span runs from the last observation of the period before, or from 0, to its own last.
	coverage.Span
	Events int
	// Name is the pool's, as its earliest event spells it.
	Name string
	// closing is an encoded history.Closing.
	closing string
	// history and days are encoded too, and are set only until the period is stored.
	history, days []byte
}

// Next returns the time from which events belong to the next period. It is 0 for nil.
func (p *Period) Next() event.Time {
	if p == nil {
		return 0
	}
	return p.Until.WholeMilli().Add(event.Millisecond)
}

// Closing returns the state that the next period begins with. It is nil for nil.
func (p *Period) Closing() (*history.Closing, error) {
	if p == nil {
		return nil, nil
	}
	closing := new(history.Closing)
	return closing, damagedIf(codec.Decode([]byte(p.closing), closing.Describe))
}

func (p *Period) describe(c *codec.Codec) {
	p.Describe(c, 0)
	codec.Int(c, &p.Events)
	codec.Text(c, &p.Name)
	codec.Text(c, &p.closing)
}

// fold makes the period that has the given events and follows previous, which may be nil. It uses h as memory.
func fold(h *history.History, previous *Period, events []event.Event, name string, scope *coverage.Scope) (*Period, error) {
	opening, err := previous.Closing()
	if err != nil {
		return nil, err
	}
	closing, err := h.FoldPeriod(opening, events, scope)
	if err != nil {
		return nil, err
	}
	if previous != nil {
		name = previous.Name
	}
	days := Days{Span: coverage.Span{Since: h.Since, Until: h.ClosedAt}, Days: cost.DaysOf(h)}
	return &Period{
		Span: days.Span, Events: len(events), Name: name,
		closing: string(codec.Encode(closing.Describe)), history: codec.Encode(h.Describe), days: codec.Encode(days.describe),
	}, nil
}

// Days is the sums of one period.
type Days struct {
	coverage.Span
	cost.Days
}

func (d *Days) describe(c *codec.Codec) {
	d.Describe(c, 0)
	codec.Rest(c, &d.Days)
}

// ErrChanged reports that the stored periods are no longer those that a Head describes. Read the Head again.
var ErrChanged = errors.New("the stored periods have changed")

func damagedIf(err error) error {
	if err != nil {
		return fmt.Errorf("%w: %w", eventstore.ErrDerivedDamaged, err)
	}
	return nil
}

// pack compresses what is short enough for that to be one call. The first byte says whether it did.
func pack(data []byte) []byte {
	packed, err := minlz.AppendEncoded([]byte{1}, data, minlz.LevelFastest)
	if err != nil {
		return append([]byte{0}, data...)
	}
	return packed
}

func unpack(packed []byte) ([]byte, error) {
	if len(packed) > 0 && packed[0] == 0 {
		return packed[1:], nil
	}
	data, err := minlz.Decode(nil, packed[min(1, len(packed)):])
	return data, damagedIf(err)
}

func decode(value *eventstore.Derived, describe func(*codec.Codec)) error {
	data, err := unpack(value.Body)
	if err != nil {
		return err
	}
	return damagedIf(codec.Decode(data, describe))
}
