package live_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"tidemark/eventstore/event"
	"tidemark/ingest"
	"tidemark/ingest/live"
	"tidemark/ingest/live/blob"
	"tidemark/ingest/live/internal/livetest"
	"tidemark/ingest/live/kafka"
	"tidemark/test/harness"
	"tidemark/test/kafkatest"
)

var must = harness.Must

func blobSource(t *testing.T) live.Source {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("comp") != "list" {
			fmt.Fprint(w, livetest.LogsAndAPoll)
			return
		}
		fmt.Fprintf(w, "<EnumerationResults><Blobs><Blob><Name>log</Name><Properties>"+
			"<Last-Modified>Sun, 01 Mar 2026 11:00:00 GMT</Last-Modified>"+
			"<Etag>1</Etag><Content-Length>%d</Content-Length></Properties></Blob></Blobs></EnumerationResults>", len(livetest.LogsAndAPoll))
	}))
	t.Cleanup(service.Close)
	source, err := blob.New(blob.Config{Location: service.URL + "/account/logs", Secret: "sig=test", Interval: 5 * time.Millisecond})
	must(t, err)
	return source
}

func kafkaSource(t *testing.T) live.Source {
	broker, err := kafkatest.Start(t.TempDir(), 1)
	must(t, err)
	t.Cleanup(broker.Stop)
	must(t, broker.Send(t.Context(), livetest.LogsAndAPoll))
	source, err := kafka.New(broker.Config("test"))
	must(t, err)
	return source
}

func TestASilentLogIsMarkedAsCaughtUp(t *testing.T) {
	for name, open := range map[string]func(*testing.T) live.Source{"blobs": blobSource, "Kafka": kafkaSource} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			site, source := harness.New(t), open(t)
			for range 2 { // the second run reads nothing, and must remember the scopes
				earlier, began := len(livetest.Stored(site, event.CaughtUp)), time.Now()
				stop := livetest.Follow(t, livetest.NewRunner(site, source, ingest.Options{}))
				harness.Eventually(t, "two rounds of marks", func() bool { return len(livetest.Stored(site, event.CaughtUp)) >= earlier+4 })
				stop()
				last := map[string]time.Time{"batch farm": began, "aml lab": began}
				for _, mark := range livetest.Stored(site, event.CaughtUp)[earlier:] {
					scope := fmt.Sprint(mark.System, " ", mark.Account, mark.Pool)
					previous, logged := last[scope]
					if !logged || mark.At.UTC().Sub(previous) < livetest.MarkEvery-time.Microsecond || mark.At > mark.RecordedAt {
						t.Errorf("after %s: %+v", previous, mark)
					}
					last[scope] = mark.At.UTC()
				}
				site.Restart()
			}
		})
	}
}
