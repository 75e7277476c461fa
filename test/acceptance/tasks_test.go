package acceptance

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"tidemark/ingest"
	"tidemark/internal/simulate"
	"tidemark/test/harness"
)

// jobTruth is what a job's tasks really add up to.
type jobTruth struct {
	tasks, failed    int
	slotHours, waits float64
}

// Whatever order the records come in and however often, jobs are exact. With lines lost they are never more than the truth.
func TestJobsAgainstTheTruth(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 1))
			lostShare := 0.1 * float64(seed%2)
			truths := map[string]*jobTruth{}
			var lines []string
			work := simulate.Work{Seed: seed, Pools: 2, Tasks: 900, JobTasks: 40, Start: epoch}
			for record := range work.Log() {
				lines = append(lines, record.Text)
				if record.Ends != nil {
					lines = append(lines, record.Ends.Reply())
					addToTruth(truths, record.Ends)
				}
			}
			lines = slices.DeleteFunc(lines, func(string) bool { return random.Float64() < lostShare })
			lines = append(lines, lines[:len(lines)/5]...)
			shuffle(random, lines)
			site := harness.New(t)
			for part := range slices.Chunk(lines, len(lines)/3) {
				site.Load(strings.Join(part, "\n"), ingest.Options{})
			}
			checkJobs(t, site.Ask("jobs"), truths, lostShare == 0)
		})
	}
}

func addToTruth(truths map[string]*jobTruth, task *simulate.Task) {
	truth := cmp.Or(truths[task.Job], &jobTruth{})
	truths[task.Job] = truth
	truth.tasks++
	truth.failed += task.ExitCode
	truth.waits += float64(task.Runs[0].Start.Sub(task.Submitted).Milliseconds())
	for _, run := range task.Runs {
		truth.slotHours += run.End.Sub(run.Start).Hours() * float64(task.Slots)
	}
}

func checkJobs(t *testing.T, rows []harness.Row, truths map[string]*jobTruth, isWhole bool) {
	if len(rows) == 0 || isWhole && len(rows) != len(truths) {
		t.Fatalf("%d jobs, want %d", len(rows), len(truths))
	}
	for _, row := range rows {
		truth := truths[row["job"]]
		want := map[string]float64{"tasks": float64(truth.tasks), "failed": float64(truth.failed), "slot_hours": truth.slotHours}
		if isWhole {
			want["unended"] = 0
			want["wait_mean_ms"] = math.Floor(truth.waits / float64(truth.tasks))
		}
		for column, value := range want {
			got, err := strconv.ParseFloat(row[column], 64)
			if err != nil || got > value+1e-6 || isWhole && got < value-1e-6 {
				t.Errorf("job %s has %s %q, and the truth is %v", row["job"], column, row[column], value)
			}
		}
	}
}
