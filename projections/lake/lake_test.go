package lake_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v15/arrow/memory"
	"github.com/apache/arrow/go/v15/parquet/pqarrow"

	"tidemark/ingest"
	"tidemark/internal/simulate"
	"tidemark/projections/lake"
	"tidemark/test/harness"
)

var must = harness.Must

func export(site *harness.Site, dir string) lake.Result {
	site.Helper()
	result, err := lake.Export(site.Context(), site.Reader, dir, "test")
	must(site, err)
	return result
}

// contents returns each Parquet file's values, by its folder.
func contents(t *testing.T, dir string) (files []string) {
	must(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".parquet" {
			return err
		}
		file, err := os.Open(path)
		must(t, err)
		defer file.Close()
		table, err := pqarrow.ReadTable(context.Background(), file, nil, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
		must(t, err)
		text := strings.TrimPrefix(filepath.Dir(path), dir)
		for i := range int(table.NumCols()) {
			text += fmt.Sprint(table.Column(i).Data().Chunks())
		}
		files = append(files, text)
		return nil
	}))
	return files
}

func complete(pool, month string) string {
	return fmt.Sprintf(`{"id":%q,"currentDedicatedNodes":1,"targetDedicatedNodes":1,`+
		`"startTime":"%s-05T10:00:00Z","endTime":"%[2]s-05T10:01:00Z","resultCode":"Success"}`, pool, month)
}

func TestALaterExportReplacesOnlyWhatDiffers(t *testing.T) {
	site, dir := harness.New(t), t.TempDir()
	var log strings.Builder
	const span = 4 * 365 * 24 * time.Hour // more months than one pass takes
	fleet := simulate.Fleet{Seed: 1, Events: 1500, Pools: 6, Start: time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC), Span: span}
	must(t, simulate.WriteLines(&log, simulate.Lines(fleet.Resizes(), 1)))
	site.Load(log.String(), ingest.Options{})
	first := export(site, dir)
	if again := export(site, dir); again != (lake.Result{Position: first.Position, Unchanged: first.Written}) || first.Written < 140 {
		t.Fatalf("first %+v, then %+v", first, again)
	}

	bystander := filepath.Join(dir, "events", "month=2019-06", "mine.txt")
	must(t, os.MkdirAll(filepath.Dir(bystander), 0o700))
	must(t, os.WriteFile(bystander, nil, 0o600))
	for _, step := range []struct {
		name             string
		change           func()
		written, removed int
	}{
		// Each changes a month of events, resizes, sizes and findings, the pools and the coverage.
		{"a late event", func() { site.Load(complete("late", "2019-06"), ingest.Options{}) }, 6, 0},
		{"its retraction", func() {
			_, err := site.Store.Retract(t.Context(), 2, "wrong")
			must(t, err)
		}, 2, 4},
		{"a repeat", func() { site.Load(log.String(), ingest.Options{}) }, 0, 0},
		{"a lost file", func() {
			lost, _ := filepath.Glob(filepath.Join(dir, "sizes", "month=2021-01", "*"))
			must(t, os.Remove(lost[0]))
		}, 1, 0},
		{"an undated start", func() { site.Load(`{"id":"new","currentDedicated":0,"targetDedicated":1}`, ingest.Options{}) }, 3, 0},
	} {
		step.change()
		got := expectFresh(t, site, dir, step.name)
		if got.Written != step.written || got.Removed != step.removed {
			t.Errorf("after %s: %+v", step.name, got)
		}
	}
	if _, err := os.Stat(bystander); err != nil {
		t.Error(err)
	}
}

func TestStoresLeaveEachOthersFilesAlone(t *testing.T) {
	one, other, dir := harness.New(t), harness.New(t), t.TempDir()
	one.Load(complete("a", "2026-03"), ingest.Options{})
	other.Load(complete("b", "2026-03"), ingest.Options{})
	export(one, dir)
	export(other, dir)
	_, err := one.Store.Retract(t.Context(), 1, "wrong")
	must(t, err)
	export(one, dir)
	if all := strings.Join(contents(t, filepath.Join(dir, "resizes")), ""); strings.Contains(all, `"a"`) || !strings.Contains(all, `"b"`) {
		t.Error(all)
	}
}

func TestEachMonthOfSizesHasAPoolThatChangedInAnEarlierOne(t *testing.T) {
	site, dir := harness.New(t), t.TempDir()
	const reply = `{"id":"old","allocationState":"steady","allocationStateTransitionTime":"2026-01-20T00:00:00Z","currentDedicatedNodes":4}`
	site.Load(reply, ingest.Options{At: "2026-03-10"})
	export(site, dir)
	for _, month := range []string{"2026-01", "2026-02", "2026-03"} {
		if all := strings.Join(contents(t, filepath.Join(dir, "sizes", "month="+month)), ""); !strings.Contains(all, `["old"]`) {
			t.Errorf("%s has %s", month, all)
		}
	}
}
