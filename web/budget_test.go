package web_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"tidemark/ingest"
	"tidemark/test/harness"
	"tidemark/web"
)

// askLater sends a GET, and gives its status once the whole reply has come, or 0 if it fails.
func (s *server) askLater(ctx context.Context, path string) <-chan int {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url+path, nil)
	must(s, err)
	status := make(chan int, 1)
	go func() {
		defer close(status)
		response, err := s.client.Do(request)
		if err != nil {
			return
		}
		defer response.Body.Close()
		if _, err := io.Copy(io.Discard, response.Body); err == nil {
			status <- response.StatusCode
		}
	}()
	return status
}

func (s *server) awaitQueue(length int) {
	harness.Eventually(s, "the queue has the length", func() bool { return s.web.Waiting() == length })
}

func TestOnlyHeavyQuestionsWaitForHeavyOnes(t *testing.T) {
	s := start(t, web.Config{})
	s.Load(fleet(t, 1, 34_000, 40)+complete("web", 1), ingest.Options{})
	release := s.web.HoldHeavyTurns()
	defer release()
	heavy := []string{"state?known_at=33500", "events?sort=-at&limit=1", "durations", "pools?pool=w*", "sizes?pool=web&step=1m"}
	var replies []<-chan int
	for _, question := range heavy {
		replies = append(replies, s.askLater(t.Context(), web.APIRoot+question))
	}
	ctx, leave := context.WithCancel(t.Context())
	s.askLater(ctx, "/api/v1/events?format=csv")
	s.awaitQueue(len(heavy) + 1)
	leave()
	s.awaitQueue(len(heavy))

	for _, light := range []string{
		"/healthz", "/metrics", "/api/v1/status", "/api/v1/state", "/api/v1/imports", "/api/v1/explain?pool=web&known_at=7",
		"/api/v1/sizes?pool=web&step=1h&format=csv", "/api/v1/events?sort=-position&limit=10", "/api/v1/events?position=5-9",
	} {
		s.expect(200, "", "GET "+light, "")
	}
	s.expect(200, `"accepted":1`, "POST /api/v1/events", complete("web", 2))
	s.expect(400, "soon", "GET /api/v1/pools?from=soon", "")
	release()
	for i, reply := range replies {
		if status := <-reply; status != http.StatusOK {
			t.Errorf("%s gives %d", heavy[i], status)
		}
	}
}

// longReply takes all heavy turns, and is far longer than a connection's buffers.
const longReply = "GET /api/v1/sizes?step=1m&format=jsonl"

func startWithLongReply(t *testing.T, config web.Config) (*server, io.Reader) {
	s := start(t, config)
	s.Load(fleet(t, 1, 600, 30), ingest.Options{})
	response := s.open(longReply, nil, "Accept-Encoding: identity")
	t.Cleanup(func() { response.Body.Close() })
	return s, response.Body
}

func TestASlowClientLeavesItsTurnAndStillGetsAllRows(t *testing.T) {
	s, slow := startWithLongReply(t, web.Config{Patience: time.Nanosecond, StallTimeout: time.Hour})
	other := s.askLater(t.Context(), "/api/v1/sizes?step=1m&limit=1")
	s.awaitQueue(1)
	var got strings.Builder
	_, err := io.CopyN(&got, slow, 12<<20) // the write that was under way ends
	must(t, err)
	if status := <-other; status != http.StatusOK {
		t.Fatalf("the other question gives %d", status)
	}
	_, err = io.Copy(&got, slow)
	must(t, err)
	want := s.expect(200, "", longReply, "", "Accept-Encoding: identity").body
	if got.String() != want || len(want) < 30<<20 {
		t.Errorf("got %d bytes, which are not the %d of the whole reply", got.Len(), len(want))
	}
}

const shortTimeout = 400 * time.Millisecond

func TestAStalledClientLosesItsTurnAndIsCut(t *testing.T) {
	s, stalled := startWithLongReply(t, web.Config{StallTimeout: shortTimeout})
	s.expect(200, `"rows":[`, "GET /api/v1/sizes?step=1m&limit=1", "")
	if _, err := io.Copy(io.Discard, stalled); err == nil {
		t.Error("the reply looks whole")
	}
}

func TestAScrapeMayTakeLongerThanAClientMayStall(t *testing.T) {
	t.Parallel()
	s := start(t, web.Config{StallTimeout: shortTimeout})
	release := s.web.HoldScrapes()
	scrape := s.askLater(t.Context(), "/metrics")
	s.awaitQueue(1)
	time.AfterFunc(2*shortTimeout, release)
	if status := <-scrape; status != http.StatusOK {
		t.Errorf("the scrape gives %d", status)
	}
}

func TestNoDeadlineRunsWhileTheServerComputes(t *testing.T) {
	part := strings.Repeat("x", 1<<16)
	for name, http2 := range map[string]bool{"HTTP/1.1": false, "HTTP/2.0": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := httptest.NewUnstartedServer(web.WithDeadlines(shortTimeout, func(w http.ResponseWriter, _ *http.Request) {
				for range 2 {
					time.Sleep(shortTimeout * 3 / 2)
					_, _ = io.WriteString(w, part)
				}
			}))
			server.EnableHTTP2 = http2
			server.StartTLS()
			defer server.Close()
			response, err := server.Client().Get(server.URL)
			must(t, err)
			defer response.Body.Close()
			body, err := io.ReadAll(response.Body)
			if err != nil || string(body) != part+part || response.Proto != name {
				t.Errorf("%s gives %d bytes and %v", response.Proto, len(body), err)
			}
		})
	}
}
