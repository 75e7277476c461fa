package work

import (
	"cmp"
	"maps"
	"slices"
	"sort"

	"github.com/zeebo/xxh3"

	"tidemark/eventstore/event"
	"tidemark/internal/codec"
	"tidemark/projections/coverage"
)

// QuarterHour is the grain of sums. The days of every time zone begin at a multiple of it.
const QuarterHour = 15 * event.Minute

// SumsReach is how far beyond a window the events that bear on its sums lie, but for the long ones.
const SumsReach = event.LongRun + lateness

func quarterOf(t event.Time) event.Time { return t.Truncate(QuarterHour) }

// WholeQuarters returns the part of a span that is made of whole quarters. An open end stays open.
func WholeQuarters(span coverage.Span) coverage.Span {
	whole := coverage.Span{Since: quarterOf(span.Since.Add(QuarterHour - 1)), Until: quarterOf(span.Until)}
	if span.Until == event.Forever {
		whole.Until = event.Forever
	}
	return whole
}

// Quarter is what ran in a quarter of an hour, or in the part of it that a window has. Only runs with both ends known count.
type Quarter struct {
	Start event.Time
	// Busy is the node time in which a node ran at least one task.
	Busy event.Duration
	// Jobs are in the order of their names.
	Jobs []JobTime
}

// JobTime is the slot time of one job.
type JobTime struct {
	Job   string
	Slots event.Duration
}

// Equal reports whether two quarters have the same time and the same sums.
func (q Quarter) Equal(other Quarter) bool {
	return q.Start == other.Start && q.Busy == other.Busy && slices.Equal(q.Jobs, other.Jobs)
}

// SlotTime adds up the jobs.
func (q *Quarter) SlotTime() (total event.Duration) {
	for _, job := range q.Jobs {
		total += job.Slots
	}
	return total
}

// Quarters are in order. Those in which nothing ran are left out.
type Quarters []Quarter

// Sums is what a pool's tasks add up to in some time.
type Sums struct {
	Quarters Quarters
	// LastRuns are in order.
	LastRuns []NodeRun
}

// Describe is for package codec.
func (s *Sums) Describe(c *codec.Codec) {
	codec.List(c, &s.Quarters, func(q, previous *Quarter) {
		codec.Delta(c, &q.Start, previous.Start)
		codec.Int(c, &q.Busy)
		codec.List(c, &q.Jobs, func(job, _ *JobTime) {
			codec.Text(c, &job.Job)
			codec.Int(c, &job.Slots)
		})
	})
	codec.List(c, &s.LastRuns, func(run, previous *NodeRun) {
		codec.Int(c, &run.Node)
		codec.Delta(c, &run.At, previous.At)
		codec.Int(c, &run.OpenNodes)
	})
}

// Append adds the sums of a later time.
func (s *Sums) Append(later Sums) {
	s.Quarters = append(s.Quarters, later.Quarters...)
	s.LastRuns = append(s.LastRuns, later.LastRuns...)
}

// Within returns the part that lies in a span of whole quarters. It shares the memory of s.
func (s *Sums) Within(span coverage.Span) Sums {
	return Sums{
		Quarters: within(s.Quarters, span, func(q *Quarter) event.Time { return q.Start }),
		LastRuns: within(s.LastRuns, span, func(run *NodeRun) event.Time { return run.At }),
	}
}

func within[T any](sorted []T, span coverage.Span, timeOf func(*T) event.Time) []T {
	firstFrom := func(t event.Time) int {
		return sort.Search(len(sorted), func(i int) bool { return timeOf(&sorted[i]) >= t })
	}
	return sorted[firstFrom(span.Since):firstFrom(span.Until)]
}

// Days returns, in order, the starts of the days that have any of the sums.
func (s *Sums) Days() (days []event.Time) {
	for i := range s.Quarters {
		days = append(days, s.Quarters[i].Start.Truncate(event.Day))
	}
	for _, run := range s.LastRuns {
		days = append(days, run.At.Truncate(event.Day))
	}
	slices.Sort(days)
	return slices.Compact(days)
}

