package acceptance

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"tidemark/eventstore/event"
	"tidemark/ingest"
	"tidemark/internal/simulate"
	"tidemark/projections"
	"tidemark/projections/autoscale/formula"
	"tidemark/test/harness"
)

// wasteful is a pool that asks for a node for each task.
func wasteful(seed uint64) simulate.Scaled {
	return simulate.Scaled{Seed: seed, Start: epoch, Days: 12, JobsADay: 5, JobTasks: 25, TasksPerNode: 1, Cap: 12}
}

func runScaled(t *testing.T, s simulate.Scaled) (log string, truth simulate.ScaledTruth) {
	var text strings.Builder
	truth, err := s.Write(&text)
	harness.Must(t, err)
	return text.String(), truth
}

func siteWithLog(t *testing.T, log string) *harness.Site {
	site := harness.New(t)
	site.Load(log, ingest.Options{})
	return site
}

var scaledPool = projections.Filter{Pools: []string{simulate.ScaledPool}}

// replayOf gives the rows of the pool's replay, with a candidate unless that is empty, and its notes.
func replayOf(site *harness.Site, candidate string) (rows []projections.ScenarioRow, notes string) {
	question := projections.ReplayQuestion{Filter: scaledPool}
	var err error
	if candidate != "" {
		question.Formula, err = formula.Compile(candidate)
		harness.Must(site, err)
	}
	answer, err := site.View().Replay(site.Context(), question)
	harness.Must(site, err)
	harness.Must(site, answer.Each(site.Context(), func(row *projections.ScenarioRow) { rows = append(rows, *row) }))
	return rows, strings.Join(answer.Notes(), "\n")
}

func adviceOf(site *harness.Site, maxWait *event.Duration) (rows []projections.AdviceRow, notes string) {
	answer, err := site.View().Advise(site.Context(), projections.AdviseQuestion{Filter: scaledPool, MaxWait: maxWait})
	harness.Must(site, err)
	harness.Must(site, answer.Each(site.Context(), func(row *projections.AdviceRow) { rows = append(rows, *row) }))
	return rows, strings.Join(answer.Notes(), "\n")
}

func expectNear(t *testing.T, what string, got, want, share float64) {
	t.Helper()
	if math.Abs(got-want) > share*want {
		t.Errorf("%s is %.1f, and not within %.1f%% of %.1f", what, got, 100*share, want)
	}
}

func expectNote(t *testing.T, notes, want string) {
	t.Helper()
	if !strings.Contains(notes, want) {
		t.Errorf("no note says %q:\n%s", want, notes)
	}
}

func TestReplayPredictsASecondRun(t *testing.T) {
	for seed := range uint64(2) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			first := wasteful(seed)
			second := first
			second.TasksPerNode = simulate.SlotsPerNode
			log, happened := runScaled(t, first)
			_, would := runScaled(t, second)

			rows, notes := replayOf(siteWithLog(t, log), second.Formula())
			expectNear(t, "actual", rows[0].NodeHours, happened.NodeHours, 0.005)
			expectNear(t, "current", rows[1].NodeHours, happened.NodeHours, 0.05)
			expectNear(t, "current's idle time", rows[1].IdleHours, rows[0].IdleHours, 0.15)
			expectNear(t, "candidate", rows[2].NodeHours, would.NodeHours, 0.1)
			expectNear(t, "candidate's wait", float64(rows[2].WaitMean/event.Second), would.Waited.Seconds()/float64(would.Started), 0.2)
			expectNote(t, notes, "reproduces 3,455 of the pool's 3,455 evaluations")
		})
	}
}

func TestReplayDoesNotDependOnTheOrderOfLoading(t *testing.T) {
	t.Parallel()
	scaled := wasteful(3)
	scaled.Days = 3
	log, _ := runScaled(t, scaled)
	lines := strings.SplitAfter(log, "\n")
	shuffle(rand.New(rand.NewPCG(1, 1)), lines)
	const columns = "scenario node_hours idle_hours resizes wait_mean_ms wait_p95_ms"
	siteWithLog(t, strings.Join(lines, "")).Expect("replay", columns, siteWithLog(t, log).Lines("replay", columns)...)
}

// without returns a log's other lines.
func without(log string, drop func(line string) bool) string {
	return strings.Join(slices.DeleteFunc(strings.SplitAfter(log, "\n"), drop), "")
}

