package acceptance

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"tidemark/internal/simulate"
	"tidemark/test/harness"
)

var monday = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)

// hoursOfWeek returns a period by its hours after monday.
func hoursOfWeek(from, to int) simulate.Period {
	return simulate.Period{From: monday.Add(time.Duration(from) * time.Hour), To: monday.Add(time.Duration(to) * time.Hour)}
}

// smallAccount has every kind of pool for three days, and no feed yet.
func smallAccount(seed uint64) simulate.Account {
	return simulate.Account{Seed: seed, Name: "small", Period: hoursOfWeek(0, 72), AutoscalePools: 3, FixedPools: 5, AutoPoolsPerDay: 6}
}

// collections are the ways in which smallAccount is collected with faults. With both feeds, their gaps partly overlap.
var collections = map[string]func(a *simulate.Account){
	"log":   withLog,
	"polls": withPolls,
	"both": func(a *simulate.Account) {
		withLog(a)
		withPolls(a)
	},
	"single polls": func(a *simulate.Account) {
		withPolls(a)
		a.PollSingly = true
	},
}

func withLog(a *simulate.Account) {
	a.Log = true
	a.LostShare = 0.04
	a.LogGaps = []simulate.Period{hoursOfWeek(30, 42)}
}

func withPolls(a *simulate.Account) {
	a.PollEvery = 15 * time.Minute
	a.PollGaps = []simulate.Period{hoursOfWeek(36, 47)}
}

// eachCollection runs a test for each seed and each of the collections.
func eachCollection(t *testing.T, test func(t *testing.T, run *simulate.Run, random *rand.Rand)) {
	for name, collect := range collections {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			eachSeed(t, func(t *testing.T, seed uint64) {
				account := smallAccount(seed)
				collect(&account)
				test(t, account.Simulate(), rand.New(rand.NewPCG(seed, 4)))
			})
		})
	}
}

// checkBounds holds a row of usage to the truth. The low bound may count confirmed time in a gap, so it is held to the whole period.
func checkBounds(t *testing.T, what string, row harness.Row, truth simulate.Truth, run *simulate.Run, period simulate.Period) {
	t.Helper()
	low, hours, high := number(t, row, "node_hours_low"), number(t, row, "node_hours"), number(t, row, "node_hours_high")
	all, covered := truth.NodeHours(period), truth.NodeHours(run.Covered(period)...)
	if low > all+tolerance || high < covered-tolerance || low > hours+tolerance || high < hours-tolerance {
		t.Errorf("%s: %.3f node-hours, from %.3f to %.3f; the truth is %.3f, and %.3f in the covered time",
			what, hours, low, high, all, covered)
	}
}

func TestSimulationTruthLiesWithinTheBounds(t *testing.T) {
	eachCollection(t, func(t *testing.T, run *simulate.Run, _ *rand.Rand) {
		site, truth := siteWith(t, whole(run)), run.Knowable()
		accounts := site.Ask("usage --by account" + flagsOf(run.Period))
		days := site.Ask("usage --by day" + flagsOf(run.Period))
		if len(accounts) != 1 || len(days) != 3 {
			t.Fatalf("got %d accounts and %d days, want 1 and 3", len(accounts), len(days))
		}
		checkBounds(t, "the account", accounts[0], truth, run, run.Period)
		for i, row := range days {
			checkBounds(t, row["day"], row, truth, run, hoursOfWeek(24*i, 24*i+24))
		}

		// In a sum, one pool's slack could hide another's error.
		for _, row := range site.Ask("usage --by pool" + flagsOf(run.Period)) {
			own := slices.DeleteFunc(slices.Clone(truth), func(level simulate.Level) bool { return level.Pool != row["pool"] })
			checkBounds(t, row["pool"], row, own, run, run.Period)
		}
	})
}

// Bounds are easily met by being wide. Here nothing is left out of the truth.
func TestSimulationUsageIsCloseWhereThereIsNoGap(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		for _, c := range []struct {
			log   bool
			error float64
		}{{true, 0.02}, {false, 0.04}} {
			account := smallAccount(seed)
			account.Log = c.log
			account.LostShare = 0.01
			account.PollEvery = 10 * time.Minute
			run := account.Simulate()
			site, truth := siteWith(t, whole(run)), run.Truth().NodeHours(run.Period)
			row := site.Ask("usage --by account" + flagsOf(run.Period))[0]
			width := number(t, row, "node_hours_high") - number(t, row, "node_hours_low")
			if math.Abs(number(t, row, "node_hours")-truth) > c.error*truth || width > 5*c.error*truth || number(t, row, "covered") < 0.99 {
				t.Errorf("with log %t: the truth is %.1f, got %s", c.log, truth,
					row.Pick("node_hours", "node_hours_low", "node_hours_high", "covered"))
			}
			checkNoSilence(site, fmt.Sprint("with log ", c.log))
		}
	})
}