// Adder adds up the runs of a pool's tasks within a window.
type Adder struct {
	window coverage.Span
	// jobs has each job's slot time, and extra the busy time of nodes that no event names.
	jobs  map[string]*timeline
	extra timeline
	nodes map[string]*nodeTally
}

type nodeTally struct {
	busy     busyTimes
	lastRuns []NodeRun
}

// NewAdder returns an empty Adder.
func NewAdder(window coverage.Span) *Adder {
	return &Adder{window: window, jobs: map[string]*timeline{}, nodes: map[string]*nodeTally{}}
}

// Add takes a task.
func (a *Adder) Add(t *Task) {
	if t.AllSlots() == 0 {
		return
	}
	for i := range t.Runs {
		a.addRun(t, &t.Runs[i])
	}
}

func (a *Adder) addRun(t *Task, run *Run) {
	node := entryOf(a.nodes, run.Node)
	last := nodeRunOf(t, run)
	if last.At != 0 && a.window.Since <= last.At && last.At < a.window.Until {
		node.lastRuns = withLastRun(node.lastRuns, last)
	}
	span := run.within(a.window)
	if span.Length() == 0 {
		return
	}
	entryOf(a.jobs, t.Job).add(span, t.AllSlots())
	unnamed := max(1, t.Nodes.Int())
	if run.Node != "" {
		node.busy.add(span)
		unnamed--
	}
	if unnamed > 0 {
		a.extra.add(span, unnamed)
	}
}

// entryOf returns the value of a name, which it adds if it is new.
func entryOf[V any](byName map[string]*V, name string) *V {
	value := byName[name]
	if value == nil {
		value = new(V)
		byName[name] = value
	}
	return value
}

// Sums returns all that was added. It may be called once, and in the place of Quarters.
func (a *Adder) Sums() Sums {
	sums := Sums{Quarters: a.Quarters()}
	for name, node := range a.nodes {
		for _, run := range node.lastRuns {
			run.Node = xxh3.HashString(name)
			sums.LastRuns = append(sums.LastRuns, run)
		}
	}
	slices.SortFunc(sums.LastRuns, compareNodeRuns)
	return sums
}

// Quarters returns the sums by quarter. It may be called once.
func (a *Adder) Quarters() Quarters {
	busy := a.extra
	for _, node := range a.nodes {
		for _, span := range coverage.Union(node.busy) {
			busy.add(span, 1)
		}
	}
	quarters := make(Quarters, 0, len(busy.sums))
	for _, start := range slices.Sorted(maps.Keys(busy.sums)) {
		quarters = append(quarters, Quarter{Start: start, Busy: busy.sums[start]})
	}
	for _, job := range slices.Sorted(maps.Keys(a.jobs)) {
		for start, slots := range a.jobs[job].sums {
			i, _ := slices.BinarySearchFunc(quarters, start, func(q Quarter, t event.Time) int { return cmp.Compare(q.Start, t) })
			quarters[i].Jobs = append(quarters[i].Jobs, JobTime{job, slots})
		}
	}
	return quarters
}

// timeline has sums of time by the starts of their quarters.
type timeline struct {
	sums map[event.Time]event.Duration
}

func (l *timeline) add(span coverage.Span, weight int64) {
	for start := quarterOf(span.Since); start < span.Until; start = start.Add(QuarterHour) {
		l.addTo(start, span.Within(coverage.Span{Since: start, Until: start.Add(QuarterHour)}).Length()*event.Duration(weight))
	}
}

func (l *timeline) addTo(start event.Time, time event.Duration) {
	if l.sums == nil {
		l.sums = map[event.Time]event.Duration{}
	}
	l.sums[start] += time
}

// busyTimes are spans in any order. Runs come nearly in the order of their ends, so joining each with the last keeps them few.
type busyTimes []coverage.Span

func (b *busyTimes) add(span coverage.Span) {
	spans := *b
	for n := len(spans); n > 0 && span.Since <= spans[n-1].Until && spans[n-1].Since <= span.Until; n-- {
		span = coverage.Span{Since: min(span.Since, spans[n-1].Since), Until: max(span.Until, spans[n-1].Until)}
		spans = spans[:n-1]
	}
	spans = append(spans, span)
	*b = spans
}
