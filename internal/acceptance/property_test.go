package acceptance

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"tidemark/ingest"
	"tidemark/internal/harness"
	"tidemark/internal/simulate"
	"tidemark/projections"
)

var epoch = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

// lossyLog is a small fleet whose resizes crowd each other, and of which a tenth of the events are lost.
func lossyLog(seed uint64, span time.Duration) []simulate.Line {
	random := rand.New(rand.NewPCG(seed, 0))
	resizes := simulate.Fleet{Seed: seed, Events: 400, Pools: 5, Start: epoch, Span: span}.Resizes()
	return slices.DeleteFunc(simulate.Lines(resizes, seed), func(simulate.Line) bool { return random.IntN(10) == 0 })
}

func textOf(lines []simulate.Line) string {
	var text strings.Builder
	for _, line := range lines {
		fmt.Fprintln(&text, line)
	}
	return text.String()
}

func checkAgainstModel(site *harness.Site, m model, random *rand.Rand, span time.Duration, flags string) {
	site.Helper()
	someTime := func() time.Time { return epoch.Add(time.Duration(random.Int64N(int64(span)))).Truncate(time.Second) }
	site.Expect("resizes"+flags, resizeColumns, m.resizes()...)
	for range 3 {
		at := someTime()
		site.Expect("state --at "+stamp(at)+flags, stateColumns, m.stateAt(at)...)
		to := at.Add(span / 3)
		site.Expect("durations --by system --from "+stamp(at)+" --to "+stamp(to)+flags, durationColumns, m.durations(at, to)...)
		for _, by := range []string{"system", "day", "pool,week"} {
			var hours float64
			for _, row := range site.Ask("usage --by " + by + " --from " + stamp(at) + " --to " + stamp(to) + flags) {
				part, err := strconv.ParseFloat(row["node_hours"], 64)
				harness.Must(site, err)
				hours += part
			}
			if want := m.nodeHours(at, to); math.Abs(hours-want) > 1e-4 {
				site.Fatalf("usage by %s adds up to %f node-hours, want %f", by, hours, want)
			}
		}
	}
}

func TestAnyOrderSplitAndRepetitionGivesTheSameTables(t *testing.T) {
	questions := []string{"pools", "state", "sizes", "resizes", "durations --by pool,direction,day", "usage --by account,day", "findings"}
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 1))
			span := []time.Duration{time.Hour, 72 * time.Hour}[seed%2]
			lines := lossyLog(seed, span)
			plain := harness.New(t)
			plain.Load(textOf(lines), ingest.Options{})
			want := plain.Tables(questions...)

			mixed := slices.Concat(lines, lines[:random.IntN(len(lines))])
			random.Shuffle(len(mixed), func(i, j int) { mixed[i], mixed[j] = mixed[j], mixed[i] })
			site := harness.New(t)
			var accepted int64
			for len(mixed) > 0 {
				n := min(len(mixed), 1+random.IntN(1+int(seed)*10))
				accepted += site.Load(textOf(mixed[:n]), ingest.Options{}).Accepted
				mixed = mixed[n:]
				switch random.IntN(20) {
				case 0:
					site.Restart()
				case 1, 2:
					site.Ask("state") // fills the cache, which later loads must not leave stale
				}
			}
			if stored := int64(len(plain.Ask("events"))); accepted != stored {
				t.Errorf("accepted %d events, want %d", accepted, stored)
			}
			checkAgainstModel(site, modelOf(lines), random, span, "")
			harness.Same(t, "mixed", site.Tables(questions...), want)

			harness.Must(t, site.Store.Rebuild(t.Context()))
			site.Restart()
			harness.Same(t, "rebuilt", site.Tables(questions...), want)
		})
	}
}

// Loads overlap, and some are retracted. An event stands while any load that brought it does,
// and every earlier answer can be had again.
func TestAnswersDoNotDependOnWhatIsKeptInMemory(t *testing.T) {
	questions := []string{"state", "resizes", "durations --by system", "usage --by day", "sizes --pool *1", "findings"}
	lines := lossyLog(1, 72*time.Hour)
	for _, kept := range []int{0, len(lines) / 10, len(lines) / 3, len(lines) - 1} {
		site, whole := harness.New(t), harness.New(t)
		site.Reader = projections.NewReader(site.Store, projections.Config{KeepEvents: int64(kept)})
		for part := range slices.Chunk(lines, len(lines)/3) {
			site.Load(textOf(part), ingest.Options{})
			whole.Load(textOf(part), ingest.Options{})
			harness.Must(t, site.Reader.Warm(t.Context()))
			harness.Same(t, fmt.Sprint("with room for ", kept), site.Tables(questions...), whole.Tables(questions...))
		}
	}
}

func TestKnownAtGivesWhatTheStoreSaidThen(t *testing.T) {
	const span = 48 * time.Hour
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random, lines, site := rand.New(rand.NewPCG(seed, 2)), lossyLog(seed, span), harness.New(t)
			standing := map[int64][]simulate.Line{}
			type moment struct {
				knownAt string
				model   model
				tables  []string
			}
			var moments []moment
			questions := func(knownAt string) []string {
				return []string{"pools" + knownAt, "usage" + knownAt, "sizes --step 6h" + knownAt, "events" + knownAt}
			}
			for step := range 12 {
				var position int64
				if imports := slices.Sorted(maps.Keys(standing)); len(imports) > 0 && random.IntN(3) == 0 {
					id := imports[random.IntN(len(imports))]
					done, err := site.Store.Retract(t.Context(), id, "wrong")
					harness.Must(t, err)
					delete(standing, id)
					position = done.Position
				} else {
					from := random.IntN(len(lines) - 100)
					part := lines[from : from+1+random.IntN(100)]
					summary := site.Load(textOf(part), ingest.Options{})
					standing[summary.Import], position = part, summary.Position
				}
				m := moment{fmt.Sprint(" --known-at ", position), modelOf(slices.Concat(slices.Collect(maps.Values(standing))...)), site.Tables(questions("")...)}
				if step%2 == 0 {
					m.knownAt = " --known-at " + stamp(time.Now())
				}
				checkAgainstModel(site, m.model, random, span, "")
				moments = append(moments, m)
			}
			for _, m := range moments {
				checkAgainstModel(site, m.model, random, span, m.knownAt)
				harness.Same(t, m.knownAt, site.Tables(questions(m.knownAt)...), m.tables)
			}
			_, err := site.Store.Verify(t.Context(), nil)
			harness.Must(t, err)
		})
	}
}

// A log of several pieces and commits, checked against what the pools really did.
func TestEveryLoggedResizeIsRecovered(t *testing.T) {
	resizes := simulate.Fleet{Seed: 7, Events: 30_000, Pools: 60, Start: epoch, Span: 90 * 24 * time.Hour}.Resizes()
	site := harness.New(t)
	site.Load(textOf(simulate.Lines(resizes, 7)), ingest.Options{})

	var want []string
	for _, r := range resizes {
		from := fmt.Sprint(r.From.Dedicated)
		if r.StartLost {
			from = "-"
		}
		if !r.CompleteLost {
			want = append(want, fmt.Sprintf("%s %s %s %s %d %d", r.Name, stamp(r.Start), stamp(r.End), from, r.To.Dedicated, r.To.Spot))
		}
	}
	got := site.Lines("resizes --outcome succeeded,failed", "pool started_at ended_at from_dedicated to_dedicated to_spot")
	harness.Same(t, "resizes", slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
}
