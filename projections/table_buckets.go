package projections

import (
	"errors"
	"fmt"
	"slices"

	"tidemark/eventstore/event"
	"tidemark/projections/fleet"
	"tidemark/projections/history"
	"tidemark/projections/table"
)

var stepParam = &Param{Name: "step", Value: "DURATION", Help: "give buckets of this length, such as 1h", set: func(q *Query, value string) (err error) {
	if q.Step, err = event.ParseDuration(value); err == nil && q.Step < event.Millisecond {
		return errors.New("it must be 1ms or more")
	}
	return err
}}

// maxBuckets is per pool. It allows a year by the minute.
const maxBuckets = 1_000_000

func checkBuckets(param string, from, to event.Time, step event.Duration) error {
	if n := int64(to.Sub(from) / step); n > maxBuckets {
		return &ParamError{param, fmt.Sprintf("that makes %d buckets, and the limit is %d for each pool: take a longer step or a shorter window", n, maxBuckets)}
	}
	return nil
}

// extent is what a size did in one bucket.
type extent struct {
	min, max event.Count
	// area is the size over the time for which it was known.
	area  float64
	known event.Duration
}

func (e *extent) add(size event.Count, span event.Duration) {
	if !size.Known() {
		return
	}
	if e.known == 0 || size < e.min {
		e.min = size
	}
	e.max, e.area, e.known = max(e.max, size), e.area+float64(size.Int())*float64(span), e.known+span
}

func extentColumns[R any](size func(*R) *extent) []table.Column[R] {
	return []table.Column[R]{
		table.Counts("min", "the least size in the bucket", func(r *R) event.Count { return size(r).min }).Shown(),
		table.Numbers("mean", "the mean size, weighted by time", func(r *R) (float64, bool) { return size(r).area / float64(size(r).known), size(r).known > 0 }).Shown(),
		table.Counts("max", "the greatest size in the bucket", func(r *R) event.Count { return size(r).max }).As(table.Size).Shown(),
	}
}

// eachBucket cuts [from, to) at the multiples of step.
func eachBucket(from, to event.Time, step event.Duration, visit func(since, until event.Time)) {
	for from < to {
		until := min(floor(from, step).Add(step), to)
		visit(from, until)
		from = until
	}
}

type bucketRow struct {
	// sizesRow has the state at the bucket's end.
	sizesRow
	size                    extent
	dedicated, spot, target event.Count
}

func bucketRows(q *Query) (table.Source[bucketRow], error) {
	end, err := q.endOfBuckets()
	if err == nil && q.From != 0 {
		err = checkBuckets(stepParam.Name, q.From, end, q.Step)
	}
	if err != nil {
		return table.Source[bucketRow]{}, err
	}
	source, err := perPool(q, history.Everything, func(dst []bucketRow, f *fleet.Folded) ([]bucketRow, error) {
		if len(f.Points) == 0 {
			return dst, nil
		}
		from, to := max(q.From, f.Points[0].At), end
		if last := &f.Points[len(f.Points)-1]; last.Status == event.Deleted && q.To == event.Forever {
			to = min(to, floor(last.At, q.Step).Add(q.Step)) // zeros for ever after would say nothing
		}
		if err := checkBuckets(stepParam.Name, from, to, q.Step); err != nil {
			return dst, err
		}
		i := f.PointAt(from)
		eachBucket(from, to, q.Step, func(since, until event.Time) {
			row := bucketRow{sizesRow: sizesRow{since: since, until: until}}
			for ; ; i++ {
				p := &f.Points[i]
				if span := min(f.Until(i), until).Sub(max(p.At, since)); span > 0 {
					row.poolState = poolState{f, p}
					row.size.add(p.Current.Total, span)
					row.dedicated, row.spot = maxKnown(row.dedicated, p.Current.Dedicated), maxKnown(row.spot, p.Current.Spot)
					row.target = maxKnown(row.target, p.Target.Total)
				}
				if f.Until(i) >= until {
					break
				}
			}
			dst = append(dst, row)
		})
		return dst, nil
	})
	events := source.Weight
	source.Weight = func(unit int) int64 { return events(unit) + min(int64(end.Sub(q.From)/q.Step), table.TaskWeight) } // few events can make many buckets
	return source, err
}

func maxKnown(a, b event.Count) event.Count {
	if !b.Known() {
		return a
	}
	return max(a, b)
}

func bucketColumns() []table.Column[bucketRow] {
	type row = bucketRow
	state := func(r *row) poolState { return r.poolState }
	atEnd := append(countColumns(state), statusColumn(state), lastSizeColumn(state))
	for i := range atEnd {
		atEnd[i].Doc, atEnd[i].Brief = "at the bucket's end: "+atEnd[i].Doc, atEnd[i].Name == "target"
	}
	return slices.Concat(
		poolColumns(func(r *row) *fleet.Folded { return r.pool }),
		[]table.Column[row]{
			table.Times("since", "the bucket's start, cut at the window and at the pool's first event", func(r *row) event.Time { return r.since }).Shown(),
			table.Times("until", "the bucket's end", func(r *row) event.Time { return r.until }),
		},
		extentColumns(func(r *row) *extent { return &r.size }),
		[]table.Column[row]{
			table.Counts("max_dedicated", "the most dedicated nodes in the bucket", func(r *row) event.Count { return r.dedicated }),
			table.Counts("max_spot", "the most Spot nodes in the bucket", func(r *row) event.Count { return r.spot }),
			table.Counts("max_target", "the greatest target in the bucket", func(r *row) event.Count { return r.target }),
		},
		atEnd,
	)
}
