package acceptance

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"tidemark/ingest"
	"tidemark/internal/harness"
	"tidemark/internal/simulate"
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
	}
}

func TestAnyOrderSplitAndRepetitionGivesTheSameTables(t *testing.T) {
	questions := []string{"pools", "state", "sizes", "resizes", "durations --by pool,direction,day"}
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
