package ingest_test

import (
	"fmt"
	"strings"
	"testing"

	"tidemark/ingest"
	"tidemark/test/harness"
)

func TestOnlyAccountSplitsAFleet(t *testing.T) {
	const (
		scope  = "/subscriptions/s/resourcegroups/%s/providers/microsoft.batch/batchaccounts/%s"
		record = `{"operationName":"PoolResizeCompleteEvent","resourceId":"` + scope + `","properties":{"id":"web",` +
			`"currentDedicatedNodes":1,"targetDedicatedNodes":9,"startTime":"2026-03-01T10:00:00Z","endTime":"2026-03-01T10:01:00Z"}}`
	)
	records := []string{fmt.Sprintf(record, "a", "east"), fmt.Sprintf(record, "b", "east"), fmt.Sprintf(record, "a", "west")}
	for only, want := range map[string]int64{
		"EAST":        2,
		"w*, nowhere": 1,
		"/subscriptions/s/resourceGroups/b/providers/Microsoft.Batch/batchAccounts/east/": 1,
	} {
		summary := harness.New(t).Load(strings.Join(records, "\n"), ingest.Options{OnlyAccount: only})
		if summary.Accepted != want || summary.Skipped != 3-want {
			t.Errorf("%s: %+v", only, summary)
		}
	}
}
