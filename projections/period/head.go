package period

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/internal/codec"
	"tidemark/projections/coverage"
)

// ID stands for a scope by the spellings of its accounts, or for a pool by the subjects of its events.
// So periods are never used for another set of events than they were made from.
type ID uint64

// IDOf returns the ID of a set of names. It sorts them.
func IDOf(names []string) ID {
	slices.Sort(names)
	return ID(xxh3.HashString(version + strings.Join(names, "\x00")))
}

// The series of a scope are named by its ID and one of these, and those of a pool by both IDs and one of these.
const (
	headSeries       = "head"
	checkpointSeries = "coverage"
	periodSeries     = "period"
	historySeries    = "history"
	daysSeries       = "days"
)

func (id ID) series(kind string) string { return fmt.Sprintf("%s/%016x", kind, uint64(id)) }

// parseID reads an ID from the name of a series, or returns 0.
func parseID(text string) ID {
	id, _ := strconv.ParseUint(text, 16, 64)
	return ID(id)
}

func (id ID) poolSeries(kind string, pool ID) string {
	return fmt.Sprintf("%s/%016x", id.series(kind), uint64(pool))
}

// Head says what is stored for one scope. All of it was right for the log at Position.
type Head struct {
	store *eventstore.Store
	scope ID
	// Position is 0 if nothing is stored.
	Position int64
	// log and polls are when each feed was covered, as far as that was known at Position.
	log, polls coverage.Spans
	Pools      map[ID]PoolHead
}

// PoolHead is what a Head says of one pool.
type PoolHead struct {
	// ClosedAt is the end of its last period, or 0.
	ClosedAt event.Time
	// DueAt is the number of events at which it is worth trying to end another.
	DueAt int64
}

// ReadHead returns a scope's head, which is empty if nothing is stored.
func ReadHead(store *eventstore.Store, scope ID) (*Head, error) {
	h := EmptyHead(store, scope)
	value, err := store.LastDerived(scope.series(headSeries), event.Forever)
	if value == nil {
		return h, err
	}
	h.Position = value.Position
	return h, decode(value, h.describe)
}

// EmptyHead returns the head of a scope for which nothing is stored.
func EmptyHead(store *eventstore.Store, scope ID) *Head {
	return &Head{store: store, scope: scope, Pools: map[ID]PoolHead{}}
}

func (h *Head) describe(c *codec.Codec) {
	coverage.DescribeSpans(c, &h.log)
	coverage.DescribeSpans(c, &h.polls)
	ids := slices.Sorted(maps.Keys(h.Pools))
	codec.List(c, &ids, func(id, _ *ID) {
		codec.Int(c, id)
		pool := h.Pools[*id]
		codec.Int(c, &pool.ClosedAt)
		codec.Int(c, &pool.DueAt)
		if c.Reading() {
			h.Pools[*id] = pool
		}
	})
}

// contactReach is how far from its own time a contact can bear on how a pool's silence is judged: a little over close polls and a turn.
const contactReach = 17 * event.Minute

// Outdated returns the times for which the stored periods may be wrong, given those of the
// events that were added or withdrawn since, and the coverage that the scope has now.
func (h *Head) Outdated(changes []event.Time, now *coverage.Scope) coverage.Spans {
	spans := slices.Concat(coverage.Difference(h.log, now.Log.Covered), coverage.Difference(h.polls, now.Polls.Covered))
	for _, at := range changes {
		spans = append(spans, coverage.Span{Since: at.Add(-contactReach), Until: at.Add(contactReach)})
	}
	return coverage.Union(spans)
}

// Checkpoint returns the last one of the scope's coverage up to a time, or nil.
func (h *Head) Checkpoint(upTo event.Time) (*coverage.Checkpoint, error) {
	value, err := h.last(h.scope.series(checkpointSeries), upTo)
	if value == nil {
		return nil, err
	}
	checkpoint := new(coverage.Checkpoint)
	return checkpoint, decode(value, checkpoint.Describe)
}

// Checkpoints returns those that have the single records of the time from one moment up to another.
func (h *Head) Checkpoints(from, to event.Time) ([]*coverage.Checkpoint, error) {
	spanOf := func(c *coverage.Checkpoint) coverage.Span { return coverage.Span{Since: c.Since, Until: c.At} }
	return readRun(h, h.scope.series(checkpointSeries), from, to, (*coverage.Checkpoint).Describe, spanOf)
}

func (h *Head) last(series string, upTo event.Time) (*eventstore.Derived, error) {
	if h.Position == 0 {
		return nil, nil
	}
	value, err := h.store.LastDerived(series, upTo)
	if value != nil && value.Position > h.Position {
		return nil, ErrChanged
	}
	return value, err
}
