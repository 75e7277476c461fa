package live_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/ingest"
	"tidemark/ingest/live"
	"tidemark/test/harness"
	"tidemark/test/kafkatest"
)

const markEvery = 100 * time.Millisecond

// logsAndAPoll has the logs of the scopes farm and lab, and a poll of another.
var logsAndAPoll = `{"operationName":"PoolResizeCompleteEvent","resourceId":"farm","properties":` + complete(1) + "}\n" +
	`{"TimeGenerated":"2026-03-01T10:00:00Z","ClusterName":"gpu","_ResourceId":"lab","CurrentNodeCount":1}` + "\n" + pool("a") + "\n"

func pool(name string) string {
	return fmt.Sprintf(`{"id":%q,"url":"https://polled/pools/%[1]s","allocationStateTransitionTime":"2026-03-01T09:00:00Z"}`, name)
}

func storedOf(site *harness.Site, kind event.Kind) (all []eventstore.Record) {
	view, err := site.Store.Present(nil)
	must(site, err)
	for row := range view.RowsFrom(1) {
		records, err := view.Records(row, eventstore.WithText, func(r *eventstore.Record) bool { return r.Kind == kind })
		must(site, err)
		all = append(all, records...)
	}
	return all
}

// follow runs a source until the function that it returns is called.
func follow(site *harness.Site, source live.Source, options ingest.Options) (runner *live.Runner, stop func()) {
	runner = live.NewRunner(source, site.Pipeline, options, func(line string) { site.Log(line) })
	runner.MarkEvery = markEvery
	ctx, cancel := context.WithCancel(site.Context())
	ended := make(chan error)
	go func() { ended <- runner.Follow(ctx, live.EndWithStore) }()
	return runner, func() {
		cancel()
		must(site, <-ended)
	}
}

func blobSource(t *testing.T) live.Source {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("comp") != "list" {
			fmt.Fprint(w, logsAndAPoll)
			return
		}
		fmt.Fprintf(w, "<EnumerationResults><Blobs><Blob><Name>log</Name><Properties>"+
			"<Last-Modified>Sun, 01 Mar 2026 11:00:00 GMT</Last-Modified>"+
			"<Etag>1</Etag><Content-Length>%d</Content-Length></Properties></Blob></Blobs></EnumerationResults>", len(logsAndAPoll))
	}))
	t.Cleanup(service.Close)
	source, err := live.Blobs(live.BlobConfig{Location: service.URL + "/account/logs", Secret: "sig=test", Interval: 5 * time.Millisecond})
	must(t, err)
	return source
}

func kafkaSource(t *testing.T) live.Source {
	dir := t.TempDir()
	broker, err := kafkatest.Start(dir, 1)
	must(t, err)
	t.Cleanup(broker.Stop)
	must(t, broker.Send(t.Context(), logsAndAPoll))
	config := live.KafkaConfig{Group: "test"}
	config.Authorities, err = os.ReadFile(filepath.Join(dir, "ca.pem"))
	must(t, err)
	connection, err := os.ReadFile(filepath.Join(dir, "hub.txt"))
	must(t, err)
	must(t, config.ForEventHub(kafkatest.Hub, string(connection)))
	source, err := live.Kafka(config)
	must(t, err)
	return source
}

func TestASilentLogIsMarkedAsCaughtUp(t *testing.T) {
	for name, open := range map[string]func(*testing.T) live.Source{"blobs": blobSource, "Kafka": kafkaSource} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			site, source := harness.New(t), open(t)
			for range 2 { // the second run reads nothing, and must remember the scopes
				earlier, began := len(storedOf(site, event.CaughtUp)), time.Now()
				_, stop := follow(site, source, ingest.Options{})
				harness.Eventually(t, "two rounds of marks", func() bool { return len(storedOf(site, event.CaughtUp)) >= earlier+4 })
				stop()
				last := map[string]time.Time{"batch farm": began, "aml lab": began}
				for _, mark := range storedOf(site, event.CaughtUp)[earlier:] {
					scope := fmt.Sprint(mark.System, " ", mark.Account, mark.Pool)
					previous, logged := last[scope]
					if !logged || mark.At.UTC().Sub(previous) < markEvery-time.Microsecond || mark.At > mark.RecordedAt {
						t.Errorf("after %s: %+v", previous, mark)
					}
					last[scope] = mark.At.UTC()
				}
				site.Restart()
			}
		})
	}
}

func TestAFolderJoinsPagesAcrossPassesAndMarksNothing(t *testing.T) {
	site, dir := harness.New(t), t.TempDir()
	source, err := live.Folder(dir, 5*time.Millisecond)
	must(t, err)
	options := ingest.Options{At: "name"}
	polls := 0
	poll := func(name, rest string) {
		polls++
		appendTo(t, filepath.Join(dir, fmt.Sprintf("20260301T10%02d00Z.json", polls)), `{"value":[`+pool(name)+"]"+rest+"}\n")
		harness.Eventually(t, "the page of "+name, func() bool {
			return slices.ContainsFunc(storedOf(site, event.Snapshot), func(r eventstore.Record) bool { return r.Pool == name })
		})
	}
	const more = `,"nextLink":"x"`

	appendTo(t, filepath.Join(dir, "log.json"), logsAndAPoll)
	runner, stop := follow(site, source, options)
	poll("first", more)
	poll("second", "")
	poll("before-the-restart", more)
	time.Sleep(3 * markEvery)
	stop()
	if partial := runner.Summary().Partial; len(partial) != 1 {
		t.Errorf("partial: %v", partial)
	}
	site.Restart()
	_, stop = follow(site, source, options)
	poll("after-the-restart", "")
	poll("whole", "")
	stop()

	var lists []string
	for _, list := range storedOf(site, event.List) {
		lists = append(lists, list.Began.UTC().Format("04-")+list.At.UTC().Format("04"))
	}
	harness.Same(t, "lists", lists, []string{"01-02", "05-05"})
	if marks := storedOf(site, event.CaughtUp); marks != nil {
		t.Errorf("marks: %+v", marks)
	}
}
