package finding

import (
	"fmt"
	"slices"

	"tidemark/eventstore/event"
	"tidemark/eventstore/price"
	"tidemark/projections/cost"
	"tidemark/projections/coverage"
	"tidemark/projections/history"
)

// Waste is node time that was paid for and did no work.
type Waste struct {
	nodeTime, money cost.Sum
	currency        string
	// isPartial says that some of the time has no price, or one in another currency.
	isPartial bool
}

// Hours returns the node-hours, if the finding is about waste.
func (w *Waste) Hours() (hours float64, known bool) { return w.nodeTime.Hourly() }

// Cost is known only if all the time has a price, in one currency.
func (w *Waste) Cost() (amount float64, known bool) {
	amount, known = w.money.Hourly()
	return amount, known && !w.isPartial
}

// Currency is that of a known Cost, and may be "".
func (w *Waste) Currency() string {
	if w.isPartial {
		return ""
	}
	return w.currency
}

func (w *Waste) add(nodeTime float64, rate price.Rate) {
	if nodeTime > 0 {
		w.merge(Waste{
			nodeTime: cost.Sum{Value: nodeTime, Known: true}, money: cost.Sum{Value: nodeTime * rate.Price, Known: true},
			currency: rate.Currency, isPartial: !rate.Known,
		})
	}
}

func (w *Waste) merge(other Waste) {
	if other.nodeTime.Known {
		w.isPartial = w.isPartial || other.isPartial || w.nodeTime.Known && w.currency != other.currency
		w.currency = other.currency
		w.nodeTime = w.nodeTime.Plus(other.nodeTime)
		w.money = w.money.Plus(other.money)
	}
}

// sentence begins with a space.
func (w *Waste) sentence() string {
	hours, _ := w.Hours()
	amount, isPriced := w.Cost()
	switch {
	case !isPriced:
		return fmt.Sprintf(" That wasted %.1f node-hours.", hours)
	case w.currency == "":
		return fmt.Sprintf(" That wasted %.1f node-hours, which cost %.2f.", hours, amount)
	}
	return fmt.Sprintf(" That wasted %.1f node-hours, which cost %.2f %s.", hours, amount, w.currency)
}

// ratedSums is some node time under one definition, at one price.
type ratedSums struct {
	cost.Sums
	definition *history.Definition
	rates      cost.Rates
}

// sumsIn adds up the node time in a span.
func (c *checker) sumsIn(span coverage.Span) (parts []ratedSums) {
	sumsAt := func(d *history.Definition, at event.Time) (*cost.Sums, event.Time) {
		part := ratedSums{definition: d}
		until := event.Forever
		if c.RatesAt != nil {
			part.rates, until = c.RatesAt(d, at)
		}
		parts = append(parts, part)
		return &parts[len(parts)-1].Sums, until
	}
	cost.Walk{Window: span, ReadingLasts: c.ReadingLasts, SumsAt: sumsAt}.Add(c.History)
	return parts
}

func (c *checker) idleNodes() {
	var runs []readingRun
	c.readingRuns(c.inState(event.Idle), func(run readingRun) {
		if run.watched >= c.IdleFor {
			runs = append(runs, run)
		}
	})
	recurs := func(i int) bool { return c.recurs(runs[i-1].last, runs[i].since) }
	earliest := c.now
	eachRun(len(runs), always, recurs, func(first, end int) {
		last := &runs[end-1]
		if last.until == event.Forever || c.mayRecur(last.last) {
			earliest = min(earliest, runs[first].since)
		}
		if int64(end-first) >= c.HabitTimes {
			c.raiseIdle(runs[first:end])
			return
		}
		for i := first; i < end; i++ {
			c.raiseIdle(runs[i : i+1])
		}
	})
	c.needsEarlier = c.needsEarlier || c.mayHaveIdledBefore(earliest)
}

// recurs reports whether something that was last seen at one time, and again at another, is a habit. None outlasts a lapse.
func (c *checker) recurs(last, again event.Time) bool {
	if again.Sub(last) >= c.HabitPause {
		return false
	}
	between := c.Points[c.PointAt(last)+1 : c.PointAt(again)+1]
	return !slices.ContainsFunc(between, func(p history.Point) bool { return p.Status == event.Lapsed })
}

// mayRecur reports whether a habit that was last seen at some time is still open.
func (c *checker) mayRecur(last event.Time) bool {
	return !c.Points[len(c.Points)-1].Gone() && c.recurs(last, max(last, c.now))
}

// mayHaveIdledBefore reports whether the time before the history may have an idle run that makes a habit with one at t.
func (c *checker) mayHaveIdledBefore(t event.Time) bool {
	last := c.Earlier.LongIdle
	if c.IdleFor < history.LongIdle || c.Earlier.IdleSince != 0 {
		last = c.Since
	}
	// A run that was under way when the history began may be longer than it seems.
	for i := 0; c.Earlier.IdleSince != 0 && i < len(c.Readings) && c.Readings[i].In(event.Idle).Int() > 0; i++ {
		last = max(last, c.Readings[i].At)
	}
	return last != 0 && t.Sub(last) < c.HabitPause
}

// raiseIdle makes one finding of one run, or of a habit.
func (c *checker) raiseIdle(runs []readingRun) {
	var waste Waste
	var watched event.Duration
	var most event.Count
	var events []int64
	for i := range runs {
		run := &runs[i]
		for _, part := range c.sumsIn(coverage.Span{Since: run.since, Until: min(run.until, c.LastSeenAt)}) {
			for priority := event.Dedicated; priority <= event.Spot; priority++ {
				waste.add(part.ByPriority[priority].Idle.Value, part.rates[priority])
			}
		}
		watched += run.watched
		most = max(most, run.most)
		events = history.AddEvidence(events, run.events...)
	}
	last := &runs[len(runs)-1]
	until := last.until
	what := fmt.Sprintf("Every reading over %s showed idle nodes", watched)
	if len(runs) > 1 {
		what = fmt.Sprintf("Nodes are idle again and again, %d times and for %s in all", len(runs), watched)
		if c.mayRecur(last.last) {
			until = event.Forever
		}
	}
	c.raise(runs[0].since, until, events, "%s: %d at the most.%s", what, most.Int(), waste.sentence()).Waste = waste
}
