package fleet_test

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/projections/cost"
	"tidemark/projections/coverage"
	"tidemark/projections/finding"
	"tidemark/projections/fleet"
	"tidemark/projections/history"
	"tidemark/projections/period"
	"tidemark/test/harness"
)

var (
	// short makes many periods of few events.
	short = harness.ShortPeriods
	// never makes no periods, so that a Reader folds each history whole.
	never = period.Lengths{MinBytes: math.MaxInt64, TaskEvents: math.MaxInt64}
)

var must = harness.Must

func newStore(t *testing.T) *eventstore.Store {
	store, err := eventstore.OpenOrCreate(filepath.Join(t.TempDir(), "test.db"))
	must(t, err)
	t.Cleanup(func() { must(t, store.Close()) })
	return store
}

func load(t *testing.T, store *eventstore.Store, events []subjectEvent) eventstore.Stored {
	batch := eventstore.NewBatch("test")
	for i := range events {
		batch.Add(&event.Subject{System: event.Batch, Account: "main", Pool: events[i].pool}, &events[i].Event, []byte("{}"), 1)
	}
	receipt := store.Append(&eventstore.ImportWriter{}, batch)
	store.Flush()
	stored, err := receipt.Wait()
	must(t, err)
	return stored
}

// spell gives all that a history says of a window, without its indexes.
func spell(h *history.History, window coverage.Span) (lines []string) {
	add := func(at event.Time, format string, args ...any) {
		if at >= window.Since && at <= window.Until {
			lines = append(lines, fmt.Sprintf("%s "+format, append([]any{at}, args...)...))
		}
	}
	for i := max(0, h.PointAt(window.Since)); i < len(h.Points); i++ {
		p := h.Points[i]
		definition := h.Definitions[p.Definition]
		p.Definition = 0
		add(max(p.At, window.Since), "point %+v %s", p, definition.VMSize)
	}
	for _, r := range h.Resizes {
		remark, definition := h.Remarks[r.Remark], h.Definitions[r.Definition]
		r.Remark, r.Definition = 0, 0
		add(r.At, "resize %+v %v %s", r, remark, definition.VMSize)
	}
	for _, r := range h.Readings {
		add(r.At, "reading %d %v", r.Event, r.Parts)
	}
	for _, d := range h.Doubts {
		d.Point = 0
		add(d.Since, "doubt %+v", d)
	}
	past := h.UpTo(window.Until)
	for _, s := range past.Episodes {
		add(cmp.Or(s.Until, window.Until), "episode %d %s %v %v", s.Kind, s.Since, s.Events, s.Error)
	}
	hasReading := len(past.Points) > 0 && past.CurrentReading(window.Until) != nil
	return append(lines, fmt.Sprint(past.FirstEventAt, past.LastEventAt, past.LastSeenAt, hasReading))
}

func sumsOf(f *fleet.Folded, window coverage.Span) string {
	var sums cost.Sums
	walk := cost.Walk{Window: window, ReadingLasts: cost.ReadingLasts}
	walk.SumsAt = func(*history.Definition, event.Time) (*cost.Sums, event.Time) { return &sums, event.Forever }
	for _, part := range f.Before {
		if part.History != nil {
			walk.Add(part.History)
		}
		if err := new(cost.DayReader).Each(part.Days, walk.AddDay); err != nil {
			return err.Error()
		}
	}
	walk.Add(f.History)
	sums.Uncovered = coverage.Union(sums.Uncovered)
	return fmt.Sprintf("%+v", sums)
}

// Thresholds are low, so that most kinds are often open.
var thresholds = &finding.Thresholds{
	ResizeTimeout: event.Minute, ShortFor: 20 * event.Minute, EvaluationInterval: 5 * event.Minute, FlapWindow: 3 * event.Hour,
	IdleFor: 20 * event.Minute, ReadingLasts: event.Hour, PreparingFor: 10 * event.Minute,
	Failures: 2, StalledIntervals: 2, Growths: 1, Reversals: 2, SlowFactor: 2, SlowSamples: 2, HabitTimes: 2, HabitPause: 6 * event.Hour,
}