// checkNoSilence fails if any feed had a gap or any pool lapsed.
func checkNoSilence(site *harness.Site, what string) {
	site.Helper()
	harness.Same(site, what+" coverage", slices.Compact(site.Lines("coverage", "status")), []string{"covered"})
	for _, row := range site.Ask("sizes") {
		if row["status"] == "unknown" {
			site.Fatalf("%s: a pool lapsed: %v", what, row)
		}
	}
	site.Expect("findings --kind unconfirmed,collection_gap", "pool kind")
}

func TestSimulationAWholeLogHasNoGapAndNoLapse(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		account := smallAccount(seed)
		account.Period = hoursOfWeek(0, 14*24)
		account.Log = true
		checkNoSilence(siteWith(t, whole(account.Simulate())), "the log")
	})
}

func TestSimulationCoverageDatesTheGaps(t *testing.T) {
	eachCollection(t, func(t *testing.T, run *simulate.Run, _ *rand.Rand) {
		site := siteWith(t, whole(run))
		var want []string
		for name, feed := range map[string]simulate.Feed{"log": run.LogFeed(), "polls": run.PollFeed()} {
			for _, gap := range feed.Gaps {
				since, until := gap.From.Truncate(time.Millisecond), gap.To.Truncate(time.Millisecond)
				want = append(want, fmt.Sprintf("%s %s %s", name, stamp(since), stamp(until)))
			}
		}
		var got []string
		for _, row := range site.Ask("coverage" + flagsOf(run.Period)) {
			if row["status"] == "gap" {
				got = append(got, row.Pick("feed", "since", "until"))
			}
		}
		harness.Same(t, "gaps", got, slices.Sorted(slices.Values(want)))
		site.Expect("findings --kind collection_gap", "pool", "-")

		var share float64
		for _, period := range run.Covered(run.Period) {
			share += period.To.Sub(period.From).Hours() / run.Period.To.Sub(run.Period.From).Hours()
		}
		// This pool's evaluations give its target throughout. Of some others, a log with a gap may give nothing.
		pool := number(t, site.Ask("usage --pool scaling-0" + flagsOf(run.Period))[0], "covered")
		account := number(t, site.Ask("usage --by account" + flagsOf(run.Period))[0], "covered")
		if math.Abs(pool-share) > 0.005 || account > pool || !run.Log && account < share-0.02 {
			t.Errorf("covered is %.4f for a pool and %.4f for the account, want %.4f", pool, account, share)
		}
	})
}

func TestSimulationNightsAndWeekendsAreNoGaps(t *testing.T) {
	zones := []string{"Pacific/Auckland", "Asia/Kolkata", "Europe/Berlin", "America/New_York", "America/Los_Angeles"}
	eachSeed(t, func(t *testing.T, seed uint64) {
		random := rand.New(rand.NewPCG(seed, 5))
		for weekday := range 7 {
			zone, err := time.LoadLocation(zones[random.IntN(len(zones))])
			harness.Must(t, err)
			start := 24*weekday + random.IntN(24)
			account := simulate.Account{
				Seed: random.Uint64(), Name: "office", Period: hoursOfWeek(start, start+17*24),
				FixedPools: 6, AutoPoolsPerDay: 10, Office: zone, Log: true,
			}
			where := fmt.Sprintf("in %s from %s", zone, account.Period.From.Format(time.RFC1123))
			checkNoSilence(siteWith(t, whole(account.Simulate())), where)
		}
	})
}

// resizesBetweenPolls spells those that a steady pool shows only by a new size and a new transition time.
func resizesBetweenPolls(run *simulate.Run) (resizes []string) {
	last := map[*simulate.Life]simulate.Reply{}
	for _, p := range run.Polls {
		for _, reply := range p.Replies {
			before, known := last[reply.Life]
			if known && !before.Resizing && !reply.Resizing && before.Current.Total() != reply.Current.Total() {
				resizes = append(resizes, fmt.Sprintf("%s - %s %d", reply.Name, stamp(reply.Transition), reply.Current.Total()))
			}
			last[reply.Life] = reply
		}
	}
	return resizes
}

func TestSimulationResizesBetweenPollsRaiseNoFindings(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		account := smallAccount(seed)
		account.PollEvery = 15 * time.Minute
		run := account.Simulate()
		site := siteWith(t, whole(run))
		got, want := site.Lines("resizes", "pool started_at ended_at to"), resizesBetweenPolls(run)
		if len(want) == 0 {
			t.Fatal("no resize fell between two polls")
		}
		for _, resize := range want {
			if !slices.Contains(got, resize) {
				t.Errorf("resizes lacks %s", resize)
			}
		}
		site.Expect("findings --kind unexplained_change,missing_start,missing_complete,stuck,state_sum_mismatch", "pool kind message")
	})
}

