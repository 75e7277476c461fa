package alert_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"tidemark/eventstore/event"
	"tidemark/ingest"
	"tidemark/projections/alert"
	"tidemark/projections/finding"
	"tidemark/test/harness"
)

const secretPath = "/hooks/s3cret"

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// scene is a store, a receiver on loopback, and alerters on a clock of its own.
type scene struct {
	*harness.Site
	hook     *httptest.Server
	format   string
	least    finding.Severity
	now      time.Time
	alerters []*alert.Alerter
	// reported has the consumers' errors.
	reported []string

	mu sync.Mutex
	// answer, if set, replies in the receiver's place, and nothing is received.
	answer   http.HandlerFunc
	received []string
}

func newScene(t *testing.T, format string) *scene {
	s := &scene{Site: harness.New(t), format: format, least: finding.Critical, now: noon}
	s.hook = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.answer != nil {
			s.answer(w, r)
			return
		}
		body, _ := io.ReadAll(r.Body)
		s.received = append(s.received, string(body))
	}))
	t.Cleanup(s.hook.Close)
	s.addAlerter(s.Site)
	return s
}

func (s *scene) addAlerter(site *harness.Site) {
	format := alert.Formats[slices.IndexFunc(alert.Formats, func(f *alert.Format) bool { return f.Name == s.format })]
	receiver, err := alert.NewReceiver(alert.Config{URL: s.hook.URL + secretPath, Format: format, Least: s.least})
	harness.Must(s, err)
	a := alert.New(site.Store, site.Reader, receiver)
	a.SetClock(func() event.Time { return event.TimeOf(s.now) })
	s.alerters = append(s.alerters, a)
}

func (s *scene) restart() {
	s.Restart()
	s.alerters = nil
	s.addAlerter(s.Site)
}

func (s *scene) answerWith(answer http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answer = answer
}

// pass runs the alerters side by side, as their timers would, and returns what was received meanwhile.
func (s *scene) pass(span time.Duration) []string {
	for end := s.now.Add(span); s.now.Before(end); {
		s.now = s.now.Add(s.alerters[0].Consumer().Every)
		failures := make([]error, len(s.alerters))
		var running sync.WaitGroup
		for i, a := range s.alerters {
			running.Go(func() { failures[i] = a.Consumer().CatchUp(s.Context()) })
		}
		running.Wait()
		for _, err := range failures {
			if err != nil {
				s.reported = append(s.reported, err.Error())
			}
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	received := s.received
	s.received = nil
	return received
}

// posted is a message in the format json.
type posted struct {
	Status, Text, ID, Pool, Kind, Until string
	Findings                            []posted
}

// expect lets a minute pass, in which exactly these messages must come, each given as "status kind pool".
func (s *scene) expect(want ...string) []posted {
	s.Helper()
	var messages []posted
	var got []string
	for _, body := range s.pass(time.Minute) {
		m := decode[posted](s, body)
		messages = append(messages, m)
		got = append(got, strings.TrimSpace(m.Status+" "+m.Kind+" "+m.Pool))
	}
	harness.Same(s, "alerts", got, want)
	return messages
}

func decode[T any](tb testing.TB, text string) (value T) {
	tb.Helper()
	harness.Must(tb, json.Unmarshal([]byte(text), &value))
	return value
}

// resizes returns a pool's resizes that ended so many minutes before noon.
func resizes(pool, result string, minutesAgo ...int) string {
	var lines strings.Builder
	for _, ago := range minutesAgo {
		end := noon.Add(-time.Duration(ago) * time.Minute)
		fmt.Fprintf(&lines, `{"id":%q,"currentDedicatedNodes":0,"targetDedicatedNodes":4,"resultCode":%q,"startTime":%q,"endTime":%q}`+"\n",
			pool, result, end.Add(-time.Second).Format(time.RFC3339), end.Format(time.RFC3339))
	}
	return lines.String()
}

func failing(pool string) string { return resizes(pool, "Failure", 30, 20, 10) }

func mended(pool string) string { return resizes(pool, "Success", 5) }

func (s *scene) load(text string) { s.Load(text, ingest.Options{Account: "lab"}) }
