package acceptance

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"tidemark/eventstore/event"
	"tidemark/ingest"
	"tidemark/internal/simulate"
	"tidemark/projections/prune"
	"tidemark/test/harness"
)

// laterAnswers asks every table about the time from a moment on.
func laterAnswers(site *harness.Site, from, to time.Time) []string {
	var lines []string
	for _, window := range []string{" --from " + stamp(from), flagsOf(simulate.Period{From: from, To: to})} {
		for _, question := range []string{
			"pools", "sizes", "totals --step 1h", "nodes", "resizes", "durations --by pool", "usage --by pool,day", "usage --by job",
			"tasks", "jobs", "demand --step 1h", "findings", "quota", "coverage",
		} {
			lines = append(lines, site.Tables(question+window)...)
		}
	}
	return append(lines, site.Tables("state", "state --at "+stamp(from), "state --at "+stamp(to), "findings --status open")...)
}

// lossyWork returns the log and the polls of some jobs, with lines lost, and the time of the last.
func lossyWork(seed uint64, random *rand.Rand) (text string, end time.Time) {
	var lines []string
	for record := range (simulate.Work{Seed: seed, Pools: 2, Tasks: 900, JobTasks: 40, Start: epoch}).Log() {
		lines = append(lines, record.Text)
		if record.Ends != nil {
			lines = append(lines, record.Ends.Reply())
		}
		end = record.Logged
	}
	return strings.Join(slices.DeleteFunc(lines, func(string) bool { return random.IntN(10) == 0 }), "\n"), end
}

// quotaOf returns a poll of an account that may have so many cores.
func quotaOf(account string, cores int) string {
	return fmt.Sprintf(`{"id":%q,"type":"Microsoft.Batch/batchAccounts","properties":{"dedicatedCoreQuota":%d}}`, account, cores)
}

func momentIn(random *rand.Rand, from, to time.Time) time.Time {
	return from.Add(time.Duration(random.Int64N(int64(to.Sub(from))))).Truncate(time.Second)
}

// Pruning, twice, changes no answer about later time: not after a rebuild, nor when the same input is loaded again.
func TestSimulationOfPruning(t *testing.T) {
	const span = 6 * 24 * time.Hour
	demo := t.TempDir()
	harness.Must(t, simulate.WriteDemo(demo, epoch.Add(span)))
	eachSeed(t, func(t *testing.T, seed uint64) {
		random := rand.New(rand.NewPCG(seed, 5))
		gap := momentIn(random, epoch, epoch.Add(span))
		account := simulate.Account{
			Seed: seed, Name: "pruned", Period: fromEpoch(span), AutoscalePools: 2, FixedPools: 3, AutoPoolsPerDay: 3,
			Log: seed%3 != 0, LostShare: 0.05, LogGaps: []simulate.Period{{From: gap, To: gap.Add(9 * time.Hour)}},
			PollEvery: []time.Duration{15 * time.Minute, 0, time.Hour}[seed%3], PollSingly: seed%4 == 0,
		}
		work, workEnd := lossyWork(seed, random)
		site := harness.New(t)
		load := func() (accepted int64) {
			accepted += whole(account.Simulate()).loadInto(site).Accepted
			accepted += delivery{records: lossyLog(seed, span)}.loadInto(site).Accepted
			accepted += site.Load(work, ingest.Options{}).Accepted
			accepted += site.Load(quotaOf(simulate.BatchAccount("work", "team1"), 24), ingest.Options{At: stamp(epoch)}).Accepted
			if seed%2 == 0 {
				accepted += delivery{path: demo}.loadInto(site).Accepted
			}
			return accepted
		}
		load()
		first := momentIn(random, epoch.Add(workEnd.Sub(epoch)/2), workEnd)
		end := epoch.Add(span)
		for _, before := range []time.Time{first, momentIn(random, epoch.Add(span/2), end)} {
			before = slices.MaxFunc([]time.Time{before, first}, time.Time.Compare)
			to := before.Add(20 * time.Hour)
			want := laterAnswers(site, before, to)
			if site.Prune(before, false) == 0 && before != first {
				t.Error("nothing was pruned")
			}
			harness.Same(t, fmt.Sprint("pruned before ", before), laterAnswers(site, before, to), want)
			harness.Must(t, site.Store.Rebuild(t.Context()))
			accepted := load()
			if accepted != 0 {
				t.Errorf("%d events came back", accepted)
			}
			harness.Same(t, "rebuilt and loaded again", laterAnswers(site, before, to), want)
		}
	})
}

func TestSimulationOfPruningTasks(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		random := rand.New(rand.NewPCG(seed, 6))
		work, end := lossyWork(seed, random)
		site := harness.New(t)
		site.Load(work, ingest.Options{})
		sums := []string{"jobs", "usage --by pool,day", "usage --by job", "sizes", "resizes"}
		wantSums := site.Tables(sums...)
		middle := epoch.Add(end.Sub(epoch) / 2)
		for _, before := range []time.Time{momentIn(random, middle, end), end.Add(time.Hour).Truncate(time.Second)} {
			to := before.Add(time.Hour)
			want := laterAnswers(site, before, to)
			if site.Prune(before, true) == 0 && before.Before(end) {
				t.Error("nothing was pruned")
			}
			harness.Same(t, "later answers", laterAnswers(site, before, to), want)
			accepted := site.Load(work, ingest.Options{}).Accepted
			if accepted != 0 {
				t.Errorf("%d events came back", accepted)
			}
			harness.Same(t, "sums", site.Tables(sums...), wantSums)
		}
	})
}

func TestPruningForgetsPoolsThatAreLongGone(t *testing.T) {
	const span = 48 * time.Hour
	site := harness.New(t)
	account := simulate.Account{Seed: 1, Name: "gone", Period: fromEpoch(span), FixedPools: 2, AutoPoolsPerDay: 4, Log: true}
	whole(account.Simulate()).loadInto(site)
	before := site.Lines("state", "pool status size")
	want := slices.DeleteFunc(slices.Clone(before), func(line string) bool { return strings.Contains(line, " deleted ") })
	// The newest events stay, so another account must have later ones.
	later := simulate.Period{From: epoch.Add(40 * span), To: epoch.Add(41 * span)}
	whole(simulate.Account{Seed: 2, Name: "later", Period: later, FixedPools: 2, Log: true}.Simulate()).loadInto(site)
	site.Prune(later.From, false)
	if len(want) == len(before) {
		t.Fatal("no pool was deleted")
	}
	site.Expect("state --account gone", "pool status size", want...)
}

func TestPruningKeepsFewEventsOfALog(t *testing.T) {
	const span, pools = 30 * 24 * time.Hour, 10
	resizes := simulate.Fleet{Seed: 1, Events: 3000, Pools: pools, Start: epoch, Span: span}.Resizes()
	site := siteWith(t, delivery{records: recordsOf(simulate.Lines(resizes, 1))})
	plan, err := prune.Before(t.Context(), site.Store, event.TimeOf(epoch.Add(span/2)), false)
	harness.Must(t, err)
	if plan.Carried > 25*pools || plan.Gone.Count() < 1000 {
		t.Errorf("%d events go, and %d old ones stay", plan.Gone.Count(), plan.Carried)
	}
}
