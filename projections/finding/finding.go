// Package finding looks through a pool's history for episodes that deserve attention.
package finding

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"tidemark/eventstore/event"
	"tidemark/projections/cost"
	"tidemark/projections/coverage"
	"tidemark/projections/history"
	"tidemark/projections/work"
)

// Severity ranks findings.
type Severity int

// The severities, from the least.
const (
	Info Severity = iota
	Warning
	Critical
)

// SeverityNames spells the severities.
var SeverityNames = []string{Info: "info", Warning: "warning", Critical: "critical"}

func (s Severity) String() string { return SeverityNames[s] }

// Kind is one thing that is checked for.
type Kind struct {
	Name     string
	Severity Severity
	// When says what raises it, and Next what to check then.
	When, Next string
	// NeedsReadings says that only polls of node states can show it.
	NeedsReadings bool
	// NeedsTasks and NeedsQuotas say that it looks at those, which are read only if some kind does.
	NeedsTasks, NeedsQuotas bool
	// outlastsLapse says that it is about the records, not the pool, and so stays open when the pool lapses.
	outlastsLapse bool
	// A kind has one of the two checks.
	check      func(*checker)
	checkScope func(scope Scope, now event.Time) []Finding
}

// Finding is one episode. Until is unknown while it lasts.
type Finding struct {
	*Kind
	Since, Until event.Time
	// Next is that of the Kind, unless the finding knows better.
	Message, Next string
	// Events are the positions that prove it: the first few and the last.
	Events []int64
	// Waste is set in a finding about idle nodes or empty slots.
	Waste Waste
	// onset, if set, stands for Since in the id, where Since rests on a setting that may be learned late.
	onset event.Time
}

// Thresholds decide what is worth a finding.
type Thresholds struct {
	LateLogs, ResizeTimeout, ShortFor, EvaluationInterval event.Duration
	FlapWindow, SlowMargin, IdleFor, ReadingLasts         event.Duration
	PreparingFor, WaitFor, HabitPause                     event.Duration
	Failures, StalledIntervals, Growths, Reversals        int64
	SlowFactor, SlowSamples, HabitTimes                   int64
	EmptyPercent, EmptyHours, QuotaPercent                int64
}

// Pool is what is checked.
type Pool struct {
	*history.History
	// Ambiguous, if not 0, is the position of an event whose scope matches several pools.
	Ambiguous int64
	// RatesAt gives the prices of its nodes under a definition, and when those may next change. It is nil if there are none.
	RatesAt func(d *history.Definition, at event.Time) (rates cost.Rates, until event.Time)
	// Work is nil for a pool without tasks. With it come the Quarters of the history's time, and the scope's Coverage.
	Work     *Work
	Quarters work.Quarters
	Coverage *coverage.Scope
}

type checker struct {
	Pool
	*Thresholds
	now   event.Time
	kind  *Kind
	found []Finding
	// counts has an element for each of the pool's readings.
	counts []*nodeCounts
	// needsEarlier says that an open finding may have begun, or may rest on something, before the history does.
	needsEarlier bool
}

// Find returns the findings of the given kinds, in the order of their starts.
func Find(pool Pool, kinds []*Kind, thresholds *Thresholds, now event.Time) []Finding {
	found, _ := check(pool, kinds, thresholds, now)
	return found
}

// FindOpen is Find for the findings that last, in a history that may lack its earlier periods.
// It reports whether the history goes back far enough for them.
func FindOpen(pool Pool, kinds []*Kind, thresholds *Thresholds, now event.Time) (open []Finding, enough bool) {
	found, needsEarlier := check(pool, kinds, thresholds, now)
	return slices.DeleteFunc(found, func(f Finding) bool { return f.Until != 0 }), pool.Since == 0 || !needsEarlier
}

var checkers = sync.Pool{New: func() any { return new(checker) }}

func check(pool Pool, kinds []*Kind, thresholds *Thresholds, now event.Time) (found []Finding, needsEarlier bool) {
	c := checkers.Get().(*checker)
	defer checkers.Put(c)
	*c = checker{Pool: pool, Thresholds: thresholds, now: max(now, pool.LastSeenAt), counts: appendCounts(c.counts[:0], pool.Readings)}
	for _, kind := range kinds {
		c.kind = kind
		lacksData := kind.NeedsTasks && pool.Work == nil || kind.NeedsReadings && len(pool.Readings) == 0
		if kind.check != nil && !lacksData {
			kind.check(c)
		}
	}
	if len(c.found) > 0 {
		c.closeAtLapses()
	}
	slices.SortStableFunc(c.found, func(a, b Finding) int { return cmp.Compare(a.Since.Milli(), b.Since.Milli()) })
	return c.found, c.needsEarlier
}

// raise takes Forever for an episode that lasts.
func (c *checker) raise(since, until event.Time, events []int64, format string, args ...any) *Finding {
	if until == event.Forever {
		until = 0
	}
	message := fmt.Sprintf(format, args...)
	c.found = append(c.found, Finding{Kind: c.kind, Since: since, Until: until, Message: message, Next: c.kind.Next, Events: events})
	return &c.found[len(c.found)-1]
}

// firstPoint returns when the state first meets a condition at or after t, or Forever.
func (c *checker) firstPoint(t event.Time, meets func(*history.Point) bool) event.Time {
	for i := max(0, c.PointAt(t)); i < len(c.Points); i++ {
		if meets(&c.Points[i]) {
			return max(t, c.Points[i].At)
		}
	}
	return event.Forever
}

// pointRuns is eachRun for the points. One that lasts from the first to the last may have begun before the history.
func (c *checker) pointRuns(begins, lasts func(int) bool, visit func(first, end int)) {
	c.needsEarlier = c.needsEarlier || holdsFor(0, len(c.Points), lasts)
	eachRun(len(c.Points), begins, lasts, visit)
}

// holdsFor reports whether a condition holds for every item from first up to end.
func holdsFor(first, end int, condition func(int) bool) bool {
	for i := end - 1; i >= first; i-- {
		if !condition(i) {
			return false
		}
	}
	return true
}

// eachRun calls visit for each run of items, from first up to end, that begins where begins holds and lasts while lasts does.
func eachRun(items int, begins, lasts func(int) bool, visit func(first, end int)) {
	for first := 0; first < items; first++ {
		if !begins(first) {
			continue
		}
		end := first + 1
		for end < items && lasts(end) {
			end++
		}
		visit(first, end)
		first = end - 1
	}
}

func always(int) bool { return true }
