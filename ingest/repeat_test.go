package ingest_test

import (
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"tidemark/eventstore/event"
	"tidemark/ingest/record"
	"tidemark/ingest/system"
	"tidemark/ingest/system/batch"
	"tidemark/internal/stencil"
)

// lastRuns are what a pool may have as its autoScaleRun.
var lastRuns = []string{
	`{"timestamp":"2026-03-01T10:00:00Z","results":"$TargetDedicatedNodes=1"}`,
	`{"timestamp":"2026-03-01T10:05:00.25Z","results":"$TargetDedicatedNodes=1"}`,
	`{"timestamp":"2036-03-01T10:05:00Z","results":"$TargetDedicatedNodes=1"}`,
	`{"timestamp":"2026-03-01T11:05:00+01:00","results":"$TargetDedicatedNodes=1"}`,
	`{"timestamp":"0001-01-01T00:00:00Z","results":"$TargetDedicatedNodes=1"}`,
	`{"timestamp":"","results":"$TargetDedicatedNodes=1"}`,
	`{"timestamp":"2026-03-01T10:05:00Z","results":"$TargetDedicatedNodes=12;$NodeDeallocationOption=requeue"}`,
	`{ "results" : "$url=https://a.example/b?sig=not-a-real-secret", "other":1 }`,
	`{"timestamp":"2026-03-01T10:10:00Z","error":{"code":"Bad","message":"no","values":[{"name":"Line","value":"1"}]}}`,
	`{"timestamp":"3/4/2026 10:00"}`, `{"timestamp":"13/4/2026 10:00"}`, `{"timestamp":"never"}`, `{"timestamp":1`,
	`{"other":1}`, `{}`, `null`, `[{"results":"$TargetDedicatedNodes=3"}]`, `"{\"results\":\"$TargetDedicatedNodes=4\"}"`,
}

func autoscaledPool(id, lastRun string) string {
	return `{"id":"` + id + `","allocationState":"steady","allocationStateTransitionTime":"2026-03-01T09:00:00Z",` +
		`"creationTime":"2026-03-14T10:30:00Z","enableAutoScale":true,"autoScaleRun":` + lastRun + `,"currentDedicatedNodes":2}`
}

// outcome spells all that reading a record gives.
func outcome(r *record.Reader, text string, given record.Given, measured bool) string {
	r.Evidence = 0
	var found []record.Found
	var err error
	data := []byte(text + `,{"next":1}]`)
	defer clear(data) // nothing that the reader keeps may point into it
	if measured && text[0] == '{' && r.Measure(data) == len(text) {
		found, err = r.ReadMeasured(&given)
	} else {
		found, err = r.Read(data[:len(text)], &given)
	}
	said := fmt.Sprintln(err, r.Reply, r.Evidence, r.Doubtful, r.Warnings)
	for _, f := range found {
		fact := event.Encode(nil, &f.Event)
		stored := fact
		if f.FactStencil != nil {
			stored = stencil.Text{Own: event.AppendBlanks(nil, &f.Event), Stencil: f.FactStencil}.AppendTo(nil)
		}
		said += fmt.Sprintln(f.Subject, f.Unscoped, f.Node, hex.EncodeToString(fact), hex.EncodeToString(stored), string(f.Record.AppendTo(nil)))
	}
	return said
}

func TestAReplyGivesTheSameWhateverWasReadBefore(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	digit := regexp.MustCompile(`\d`)
	list := []string{"", ""}
	for _, name := range []string{"batch-polls", "aml", "vertex", "synapse", "hpc"} {
		list = append(list, recordsOf(t, name)...)
	}
	reader := system.NewReader()
	start := must(event.ParseTime("2026-03-13T09:00:00Z", 0))
	for poll := range 400 {
		given := record.Given{At: start.Add(event.Duration(poll) * event.Minute)}
		given.Now = given.At
		switch random.IntN(25) {
		case 0:
			given.At = 0
		case 1:
			given.At = given.At.Add(event.Week)
		case 2:
			given.Account = "other"
		case 3:
			given.Pool = "other"
		case 4:
			given.Context = "https://other.batch.azure.com/$metadata#pools"
		case 5:
			given.Order = record.DayFirst
		}
		list[0] = autoscaledPool("a", lastRuns[random.IntN(6)])
		list[1] = autoscaledPool("b", lastRuns[random.IntN(len(lastRuns))])
		for _, text := range list {
			digits := digit.FindAllStringIndex(text, -1)
			if len(digits) > 0 && random.IntN(10) == 0 {
				at := digits[random.IntN(len(digits))][0]
				text = text[:at] + fmt.Sprint(random.IntN(10)) + text[at+1:]
			}
			got := outcome(reader, text, given, poll%2 == 0)
			want := outcome(system.NewReader(), text, given, false)
			if got != want || strings.Contains(got, "not-a-real-secret") {
				t.Fatalf("in poll %d, %s gives\n%s\nand alone\n%s", poll, text, got, want)
			}
		}
	}
}

func TestAReplyThatDiffersOnlyInItsTimesIsNotReadAgain(t *testing.T) {
	forms := slices.Clone(batch.System.Forms)
	inFull := 0
	for i, form := range forms {
		forms[i].Read = func(r *record.Reader, o *record.Object) {
			inFull++
			form.Read(r, o)
		}
	}
	reader := record.NewReader(forms)
	for poll := range 10 {
		given := &record.Given{At: event.Time(1<<51 + poll)}
		for _, text := range []string{autoscaledPool("a", lastRuns[poll%2]), pool("b"), nodeCounts} {
			if len(must(reader.Read([]byte(text), given))) != 1 {
				t.Fatalf("%s gives no event", text)
			}
		}
	}
	// The second poll shows which reply follows the last.
	if inFull != 3+1 {
		t.Errorf("%d replies were read in full", inFull)
	}
}
