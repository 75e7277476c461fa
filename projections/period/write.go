package period

import (
	"context"
	"slices"
	"strings"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/internal/codec"
	"tidemark/projections/coverage"
)

// Update collects the changes that bring what is stored for a scope to a later position.
type Update struct {
	old, head *Head
	changes   eventstore.DerivedUpdate
}

// Update starts one. Of the pools, only those that are set in it keep their periods.
func (h *Head) Update(position int64, scope *coverage.Scope) *Update {
	head := EmptyHead(h.store, h.scope)
	head.Position = position
	head.log = scope.Log.Covered
	head.polls = scope.Polls.Covered
	return &Update{old: h, head: head, changes: eventstore.DerivedUpdate{Guard: h.scope.series(headSeries), GuardPosition: h.Position}}
}

// KeepPool leaves a pool's periods as they are.
func (u *Update) KeepPool(pool ID) { u.head.Pools[pool] = u.old.Pools[pool] }

// SetPool replaces a pool's old periods with others, of which some may be the same.
func (u *Update) SetPool(pool ID, old, periods []*Period, dueAt int64) {
	head := PoolHead{DueAt: dueAt}
	kept := map[*Period]bool{}
	for _, p := range periods {
		head.ClosedAt = p.Until
		kept[p] = true
		if p.history != nil {
			u.put(u.head.scope.poolSeries(periodSeries, pool), p.Until, codec.Encode(p.describe))
			u.put(u.head.scope.poolSeries(historySeries, pool), p.Until, p.history)
			u.put(u.head.scope.poolSeries(daysSeries, pool), p.Until, p.days)
		}
	}
	for _, p := range old {
		if !kept[p] {
			u.deletePeriods(pool, p.Until, p.Until)
		}
	}
	u.head.Pools[pool] = head
}

// SetCheckpoints replaces those of the scope's coverage after a time.
func (u *Update) SetCheckpoints(after event.Time, checkpoints []*coverage.Checkpoint) {
	series := u.head.scope.series(checkpointSeries)
	u.changes.Delete = append(u.changes.Delete, eventstore.DerivedRange{Series: series, From: after + 1, To: event.Forever})
	for _, checkpoint := range checkpoints {
		u.put(series, checkpoint.At, codec.Encode(checkpoint.Describe))
	}
}

// Commit stores the update, or gives eventstore.ErrOvertaken.
func (u *Update) Commit(ctx context.Context) error {
	for pool := range u.old.Pools {
		_, kept := u.head.Pools[pool]
		if !kept {
			u.deletePeriods(pool, 0, event.Forever)
		}
	}
	u.put(u.changes.Guard, 0, codec.Encode(u.head.describe))
	// Rows lie in the file as they were put, and a question that reads only sums should not have to pass the histories.
	slices.SortStableFunc(u.changes.Put, func(a, b eventstore.Derived) int { return strings.Compare(a.Series, b.Series) })
	return u.head.store.UpdateDerived(ctx, &u.changes)
}

func (u *Update) put(series string, at event.Time, value []byte) {
	u.changes.Put = append(u.changes.Put, eventstore.Derived{Series: series, At: at, Position: u.head.Position, Body: pack(value)})
}

func (u *Update) deletePeriods(pool ID, from, to event.Time) {
	for _, kind := range []string{periodSeries, historySeries, daysSeries} {
		u.changes.Delete = append(u.changes.Delete, eventstore.DerivedRange{Series: u.head.scope.poolSeries(kind, pool), From: from, To: to})
	}
}

// DropOthers removes all that is stored for any scope but the given ones.
func DropOthers(ctx context.Context, store *eventstore.Store, kept []ID) error {
	heads, err := store.DerivedSeries(headSeries + "/")
	if err != nil {
		return err
	}
	for _, head := range heads {
		if slices.ContainsFunc(kept, func(id ID) bool { return id.series(headSeries) == head }) {
			continue
		}
		if err := drop(ctx, store, strings.TrimPrefix(head, headSeries)); err != nil {
			return err
		}
	}
	return nil
}

// Drop removes all that is stored for a scope.
func Drop(ctx context.Context, store *eventstore.Store, scope ID) error {
	return drop(ctx, store, scope.series(""))
}

func drop(ctx context.Context, store *eventstore.Store, scopeName string) error {
	var update eventstore.DerivedUpdate
	for _, kind := range []string{headSeries, checkpointSeries, periodSeries, historySeries, daysSeries} {
		names, err := store.DerivedSeries(kind + scopeName)
		if err != nil {
			return err
		}
		for _, name := range names {
			update.Delete = append(update.Delete, eventstore.DerivedRange{Series: name, To: event.Forever})
		}
	}
	return store.UpdateDerived(ctx, &update)
}
