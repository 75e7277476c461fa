package ingest_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"tidemark/ingest"
	"tidemark/internal/simulate"
	"tidemark/test/harness"
)

func TestALogOfTasksGivesTheSameMarksWhereverItIsCut(t *testing.T) {
	work := simulate.Work{Seed: 1, Pools: 1, Tasks: 6000, JobTasks: 2000, Start: time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)}
	var log strings.Builder
	err := work.Write(&log)
	if err != nil {
		t.Fatal(err)
	}
	site := harness.New(t)
	site.Load(log.String(), ingest.Options{})
	for _, shift := range []int{300 << 10, 900 << 10, 1500 << 10} {
		unknown := fmt.Sprintf(`{"note":"%s"}`, strings.Repeat("x", shift))
		again := site.Load(unknown+"\n"+log.String(), ingest.Options{})
		if again.Accepted != 0 {
			t.Errorf("after %d more bytes, the same log gave %d new events", shift, again.Accepted)
		}
	}
}
