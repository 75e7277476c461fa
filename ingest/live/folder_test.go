package live_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"tidemark/ingest"
	"tidemark/ingest/live"
	"tidemark/test/harness"
)

var must = harness.Must

func complete(minute int) string {
	return fmt.Sprintf(`{"id":"web","currentDedicatedNodes":%d,"targetDedicatedNodes":9,"startTime":"2026-03-01T10:00:00Z","endTime":"2026-03-01T10:%02[1]d:00Z","resultCode":"Success"}`, minute)
}

func appendTo(t *testing.T, path, text string) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	must(t, err)
	_, err = file.WriteString(text)
	must(t, err)
	must(t, file.Close())
}

func folderRunner(site *harness.Site, dir string) *live.Runner {
	source, err := live.Folder(dir, 5*time.Millisecond)
	must(site, err)
	return live.NewRunner(source, site.Pipeline, ingest.Options{}, func(line string) { site.Log(line) })
}

func TestOnlyWhatIsNewIsReadAcrossRestarts(t *testing.T) {
	site, dir := harness.New(t), t.TempDir()
	log, table := filepath.Join(dir, "log.json"), filepath.Join(dir, "table.csv")
	row := func(minute int) string {
		return fmt.Sprintf("db,1,1,2026-03-01T10:00:00Z,2026-03-01T10:%02d:00Z\n", minute)
	}
	for _, step := range []struct {
		name   string
		change func()
		// want is accepted, duplicates and rejected.
		want string
	}{
		{"half a first line", func() { appendTo(t, log, complete(1)[:30]) }, "0 0 0"},
		{"its end, and half another", func() { appendTo(t, log, complete(1)[30:]+"\nbad\n"+complete(2)[:9]) }, "1 0 1"},
		{"nothing", func() {}, "0 0 0"},
		{"a whole line without a newline", func() { appendTo(t, log, complete(2)[9:]) }, "1 0 0"},
		{"rotation, after a last line", func() {
			appendTo(t, log, "\n"+complete(3)+"\nworse\n")
			must(t, os.Rename(log, log+".1"))
			appendTo(t, log, complete(4)+"\n")
		}, "2 0 1"},
		{"replacement by something longer", func() { must(t, os.WriteFile(log, []byte(complete(5)+"\n"+complete(4)+"\n"), 0o600)) }, "1 1 0"},
		{"truncation", func() { must(t, os.WriteFile(log, []byte(complete(6)+"\n"), 0o600)) }, "1 0 0"},
		{"a table", func() {
			appendTo(t, table, "id,currentDedicated,targetDedicated,startTime,endTime\n"+row(1)+"db,x,1,,\n")
		}, "1 0 1"},
		{"its growth", func() { appendTo(t, table, row(2)) }, "1 1 0"},
		{"a README", func() { appendTo(t, filepath.Join(dir, "README"), "notes\n") }, "0 0 0"},
	} {
		step.change()
		site.Restart()
		runner := folderRunner(site, dir)
		must(t, runner.Once(t.Context()))
		if s := runner.Summary(); fmt.Sprint(s.Accepted, s.Duplicates, s.Rejected) != step.want {
			t.Fatalf("after %s: %+v, want %s", step.name, s, step.want)
		}
	}
	site.Expect("rejections", "line", "2", "5", "3")
	site.Expect("resizes --pool web", "to", "1", "2", "3", "4", "5", "6")
}

func TestFollowingOutlastsAnOutageInOneImport(t *testing.T) {
	site, dir := harness.New(t), filepath.Join(t.TempDir(), "logs")
	must(t, os.Mkdir(dir, 0o700))
	runner := folderRunner(site, dir)
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- runner.Follow(ctx, live.EndWithStore) }()
	stored := func(n int) func() bool { return func() bool { return len(site.Ask("events")) == n } }

	appendTo(t, filepath.Join(dir, "log.json"), complete(1)+"\n")
	harness.Eventually(t, "the first event", stored(1))
	must(t, os.Rename(dir, dir+".away"))
	harness.Eventually(t, "a failure", func() bool { return runner.Status().Failing })
	appendTo(t, filepath.Join(dir+".away", "log.json"), complete(2)+"\n")
	must(t, os.Rename(dir+".away", dir))
	harness.Eventually(t, "recovery", func() bool { return !runner.Status().Failing })

	// A document is not read while it is being written.
	appendTo(t, filepath.Join(dir, "array.json"), "[\n"+complete(3)[:20])
	appendTo(t, filepath.Join(dir, "log.json"), complete(4)+"\n")
	harness.Eventually(t, "the line after it", stored(3))
	appendTo(t, filepath.Join(dir, "array.json"), complete(3)[20:]+"]")
	harness.Eventually(t, "the document", stored(4))

	stop()
	must(t, <-ended)
	if site.Expect("imports", "accepted rejected", "4 0"); !strings.Contains(runner.Status().LastError, "no such file") {
		t.Errorf("status: %+v", runner.Status())
	}
}

func TestOnlyAccountSplitsAFleet(t *testing.T) {
	var records []string
	for _, account := range []string{"/subscriptions/s/resourcegroups/a/providers/microsoft.batch/batchaccounts/east", "/subscriptions/s/resourcegroups/b/providers/microsoft.batch/batchaccounts/east", "/subscriptions/s/resourcegroups/a/providers/microsoft.batch/batchaccounts/west"} {
		records = append(records, fmt.Sprintf(`{"operationName":"PoolResizeCompleteEvent","resourceId":%q,"properties":%s}`, account, complete(1)))
	}
	for only, want := range map[string]int64{"EAST": 2, "w*, nowhere": 1, "/subscriptions/s/resourceGroups/b/providers/Microsoft.Batch/batchAccounts/east/": 1} {
		if s := harness.New(t).Load(strings.Join(records, "\n"), ingest.Options{OnlyAccount: only}); s.Accepted != want || s.Skipped != 3-want {
			t.Errorf("%s: %+v", only, s)
		}
	}
}
