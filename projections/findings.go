package projections

import (
	"cmp"
	"slices"
	"strings"
	"sync/atomic"

	"tidemark/eventstore/event"
	"tidemark/eventstore/price"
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
	OmitCosts  bool
}

// FindingRow is a finding about a pool or, if it names none, about a scope.
type FindingRow struct {
	event.Subject
	finding.Finding
	Episode finding.Episode
	// ScopeHeardAt is the time of the scope's newest record.
	ScopeHeardAt event.Time
	// AcknowledgedAt is 0 unless the finding is acknowledged, for the reason in AcknowledgedFor.
	AcknowledgedAt  event.Time
	AcknowledgedFor string
}

// findingsQuery is a query with the checks that it asks for, and the moment that it is about.
type findingsQuery struct {
	*query
	kinds        []*finding.Kind
	thresholds   *finding.Thresholds
	open, closed bool
	now          event.Time
	acknowledged acknowledgements
	// prices is nil if there are none.
	prices *price.Book
	// workloads is nil if no tasks are checked.
	workloads *workloads
	// tasksFrom is the time before which tasks were pruned, or 0.
	tasksFrom event.Time
}

// findingSubject is a pool or a scope, with what its findings' rows need of it.
type findingSubject struct {
	event.Subject
	// idAccount is the account as ids spell it.
	idAccount string
	// confirmedAt is the last time that shows its open findings to last.
	confirmedAt, scopeHeardAt event.Time
}

func (q *findingsQuery) appendWanted(dst []FindingRow, subject findingSubject, findings []finding.Finding) []FindingRow {
	for _, found := range findings {
		if found.Until == 0 && !q.open || found.Until != 0 && !q.closed {
			continue
		}
		// Pruning keeps only the tasks that later findings rest on, so those that are left show nothing of earlier time.
		if found.NeedsTasks && cmp.Or(found.Until, event.Forever) < q.tasksFrom {
			continue
		}
		if found.Since < q.To && cmp.Or(found.Until, event.Forever) >= q.From {
			row := FindingRow{Subject: subject.Subject, Finding: found, ScopeHeardAt: subject.scopeHeardAt}
			row.Episode = found.Episode(subject.Subject, subject.idAccount, subject.confirmedAt)
			q.acknowledged.apply(&row)
			dst = append(dst, row)
		}
	}
	return dst
}

func (q *findingsQuery) appendPoolFindings(dst []FindingRow, f *fleet.Folded) ([]FindingRow, error) {
	found, err := q.find(f)
	if err != nil || len(found) == 0 {
		return dst, err
	}
	collected, err := f.Scope.Coverage()
	if err != nil {
		return dst, err
	}
	subject := findingSubject{Subject: f.Subject(), confirmedAt: min(f.LastSeenAt, q.now), scopeHeardAt: collected.Newest}
	// A pool that was known without an account keeps its ids when it gets one.
	if !f.IsSpelled("") {
		subject.idAccount = f.Scope.LastingName()
	}
	return q.appendWanted(dst, subject, found), nil
}

// onlyAsksNow reports whether only the findings that last at present are wanted.
func (q *findingsQuery) onlyAsksNow() bool { return !q.closed && q.To == event.Forever }

// need asks for whole histories, unless the present may do.
func (q *findingsQuery) need() fleet.Need {
	if q.onlyAsksNow() {
		return needAt(0)
	}
	need := q.query.need(history.Everything)
	need.From = 0
	need.To = event.Forever
	return need
}

// find checks a pool. For what lasts at present, it goes back only as far as those findings do.
func (q *findingsQuery) find(f *fleet.Folded) ([]finding.Finding, error) {
	f, gathered, err := q.withWork(f)
	for back := event.Duration(0); err == nil; back = max(event.Day, 4*back) {
		var pool finding.Pool
		pool, err = q.checked(f, gathered)
		if err != nil {
			break
		}
		if !q.onlyAsksNow() {
			return finding.Find(pool, q.kinds, q.thresholds, q.now), nil
		}
		found, enough := finding.FindOpen(pool, q.kinds, q.thresholds, q.now)
		if enough {
			return found, nil
		}
		f, err = q.reachingBack(f, f.Since.Add(-back))
	}
	return nil, err
}

func (v *View) newFindingsQuery(question FindingsQuestion) (q *findingsQuery, err error) {
	q = &findingsQuery{
		query:      v.newQuery(question.Filter, question.Window),
		thresholds: cmp.Or(question.Thresholds, DefaultThresholds()),
		open:       question.Open || !question.Closed,
		closed:     question.Closed || !question.Open,
	}
	q.now = min(q.Now, q.lastMoment())
	q.kinds = slices.DeleteFunc(slices.Clone(finding.Kinds), func(k *finding.Kind) bool {
		return !wanted(question.Kinds, k) || !wanted(question.Severities, k.Severity)
	})
	horizon, err := v.Log.Horizon()
	if err != nil {
		return nil, err
	}
	q.tasksFrom = horizon.Tasks
	q.acknowledged, err = v.reader.acknowledgements.At(v.Log)
	if err != nil {
		return nil, err
	}
	if !question.OmitCosts {
		q.prices, err = v.priceBook()
	}
	if err != nil {
		return nil, err
	}
	return q, q.prepareWork()
}

// Findings gives the findings about scopes, and then each pool's in the order of their starts.
func (v *View) Findings(question FindingsQuestion) (*Answer[FindingRow], error) {
	q, err := v.newFindingsQuery(question)
	if err != nil {
		return nil, err
	}
	var polled, unpolled atomic.Bool
	source, err := perPoolDetached(q.query, q.need(), func(dst []FindingRow, f *fleet.Folded) ([]FindingRow, error) {
		if len(f.Readings) > 0 {
			polled.Store(true)
		} else if !unpolled.Load() && f.System.Traits().HasNodeStates {
			unpolled.Store(true)
		}
		return q.appendPoolFindings(dst, f)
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
	q.note("%s %s: %s", which, skippedChecks, strings.Join(skipped, ", "))
}

const skippedChecks = "no polls of node states, so these node checks could not run"

// IsSkippedChecksNote reports whether a note of Findings only says which checks could not run. That is the same at every run.
func IsSkippedChecksNote(note string) bool { return strings.Contains(note, skippedChecks) }
