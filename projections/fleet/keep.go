package fleet

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/internal/inorder"
	"tidemark/projections/coverage"
	"tidemark/projections/period"
)

// CatchUp brings the stored periods up to the present. Answers are right without it, and quick with it.
func (r *Reader) CatchUp(ctx context.Context) error {
	r.keeping.Lock()
	defer r.keeping.Unlock()
	f, err := r.Present()
	if err != nil {
		return err
	}
	scopes, members, err := f.poolsWithPeriods()
	if err != nil {
		return err
	}
	var ids []period.ID
	keep := func(scope *Scope) (period.ID, error) { return scope.id(), f.keepOrRemake(ctx, scope, members[scope]) }
	// Two scopes at a time keep the cores busy where each has only a pool or two that are due.
	err = inorder.Map(inorder.WithMaxAhead(ctx, 1), slices.Values(scopes), keep, func(id period.ID) error {
		ids = append(ids, id)
		return nil
	})
	if err != nil {
		return err
	}
	if err := f.keepQuarters(ctx); err != nil {
		return err
	}
	r.lacksPeriods.Store(false)
	return period.DropOthers(ctx, r.store, ids)
}

// keepOrRemake drops a scope's periods if they are damaged or missing, or another process is at them.
func (f *Fleet) keepOrRemake(ctx context.Context, scope *Scope, pools []*Pool) error {
	err := f.keepScope(ctx, scope, pools)
	if isStale(err) {
		err = period.Drop(ctx, f.reader.store, scope.id())
		if err == nil {
			err = f.keepScope(ctx, scope, pools)
		}
	}
	if errors.Is(err, eventstore.ErrOvertaken) {
		return nil
	}
	return err
}

// LacksPeriods reports whether a question has met a long history for which CatchUp has not run, as after an upgrade.
func (r *Reader) LacksPeriods() bool { return r.lacksPeriods.Load() }

// poolsWithPeriods returns the pools that may have some, by their scopes.
func (f *Fleet) poolsWithPeriods() (scopes []*Scope, members map[*Scope][]*Pool, err error) {
	pools, err := f.All()
	members = map[*Scope][]*Pool{}
	for i := 0; i < len(pools) && err == nil; i++ {
		p := pools[i]
		if p.bytes() < f.reader.lengths.MinBytes {
			continue
		}
		var scope *Scope
		scope, err = f.ScopeOf(p)
		if err != nil || !f.reader.mayHavePeriods(p, scope) {
			continue
		}
		if members[scope] == nil {
			scopes = append(scopes, scope)
		}
		members[scope] = append(members[scope], p)
	}
	return scopes, members, err
}

// keepScope writes nothing where only a few events have come, all after the last periods.
func (f *Fleet) keepScope(ctx context.Context, scope *Scope, pools []*Pool) error {
	scope.forgetStored()
	defer scope.forgetStored()
	stored, err := scope.stored()
	if err != nil || stored.Position > f.view.Position() {
		return err
	}
	var due []*Pool
	for _, p := range pools {
		head := stored.Pools[p.id()]
		if p.weight >= head.DueAt || head.ClosedAt != 0 && head.ClosedAt.Add(event.Millisecond) >= stored.validUntil {
			due = append(due, p)
		}
	}
	lengths := f.reader.lengths
	if len(due) == 0 && len(stored.Pools) == len(pools) && len(stored.changes) < 4*lengths.Step {
		return nil
	}

	checkpoint, contacts, err := scope.contactsFrom(event.Forever, stored)
	if err != nil {
		return err
	}
	now := coverage.Of(checkpoint, contacts)
	scope.remember(now)
	upTo := now.Newest.Add(-lengths.Lag)
	update := stored.Update(f.view.Position(), now)
	update.SetCheckpoints(now.DetailedFrom, coverage.Checkpoints(checkpoint, contacts, lengths.Events, upTo))
	for _, p := range pools {
		update.KeepPool(p.id())
	}

	var mu sync.Mutex
	err = EachPool(ctx, due, func(p *Pool) error {
		old, err := stored.Periods(p.id())
		if err != nil {
			return err
		}
		source := newPoolSource(p, scope)
		defer source.release()
		periods, open, err := lengths.Cut(source, old, stored.outdated, upTo)
		if err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		// Where many events stay open, the pool does not come to rest, and trying again soon would only cost their fold.
		update.SetPool(p.id(), old, periods, p.weight+int64(max(lengths.Step, open/4)))
		return nil
	})
	if err != nil {
		return err
	}
	return update.Commit(ctx)
}

// remember keeps coverage that has just been read, unless the scope has more.
func (s *Scope) remember(read *coverage.Scope) {
	s.memory.mu.Lock()
	defer s.memory.mu.Unlock()
	if s.memory.coverage == nil || read.DetailedFrom < s.memory.coverage.DetailedFrom {
		s.memory.coverage = read
	}
}

// EachPool calls work for each pool, on all cores. A panic in it becomes an error.
func EachPool(ctx context.Context, pools []*Pool, work func(*Pool) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, p := range pools {
		group.Go(func() (err error) {
			defer func() {
				cause := recover()
				if cause != nil {
					err = fmt.Errorf("panic in pool %q: %v\n%s", p.Spelling(), cause, debug.Stack())
				}
			}()
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return work(p)
		})
	}
	return group.Wait()
}

// poolSource implements period.Source.
type poolSource struct {
	pool   *Pool
	scope  *Scope
	events *[]event.Event
}

func newPoolSource(p *Pool, scope *Scope) poolSource {
	return poolSource{pool: p, scope: scope, events: eventBuffers.Get().(*[]event.Event)}
}

func (s poolSource) release() { eventBuffers.Put(s.events) }

func (s poolSource) Events(from, to event.Time) (events []event.Event, name string, err error) {
	*s.events, name, err = s.pool.appendEvents((*s.events)[:0], from, to, nil)
	return *s.events, name, err
}

func (s poolSource) Coverage(from event.Time) (*coverage.Scope, error) {
	return s.scope.CoverageFrom(from)
}

// Verify compares the stored periods that still hold with the log's events. It gives eventstore.ErrIndexDamaged if one differs.
func (r *Reader) Verify(ctx context.Context) error {
	f, err := r.Present()
	if err != nil {
		return err
	}
	scopes, members, err := f.poolsWithPeriods()
	for i := 0; i < len(scopes) && err == nil; i++ {
		err = verifyScope(ctx, scopes[i], members[scopes[i]])
	}
	if err != nil {
		return err
	}
	return f.verifyQuarters(ctx)
}

func verifyScope(ctx context.Context, scope *Scope, pools []*Pool) error {
	_, contacts, err := scope.contactsFrom(0, nil)
	if err != nil {
		return err
	}
	scope.remember(coverage.Of(nil, contacts))
	for previous := int64(-1); ; {
		scope.forgetStored()
		stored, err := scope.stored()
		if err != nil {
			return err
		}
		err = errors.Join(stored.VerifyCheckpoints(contacts, stored.changedFrom), EachPool(ctx, pools, func(p *Pool) error {
			source := newPoolSource(p, scope)
			defer source.release()
			return stored.VerifyPool(p.id(), source, stored.validUntil)
		}))
		switch {
		case !errors.Is(err, period.ErrChanged):
			return err
		case stored.Position == previous: // nobody has written meanwhile
			return fmt.Errorf("%w: stored periods are missing", eventstore.ErrIndexDamaged)
		}
		previous = stored.Position
	}
}
