package acceptance

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"tidemark/ingest"
	"tidemark/internal/simulate"
	"tidemark/test/harness"
)

func TestTheDemoHasEverySystemAndAStoryForEachMainFinding(t *testing.T) {
	dir, site := t.TempDir(), harness.New(t)
	harness.Must(t, simulate.WriteDemo(dir, time.Now()))
	s := site.LoadPath(dir, ingest.Options{At: "name"})
	if s.Rejected+s.Skipped+s.PassedOver != 0 {
		t.Fatalf("got %+v", s)
	}
	harness.Same(t, "systems", slices.Compact(site.Lines("pools", "system")), []string{"aml", "batch", "hpc", "synapse", "vertex"})
	// What the pool with tasks raises depends on the hour at which the demo ends.
	findings := slices.DeleteFunc(site.Lines("findings", "pool kind"), func(row string) bool { return strings.HasPrefix(row, "workflows ") })
	harness.Same(t, "findings", slices.Compact(slices.Sorted(slices.Values(findings))), []string{
		"- collection_gap", "4711 target_out_of_range", "assembly short_of_target", "assembly slow",
		"ci-runners autoscale_error", "ci-runners flapping", "ci-runners missing_complete", "ci-runners missing_start",
		"forgotten idle_nodes", "l4-workers unconfirmed", "render-cpu preempted",
		"render-gpu autoscale_stalled", "render-gpu failed_repeatedly", "render-gpu short_of_target",
		"solver stuck", "transcode never_usable", "transcode unusable_nodes", "trial unconfirmed",
	})
	harness.Same(t, "teams", site.Lines("usage --pool workflows --by label:team", "label_team"), []string{"-", "genomics", "imaging"})
	saving, err := strconv.ParseFloat(site.Ask("advise --pool workflows")[0]["saving"], 64)
	if err != nil || saving < 0.3 {
		t.Errorf("the demo's advice saves %v: %v", saving, err)
	}
	if slices.Contains(site.Lines("events", "kind"), "list") {
		t.Error("single replies were taken for a complete list")
	}
}

// Weekends have a habit of their own, and the demo's week ends on whatever day it is run.
func TestTheDemoHasTheSameSilencesOnEveryWeekday(t *testing.T) {
	for weekday := range 7 {
		now := hoursOfWeek(0, 27*weekday+1).To
		t.Run(now.Weekday().String(), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			harness.Must(t, simulate.WriteDemo(dir, now))
			site := siteWith(t, delivery{path: dir})
			rows := site.Lines("coverage", "status system feed")
			gaps := slices.DeleteFunc(rows, func(row string) bool { return !strings.HasPrefix(row, "gap") })
			harness.Same(t, "gaps", gaps, []string{"gap batch polls", "gap batch polls", "gap vertex polls"})
			site.Expect("findings --kind unconfirmed", "pool", "l4-workers", "trial")
		})
	}
}
