package tables

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"tidemark/eventstore/event"
	"tidemark/projections"
	"tidemark/projections/autoscale/formula"
	"tidemark/projections/autoscale/model"
	"tidemark/projections/fleet"
	"tidemark/projections/table"
)

// Replay is a pool's tasks, run through a model of Batch.
var Replay = &Table{
	Name:    "replay",
	Summary: "what a Batch pool would have done under another autoscale formula",
	About: "Runs the recorded tasks through a model of Batch. One row per pool and scenario: actual (what happened), " +
		"current (the pool's own formula, replayed) and candidate (the given one). " +
		"The distance of current from actual is the model's error. With a step, the rows are each scenario's sizes and backlog over time.",
	Params: withFilters(formulaParam, intervalParam, fromParam, toParam, stepParam),
	Shapes: []Shape{
		shapeOf(replayStepColumns(), askReplaySteps).when("with step", func(r *Request) bool { return r.Step != 0 }),
		shapeOf(replayColumns(), askReplay),
	},
	Priced:     true,
	readsTasks: true,
}

// formulaParam takes a formula's text. The command line reads that from a file.
var formulaParam = &Param{
	Name: "formula", Value: "TEXT", FromFile: true,
	Help: "the autoscale formula to try",
	set: func(r *Request, value string) (err error) {
		r.formula, err = formula.Compile(value)
		if err != nil {
			return err
		}
		return model.Check(r.formula)
	},
}

var intervalParam = &Param{
	Name: "interval", Value: "DURATION",
	Help: "evaluate that formula so often (default: as the pool does)",
	set: func(r *Request, value string) (err error) {
		r.interval, err = event.ParseDuration(value)
		if err == nil && (r.interval < formula.MinInterval || r.interval > formula.MaxInterval) {
			return fmt.Errorf("it must be from %s to %s, as in Batch", formula.MinInterval, formula.MaxInterval)
		}
		return err
	},
}

func (r *Request) replayQuestion() (projections.ReplayQuestion, error) {
	question := projections.ReplayQuestion{Filter: r.Filter, Window: r.Window, Formula: r.formula, Interval: r.interval, Step: r.Step}
	if r.interval != 0 && r.formula == nil {
		return question, intervalParam.fault(errors.New("it needs a formula to try"))
	}
	return question, nil
}

func askReplay(ctx context.Context, r *Request) (*projections.Answer[projections.ScenarioRow], error) {
	question, err := r.replayQuestion()
	if err != nil {
		return nil, err
	}
	return r.View.Replay(ctx, question)
}

func askReplaySteps(ctx context.Context, r *Request) (*projections.Answer[projections.ScenarioStepRow], error) {
	question, err := r.replayQuestion()
	if err != nil {
		return nil, err
	}
	return r.View.ReplaySteps(ctx, question)
}

func replayColumns() []table.Column[projections.ScenarioRow] {
	type row = projections.ScenarioRow
	return scenarioColumns(func(r *row) *row { return r }, nil)
}

const (
	scenarioDoc   = "actual, current or candidate"
	modelErrorDoc = "how far the node-hours of the pool's own formula, replayed, are from the actual ones, as a share of those"
)

