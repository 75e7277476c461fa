package model

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"tidemark/eventstore/event"
	"tidemark/projections/autoscale/formula"
)

// scaler is the part of a replay that takes samples, and evaluates the formula in its turn.
type scaler struct {
	// rules begins with the one whose turn is next.
	rules     []Rule
	nextTurn  event.Time
	evaluator *formula.Evaluator

	// seen is what the formula sees. Only the metrics that some rule reads are sampled.
	seen       formula.Pool
	metrics    []formula.Metric
	nextSample event.Time
}

func newScaler(stretch *Stretch, rules []Rule) scaler {
	s := scaler{rules: rules, nextSample: event.Forever}
	for _, rule := range rules {
		s.metrics = append(s.metrics, rule.Formula.Metrics()...)
	}
	slices.Sort(s.metrics)
	s.metrics = slices.Compact(s.metrics)
	for _, metric := range s.metrics {
		series := stretch.Before(metric)
		series.Values = slices.Grow(series.Values, int(stretch.Length()/formula.SamplePeriod)+1)
		s.seen.Samples[metric] = series
		s.nextSample = series.Newest.Add(formula.SamplePeriod)
	}
	s.scheduleFrom(stretch.Since)
	return s
}

// scheduleFrom finds the first turn at or after a time.
func (s *scaler) scheduleFrom(t event.Time) {
	for len(s.rules) > 1 && s.rules[0].firstTurn(t) >= s.rules[1].From {
		s.rules = s.rules[1:]
		s.evaluator = nil
	}
	s.nextTurn = s.rules[0].firstTurn(t)
	if s.evaluator == nil {
		s.evaluator = s.rules[0].Formula.NewEvaluator(seed)
	}
}

// sampleBefore takes the samples that are due before a time, until which nothing changes.
func (r *replay) sampleBefore(t event.Time) {
	s := &r.scaler
	for ; s.nextSample < t; s.nextSample = s.nextSample.Add(formula.SamplePeriod) {
		for _, metric := range s.metrics {
			series := &s.seen.Samples[metric]
			series.Newest = s.nextSample
			series.Values = append(series.Values, float64(r.measure(metric)))
		}
	}
}

func (r *replay) measure(metric formula.Metric) int {
	size := len(r.nodes[formula.Dedicated]) + len(r.nodes[formula.Spot])
	switch metric {
	case formula.CurrentDedicatedNodes:
		return len(r.nodes[formula.Dedicated])
	case formula.CurrentLowPriorityNodes:
		return len(r.nodes[formula.Spot])
	case formula.TaskSlotsPerNode:
		return r.SlotsPerNode
	case formula.ActiveTasks:
		return r.waiting()
	case formula.RunningTasks:
		return r.running
	case formula.PendingTasks:
		return r.waiting() + r.running
	case formula.SucceededTasks:
		return r.succeeded
	case formula.FailedTasks:
		return r.failed
	case formula.UsableNodeCount:
		return size - len(r.starting)
	case formula.SampleNodeCount:
		return size
	}
	return 0 // no node of the model is pre-empted
}

// takeTurn evaluates the formula, and acts on the result unless the pool is in mid-resize.
func (r *replay) takeTurn(ctx context.Context) error {
	s := &r.scaler
	r.sampleBefore(r.now + 1)
	s.seen.Now = r.now
	s.seen.SlotsPerNode = float64(r.SlotsPerNode)
	for priority, nodes := range r.nodes {
		s.seen.Current[priority] = float64(len(nodes))
		s.seen.Target[priority] = float64(r.target[priority])
	}
	result, err := s.evaluator.Evaluate(&s.seen)
	s.scheduleFrom(r.now + 1)
	r.outcome.Evaluations++
	target := result.Nodes()
	total := target[formula.Dedicated] + target[formula.Spot]
	switch {
	case err != nil:
		r.outcome.Failures++
		r.outcome.FirstFailure = cmp.Or(r.outcome.FirstFailure, err)
	case total > MaxNodes:
		return fmt.Errorf("at %s the formula asks for %d nodes, and %w", r.now, total, ErrTooLarge)
	case r.resize == nil && target != r.target:
		r.beginResize(target, result.Deallocation)
	}
	return ctx.Err()
}
