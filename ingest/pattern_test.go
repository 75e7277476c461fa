package ingest_test

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"tidemark/eventstore/event"
	"tidemark/ingest/record"
	"tidemark/ingest/system"
	"tidemark/ingest/system/batch"
	"tidemark/internal/simulate"
)

func workLog(tasks int) (lines []string) {
	work := simulate.Work{Seed: 3, Pools: 6, Tasks: tasks, JobTasks: 10, Start: time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)}
	for logged := range work.Log() {
		lines = append(lines, logged.Text)
	}
	return lines
}

// loggedRecords has every kind that Batch logs.
func loggedRecords(tb testing.TB) []string {
	logged := time.Date(2026, 3, 1, 10, 0, 0, 0, time.UTC)
	envelope := func(operation, body string) string {
		return simulate.Envelope(simulate.BatchAccount("group", "account"), operation, logged, body)
	}
	const run = `"executionInfo":{"startTime":"2026-03-01T09:00:00Z","endTime":"2026-03-01T09:30:00Z","exitCode":0}`
	return slices.Concat(recordsOf(tb, "batch"), workLog(8), []string{
		envelope("PoolCreateEvent", `{"id":"p","vmSize":"d2","metadata":[{"name":"password","value":"a value that must not be stored"}]}`),
		envelope("PoolDeleteCompleteEvent", `{"id":"p","startTime":"2026-03-01T09:00:00Z","endTime":"2026-03-01T09:30:00Z"}`),
		envelope("PoolAutoScaleEvent", `{"id":"p","timestamp":"2026-03-01T09:00:00Z","formula":"$a = 1","results":"$TargetDedicatedNodes=2"}`),
		envelope("TaskScheduleFailEvent", `{"jobId":"j","id":"t","nodeInfo":{"poolId":"p","nodeId":"n"},"schedulingError":{"code":"NoRoom"}}`),
		envelope("Special", `{"jobId":"j","id":"a name that is not used","taskName":"prep","taskType":"JobPreparation",`+run+`}`),
	})
}

// otherValues are what any value of a record may be replaced with.
var otherValues = []string{
	`0`, `7`, `120`, `007`, `-1`, `1.0`, `1e2`, `99999999999`, `"12"`, `true`, `false`, `null`, `[]`, `{}`, `{"poolId":"inner"}`,
	`""`, `" "`, `"None"`, `"x"`, `" padded "`, `"Ünïcode"`, `"a\u0062"`, `"a\"b"`, "\"\xff\"", "\"a\tb\"",
	`"a text that is longer than a word"`,
	`"2026-03-01T08:00:00Z"`, `"2026-03-02 11:00:00.5"`, `"2026-03-01T11:00:00+01:00"`, `"2036-03-01T10:00:00Z"`, `"0001-01-01T00:00:00Z"`,
	`"2026-02-30T10:00:00Z"`, `"3/4/2026 10:00"`, `"13/4/2026 10:00"`, `"AuditLog"`, `"TaskStartEvent"`, `"PoolResizeStartEvent"`,
	`"/subscriptions/s/resourceGroups/g/providers/Microsoft.Batch/batchAccounts/other"`,
	`"/subscriptions/s/resourceGroups/g/providers/Microsoft.Storage/storageAccounts/other"`,
	`"` + strings.Repeat("long", 300) + `"`,
}

var scalarMember = regexp.MustCompile(`": ?("[^"\\]*"|\d+|true|false)`)

// withOtherValue replaces one value of a record.
func withOtherValue(text string, random *rand.Rand) string {
	values := scalarMember.FindAllStringSubmatchIndex(text, -1)
	if len(values) == 0 {
		return text
	}
	value := values[random.IntN(len(values))]
	return text[:value[2]] + otherValues[random.IntN(len(otherValues))] + text[value[3]:]
}

func TestALoggedRecordGivesTheSameWhateverWasReadBefore(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	now := must(event.ParseTime("2026-06-01T00:00:00Z", 0))
	origins := []record.Origin{{}, {}, {}, {Account: "other"}, {Pool: "other"}, {Zone: time.UTC}, {KeepLabels: "password"}}
	records := loggedRecords(t)
	for round := range 400 {
		reader := system.NewReader()
		model := records[round%len(records)]
		for range random.IntN(2) {
			model = withOtherValue(model, random)
		}
		text := model
		for i := range 25 {
			given := record.Given{Origin: origins[random.IntN(len(origins))], Now: now}
			got := outcome(reader, text, given, i%2 == 0)
			want := outcome(system.NewReader(), text, given, false)
			if got != want {
				t.Fatalf("after records like %s\n%s gives\n%s\nand alone\n%s", model, text, got, want)
			}
			text = withOtherValue(model, random)
		}
	}
}

// FuzzPattern demands that a record gives the same after another as it does alone.
func FuzzPattern(f *testing.F) {
	for _, text := range loggedRecords(f) {
		f.Add(text, strings.ReplaceAll(text, "1", "2"))
	}
	f.Fuzz(func(t *testing.T, earlier, text string) {
		if earlier == "" || text == "" {
			return // no container gives an empty record
		}
		reader := system.NewReader()
		outcome(reader, earlier, record.Given{}, false)
		got := outcome(reader, text, record.Given{}, len(text)%2 == 0)
		want := outcome(system.NewReader(), text, record.Given{}, false)
		if got != want {
			t.Errorf("it gives\n%s\nand alone\n%s", got, want)
		}
	})
}

func TestFewRecordsOfALogAreReadInFull(t *testing.T) {
	inFull := 0
	counted := batch.System.LogForms[0]
	counted.Read = func(r *record.Reader, l record.Logged) {
		inFull++
		batch.System.LogForms[0].Read(r, l)
	}
	reader := record.NewReader([]record.Form{record.MonitorForm([]record.LogForm{counted})})
	lines := workLog(2000)
	for _, text := range lines {
		if len(must(reader.Read([]byte(text), &record.Given{}))) != 1 {
			t.Fatalf("%s gives no event", text)
		}
	}
	if inFull > len(lines)/50 {
		t.Errorf("%d of %d records were read in full", inFull, len(lines))
	}
}
