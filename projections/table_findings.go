package projections

import (
	"cmp"
	"slices"
	"strings"
	"sync/atomic"

	"tidemark/eventstore/event"
	"tidemark/projections/finding"
	"tidemark/projections/fleet"
	"tidemark/projections/history"
	"tidemark/projections/table"
)

var (
	lateLogs           = durationThreshold("late_logs", "how late an event may arrive before it counts as missing", 10*event.Minute)
	resizeTimeout      = durationThreshold("resize_timeout", "the timeout of a pool whose own is not known", 15*event.Minute)
	failures           = countThreshold("failures", "failures in a row for failed_repeatedly", 3)
	shortFor           = durationThreshold("short_for", "how long a pool may be steady below its target", 10*event.Minute)
	evaluationInterval = durationThreshold("evaluation_interval", "the autoscale interval of a pool whose own is not known", 15*event.Minute)
	stalledIntervals   = countThreshold("stalled_intervals", "evaluation intervals without an attempt for autoscale_stalled", 3)
	growths            = countThreshold("growths", "growths without a usable node for never_usable", 3)
	reversals          = countThreshold("reversals", "changes of direction for flapping", 4)
	flapWindow         = durationThreshold("flap_window", "the time within which they must come", 45*event.Minute)
	slowFactor         = countThreshold("slow_factor", "how many times the pool's median is slow", 4)
	slowMargin         = durationThreshold("slow_margin", "how much longer than the median it must also be", 5*event.Minute)
	slowSamples        = countThreshold("slow_samples", "successes in that direction before anything is slow", 8)
	idleFor            = durationThreshold("idle_for", "how long readings must show idle nodes", event.Hour)
	preparingFor       = durationThreshold("preparing_for", "how long readings must show preparing nodes", 30*event.Minute)

	kindParam     = choiceParam("kind", "only findings of this kind", findingKinds())
	severityParam = choiceParam("severity", "only findings of this severity", finding.SeverityNames)
	statusParam   = choiceParam("status", "only findings that last, or that have ended", []string{"open", "closed"})
)

func findingKinds() (names []string) {
	for _, kind := range finding.Kinds {
		names = append(names, kind.Name)
	}
	return names
}

func (q *Query) findingThresholds() *finding.Thresholds {
	return &finding.Thresholds{
		LateLogs: lateLogs.of(q), ResizeTimeout: resizeTimeout.of(q), Failures: failures.of(q), ShortFor: shortFor.of(q),
		EvaluationInterval: evaluationInterval.of(q), StalledIntervals: stalledIntervals.of(q), Growths: growths.of(q),
		Reversals: reversals.of(q), FlapWindow: flapWindow.of(q), SlowFactor: slowFactor.of(q), SlowMargin: slowMargin.of(q),
		SlowSamples: slowSamples.of(q), IdleFor: idleFor.of(q), PreparingFor: preparingFor.of(q), ReadingLasts: readingLasts.of(q),
	}
}

var findingsTable = &Table{
	Name:    "findings",
	Summary: "what deserves attention, with the events that prove it",
	About: "One row per episode that touches the window. An episode closes when its cause ends. The checks on nodes need polls of node states. " +
		"With --to, findings are as they were then. Those about the collection of a whole account have no pool.",
	Params: withFilters(fromParam, toParam, kindParam, severityParam, statusParam,
		lateLogs.Param, resizeTimeout.Param, failures.Param, shortFor.Param, evaluationInterval.Param, stalledIntervals.Param, growths.Param,
		reversals.Param, flapWindow.Param, slowFactor.Param, slowMargin.Param, slowSamples.Param, idleFor.Param, preparingFor.Param,
		readingLasts.Param),
	Shapes: []Shape{shapeOf(findingsColumns, findingsRows)},
}

type findingsRow struct {
	event.Subject
	finding.Finding
}

// findingsQuery is a Query with the checks that it asks for, and the moment that it is about.
type findingsQuery struct {
	*Query
	kinds []*finding.Kind
	now   event.Time
}

func (f *findingsQuery) appendWanted(dst []findingsRow, subject event.Subject, findings []finding.Finding) []findingsRow {
	for _, found := range findings {
		status := "closed"
		if found.Until == 0 {
			status = "open"
		}
		if f.wants(statusParam, status) && found.Since < f.To && cmp.Or(found.Until, event.Forever) >= f.From {
			dst = append(dst, findingsRow{subject, found})
		}
	}
	return dst
}

func checked(f *fleet.Folded) finding.Pool {
	if f.Ambiguous {
		return finding.Pool{History: f.History, Ambiguous: f.First}
	}
	return finding.Pool{History: f.History}
}

func findingsRows(q *Query) (table.Source[findingsRow], error) {
	kinds := slices.DeleteFunc(slices.Clone(finding.Kinds), func(k *finding.Kind) bool {
		return !q.wants(kindParam, k.Name) || !q.wants(severityParam, k.Severity.String())
	})
	thresholds := q.findingThresholds()
	asked := &findingsQuery{q, kinds, min(q.Now, q.lastMoment())}
	var polled, unpolled atomic.Bool
	source, err := perPool(q, history.Everything, func(dst []findingsRow, f *fleet.Folded) ([]findingsRow, error) {
		if len(f.Readings) > 0 {
			polled.Store(true)
		} else if f.System == event.Batch || f.System == event.AML {
			unpolled.Store(true)
		}
		found := finding.Find(checked(f.UpTo(q.lastMoment())), kinds, thresholds, asked.now)
		return asked.appendWanted(dst, f.Subject(), found), nil
	})
	source = source.After(asked.appendScopeFindings)
	source.Done = func() error {
		var skipped []string
		for _, kind := range kinds {
			if kind.NeedsReadings {
				skipped = append(skipped, kind.Name)
			}
		}
		if which := map[bool]string{true: "some pools have", false: "there are"}[polled.Load()]; unpolled.Load() && skipped != nil {
			q.remark("%s no polls of node states, so these node checks could not run: %s", which, strings.Join(skipped, ", "))
		}
		return nil
	}
	return source, err
}

func findingsColumns() []table.Column[findingsRow] {
	type row = findingsRow
	return append(subjectColumns(func(r *row) *event.Subject { return &r.Subject }),
		table.Texts("kind", "what was found", func(r *row) string { return r.Kind.Name }).Shown(),
		table.Texts("severity", "info, warning or critical", func(r *row) string { return r.Severity.String() }).Ranked(finding.SeverityNames).Shown(),
		table.Times("since", "when the episode began", func(r *row) event.Time { return r.Since }).Shown(),
		table.Times("until", "when it ended; null while it lasts", func(r *row) event.Time { return r.Until }).Shown(),
		table.Texts("message", "what happened", func(r *row) string { return r.Message }).Shown(),
		table.Texts("next", "what to check next", func(r *row) string { return r.Next }),
		table.Lists("events", "positions of the events that prove it: at most the first 19 and the last", table.Positions, func(r *row) []int64 { return r.Events }),
	)
}
