package web_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"tidemark/internal/simulate"
	"tidemark/test/harness"
	"tidemark/web"
)

var must = harness.Must

// server is a running one, on a port of its own.
type server struct {
	*harness.Site
	web    *web.Server
	url    string
	client *http.Client
	// stop shuts it down, and returns when that is done.
	stop func()
}

func start(t *testing.T, config web.Config) *server {
	s := &server{Site: harness.New(t), client: &http.Client{Transport: &http.Transport{ExpectContinueTimeout: time.Minute}}}
	config.Listen = "127.0.0.1:0"
	listening, err := web.Listen(config)
	must(t, err)
	s.web = listening
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() {
		done <- listening.Serve(ctx, web.Backend{Store: s.Store, Pipeline: s.Pipeline, Reader: s.Reader})
	}()
	s.url = listening.URL()
	s.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(func() {
		s.client.CloseIdleConnections()
		s.stop()
	})
	return s
}

type reply struct {
	header http.Header
	body   string
}

// open sends "METHOD PATH" with headers as "Name: value", and leaves the reply's body to the caller.
func (s *server) open(request string, body io.Reader, headers ...string) *http.Response {
	s.Helper()
	method, path, _ := strings.Cut(request, " ")
	r, err := http.NewRequestWithContext(s.Context(), method, s.url+path, body)
	must(s, err)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		r.Header.Set(name, value)
		if name == "Host" {
			r.Host = value
		}
	}
	response, err := s.client.Do(r)
	must(s, err)
	return response
}

// expect sends a request, and fails the test unless the reply has the status and holds the text.
func (s *server) expect(status int, text, request, body string, headers ...string) reply {
	s.Helper()
	response := s.open(request, strings.NewReader(body), headers...)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	must(s, err)
	if response.StatusCode != status || !strings.Contains(string(content), text) {
		s.Fatalf("%s %v gives %d %.300s, want %d with %s", request, headers, response.StatusCode, content, status, text)
	}
	return reply{header: response.Header, body: string(content)}
}

func decode[T any](tb testing.TB, text string) (value T) {
	tb.Helper()
	must(tb, json.Unmarshal([]byte(text), &value))
	return value
}

func complete(pool string, minute int) string {
	return fmt.Sprintf(`{"id":%q,"currentDedicatedNodes":%d,"targetDedicatedNodes":9,`+
		`"startTime":"2026-03-01T10:%02[2]d:00Z","endTime":"2026-03-01T10:%02[2]d:30Z","resultCode":"Success"}`+"\n", pool, minute)
}

func fleet(tb testing.TB, seed uint64, events, pools int) string {
	var text strings.Builder
	start := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	resizes := simulate.Fleet{Seed: seed, Events: events, Pools: pools, Start: start, Span: 72 * time.Hour}.Resizes()
	must(tb, simulate.WriteLines(&text, simulate.Lines(resizes, seed)))
	return text.String()
}
