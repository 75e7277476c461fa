// Package prune works out which events can go when the history before a time is dropped, so that no answer about later time changes.
//
// Nothing of a fold is carried over. Some of the old events stay instead, and a fold of those is compared with the fold of all.
package prune

import (
	"context"
	"slices"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/projections/finding"
	"tidemark/projections/fleet"
	"tidemark/projections/period"
)

// margin is how long before the horizon all events stay, since what comes next may pair with them.
const margin = event.Hour

// Plan is a pruning that has not been made.
type Plan struct {
	*eventstore.Plan
	// Lasting has the pools that keep many old events, since what holds at the horizon rests on those.
	Lasting []LastingPool
}

// LastingPool is a pool of which so many Events stay.
type LastingPool struct {
	Name   string
	Events int
}

// planner decides the fates of the events in one view.
type planner struct {
	fleet *fleet.Fleet
	// Answers from horizon on must stay the same, and all events from cut on stay.
	horizon, cut event.Time
	// newest is the time of the store's newest event.
	now, newest event.Time
	// quotaStarts has the scopes whose pools' sizes must stay the same from an earlier time.
	quotaStarts map[event.Subject]event.Time
	// fates has the events before cut that do not simply go, tasks aside.
	fates   map[int64]eventstore.Fate
	lasting []LastingPool
	tasks   taskPlan
}

// Before plans to drop the history before a time. With tasksOnly it drops only tasks, and keeps their sums.
func Before(ctx context.Context, store *eventstore.Store, horizon event.Time, tasksOnly bool) (*Plan, error) {
	pools, err := fleet.NewReader(store, 0, period.Usual).Present()
	if err != nil {
		return nil, err
	}
	// The newest event stays, since open windows end with it.
	newest, err := pools.View().Newest()
	if err != nil {
		return nil, err
	}
	cut := max(0, min(horizon.Add(-margin), newest).WholeMilli())
	p := &planner{fleet: pools, horizon: horizon, cut: cut, now: event.Now(), newest: newest, fates: map[int64]eventstore.Fate{}}
	if err := p.planTasks(ctx, tasksOnly); err != nil {
		return nil, err
	}
	if !tasksOnly {
		p.quotaStarts, err = quotaStarts(ctx, store, horizon)
		if err != nil {
			return nil, err
		}
		if err := p.planScopes(ctx); err != nil {
			return nil, err
		}
	}
	pruning := &eventstore.Pruning{Before: horizon, TasksOnly: tasksOnly, FateOf: p.fateOf, Added: p.tasks.sums}
	plan, err := pools.View().PlanPruning(ctx, pruning)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(p.lasting, func(a, b LastingPool) int { return b.Events - a.Events })
	return &Plan{Plan: plan, Lasting: p.lasting}, p.tasks.err
}

func (p *planner) fateOf(r *eventstore.Record) eventstore.Fate {
	switch {
	case r.Newest() >= p.cut || slices.Contains(alwaysStay, r.Kind):
		return eventstore.Stays
	case r.Kind.Family() == event.Tasks:
		return p.fateOfTaskEvent(r)
	}
	fate, found := p.fates[r.Position]
	if !found {
		return eventstore.Goes
	}
	return fate
}

// reachingHorizon drops the findings that ended before it.
func (p *planner) reachingHorizon(findings []finding.Finding) []finding.Finding {
	return slices.DeleteFunc(findings, func(f finding.Finding) bool { return f.Until != 0 && f.Until < p.horizon })
}

func kindsThat(holds func(*finding.Kind) bool) []*finding.Kind {
	return slices.DeleteFunc(slices.Clone(finding.Kinds), func(k *finding.Kind) bool { return !holds(k) })
}

// alwaysStay has the kinds that are about an account or its collection, and bear on any later time.
var alwaysStay = []event.Kind{event.Profile, event.CaughtUp, event.Loss}
