package acceptance

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/eventstore/price"
	"tidemark/ingest"
	"tidemark/ingest/labelfile"
	"tidemark/ingest/pricefile"
	"tidemark/test/harness"
)

// loadStatements takes a file of "labels" or of "prices".
func loadStatements(site *harness.Site, kind, text string) {
	site.Helper()
	if kind == "prices" {
		list, _, err := pricefile.Read(strings.NewReader(text))
		harness.Must(site, err)
		_, err = price.Append(site.Context(), site.Store, kind, "", list)
		harness.Must(site, err)
		return
	}
	rules, err := labelfile.Read(strings.NewReader(text))
	harness.Must(site, err)
	statements := eventstore.StatementImport[event.LabelRule]{Kind: event.Label, Documents: rules}
	_, err = eventstore.AppendStatements(site.Context(), site.Store, statements)
	harness.Must(site, err)
}

// loadRandomEstate loads three days of pools that change their sizes and teams, with tasks that do not always fit them.
// The days span the end of a month, and a change of Europe's clocks.
func loadRandomEstate(site *harness.Site, random *rand.Rand) {
	start := time.Date(2026, 3, 29, 0, 0, 0, 0, time.UTC)
	spell := func(seconds int) string { return start.Add(time.Duration(seconds) * time.Second).Format(time.RFC3339) }
	const hour, length = 3600, 76 * 3600
	team := func() string { return []string{"", "red", "blue"}[random.IntN(3)] }
	var lines []string
	add := func(at int, format string, args ...any) {
		lines = append(lines, spell(at)+" "+fmt.Sprintf(format, args...))
	}
	for _, pool := range []string{"polled", "logged", "slotless"} {
		if pool != "slotless" {
			add(0, "create %s /0 vm=standard_d4s_v3 slots=2", pool)
		}
		for at := random.IntN(hour); at < length; at += 60 + random.IntN(3*hour) {
			dedicated, spot := random.IntN(4), random.IntN(3)
			add(at+50, "complete %s %d+%d/%[2]d+%[4]d from=%[5]s", pool, dedicated, spot, spot+random.IntN(2), spell(at))
			if pool == "polled" && random.IntN(3) == 0 {
				add(at+55, "steady polled %d+%d/%[1]d+%[2]d vm=standard_d4s_v3 team=%s created=%s", dedicated, spot, team(), spell(0))
				add(at+56, "nodes polled running=%d spot_idle=%d", dedicated, spot)
			}
		}
		for job := range 4 {
			add(random.IntN(length), "job active %s %[1]s%d team=%s created=%s", pool, job, team(), spell(0))
		}
		for task := range 80 {
			from := random.IntN(length)
			add(from+random.IntN(2*hour), "task complete %s %[1]s%d/t%d from=%s node=n%d slots=%d",
				pool, random.IntN(5), task, spell(from), random.IntN(3), 1+random.IntN(2))
		}
	}
	loadLines(site, false, "--account main", lines, false)
	loadStatements(site, "labels", "pool,job,team\nlog*,,green\n,*4,gold\n")
	loadStatements(site, "prices", "pool,priority,price,from\n*,dedicated,1.5,\n*,spot,0.25,\npolled,dedicated,2,2026-03-30T10:07:00Z\n")
}

// sumsBy adds a column up for each value of another.
func sumsBy(rows []harness.Row, key, column string) map[string]float64 {
	sums := map[string]float64{}
	for _, row := range rows {
		value, _ := strconv.ParseFloat(row[column], 64) // null adds nothing
		sums[row[key]] += value
	}
	return sums
}

func expectSameSums(t *testing.T, what string, got, want map[string]float64) {
	t.Helper()
	for key, sum := range want {
		if math.Abs(got[key]-sum) > 1e-6 {
			t.Errorf("%s: %q has %v, want %v", what, key, got[key], sum)
		}
	}
}

