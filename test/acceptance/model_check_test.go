package acceptance

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"tidemark/internal/simulate"
	"tidemark/test/harness"
)

// tolerance allows for the rounding of hours in a sum of rows.
const tolerance = 1e-3

// checkAgainstModel compares state and usage at some times in a period and, if the model has no polls, also resizes and durations.
func checkAgainstModel(site *harness.Site, m model, random *rand.Rand, period simulate.Period, flags string) {
	site.Helper()
	polled := slices.ContainsFunc(m.pools, func(p *modelPool) bool { return len(p.scope.polls.records) > 0 })
	if !polled {
		site.Expect("resizes"+flags, resizeColumns, m.resizes()...)
	}
	span := period.To.Sub(period.From)
	for range 3 {
		at := period.From.Add(time.Duration(random.Int64N(int64(span)))).Truncate(time.Second)
		window := simulate.Period{From: at, To: at.Add(span / 3)}
		checkUsage(site, m, window, flags)
		checkState(site, m, at, !polled, flags)
		if !polled {
			site.Expect("durations --by system"+flagsOf(window)+flags, durationColumns, m.durations(window.From, window.To)...)
		}
	}
}

// checkState can leave out the targets, since the model does not read the evaluations that polls carry.
func checkState(site *harness.Site, m model, at time.Time, withTargets bool, flags string) {
	site.Helper()
	spell := func(pool string, s state) string {
		if !withTargets {
			s.target = nil
		}
		return fmt.Sprintf("%s is %q with size %v, target %v", pool, s.status, s.size, s.target)
	}
	var got, want []string
	for _, row := range site.Ask("state --at " + stamp(at) + flags) {
		s := state{status: row["status"], size: nodesOf(site, row, "size", "spot"), target: nodesOf(site, row, "target", "target_spot")}
		got = append(got, spell(row["pool"], s)+", last size "+row["last_size"])
	}
	for pool, s := range m.stateAt(at) {
		line := spell(pool, s) + ", last size "
		if s.lastSize != nil {
			line += fmt.Sprint(s.lastSize.Total())
		}
		want = append(want, line)
	}
	harness.Same(site, "state --at "+stamp(at)+flags, slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
}

// nodesOf reads a size from its columns, or nil if it is null.
func nodesOf(site *harness.Site, row harness.Row, total, spot string) *simulate.Nodes {
	if row[total] == "" {
		return nil
	}
	return &simulate.Nodes{Dedicated: int(number(site, row, total) - number(site, row, spot)), Spot: int(number(site, row, spot))}
}

func checkUsage(site *harness.Site, m model, window simulate.Period, flags string) {
	site.Helper()
	compare := func(what string, rows []harness.Row, want hours) {
		site.Helper()
		var got hours
		for _, row := range rows {
			got.nodeHours += number(site, row, "node_hours")
			got.assumed += number(site, row, "assumed_hours")
		}
		if math.Abs(got.nodeHours-want.nodeHours) > tolerance || math.Abs(got.assumed-want.assumed) > tolerance {
			site.Fatalf("usage%s%s, %s: got %+v, want %+v", flagsOf(window), flags, what, got, want)
		}
	}
	byPool := map[string][]harness.Row{}
	for _, row := range site.Ask("usage --by pool,week" + flagsOf(window) + flags) {
		byPool[row["pool"]] = append(byPool[row["pool"]], row)
	}
	var total hours
	for name, want := range m.usage(window) {
		compare(name, byPool[name], want)
		total.nodeHours += want.nodeHours
		total.assumed += want.assumed
	}
	for _, by := range []string{"system", "day"} {
		compare("by "+by, site.Ask("usage --by "+by+flagsOf(window)+flags), total)
	}
}