func spellFindings(found []finding.Finding) (lines []string) {
	for _, f := range found {
		lines = append(lines, fmt.Sprint(f.Name, f.Since, f.Message, f.Events))
	}
	return lines
}

// comparison asks a Reader with periods and one without the same things.
type comparison struct {
	*testing.T
	random          *rand.Rand
	periodic, whole *fleet.Reader
	// partial counts the answers that did without the earliest events.
	partial int
	// findings counts the open findings that were compared.
	findings int
}

func (c *comparison) poolsAt(reader *fleet.Reader, position int64) (*fleet.Fleet, []*fleet.Pool) {
	f, err := reader.Present()
	must(c.T, err)
	if position < f.View().Position() {
		view, err := f.View().AtPosition(position)
		must(c.T, err)
		f, err = f.At(view)
		must(c.T, err)
	}
	pools, err := f.All()
	must(c.T, err)
	return f, pools
}

func (c *comparison) compareAt(position int64, newest event.Time) {
	periodic, pools := c.poolsAt(c.periodic, position)
	whole, wholePools := c.poolsAt(c.whole, position)
	someTime := func() event.Time { return march1 + event.Time(c.random.Int64N(int64(newest-march1)+1)) }
	for i, p := range pools {
		fold := func(need fleet.Need) (got, want *fleet.Folded) {
			got, err := periodic.Fold(p, need)
			must(c.T, err)
			want, err = whole.Fold(wholePools[i], need)
			must(c.T, err)
			return got, want
		}
		what := fmt.Sprintf("pool %s at position %d", p.Key(), position)
		for _, from := range []event.Time{event.Forever, someTime()} {
			got, want := fold(fleet.Need{Depth: history.Everything, From: from, To: event.Forever})
			if got.Since != 0 {
				c.partial++
			}
			varied := *thresholds
			varied.IdleFor *= event.Duration(1 + 2*c.random.IntN(2)) // on either side of history.LongIdle
			open, _ := finding.FindOpen(finding.Pool{History: want.History}, finding.Kinds, &varied, newest)
			found, enough := finding.FindOpen(finding.Pool{History: got.History}, finding.Kinds, &varied, newest)
			if enough {
				harness.Same(c.T, what+", open findings", spellFindings(found), spellFindings(open))
				c.findings += len(open)
			}
		}
		a, b := someTime(), someTime()
		for _, window := range []coverage.Span{{Since: min(a, b), Until: max(a, b)}, {Since: a, Until: a}, {Until: newest.Add(event.Week)}} {
			need := fleet.Need{Depth: history.Everything, From: window.Since, To: window.Until, AsOf: window.Until, Sums: true}
			got, want := fold(need)
			harness.Same(c.T, fmt.Sprint(what, ", sums of ", window), []string{sumsOf(got, window)}, []string{sumsOf(want, window)})
			need.Sums = false
			got, want = fold(need)
			harness.Same(c.T, fmt.Sprint(what, ", ", window), spell(got.History, window), spell(want.History, window))
		}
	}
}

