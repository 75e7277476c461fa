package ingest_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hamba/avro/v2/ocf"

	"tidemark/ingest"
	"tidemark/test/harness"
)

// startsAt is a portal export with one start event at each time.
func startsAt(zone string, times ...string) string {
	const columns = "OperationName,id_s,id_g,currentDedicatedNodes_d,targetDedicatedNodes_d,startTime_s,endTime_s"
	lines := []string{`"TimeGenerated [` + zone + `]",` + columns}
	for i, at := range times {
		lines = append(lines, fmt.Sprintf(`"%s",PoolResizeStartEvent,None,p%d,0,1,,`, at, i))
	}
	return asLines(lines)
}

func TestDatesAreSettledOrRefused(t *testing.T) {
	const march4, april3 = "2026-03-04T21:48:01.956Z", "2026-04-03T21:48:01.956Z"
	const doubtful = "3/4/2026, 9:48:01.956 PM"
	padding := slices.Repeat([]string{doubtful}, 20_000) // puts the settling date in a later piece
	for name, test := range map[string]struct {
		input   string
		options ingest.Options
		want    string // the first pool's time, or a part of the refusal
	}{
		"unsettled":        {input: startsAt("UTC", doubtful), want: "--date-order"},
		"by a flag":        {startsAt("UTC", doubtful), ingest.Options{DateOrder: "dmy"}, april3},
		"by a later month": {input: startsAt("UTC", doubtful, "3/13/2026, 1:00:00 AM"), want: march4},
		"by a later day":   {input: startsAt("UTC", append(padding, "13/3/2026, 01:00:00")...), want: april3},
		"by an end time": {
			input: startsAt("UTC", doubtful) +
				`"3/4/2026, 9:50:00 PM",PoolResizeCompleteEvent,z,,1,1,2026-04-03 21:48:00,2026-04-03 21:49:59` + "\n",
			want: april3,
		},
		"contradicted":       {input: startsAt("UTC", doubtful, "13/3/2026 1:00", "3/13/2026 1:00"), want: "--date-order"},
		"against the flag":   {startsAt("UTC", "13/3/2026 1:00"), ingest.Options{DateOrder: "mdy"}, "the other way round"},
		"the same both":      {input: startsAt("UTC", "4/4/26 12:05 am"), want: "2026-04-04T00:05:00Z"},
		"dots":               {input: startsAt("UTC", "03.04.2026, 21:48:01,956"), want: april3},
		"a month's name":     {input: startsAt("UTC", "Wed, March 4, 2026 9:48:01.956\u202fPM"), want: march4},
		"year first":         {input: startsAt("UTC", "2026/3/4 21:48:01.956"), want: march4},
		"local":              {input: startsAt("Local Time", "2026-03-04 22:48:01.956"), want: "--timezone"},
		"local with zone":    {startsAt("Local Time", "2026-04-03 23:48:01.956"), ingest.Options{Timezone: "Europe/Berlin"}, april3},
		"local offset":       {startsAt("Local Time", "2026-03-04 16:48:01.956"), ingest.Options{Timezone: "-05:00"}, march4},
		"clocks go back":     {startsAt("Local Time", "2026-10-25 02:30:00"), ingest.Options{Timezone: "Europe/Berlin"}, "came twice"},
		"a placeholder":      {input: startsAt("UTC", "0001-01-01T00:00:00Z"), want: "year outside the range 1971 to 9998: it stands for a time"},
		".NET's least":       {input: startsAt("UTC", "/Date(-62135596800000)/"), want: "never set"},
		"a year too early":   {input: startsAt("Local Time", "3/13/1926 1:00"), want: "year outside the range"},
		"a year too late":    {input: startsAt("UTC", "9999-01-01T00:00:00Z"), want: "year outside the range"},
		"a five-digit year":  {input: startsAt("UTC", "20260-03-04T21:48:01Z"), want: "year outside the range"},
		"nanoseconds as ms":  {input: startsAt("UTC", "/Date(177266088195600000)/"), want: "year outside the range"},
		"no such offset":     {input: startsAt("UTC", "3/13/2026 1:00 +9999"), want: "not a readable time"},
		"no such day":        {input: startsAt("UTC", "2026-02-30T00:00:00Z"), want: "not a readable time"},
		"a clock with dots":  {input: startsAt("UTC", "4.3.2026 21.48.01"), want: "2026-03-04T21:48:01Z"},
		"a clock with units": {input: startsAt("UTC", "2026-03-04 21 h 48 min 01 s"), want: "2026-03-04T21:48:01Z"},
		"a Korean afternoon": {input: startsAt("UTC", "2026. 3. 4. 오후 9:48:01"), want: "2026-03-04T21:48:01Z"},
		"a Chinese midnight": {input: startsAt("UTC", "2026/3/4 上午12:48:01"), want: "2026-03-04T00:48:01Z"},
	} {
		site := harness.New(t)
		got := fmt.Sprint(site.Load(test.input, test.options).Rejections)
		rows := site.Ask("resizes --pool p0")
		if len(rows) > 0 {
			got = rows[0]["started_at"]
		}
		if !strings.Contains(got, test.want) {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

const nodeCounts = `{"poolId":"web","dedicated":{"idle":1}}`

func nodeCountsOf(pool string) string { return strings.Replace(nodeCounts, "web", pool, 1) }

func writeFiles(tb testing.TB, files map[string]string) string {
	dir := tb.TempDir()
	for name, content := range files {
		harness.Must(tb, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		harness.Must(tb, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return dir
}

func TestNoTimeIsInvented(t *testing.T) {
	dir := writeFiles(t, map[string]string{
		"20260301T031000Z.json": nodeCounts,
		"2026-03-01_04-10.json": nodeCounts,
		"2026-03-01.json":       nodeCounts,
	})
	site := harness.New(t)
	if s := site.LoadPath(dir, ingest.Options{}); s.Rejected != 3 || !strings.Contains(s.Rejections[0].Cause, "--at") {
		t.Errorf("without a time: %+v", s)
	}
	if s := site.LoadPath(dir, ingest.Options{At: "name"}); s.Rejected != 1 || !strings.Contains(s.Rejections[0].Cause, "name holds no time") {
		t.Errorf("by name: %+v", s)
	}
	file, modified := filepath.Join(dir, "2026-03-01.json"), time.Date(2026, 3, 1, 5, 10, 0, 0, time.UTC)
	harness.Must(t, os.Chtimes(file, modified, modified))
	site.LoadPath(file, ingest.Options{At: "mtime"})
	site.Expect("nodes", "at", "2026-03-01T03:10:00Z", "2026-03-01T04:10:00Z", "2026-03-01T05:10:00Z")

	before := time.Now().Truncate(time.Microsecond)
	site.Pipe(nodeCounts, ingest.Options{Pool: "ignored"})
	at := must(time.Parse(time.RFC3339, site.Ask("state --pool web")[0]["nodes_at"]))
	if at.Before(before) || at.After(time.Now()) {
		t.Errorf("a piped poll dates from %s", at)
	}
}

func TestAPollsYearMustBeInRange(t *testing.T) {
	const want = "has a year outside the range 1971 to 9998"
	err := ingest.Options{At: "1926-03-01"}.Check()
	if !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("--at gives %v", err)
	}
	s := harness.New(t).LoadPath(writeFiles(t, map[string]string{"10260301T031000Z.json": nodeCounts}), ingest.Options{At: "name"})
	if s.Rejected != 1 || !strings.Contains(s.Rejections[0].Cause, want) {
		t.Errorf("by name: %+v", s)
	}
}

func TestAMixedFolder(t *testing.T) {
	capture := asCapture([]string{complete(4)}, ocf.Null)
	site := harness.New(t)
	s := site.LoadPath(writeFiles(t, map[string]string{
		"y=2026/m=03/PT1H.json": complete(1),
		"README.md":             "# Exports\n\nid, name and state: see below\n\n{\"like\": \"this\"}\n",
		"logo.png":              "\x89PNG\x00\x00\x00\x00\x00\x00",
		".git/x.json":           "{",
		"empty.json":            "[]",
		"no-extension":          complete(2),
		"package.json":          `{"name":"app","version":"1"}`,
		"cut.json.gz":           gzipped(complete(3))[:60],
		"cut.avro":              capture[:len(capture)-20],
		"denied.json":           `{"error":{"code":"AuthorizationFailed","message":"SECRET"}}`,
		"page.json":             `{"value":[` + complete(5) + `],"nextLink":"https://example.com/next"}`,
		"query.json":            `{"tables":[{"columns":[],"rows":[]}],"error":{"code":"PartialError"}}`,
		"schedule.json":         `{"id":"s","url":"https://a.westus.batch.azure.com/jobschedules/s"}`,
	}), ingest.Options{})
	if s.Accepted != 3 || s.Skipped != 1 || s.PassedOver != 2 || len(s.Partial) != 2 {
		t.Errorf("got %+v", s)
	}
	var got []string
	for _, r := range s.Rejections {
		got = append(got, filepath.Base(r.Source)+": "+r.Cause)
	}
	harness.Same(t, "rejections", got, []string{
		"cut.avro: the Avro file is cut off or damaged; the rest of the input is not read",
		"cut.json.gz: the compressed data is cut off or damaged; the rest of the input is not read",
		`denied.json: this is an error reply from the service ("AuthorizationFailed"), not a pool`,
		`package.json: nothing in it is a pool event or snapshot of a known system: found a record with the keys "name", "version"`,
	})
}