func TestReplayOfAnImperfectFeed(t *testing.T) {
	t.Parallel()
	log, _ := runScaled(t, wasteful(4))
	random := rand.New(rand.NewPCG(1, 1))
	site := siteWithLog(t, without(log, func(line string) bool {
		isPoll := strings.Contains(line, "creationTime")
		return isPoll || strings.Contains(line, "2026-03-11T") || strings.Contains(line, "Create") || random.Float64() < 0.02
	}))
	rows, notes := replayOf(site, "")
	expectNear(t, "current", rows[1].NodeHours, rows[0].NodeHours, 0.1)
	if rows[0].Timed+rows[1].Timed > 0 {
		t.Error("there are waits, although no submission is known")
	}
	for _, want := range []string{"no known submission", "is left out of every scenario", "lack a start or an end", "nodes of 8 slots"} {
		expectNote(t, notes, want)
	}
	site.Expect("replay --from 2026-03-11T06:00Z --to 2026-03-11T07:00Z", "scenario")
	advice, notes := adviceOf(site, nil)
	if len(advice) > 0 {
		t.Error("there is advice without waits")
	}
	expectNote(t, notes, "have no known wait")
}

func TestReplayFollowsAChangeOfFormula(t *testing.T) {
	t.Parallel()
	before := wasteful(5)
	before.Days = 3
	after := before
	after.Seed = 6
	after.Start = before.Start.AddDate(0, 0, before.Days)
	after.TasksPerNode = simulate.SlotsPerNode
	first, _ := runScaled(t, before)
	second, _ := runScaled(t, after)
	rows, notes := replayOf(siteWithLog(t, first+strings.NewReplacer("job-", "later-", "node-", "other-").Replace(second)), "")
	expectNear(t, "current", rows[1].NodeHours, rows[0].NodeHours, 0.05)
	expectNote(t, notes, "it got its formula at 2026-03-04T00:00:00Z")
	if rows[1].Formula.String() != after.Formula() {
		t.Errorf("the formula is %s", rows[1].Formula)
	}
}

func TestAdvice(t *testing.T) {
	t.Parallel()
	scaled := wasteful(7)
	log, _ := runScaled(t, scaled)
	site := siteWithLog(t, log)
	rows, _ := adviceOf(site, nil)
	best := rows[0]
	current := rows[len(rows)-1]
	if best.Saving < 0.2 || float64(best.WaitP95) > 1.1*float64(current.WaitP95) || current.Scenario != projections.CurrentScenario {
		t.Errorf("%s saves %.2f, and tasks wait %s for %s", best.Summary, best.Saving, best.WaitP95, current.WaitP95)
	}
	if best.Since < event.TimeOf(scaled.Start.AddDate(0, 0, scaled.Days/2)) {
		t.Errorf("it is measured from %s", best.Since)
	}
	for _, row := range rows[:len(rows)-1] {
		result, err := row.Formula.NewEvaluator(0).Evaluate(formula.WithBacklog(1000, simulate.SlotsPerNode, row.Since))
		_, errIfNew := row.Formula.NewEvaluator(0).Evaluate(&formula.Pool{Now: row.Since})
		warnings := row.Formula.Warnings(simulate.SlotsPerNode, row.Since)
		if err != nil || errIfNew != nil || result.Nodes() != [2]int{scaled.Cap, 0} || warnings != nil {
			t.Errorf("%s\ngives %v, %v, %v, %v", row.Formula, result, err, errIfNew, warnings)
		}
	}

	patient := 3 * event.Hour
	cheaper, _ := adviceOf(site, &patient)
	if cheaper[0].NodeHours >= best.NodeHours || cheaper[0].WaitP95 > patient {
		t.Errorf("a longer wait gives %s", cheaper[0].Summary)
	}
	site.Expect("advise", "pool saving", simulate.ScaledPool+" "+strconv.FormatFloat(best.Saving, 'f', -1, 64))
}

func TestNoAdviceWhereTheModelIsWrong(t *testing.T) {
	t.Parallel()
	log, _ := runScaled(t, wasteful(8))
	rows, notes := adviceOf(siteWithLog(t, strings.ReplaceAll(log, "ceil(tasks / 1), 12)", "ceil(tasks / 1), 12) + 2")), nil)
	if len(rows) > 0 {
		t.Error("there is advice")
	}
	expectNote(t, notes, "from its actual node-hours, and advice needs 15% or less")
}
