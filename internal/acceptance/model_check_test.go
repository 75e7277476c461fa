package acceptance

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"tidemark/internal/harness"
	"tidemark/internal/simulate"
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
		if polled {
			checkState(site, m, at, sizeColumns, flags)
			continue
		}
		checkState(site, m, at, stateColumns, flags)
		site.Expect("durations --by system"+flagsOf(window)+flags, durationColumns, m.durations(window.From, window.To)...)
	}
}

// checkState compares the columns, which are the first of stateColumns.
func checkState(site *harness.Site, m model, at time.Time, columns, flags string) {
	site.Helper()
	want := m.stateAt(at)
	for i, line := range want {
		want[i] = strings.Join(strings.Fields(line)[:len(strings.Fields(columns))], " ")
	}
	site.Expect("state --at "+stamp(at)+flags, columns, want...)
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
