package acceptance

import (
	"slices"
	"testing"
	"time"

	"tidemark/ingest"
	"tidemark/internal/harness"
	"tidemark/internal/simulate"
)

func TestTheDemoHasEverySystemAndAStoryForEachMainFinding(t *testing.T) {
	dir, site := t.TempDir(), harness.New(t)
	harness.Must(t, simulate.WriteDemo(dir, time.Now()))
	if s := site.LoadPath(dir, ingest.Options{At: "name"}); s.Rejected+s.Skipped+s.PassedOver != 0 {
		t.Fatalf("got %+v", s)
	}
	harness.Same(t, "systems", slices.Compact(site.Lines("pools", "system")), []string{"aml", "batch", "hpc", "synapse", "vertex"})
	harness.Same(t, "findings", slices.Compact(slices.Sorted(slices.Values(site.Lines("findings", "pool kind")))), []string{
		"4711 target_out_of_range", "assembly short_of_target", "assembly slow",
		"ci-runners autoscale_error", "ci-runners flapping", "ci-runners missing_complete", "ci-runners missing_start",
		"forgotten idle_nodes", "render-cpu preempted",
		"render-gpu autoscale_stalled", "render-gpu failed_repeatedly", "render-gpu short_of_target",
		"solver stuck", "transcode never_usable", "transcode unusable_nodes",
	})
}
