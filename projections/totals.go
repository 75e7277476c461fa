package projections

import (
	"context"
	"sync"

	"tidemark/eventstore/event"
	"tidemark/projections/coverage"
	"tidemark/projections/fleet"
	"tidemark/projections/history"
)

// TotalsQuestion asks for the size of the pools together, over time. Pools whose size is only configured are left out.
type TotalsQuestion struct {
	Filter
	Window
	// If Step is 0, one is chosen that gives a few hundred buckets.
	Step event.Duration
}

// TotalRow is the pools of one unit in one bucket.
type TotalRow struct {
	Unit string
	coverage.Span
	// Size and Target are sums over the pools. One without a target counts with its size.
	Size, Target Extent
	// Pools counts those that exist and have a known size, and Assumed those of them whose size nothing confirms.
	Pools, Assumed, Deleted, Lapsed Extent
}

// totalTally has each sum in a TotalRow.
type totalTally struct {
	size, target, pools, assumed, deleted, lapsed levels
}

func (t *totalTally) merge(from *totalTally) {
	t.size.merge(&from.size)
	t.target.merge(&from.target)
	t.pools.merge(&from.pools)
	t.assumed.merge(&from.assumed)
	t.deleted.merge(&from.deleted)
	t.lapsed.merge(&from.lapsed)
}

// Totals gives each unit's buckets in order of time.
func (v *View) Totals(ctx context.Context, question TotalsQuestion) (*Answer[TotalRow], error) {
	q := v.newQuery(question.Filter, question.Window)
	asOf, err := q.end()
	if err != nil {
		return nil, err
	}
	end := q.endOfBuckets(asOf)
	need := q.needSizes(asOf)
	need.Depth = history.Doubts
	byUnit := aggregation[totalTally, TotalRow]{
		need: need,
		add: func(f *fleet.Folded, into *groups[totalTally]) error {
			addTotals(f, into, q.From, end)
			addAssumed(f, into, coverage.Span{Since: q.From, Until: end})
			return nil
		},
		merge: (*totalTally).merge,
		appendRows: func(dst []TotalRow, key *GroupKey, tally *totalTally) ([]TotalRow, error) {
			rows, err := tally.rows(key.Unit, end, question.Step)
			if len(dst) == 0 {
				return rows, err // a million of them are not copied
			}
			return append(dst, rows...), err
		},
	}
	source, err := byUnit.rows(ctx, q)
	return newAnswer(q, source, err)
}

func addTotals(f *fleet.Folded, into *groups[totalTally], from, to event.Time) {
	var t *totalTally
	definition := int32(-1)
	for i := max(0, f.PointAt(from)); i < len(f.Points) && f.Points[i].At < to; i++ {
		p := &f.Points[i]
		d := &f.Definitions[p.Definition]
		since := max(p.At, from)
		until := min(f.Until(i), to)
		counts := p.Current.Total.Known() || p.Status == event.Lapsed
		if d.Configured || !counts || since >= until {
			continue
		}
		if p.Definition != definition {
			definition = p.Definition
			t = into.at(&GroupKey{Unit: f.UnitOf(d)})
		}
		switch p.Status {
		case event.Lapsed:
			t.lapsed.add(since, until, 1)
		case event.Deleted, event.Failed:
			t.deleted.add(since, until, 1)
		default:
			target := p.Target.Total
			if d.Capped || !target.Known() {
				target = p.Current.Total
			}
			t.size.add(since, until, p.Current.Total.Int())
			t.target.add(since, until, target.Int())
			t.pools.add(since, until, 1)
		}
	}
}

func addAssumed(f *fleet.Folded, into *groups[totalTally], window coverage.Span) {
	doubts := f.DoubtsFrom(window.Since)
	for i := 0; i < len(doubts) && doubts[i].Since < window.Until; i++ {
		point := assumedPoint(f, &doubts[i])
		span := doubts[i].Within(window)
		if point != nil && point.Status != event.Deleted && point.Status != event.Failed && span.Length() > 0 {
			unit := f.UnitOf(&f.Definitions[point.Definition])
			into.at(&GroupKey{Unit: unit}).assumed.add(span.Since, span.Until, 1)
		}
	}
}

var roundSteps = []event.Duration{
	event.Second, 10 * event.Second, event.Minute, 5 * event.Minute, 15 * event.Minute, event.Hour, 6 * event.Hour, event.Day, event.Week,
}

// chooseStep returns the shortest round step that cuts a length into no more than a few hundred buckets.
func chooseStep(length event.Duration) event.Duration {
	const mostBuckets = 800
	for _, step := range roundSteps {
		if length/step <= mostBuckets {
			return step
		}
	}
	return (length/event.Week/mostBuckets + 1) * event.Week
}

// rows returns the buckets from the first time at which a pool is known up to end.
func (t *totalTally) rows(unit string, end event.Time, step event.Duration) ([]TotalRow, error) {
	from := end
	for _, count := range []*levels{&t.pools, &t.deleted, &t.lapsed} {
		if !count.isEmpty() {
			from = min(from, count.first.at)
		}
	}
	if step == 0 {
		step = chooseStep(end.Sub(from))
	}
	if err := checkBuckets("step", from, end, step); err != nil {
		return nil, err
	}
	rows := make([]TotalRow, 0, bucketsBetween(from, end, step))
	for bucket := range buckets(from, end, step) {
		rows = append(rows, TotalRow{Unit: unit, Span: bucket})
	}
	if len(rows) == 0 {
		return nil, nil
	}

	var spreading sync.WaitGroup
	spreading.Go(func() {
		spread(&t.size, rows, func(r *TotalRow) (coverage.Span, *Extent) { return r.Span, &r.Size })
		spread(&t.assumed, rows, func(r *TotalRow) (coverage.Span, *Extent) { return r.Span, &r.Assumed })
	})
	spread(&t.target, rows, func(r *TotalRow) (coverage.Span, *Extent) { return r.Span, &r.Target })
	spread(&t.pools, rows, func(r *TotalRow) (coverage.Span, *Extent) { return r.Span, &r.Pools })
	spread(&t.deleted, rows, func(r *TotalRow) (coverage.Span, *Extent) { return r.Span, &r.Deleted })
	spread(&t.lapsed, rows, func(r *TotalRow) (coverage.Span, *Extent) { return r.Span, &r.Lapsed })
	spreading.Wait()

	for i := range rows {
		row := &rows[i]
		allDeleted := row.Deleted.Max.Int() > 0 && row.Lapsed.Max.Int() == 0
		if row.Pools.Max.Int() == 0 && !allDeleted { // nothing is known, which is not a size of 0
			row.Size = Extent{}
			row.Target = Extent{}
		}
	}
	return rows, nil
}
