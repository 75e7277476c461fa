package projections

import (
	"tidemark/eventstore/event"
	"tidemark/projections/coverage"
	"tidemark/projections/table"
)

// CoverageStepsQuestion asks how many of the selected pools' scopes had a gap, in equal steps of time.
type CoverageStepsQuestion struct {
	CoverageQuestion
	// Step must be positive.
	Step event.Duration
}

// CoverageStepRow is the scopes in one bucket.
type CoverageStepRow struct {
	coverage.Span
	// Scopes counts those that had been heard from, and InGap those of them that no feed covered.
	Scopes, InGap Extent
}

// CoverageSteps gives the buckets from the first record of any scope on.
func (v *View) CoverageSteps(question CoverageStepsQuestion) (*Answer[CoverageStepRow], error) {
	q := v.newQuery(question.Filter, question.Window)
	heard, inGap, err := q.countScopes()
	if err != nil || heard.isEmpty() {
		return newAnswer(q, table.Source[CoverageStepRow]{}, err)
	}
	if err := checkBuckets("step", heard.first.at, heard.last.at, question.Step); err != nil {
		return nil, err
	}
	var rows []CoverageStepRow
	for bucket := range buckets(heard.first.at, heard.last.at, question.Step) {
		rows = append(rows, CoverageStepRow{Span: bucket})
	}
	spread(&heard, rows, func(r *CoverageStepRow) (coverage.Span, *Extent) { return r.Span, &r.Scopes })
	spread(&inGap, rows, func(r *CoverageStepRow) (coverage.Span, *Extent) { return r.Span, &r.InGap })
	return newAnswer(q, table.Of(rows), nil)
}

func (q *query) countScopes() (heard, inGap levels, err error) {
	end, err := q.end()
	if err != nil {
		return heard, inGap, err
	}
	scopes, err := q.scopes()
	for _, scope := range scopes {
		collected, err := scope.Coverage()
		if err != nil {
			return heard, inGap, err
		}
		known := coverage.Span{Since: max(q.From, collected.First), Until: end}
		if collected.First == 0 || known.Length() == 0 {
			continue
		}
		heard.add(known.Since, known.Until, 1)
		for _, gap := range collected.AsOf(end).Covered.Outside(known) {
			inGap.add(gap.Since, gap.Until, 1)
		}
	}
	return heard, inGap, err
}