// scenarioColumns has a table's own columns after the scenario's name.
func scenarioColumns[R any](of func(*R) *projections.ScenarioRow, own []table.Column[R]) []table.Column[R] {
	type row = projections.ScenarioRow
	number := func(name, doc string, get func(*row) float64) table.Column[R] {
		return table.Numbers(name, doc, func(r *R) (float64, bool) { return get(of(r)), true })
	}
	total := func(name, doc string, get func(*row) int) table.Column[R] {
		return table.Totals(name, doc, func(r *R) int64 { return int64(get(of(r))) })
	}
	wait := func(name, doc string, get func(*row) event.Duration) table.Column[R] {
		return millisColumn(name, doc, func(r *R) (event.Duration, bool) { return get(of(r)), of(r).Timed > 0 })
	}
	names := append(poolColumns(func(r *R) *fleet.Folded { return of(r).Pool }),
		table.Texts("scenario", scenarioDoc, func(r *R) string { return of(r).Scenario }).Shown())
	return slices.Concat(names, own, []table.Column[R]{
		table.Times("since", "the start of the time that the row is of", func(r *R) event.Time { return of(r).Since }),
		table.Times("until", "its end; gaps between the two are left out", func(r *R) event.Time { return of(r).Until }),
		number("node_hours", "the size over time", func(r *row) float64 { return r.NodeHours }).Shown(),
		number("spot_hours", "of Spot nodes", func(r *row) float64 { return r.SpotHours }),
		number("idle_hours", "of nodes with no task, also while they start or leave", func(r *row) float64 { return r.IdleHours }).Shown(),
		table.Numbers("cost", "of all the node-hours; null unless each has a price",
			func(r *R) (float64, bool) { return of(r).Cost.Value, of(r).Cost.Known }).Shown(),
		table.Texts("currency", "of the cost, if its prices name one", func(r *R) string { return of(r).Currency }).Shown(),
		total("resizes", "how many began", func(r *row) int { return r.Resizes }).Shown(),
		wait("wait_mean_ms", "from submission to the first start, of the timed tasks", func(r *row) event.Duration { return r.WaitMean }).Shown(),
		wait("wait_p95_ms", "95% of those waited no longer", func(r *row) event.Duration { return r.WaitP95 }).Shown(),
		total("timed", "tasks whose submission is known, and which depend on no others", func(r *row) int { return r.Timed }),
		total("unstarted", "those of them that had not started at the end, or at a gap; their wait counts until then",
			func(r *row) int { return r.Unstarted }).ShownIf(hasIntegerAboveZero("unstarted")),
		total("requeued", "runs that were killed and queued again", func(r *row) int { return r.Requeued }).Shown(),
		total("terminated", "in a replay, tasks that a shrink killed for good",
			func(r *row) int { return r.Terminated }).ShownIf(hasIntegerAboveZero("terminated")),
		total("failed_evaluations", "in a replay, evaluations that gave an error",
			func(r *row) int { return r.Failures }).ShownIf(hasIntegerAboveZero("failed_evaluations")),
		number("model_error", modelErrorDoc, func(r *row) float64 { return r.ModelError }).InPercent().Shown(),
		table.Texts("formula", "the scenario's formula", func(r *R) string {
			if of(r).Formula == nil {
				return ""
			}
			return validText(of(r).Formula.String())
		}),
	})
}

func replayStepColumns() []table.Column[projections.ScenarioStepRow] {
	type row = projections.ScenarioStepRow
	mean := func(name, doc string, get func(*row) projections.Amount) table.Column[row] {
		return table.Numbers(name, doc, func(r *row) (float64, bool) { return get(r).Value, get(r).Known })
	}
	return append(poolColumns(func(r *row) *fleet.Folded { return r.Pool }),
		table.Texts("scenario", scenarioDoc, func(r *row) string { return r.Scenario }).Shown(),
		table.Times("since", "the bucket's start", func(r *row) event.Time { return r.Since }).Shown(),
		table.Times("until", "its end", func(r *row) event.Time { return r.Until }),
		mean("size", "the mean number of nodes; null in a gap", func(r *row) projections.Amount { return r.Nodes }).Shown(),
		mean("spot", "the Spot nodes among those", func(r *row) projections.Amount { return r.Spot }),
		mean("waiting", "the mean number of tasks that had no node", func(r *row) projections.Amount { return r.Waiting }).Shown(),
		table.Counts("waiting_max", "the greatest number of those", func(r *row) event.Count { return r.MaxWaiting }).Shown(),
		mean("running", "the mean number of tasks on a node", func(r *row) projections.Amount { return r.Running }).Shown(),
		table.Numbers("model_error", modelErrorDoc, func(r *row) (float64, bool) { return r.ModelError, true }).InPercent(),
	)
}