func TestEveryGroupingAddsUpToTheSameTotal(t *testing.T) {
	columns := strings.Fields("node_hours node_hours_low node_hours_high dedicated_hours spot_hours idle_hours running_hours short_hours " +
		"slot_hours cost cost_low cost_high idle_cost dedicated_cost spot_cost unpriced_hours")
	groupings := []string{
		"system", "job", "label:team", "priority", "subscription,region", "vm_family", "pool,job,priority", "job,label:team,day",
		"pool,day --timezone Asia/Kathmandu", "job,week --timezone Europe/Berlin", "label:team,month --timezone America/Los_Angeles",
	}
	for seed := range uint64(4) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			site := harness.New(t)
			loadRandomEstate(site, rand.New(rand.NewPCG(seed, 2)))
			window := []string{"", " --from 2026-03-29T07:11:00Z --to 2026-03-31T23:52:00Z"}[seed%2]
			byPool, byJob := site.Ask("usage"+window), site.Ask("usage --by job"+window)
			if sumsBy(byJob, "job", "cost")["polled0"] == 0 {
				t.Fatal("a job has no cost")
			}
			for _, by := range groupings {
				rows := site.Ask("usage --by " + by + window)
				for _, column := range columns {
					expectSameSums(t, column+" by "+by, sumsBy(rows, "", column), sumsBy(byPool, "", column))
				}
				if strings.Contains(by, "job") {
					expectSameSums(t, "cost by "+by, sumsBy(rows, "job", "cost"), sumsBy(byJob, "job", "cost"))
				}
			}
			jobs := site.Ask("jobs" + window)
			for _, column := range []string{"cost", "slot_hours"} {
				expectSameSums(t, column+" of jobs", sumsBy(byJob, "job", column), sumsBy(jobs, "job", column))
			}
			byTeam := sumsBy(site.Ask("usage --by label:team"+window), "label_team", "cost")
			filtered := map[string]float64{}
			for team := range byTeam {
				filtered[team] = sumsBy(site.Ask("usage --label team="+team+window), "", "cost")[""]
			}
			expectSameSums(t, "cost with --label", filtered, byTeam)
		})
	}
}

// Stored sums are by the day in UTC, and must not serve where a zone's period ends within one.
func TestAZonesPeriodsEqualTheirWindows(t *testing.T) {
	site := harness.New(t)
	lines := repeated(t, []string{"2026-10-28T00:00:00Z steady web 3/3 since=2026-10-28T00:00:00Z every=50m until=2026-11-03T12:00:00Z"})
	loadLines(site, false, "", lines, false)
	site.Restart()
	// Havana has midnight twice on the first of November.
	site.Expect("usage --by pool,month --timezone America/Havana --from 2026-10-29 --to 2026-11-03", "month node_hours",
		"2026-10-01T00:00:00-04:00 216", "2026-11-01T00:00:00-04:00 147")
	site.Expect("usage --by pool,week --timezone +05:45 --from 2026-10-29 --to 2026-11-03", "week node_hours",
		"2026-10-26T00:00:00+05:45 288", "2026-11-02T00:00:00+05:45 72")
}

func TestOnlyAllowedMetadataIsStored(t *testing.T) {
	const items = `"metadata":[{"name":"CostCenter","value":"4711"},{"name":"Owner","value":"platform"},` +
		`{"name":"registry","value":"SECRET"},{"name":"project","value":"https://x.example/a?sig=SECRET"}]`
	const host = "https://main.westus.batch.azure.com"
	site := harness.New(t)
	site.Load(`{"id":"web","url":"`+host+`/pools/web","allocationState":"steady","currentDedicatedNodes":1,`+items+"}\n"+
		`{"id":"j","url":"`+host+`/jobs/j","state":"active",`+items+"}\n"+
		`{"operationName":"PoolCreateEvent","category":"ServiceLog","time":"2026-03-01T09:00:00Z",`+
		`"properties":{"id":"logged","vmSize":"small",`+items+"}}\n",
		ingest.Options{At: "2026-03-01T10:00:00Z", KeepLabel: "OWNER"})
	site.Expect("labels --pool web", "key value", "cost_center 4711", "owner platform", "project https://x.example/a")
	rows := site.Ask("events")
	for _, row := range rows {
		_, e, err := event.ParsePortable(row["fact"])
		harness.Must(t, err)
		stored := row["record"] + string(event.Encode(nil, &e))
		if strings.Contains(stored, "SECRET") || strings.Contains(stored, "registry") || !strings.Contains(row["record"], "4711") {
			t.Errorf("stored %q", stored)
		}
	}
	if len(rows) != 3 {
		t.Errorf("%d events, want 3", len(rows))
	}
}
