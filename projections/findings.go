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
)

// FindingsQuestion asks for the episodes that touch a window, as they were at its end.
type FindingsQuestion struct {
	Filter
	Window
	// An empty list selects all.
	Kinds      []*finding.Kind
	Severities []finding.Severity
	// Open and Closed select the findings that last, and those that have ended. With neither, both are given.
	Open, Closed bool
	// Thresholds is nil for the defaults.
	Thresholds *finding.Thresholds
}

// FindingRow is a finding about a pool or, if it names none, about a scope.
type FindingRow struct {
	event.Subject
	finding.Finding
}

// findingsQuery is a query with the checks that it asks for, and the moment that it is about.
type findingsQuery struct {
	*query
	kinds        []*finding.Kind
	open, closed bool
	now          event.Time
}

func (q *findingsQuery) appendWanted(dst []FindingRow, subject event.Subject, findings []finding.Finding) []FindingRow {
	for _, found := range findings {
		if found.Until == 0 && !q.open || found.Until != 0 && !q.closed {
			continue
		}
		if found.Since < q.To && cmp.Or(found.Until, event.Forever) >= q.From {
			dst = append(dst, FindingRow{subject, found})
		}
	}
	return dst
}

// wholeHistory is what the checks need.
func (q *findingsQuery) wholeHistory() fleet.Need {
	need := q.need(history.Everything)
	need.From = 0
	need.To = event.Forever
	return need
}

func checked(f *fleet.Folded) finding.Pool {
	if f.Ambiguous {
		return finding.Pool{History: f.History, Ambiguous: f.First}
	}
	return finding.Pool{History: f.History}
}

// Findings gives the findings about scopes, and then each pool's in the order of their starts.
func (v *View) Findings(question FindingsQuestion) (*Answer[FindingRow], error) {
	q := &findingsQuery{
		query:  v.newQuery(question.Filter, question.Window),
		open:   question.Open || !question.Closed,
		closed: question.Closed || !question.Open,
	}
	q.now = min(q.Now, q.lastMoment())
	q.kinds = slices.DeleteFunc(slices.Clone(finding.Kinds), func(k *finding.Kind) bool {
		return !wanted(question.Kinds, k) || !wanted(question.Severities, k.Severity)
	})
	thresholds := cmp.Or(question.Thresholds, DefaultThresholds())
	var polled, unpolled atomic.Bool
	source, err := perPool(q.query, q.wholeHistory(), func(dst []FindingRow, f *fleet.Folded) ([]FindingRow, error) {
		if len(f.Readings) > 0 {
			polled.Store(true)
		} else if f.System.Traits().HasNodeStates {
			unpolled.Store(true)
		}
		found := finding.Find(checked(f.UpTo(q.lastMoment())), q.kinds, thresholds, q.now)
		return q.appendWanted(dst, f.Subject(), found), nil
	})
	source = source.After(q.appendScopeFindings)
	source.Done = func() error {
		if unpolled.Load() {
			q.noteSkippedChecks(polled.Load())
		}
		return nil
	}
	return newAnswer(q.query, source, err)
}

// noteSkippedChecks names the checks that need polls of node states, which some or all pools lack.
func (q *findingsQuery) noteSkippedChecks(somePolled bool) {
	var skipped []string
	for _, kind := range q.kinds {
		if kind.NeedsReadings {
			skipped = append(skipped, kind.Name)
		}
	}
	if skipped == nil {
		return
	}
	which := "there are"
	if somePolled {
		which = "some pools have"
	}
	q.note("%s no polls of node states, so these node checks could not run: %s", which, strings.Join(skipped, ", "))
}
