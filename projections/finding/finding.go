// Package finding looks through a pool's history for episodes that deserve attention.
package finding

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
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

// Kinds lists every check.
var Kinds = []*Kind{
	{
		Name: "stuck", Severity: Critical, check: (*checker).stuck,
		When: "a resize outlasts its timeout by more than late_logs",
		Next: "See whether the pool is still resizing; if it is not, its complete event has not arrived.",
	}, {
		Name: "failed_repeatedly", Severity: Critical, check: (*checker).failedRepeatedly,
		When: "failures resizes in a row fail",
		Next: "Check the account's core quota, the subnet's free addresses and the region's capacity for this VM size.",
	}, {
		Name: "short_of_target", Severity: Warning, check: (*checker).shortOfTarget,
		When: "a pool is steady below its target for short_for, even after Success",
		Next: "Check the pool's resize errors and the core quota, then resize again or lower the target.",
	}, {
		Name: "autoscale_stalled", Severity: Critical, check: (*checker).autoscaleStalled,
		When: "an autoscaling pool is below its target after an error, with no new attempt for stalled_intervals evaluations",
		Next: "Mend the cause of the error, then change the target or enable autoscale again to make it retry.",
	}, {
		Name: "never_usable", Severity: Critical, NeedsReadings: true, check: (*checker).neverUsable,
		When: "growths growths in a row bring no node to idle or running",
		Next: "Check the start task, the image and the nodes' own errors.",
	}, {
		Name: "flapping", Severity: Warning, check: (*checker).flapping,
		When: "the direction reverses reversals times within flap_window",
		Next: "Sample over a longer time in the autoscale formula, or wait longer before scaling down.",
	}, {
		Name: "slow", Severity: Info, check: (*checker).slow,
		When: "a resize takes slow_factor times the median of the pool's last 50 in that direction, and slow_margin more than it",
		Next: "Compare with other pools at that time; when shrinking, check the deallocation option.",
	}, {
		Name: "missing_start", Severity: Info, check: (*checker).missingStart,
		When: "a complete event has no start event, late_logs after it",
		Next: "Load the log of the time before it.",
	}, {
		Name: "missing_complete", Severity: Info, check: (*checker).missingComplete,
		When: "a start event has no complete event, though a later event gives the size",
		Next: "Load the log of the time after it.",
	}, {
		Name: "unexplained_change", Severity: Info, check: (*checker).unexplainedChange,
		When: "the size moves with no resize",
		Next: "Load the log of that time, or poll more often.",
	}, {
		Name: "idle_nodes", Severity: Warning, NeedsReadings: true, check: (*checker).idleNodes,
		When: "readings show idle nodes for idle_for; habit_times of those, each within habit_pause of the last, are one finding",
		Next: "Lower the target or the minimum, or let the pool scale down sooner.",
	}, {
		Name: "unusable_nodes", Severity: Warning, NeedsReadings: true, check: (*checker).unusableNodes,
		When: "a reading shows unusable nodes, which are still billed",
		Next: "Read the nodes' errors and start task output, then reimage or remove them.",
	}, {
		Name: "preempted", Severity: Info, NeedsReadings: true, check: (*checker).preempted,
		When: "a reading shows pre-empted nodes",
		Next: "If the work cannot wait, add dedicated nodes or choose another VM size or region.",
	}, {
		Name: "outside_bounds", Severity: Warning, check: (*checker).outsideBounds,
		When: "a steady size lies outside the pool's own range",
		Next: "Check whether the range was just changed, and the quota if the size is below it.",
	}, {
		Name: "target_out_of_range", Severity: Warning, check: (*checker).targetOutOfRange,
		When: "an HPC job's TargetResourceCount lies outside its range, and so changes nothing",
		Next: "Set a target within the job's range, or 0 for none.",
	}, {
		Name: "autoscale_error", Severity: Warning, check: (*checker).autoscaleError,
		When: "the autoscale formula fails to evaluate",
		Next: "Evaluate the formula by hand; a formula that lacks samples needs a fallback for that.",
	}, {
		Name: "state_sum_mismatch", Severity: Info, NeedsReadings: true, check: (*checker).stateSumMismatch,
		When: "the node states of a steady pool do not add up to its size",
		Next: "Poll the pool and its nodes together, and check that the list of nodes was whole.",
	}, {
		Name: "ambiguous_pool", Severity: Warning, outlastsLapse: true, check: (*checker).ambiguous,
		When: "records name only a part of their scope, and several pools match it",
		Next: "Retract their import, and load it again with the full scope in --account.",
	}, {
		Name: "stuck_preparing", Severity: Warning, NeedsReadings: true, check: (*checker).stuckPreparing,
		When: "readings show preparing nodes for preparing_for, while the pool does not grow",
		Next: "Check the start task, the image and application packages, and the nodes' own errors.",
	}, {
		Name: "provisioning_failed", Severity: Critical, check: (*checker).provisioningFailed,
		When: "a Vertex AI resource or an Azure ML cluster could not be provisioned",
		Next: "Mend the cause, which is often a quota or the region's capacity, then delete it and make it again.",
	}, {
		Name: "unconfirmed", Severity: Warning, check: (*checker).unconfirmed,
		When: "a pool that had nodes, or was to get some, lapses",
		Next: `Poll the account's list of pools. If you know when the pool went, record that with "tidemark end".`,
	}, {
		Name: "collection_gap", Severity: Warning, checkScope: collectionGaps,
		When: "a scope had a gap that no other feed covers",
		Next: "Load the log or the polls of that time, if they exist anywhere.",
	}, {
		Name: "collection_stopped", Severity: Critical, checkScope: collectionStopped,
		When: "a scope that was heard regularly, and has a pool that is not deleted, is overdue on all its feeds by the clock",
		Next: "Check the job or the diagnostic setting that collects it, and its credentials.",
	}, {
		Name: "work_waiting", Severity: Warning, NeedsTasks: true, check: (*checker).workWaiting,
		When: "tasks wait for wait_for while the pool gains no node",
		Next: "Mend any error in the message, which is often a quota; else raise the target, the maximum or the formula's cap.",
	}, {
		Name: "empty_slots", Severity: Warning, NeedsTasks: true, check: (*checker).emptySlots,
		When: "on a day with tasks, empty_percent of the slots are empty, and that wastes empty_hours",
		Next: "Ask for a node for each $TaskSlotsPerNode tasks and not for each task, pack the nodes, or choose a smaller VM size.",
	}, {
		Name: "tasks_requeued", Severity: Warning, NeedsTasks: true, check: (*checker).tasksRequeued,
		When: "a shrink requeues running tasks; those of a day are one finding",
		Next: "Shrink with the deallocation option taskcompletion; in a formula, set $NodeDeallocationOption.",
	}, {
		Name: "task_too_large", Severity: Warning, NeedsTasks: true, check: (*checker).taskTooLarge,
		When: "a task needs more slots than a node has",
		Next: "Delete the task, which may keep the pool up, and submit it with fewer requiredSlots or to a pool with more slots.",
	}, {
		Name: "near_quota", Severity: Warning, NeedsQuotas: true, checkScope: nearQuota,
		When: "an account's pools hold quota_percent of a quota of cores, for a VM family or for all",
		Next: `Ask Azure for a higher quota, or move pools to another VM family; "tidemark quota" shows the room in each.`,
	},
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
	*c = checker{Pool: pool, Thresholds: thresholds, now: max(now, pool.LastSeenAt)}
	for _, c.kind = range kinds {
		lacksData := c.kind.NeedsTasks && pool.Work == nil || c.kind.NeedsReadings && len(pool.Readings) == 0
		if c.kind.check != nil && !lacksData {
			c.kind.check(c)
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

// Nodes says a count with its noun.
func Nodes(count event.Count) string { return Amount(count, "") }

// Amount says a count with its unit, which is nodes if it is empty.
func Amount(count event.Count, unit string) string {
	unit = cmp.Or(unit, "nodes")
	switch {
	case !count.Known():
		return "an unknown number of " + unit
	case count.Int() == 1:
		return "1 " + strings.TrimSuffix(unit, "s")
	}
	return fmt.Sprintf("%d %s", count.Int(), unit)
}

// Clock says a time.
func Clock(t event.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") }

// because ends a sentence with its cause, if one is known.
func because(cause string) string {
	if cause == "" {
		return "."
	}
	return ": " + cause + "."
}

// Cause says an error by its code and message, or "" if it has neither.
func Cause(code, message string) string {
	message = strings.TrimRight(message, ". ")
	if code != "" && message != "" {
		return code + " (" + message + ")"
	}
	return code + message
}