// Loads come late and in any order, some are retracted, and the periods are often behind. Every view must equal one fold of all its events.
func TestSimulationOfPeriods(t *testing.T) {
	// A seed may leave too few events for a period or a finding, but not every seed.
	var usedPeriods, comparedFindings atomic.Bool
	t.Cleanup(func() {
		if !usedPeriods.Load() {
			t.Error("no answer used a stored period")
		}
		if !comparedFindings.Load() {
			t.Error("no open finding was compared")
		}
	})
	harness.EachSeed(t, 4, func(t *testing.T, seed uint64) {
		random := rand.New(rand.NewPCG(seed, 0))
		store := newStore(t)
		events := chaosEvents(random, 900)
		newest := events[len(events)-1].Newest()
		var loads [][]subjectEvent
		for len(events) > 0 {
			most := []int{3, 30, 300}[random.IntN(3)]
			n := min(len(events), 1+random.IntN(most))
			loads = append(loads, events[:n])
			events = events[n:]
		}
		for range len(loads) / 6 {
			i, j := random.IntN(len(loads)), random.IntN(len(loads))
			loads[i], loads[j] = loads[j], loads[i]
		}

		c := &comparison{T: t, random: random, whole: fleet.NewReader(store, 0, never)}
		c.periodic = fleet.NewReader(store, int64(seed%2)<<20, short)
		keeper := fleet.NewReader(store, 0, short)
		var imports []int64
		for _, events := range loads {
			stored := load(t, store, events)
			imports = append(imports, stored.Import)
			i := random.IntN(len(imports))
			if random.IntN(8) == 0 {
				_, err := store.Retract(t.Context(), imports[i], "wrong")
				must(t, err)
				imports = slices.Delete(imports, i, i+1)
			}
			if random.IntN(3) > 0 {
				must(t, keeper.CatchUp(t.Context()))
			}
			position := random.Int64N(stored.Position + 1)
			if random.IntN(4) < 3 {
				position = math.MaxInt64
			}
			c.compareAt(position, newest)
		}
		must(t, keeper.CatchUp(t.Context()))
		must(t, keeper.Verify(t.Context()))
		c.periodic = fleet.NewReader(store, 0, short)
		c.compareAt(math.MaxInt64, newest)
		if c.partial > 0 {
			usedPeriods.Store(true)
		}
		if c.findings > 0 {
			comparedFindings.Store(true)
		}
	})
}

// steadyPolls are those of a pool that never changes.
func steadyPolls(count int) (events []subjectEvent) {
	for i := range event.Duration(count) {
		events = append(events, subjectEvent{"a", event.Event{
			Kind: event.Snapshot, At: march1, Began: march1, Seen: march1.Add(i * 5 * event.Minute),
			Status: event.Steady, Current: nodes(2), Target: nodes(2),
		}})
	}
	return events
}

func storedValues(t *testing.T, store *eventstore.Store, prefix string) (values []eventstore.Derived) {
	names, err := store.DerivedSeries(prefix)
	must(t, err)
	for _, name := range names {
		series, err := store.DerivedFrom(name, 0, event.Forever)
		must(t, err)
		values = append(values, series...)
	}
	return values
}

func TestALateEventAndItsRetractionCostOnlyThePeriodsAroundThem(t *testing.T) {
	store := newStore(t)
	reader := fleet.NewReader(store, 0, short)
	events := steadyPolls(2400)
	late := events[1000]
	load(t, store, slices.Delete(events, 1000, 1001))
	must(t, reader.CatchUp(t.Context()))

	expectFewRewritten := func(position int64) {
		must(t, reader.CatchUp(t.Context()))
		all := storedValues(t, store, "history/")
		total := len(all)
		rewritten := len(slices.DeleteFunc(all, func(d eventstore.Derived) bool { return d.Position != position }))
		if total < 90 || rewritten == 0 || rewritten > 3 {
			t.Errorf("%d of %d periods were written again", rewritten, total)
		}
	}
	stored := load(t, store, []subjectEvent{late})
	expectFewRewritten(stored.Position)
	retraction, err := store.Retract(t.Context(), stored.Import, "wrong")
	must(t, err)
	expectFewRewritten(retraction.Position)
}

