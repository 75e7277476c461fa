package alert_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"tidemark/eventstore/event"
	"tidemark/ingest"
	"tidemark/internal/simulate"
	"tidemark/projections"
	"tidemark/projections/finding"
	"tidemark/test/harness"
)

// estate is the log and the polls of an account, and the tasks of two others, all with lines lost.
type estate struct {
	run   *simulate.Run
	tasks []simulate.WorkRecord
}

func newEstate(seed uint64, period simulate.Period, random *rand.Rand) estate {
	account := simulate.Account{
		Seed: seed, Name: "mixed", Period: period, AutoscalePools: 2, FixedPools: 3, AutoPoolsPerDay: 3,
		Log: seed%3 != 0, LostShare: 0.05, PollEvery: 30 * time.Minute,
	}
	tasks := slices.Collect(simulate.Work{Seed: seed, Pools: 2, Tasks: 1500, JobTasks: 20, Start: period.From}.Log())
	return estate{account.Simulate(), slices.DeleteFunc(tasks, func(simulate.WorkRecord) bool { return random.IntN(30) == 0 })}
}

// loadInto loads what was collected in a period.
func (e estate) loadInto(period simulate.Period, sites ...*harness.Site) {
	part := simulate.Run{
		Records: slices.DeleteFunc(slices.Clone(e.run.Records), func(r simulate.Record) bool { return !period.Contains(r.At) }),
		Polls:   slices.DeleteFunc(slices.Clone(e.run.Polls), func(p simulate.Poll) bool { return !period.Contains(p.At) }),
	}
	dir := sites[0].TempDir()
	harness.Must(sites[0], part.Write(dir))
	var tasks strings.Builder
	for _, record := range e.tasks {
		if period.Contains(record.Logged) {
			fmt.Fprintln(&tasks, record.WithReply())
		}
	}
	for _, site := range sites {
		site.LoadPath(dir, ingest.Options{At: "name"})
		site.Load(tasks.String(), ingest.Options{})
	}
}

// openAlerts is what a receiver makes of its messages: the kind and the pool of each open alert, by its id.
type openAlerts map[string]string

func (open openAlerts) take(tb testing.TB, m posted) {
	_, isOpen := open[m.ID]
	switch {
	case m.Status == "summary":
		for _, part := range m.Findings {
			open.take(tb, part)
		}
	case isOpen == (m.Status == "open"):
		tb.Fatalf("%s of %s is %s again, with the id %s", m.Kind, m.Pool, m.Status, m.ID)
	case isOpen:
		delete(open, m.ID)
	default:
		open[m.ID] = m.Kind + " " + m.Pool
	}
}

func (s *scene) openFindings() (lines []string) {
	view := s.View()
	view.Now = event.TimeOf(s.now)
	findings, err := view.Findings(projections.FindingsQuestion{Open: true})
	harness.Must(s, err)
	harness.Must(s, findings.Each(s.Context(), func(row *projections.FindingRow) { lines = append(lines, row.Name+" "+row.Pool) }))
	slices.Sort(lines)
	return lines
}

// awaitAgreement lets time pass until the receiver has the open findings. The clock may open one just before a minute ends.
func (s *scene) awaitAgreement(open openAlerts) {
	var got, want []string
	for range 3 {
		for _, body := range s.pass(time.Minute) {
			open.take(s, decode[posted](s, body))
		}
		got = slices.Sorted(maps.Values(open))
		want = s.openFindings()
		if slices.Equal(got, want) {
			return
		}
	}
	harness.Same(s, fmt.Sprint("the open alerts at ", s.now), got, want)
}

// A store collects logs, polls and tasks for some days, while it is pruned, erased from, rebuilt and restarted, and its receiver fails.
// The receiver must know the open findings, and the time that remains must be as in a store to which none of that happened.
func TestSimulationOfAlertsAndRemovals(t *testing.T) {
	const step, steps = 6 * time.Hour, 16
	harness.EachSeed(t, 1, func(t *testing.T, seed uint64) {
		random := rand.New(rand.NewPCG(seed, 7))
		collected := newEstate(seed, simulate.Period{From: noon, To: noon.Add(steps * step)}, random)
		plain := harness.New(t)
		s := newScene(t, "json")
		s.least = finding.Info
		s.restart()
		open := openAlerts{}
		horizon := noon
		for i, action := range random.Perm(steps) {
			from := noon.Add(time.Duration(i) * step)
			s.now = from.Add(step)
			collected.loadInto(simulate.Period{From: from, To: s.now}, s.Site, plain)
			switch action % 8 {
			case 0:
				mistake := s.Load(failing(fmt.Sprint("mistake-", i)), ingest.Options{Account: "lab"})
				s.awaitAgreement(open)
				s.EraseImport(mistake.Import)
				clear(open) // an erasure has all open findings announced anew
			case 1, 2:
				horizon = horizon.Add(time.Duration(random.Int64N(int64(s.now.Sub(horizon))))).Truncate(time.Second)
				s.Prune(horizon, random.IntN(3) == 0)
			case 3:
				harness.Must(t, s.Store.Rebuild(t.Context()))
			case 4:
				s.restart()
			case 5:
				s.answerWith(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) })
				s.pass(time.Minute)
				s.answerWith(nil)
			}
			s.awaitAgreement(open)
		}
		window := " --from " + horizon.Format(time.RFC3339)
		for _, question := range []string{"pools", "sizes", "resizes", "nodes", "coverage", "jobs", "demand", "usage --by job"} {
			harness.Same(t, question+window, s.Tables(question+window), plain.Tables(question+window))
		}
		const columns = "pool job task submitted_at started_at ended_at outcome"
		s.Expect("tasks"+window, columns, plain.Lines("tasks"+window, columns)...)
	})
}