func TestSimulationOnePollADayCoversLittle(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		account := smallAccount(seed)
		account.Period = hoursOfWeek(0, 14*24)
		account.PollEvery = oneDay
		row := siteWith(t, whole(account.Simulate())).Ask("usage --by account" + flagsOf(account.Period))[0]
		if number(t, row, "covered") > 0.2 || number(t, row, "assumed_hours") == 0 {
			t.Errorf("got %s", row.Pick("node_hours", "assumed_hours", "covered"))
		}
	})
}

// dropReplies makes a poll now and then lack a pool that is still there.
func dropReplies(run *simulate.Run, random *rand.Rand) {
	for i, p := range run.Polls {
		run.Polls[i].Replies = slices.DeleteFunc(p.Replies, func(simulate.Reply) bool { return random.IntN(200) == 0 })
	}
}

func TestSimulationSilenceIsAsTheModelSays(t *testing.T) {
	eachCollection(t, func(t *testing.T, run *simulate.Run, random *rand.Rand) {
		dropReplies(run, random)
		site, m := siteWith(t, whole(run)), modelOf(whole(run))
		checkUsage(site, m, run.Period, "")
		checkAgainstModel(site, m, random, run.Period, "")
	})
}

// everyAnswer has a question for each table that silence bears on.
var everyAnswer = []string{
	"pools", "state", "sizes", "resizes", "coverage", "totals --step 6h", "durations --by pool,direction", "usage --by pool,day", "findings",
}

// split cuts a run into loads of at most n records or n/10 polls, in its order.
func split(run *simulate.Run, n int) (loads []delivery) {
	for records := range slices.Chunk(run.Records, n) {
		loads = append(loads, delivery{records: records})
	}
	for polls := range slices.Chunk(run.Polls, n/10) {
		loads = append(loads, delivery{polls: polls})
	}
	return loads
}

func TestSimulationSilenceDoesNotDependOnOrderOrSplit(t *testing.T) {
	eachCollection(t, func(t *testing.T, run *simulate.Run, random *rand.Rand) {
		want := siteWith(t, whole(run)).Tables(everyAnswer...)
		shuffle(random, run.Records)
		shuffle(random, run.Polls)
		loads := split(run, 300+random.IntN(500))
		loads = append(loads, loads[random.IntN(len(loads))])
		shuffle(random, loads)
		site := harness.New(t)
		for _, load := range loads {
			load.loadInto(site)
			site.Ask("state") // fills the cache, which a load for another pool can make stale
		}
		harness.Same(t, "mixed", site.Tables(everyAnswer...), want)
	})
}

// overlappingLoads cuts a run up and repeats some stretches of its log. A third of the log's loads have undated starts.
func overlappingLoads(run *simulate.Run, random *rand.Rand) []delivery {
	loads := split(run, 500)
	for range min(3, len(run.Records)) {
		again := delivery{records: run.Records[random.IntN(len(run.Records)-200):][:200]}
		loads = slices.Insert(loads, random.IntN(len(loads)+1), again)
	}
	for i := range loads {
		loads[i].undated = len(loads[i].records) > 0 && random.IntN(3) == 0
	}
	return loads
}

func TestSimulationARetractedLoadLeavesNoTrace(t *testing.T) {
	eachCollection(t, func(t *testing.T, run *simulate.Run, random *rand.Rand) {
		site, standing := harness.New(t), map[int64]delivery{}
		for _, load := range overlappingLoads(run, random) {
			standing[load.loadInto(site).Import] = load
		}
		for range 2 {
			site.Ask("state") // fills the cache
			id := slices.Sorted(maps.Keys(standing))[random.IntN(len(standing))]
			_, err := site.Store.Retract(t.Context(), id, "simulated")
			harness.Must(t, err)
			delete(standing, id)
		}
		harness.Same(t, "retracted", site.Tables(everyAnswer...), siteWith(t, inOrder(standing)...).Tables(everyAnswer...))
	})
}

func TestSimulationUndatedStartsAreAsTheModelSays(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		random, account := rand.New(rand.NewPCG(seed, 6)), smallAccount(seed)
		withLog(&account)
		loads := overlappingLoads(account.Simulate(), random)
		loads[random.IntN(len(loads))].undated = true
		checkAgainstModel(siteWith(t, loads...), modelOf(loads...), random, account.Period, "")
	})
}
