package lake_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"tidemark/ingest"
	"tidemark/internal/simulate"
	"tidemark/projections/lake"
	"tidemark/test/harness"
)

// expectFresh exports again, and fails unless the lake then equals a new one.
func expectFresh(t *testing.T, site *harness.Site, dir, after string) lake.Result {
	t.Helper()
	result := export(site, dir)
	afresh := t.TempDir()
	export(site, afresh)
	if !slices.Equal(contents(t, dir), contents(t, afresh)) {
		t.Fatalf("after %s, the lake differs from a fresh one", after)
	}
	return result
}

// input is the text of one load.
type input struct {
	text    string
	options ingest.Options
}

// quietPool shows the same transition, which is months old, in every poll.
const quietPool = `{"id":"quiet","allocationState":"steady",` +
	`"allocationStateTransitionTime":"2025-11-20T00:00:00Z","currentDedicatedNodes":4}`

// cluster returns a poll of an Azure ML cluster. Its readings take their priority from whichever poll gives one.
func cluster(priority string) string {
	return fmt.Sprintf(`{"name":"gpu","vmPriority":%q,"allocationState":"Steady","currentNodeCount":1,"nodeStateCounts":{"idleNodeCount":1}}`,
		priority)
}

// inputsOf returns, in order of time, the polls and the log of an account around the turns of two months, and a few odd records.
func inputsOf(random *rand.Rand) []input {
	from := time.Date(2026, 1, 28, 0, 0, 0, 0, time.UTC)
	run := simulate.Account{
		Seed:       random.Uint64(),
		Name:       "render",
		Period:     simulate.Period{From: from, To: from.AddDate(0, 0, 36)},
		FixedPools: 3,
		Log:        true,
		LostShare:  0.1,
		PollEvery:  36 * time.Hour,
	}.Simulate()
	var inputs []input
	records := run.Records
	for _, poll := range run.Polls {
		var log strings.Builder
		for ; len(records) > 0 && records[0].Delivered.Before(poll.At); records = records[1:] {
			fmt.Fprintln(&log, records[0])
		}
		at := poll.At.Format(time.RFC3339)
		odd := []string{
			quietPool,
			quietPool,
			strings.Replace(quietPool, "quiet", "Quiet", 1),
			cluster(""),
			cluster(""),
			cluster("LowPriority"),
			`{"id":"undated","currentDedicated":0,"targetDedicated":1}`,
		}
		inputs = append(inputs,
			input{log.String(), ingest.Options{}},
			input{poll.String(), ingest.Options{At: at}},
			input{odd[random.IntN(len(odd))], ingest.Options{At: at, Account: "render"}},
		)
	}
	return inputs
}

// monthsOf returns, week by week, the log and the polls of an account whose pools go, lapse and come back, and whose feeds have gaps.
func monthsOf(random *rand.Rand) []input {
	const day, week = 24 * time.Hour, 7 * 24 * time.Hour
	from := time.Date(2026, 1, 20, 0, 0, 0, 0, time.UTC)
	someGap := func() []simulate.Period {
		start := from.Add(time.Duration(random.IntN(80)) * day)
		return []simulate.Period{{From: start, To: start.Add(time.Duration(random.IntN(40)) * day)}}
	}
	run := simulate.Account{
		Seed:       random.Uint64(),
		Name:       "render",
		Period:     simulate.Period{From: from, To: from.Add(14 * week)},
		FixedPools: 4,
		Log:        true,
		LostShare:  0.1,
		LogGaps:    someGap(),
		PollEvery:  week,
		PollGaps:   someGap(),
		PollSingly: random.IntN(2) == 0,
	}.Simulate()
	var inputs []input
	records, polls := run.Records, run.Polls
	for end := from.Add(week); len(records)+len(polls) > 0; end = end.Add(week) {
		for ; len(polls) > 0 && polls[0].At.Before(end); polls = polls[1:] {
			inputs = append(inputs, input{polls[0].String(), ingest.Options{At: polls[0].At.Format(time.RFC3339)}})
		}
		var log strings.Builder
		for ; len(records) > 0 && records[0].Delivered.Before(end); records = records[1:] {
			fmt.Fprintln(&log, records[0])
		}
		inputs = append(inputs, input{text: log.String()})
	}
	return inputs
}

// tasksOf returns the logs of some jobs that lie months apart, each cut in two, and the end of a run that spans months.
func tasksOf(random *rand.Rand) (inputs []input) {
	around := time.Date(2026, 1, 28, 0, 0, 0, 0, time.UTC)
	for _, days := range []int{-59, 3, 62} {
		var log strings.Builder
		start := around.AddDate(0, 0, days).Add(21 * time.Hour)
		_ = simulate.Work{Seed: random.Uint64(), Pools: 1, Tasks: 30, JobTasks: 8, Start: start}.Write(&log) // a Builder cannot fail
		text := log.String()
		middle := strings.LastIndexByte(text[:len(text)/2], '\n')
		inputs = append(inputs, input{text: text[:middle]}, input{text: text[middle:]})
	}
	return append(inputs, input{text: `{"jobId":"long","id":"a","nodeInfo":{"poolId":"work-0"},` +
		`"executionInfo":{"startTime":"2025-10-20T00:00:00Z","endTime":"2026-02-10T00:00:00Z"}}`})
}

