package acceptance

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"tidemark/ingest"
	"tidemark/internal/simulate"
	"tidemark/projections"
	"tidemark/test/harness"
)

var epoch = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

// lossyLog is a small fleet whose resizes crowd each other, and of which a tenth of the events are lost.
func lossyLog(seed uint64, span time.Duration) []simulate.Record {
	random := rand.New(rand.NewPCG(seed, 0))
	resizes := simulate.Fleet{Seed: seed, Events: 400, Pools: 5, Start: epoch, Span: span}.Resizes()
	return slices.DeleteFunc(recordsOf(simulate.Lines(resizes, seed)), func(simulate.Record) bool { return random.IntN(10) == 0 })
}

// fromEpoch returns the period of a lossyLog.
func fromEpoch(span time.Duration) simulate.Period {
	return simulate.Period{From: epoch, To: epoch.Add(span)}
}

func recordsOf(lines []simulate.Line) (records []simulate.Record) {
	for _, line := range lines {
		records = append(records, line.Record())
	}
	return records
}

func textOf(records []simulate.Record) string { return delivery{records: records}.log() }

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
			shuffle(random, mixed)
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
			stored := int64(len(plain.Ask("events")))
			if accepted != stored {
				t.Errorf("accepted %d events, want %d", accepted, stored)
			}
			checkAgainstModel(site, modelOf(delivery{records: lines}), random, fromEpoch(span), "")
			harness.Same(t, "mixed", site.Tables(questions...), want)

			harness.Must(t, site.Store.Rebuild(t.Context()))
			site.Restart()
			harness.Same(t, "rebuilt", site.Tables(questions...), want)
		})
	}
}

func TestAnswersDoNotDependOnWhatIsKeptInMemory(t *testing.T) {
	questions := []string{"state", "resizes", "durations --by system", "usage --by day", "sizes --pool *1", "findings"}
	lines := lossyLog(1, 72*time.Hour)
	for _, kept := range []int{0, len(lines) / 10, len(lines) / 3, len(lines) - 1} {
		site, roomy := harness.New(t), harness.New(t)
		site.Reader = projections.NewReader(site.Store, projections.Config{CacheBytes: 160 * int64(kept), Periods: harness.ShortPeriods})
		for part := range slices.Chunk(lines, len(lines)/3) {
			site.Load(textOf(part), ingest.Options{})
			roomy.Load(textOf(part), ingest.Options{})
			harness.Must(t, site.Reader.Warm(t.Context()))
			harness.Same(t, fmt.Sprint("with room for ", kept), site.Tables(questions...), roomy.Tables(questions...))
		}
	}
}

// Loads overlap, and some are retracted. An event stands while any load that brought it does,
// and every earlier answer can be had again.
func TestKnownAtGivesWhatTheStoreSaidThen(t *testing.T) {
	const span = 48 * time.Hour
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 2))
			lines := lossyLog(seed, span)
			site := harness.New(t)
			standing := map[int64]delivery{}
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
				imports := slices.Sorted(maps.Keys(standing))
				if len(imports) > 0 && random.IntN(3) == 0 {
					id := imports[random.IntN(len(imports))]
					done, err := site.Store.Retract(t.Context(), id, "wrong")
					harness.Must(t, err)
					delete(standing, id)
					position = done.Position
				} else {
					from := random.IntN(len(lines) - 100)
					part := lines[from : from+1+random.IntN(100)]
					summary := site.Load(textOf(part), ingest.Options{})
					standing[summary.Import] = delivery{records: part}
					position = summary.Position
				}
				m := moment{fmt.Sprint(" --known-at ", position), modelOf(inOrder(standing)...), site.Tables(questions("")...)}
				if step%2 == 0 {
					m.knownAt = " --known-at " + stamp(time.Now())
				}
				checkAgainstModel(site, m.model, random, fromEpoch(span), "")
				moments = append(moments, m)
			}
			for _, m := range moments {
				checkAgainstModel(site, m.model, random, fromEpoch(span), m.knownAt)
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
	site.Load(textOf(recordsOf(simulate.Lines(resizes, 7))), ingest.Options{})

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
