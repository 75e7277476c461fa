package main

import (
	"context"
	"fmt"
	"time"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/projections/prune"
)

// retention is the --keep of serve.
type retention struct {
	text string
	span event.Duration
	// checked is the last time before which nothing was left to prune.
	checked event.Time
}

func (r *retention) String() string { return r.text }
func (r *retention) Type() string   { return "SPAN" }

func (r *retention) Set(text string) (err error) {
	r.text = text
	r.span, err = event.ParseDuration(text)
	if err == nil && r.span < event.Day {
		return fmt.Errorf("%s is less than a day", text) // 13m is minutes, not months
	}
	return err
}

// enforceRetention prunes once a day until ctx ends. It does nothing without --keep.
func (a *app) enforceRetention(ctx context.Context, store *eventstore.Store, keep *retention) {
	for keep.span != 0 {
		err := a.pruneIfDue(ctx, store, keep)
		if err != nil && ctx.Err() == nil {
			a.say("tidemark: --keep: %v", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Hour):
		}
	}
}

func (a *app) pruneIfDue(ctx context.Context, store *eventstore.Store, keep *retention) error {
	view, err := store.Present(nil)
	if err != nil {
		return err
	}
	horizon, err := view.Horizon()
	before := event.Now().Add(-keep.span).Truncate(event.Day)
	if err != nil || before <= max(horizon.Pools, keep.checked) {
		return err
	}
	plan, err := prune.Before(ctx, store, before, false)
	if err == nil && !plan.Empty() {
		_, err = store.Remove(ctx, plan.Plan, "serve --keep "+keep.text)
	}
	if err != nil {
		return err
	}
	keep.checked = before
	if !plan.Empty() {
		a.say("Pruned %s before %s.", counted(plan.Gone.Count(), "event"), clock(before))
	}
	return nil
}