func TestExportingAgainEqualsAfreshUnderLateEventsAndRetractions(t *testing.T) {
	for seed, inputs := range []func(*rand.Rand) []input{inputsOf, inputsOf, tasksOf, tasksOf, monthsOf, monthsOf} {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			site, dir := harness.New(t), t.TempDir()
			waiting := inputs(random)
			isShort := len(waiting) < 10
			var imports []int64
			for step := 0; len(waiting) > 0; step++ {
				next := 0
				if random.IntN(3) == 0 { // the inputs that it overtakes come late
					next = random.IntN(len(waiting))
				}
				summary := site.Load(waiting[next].text, waiting[next].options)
				waiting = slices.Delete(waiting, next, next+1)
				if summary.Accepted > 0 {
					imports = append(imports, summary.Import)
				}
				if len(imports) > 1 && random.IntN(6) == 0 {
					wrong := random.IntN(len(imports))
					_, err := site.Store.Retract(t.Context(), imports[wrong], "wrong")
					must(t, err)
					imports = slices.Delete(imports, wrong, wrong+1)
				}
				if len(imports) > 0 && (isShort || random.IntN(3) == 0) {
					expectFresh(t, site, dir, fmt.Sprint("step ", step))
				}
			}
		})
	}
}

func TestALabelFromAnotherMonthReachesTheLake(t *testing.T) {
	fullScope := simulate.BatchAccount("group", "render")
	for name, inputs := range map[string][2]input{
		"a fuller account": {
			{quietPool, ingest.Options{At: "2026-03-10", Account: "render"}},
			{quietPool, ingest.Options{At: "2026-05-10", Account: fullScope}},
		},
		"an earlier spelling": {
			{complete("web", "2026-03"), ingest.Options{}},
			{complete("Web", "2026-01"), ingest.Options{}},
		},
		"a priority": {
			{cluster(""), ingest.Options{At: "2026-03-01T00:01:00Z"}},
			{cluster("LowPriority"), ingest.Options{At: "2026-02-28T23:56:00Z"}},
		},
	} {
		site, dir := harness.New(t), t.TempDir()
		march := func() []string {
			return slices.Concat(contents(t, filepath.Join(dir, "events/month=2026-03")), contents(t, filepath.Join(dir, "nodes")))
		}
		site.Load(inputs[0].text, inputs[0].options)
		export(site, dir)
		before := march()
		site.Load(inputs[1].text, inputs[1].options)
		expectFresh(t, site, dir, name)
		if after := march(); !slices.ContainsFunc(before, func(file string) bool { return !slices.Contains(after, file) }) {
			t.Errorf("%s changed nothing in March", name)
		}
	}
}

// A file that is not read keeps whatever digest the manifest has for it.
func TestOneMorePollLeavesEarlierMonthsUnread(t *testing.T) {
	site, dir := harness.New(t), t.TempDir()
	site.Load(complete("quiet", "2025-11"), ingest.Options{})
	for at := time.Date(2025, 11, 25, 0, 0, 0, 0, time.UTC); at.Month() != time.January; at = at.AddDate(0, 0, 1) {
		site.Load(quietPool, ingest.Options{At: at.Format(time.DateOnly)})
	}
	export(site, dir)
	manifests, err := filepath.Glob(filepath.Join(dir, "_manifest-*"))
	must(t, err)
	text, err := os.ReadFile(manifests[0])
	must(t, err)
	must(t, os.WriteFile(manifests[0], []byte(strings.ReplaceAll(string(text), `"digest": "`, `"digest": "marked`)), 0o600))

	site.Load(quietPool, ingest.Options{At: "2026-01-01"})
	expectFresh(t, site, dir, "a poll")
	text, err = os.ReadFile(manifests[0])
	must(t, err)
	var manifest struct {
		Files map[string]struct{ Digest string }
	}
	must(t, json.Unmarshal(text, &manifest))
	var unread []string
	for name, file := range manifest.Files {
		if strings.HasPrefix(file.Digest, "marked") {
			unread = append(unread, path.Dir(name))
		}
	}
	slices.Sort(unread)
	want := []string{"events/month=2025-11", "events/month=2025-12", "resizes/month=2025-11", "sizes/month=2025-11"}
	harness.Same(t, "the unread files", unread, want)
}

func TestALakeOfADivergedBackupIsMadeRight(t *testing.T) {
	site, dir := harness.New(t), t.TempDir()
	site.Load(complete("a", "2026-01"), ingest.Options{})
	site.Close()
	copied, err := os.ReadFile(site.Path)
	must(t, err)
	site.Restart()
	site.Load(complete("b", "2026-02"), ingest.Options{})
	export(site, dir)

	path := filepath.Join(t.TempDir(), "restored.db")
	must(t, os.WriteFile(path, copied, 0o600))
	restored := harness.At(t, path)
	restored.Load(complete("c", "2026-03"), ingest.Options{})
	restored.Load(complete("d", "2026-04"), ingest.Options{})
	if result := expectFresh(t, restored, dir, "a restore"); result.Removed == 0 {
		t.Errorf("February's files stayed: %+v", result)
	}
}