func TestAPoolThatWentLongAgoNeedsOnlyTheListsOfItsOwnDays(t *testing.T) {
	const pollsPerDay = 288
	onlyForLongLives := period.Lengths{MinBytes: 32 << 10, Events: 512, Step: 64}
	for _, lengths := range []period.Lengths{short, onlyForLongLives} {
		store := newStore(t)
		var events []subjectEvent
		for i, poll := range steadyPolls(30 * pollsPerDay) {
			events = append(events, poll, subjectEvent{"", event.Event{Kind: event.List, At: poll.Seen, Seen: poll.Seen}})
			if i/pollsPerDay == 9 {
				poll.pool = "gone"
				poll.At = march1.Add(9 * event.Day)
				poll.Began = poll.At
				events = append(events, poll)
			}
		}
		load(t, store, events)
		foldGone := func() *fleet.Folded {
			f, err := fleet.NewReader(store, 0, lengths).Present()
			must(t, err)
			pools, err := f.All()
			must(t, err)
			folded, err := f.Fold(pools[1], fleet.Need{Depth: history.Everything, To: event.Forever})
			must(t, err)
			return folded
		}
		want := foldGone()
		must(t, fleet.NewReader(store, 0, lengths).CatchUp(t.Context()))
		got := foldGone()

		always := coverage.Span{Until: event.Forever}
		harness.Same(t, "the pool's history", spell(got.History, always), spell(want.History, always))
		if got.StateAt(0).Status != event.Deleted {
			t.Errorf("the pool is %v", got.StateAt(0).Status)
		}
		if lists := len(got.Coverage.ListsIn(0, event.Forever)); lists > 6*pollsPerDay {
			t.Errorf("it read %d lists", lists)
		}
	}
}

func TestVerifyFindsAPeriodThatDiffersFromTheLogOrIsMissing(t *testing.T) {
	for name, tamper := range map[string]func(days []eventstore.Derived) eventstore.DerivedUpdate{
		"differs": func(days []eventstore.Derived) eventstore.DerivedUpdate {
			days[3].Body = days[4].Body
			return eventstore.DerivedUpdate{Put: days[3:4]}
		},
		"is missing": func(days []eventstore.Derived) eventstore.DerivedUpdate {
			return eventstore.DerivedUpdate{Delete: []eventstore.DerivedRange{{Series: days[3].Series, From: days[3].At, To: days[3].At}}}
		},
	} {
		store := newStore(t)
		reader := fleet.NewReader(store, 0, short)
		events := steadyPolls(240)
		load(t, store, events)
		must(t, reader.CatchUp(t.Context()))
		update := tamper(storedValues(t, store, "days/"))
		must(t, store.UpdateDerived(t.Context(), &update))
		if err := reader.Verify(t.Context()); !errors.Is(err, eventstore.ErrIndexDamaged) {
			t.Errorf("a period %s, and Verify gives %v", name, err)
		}

		c := &comparison{T: t, random: rand.New(rand.NewPCG(1, 1)), periodic: reader, whole: fleet.NewReader(store, 0, never)}
		c.compareAt(math.MaxInt64, events[len(events)-1].Newest())
		must(t, store.Rebuild(t.Context()))
		must(t, reader.CatchUp(t.Context()))
		must(t, reader.Verify(t.Context()))
	}
}

func TestTheCacheStaysWithinItsBytes(t *testing.T) {
	store := newStore(t)
	load(t, store, chaosEvents(rand.New(rand.NewPCG(3, 0)), 900))
	keptWithin := func(bytes int64) (kept int64) {
		f, err := fleet.NewReader(store, bytes, never).Present()
		must(t, err)
		pools, err := f.All()
		must(t, err)
		need := fleet.Need{Depth: history.Everything, To: event.Forever}
		for _, p := range pools {
			first, err := f.Fold(p, need)
			must(t, err)
			second, err := f.Fold(p, need)
			must(t, err)
			if first.History == second.History {
				kept += first.Bytes()
			}
		}
		return kept
	}
	all := keptWithin(1 << 30)
	if kept := keptWithin(all - 1); kept == 0 || kept >= all {
		t.Errorf("%d bytes are kept within %d", kept, all-1)
	}
}
