package live_test

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"

	"tidemark/ingest"
	"tidemark/ingest/live"
	"tidemark/ingest/live/internal/livetest"
	"tidemark/test/harness"
)

const password = "not-a-real-password"

// buggySource panics in its first attempt, and then delivers one record.
type buggySource struct {
	bug      func(context.Context, *live.Attempt) error
	attempts int
}

func (*buggySource) Name() string      { return "buggy" }
func (*buggySource) Secrets() []string { return []string{password} }
func (*buggySource) Direct() bool      { return false }

func (s *buggySource) Read(ctx context.Context, attempt *live.Attempt) error {
	s.attempts++
	if s.attempts == 1 {
		return s.bug(ctx, attempt)
	}
	err := loadOne(ctx, attempt, strings.NewReader(livetest.Resize(1)))
	if err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}

func loadOne(ctx context.Context, attempt *live.Attempt, content io.Reader) error {
	return attempt.Load(ctx, func(load *ingest.Load) error {
		return attempt.ReadPart(load, ingest.Part{Name: "message"}, content)
	})
}

type buggyReader struct{}

func (buggyReader) Read([]byte) (int, error) { panic("a bug near " + password) }

var bugs = map[string]func(context.Context, *live.Attempt) error{
	"outside a load": func(context.Context, *live.Attempt) error { panic("a bug near " + password) },
	"inside a load":  func(ctx context.Context, attempt *live.Attempt) error { return loadOne(ctx, attempt, buggyReader{}) },
}

const reportedPanic = "panic: a bug near (hidden)"

func TestAPanicEndsACommandWithItsStack(t *testing.T) {
	for name, bug := range bugs {
		var said strings.Builder
		say := func(line string) { fmt.Fprintln(&said, line) }
		runner := live.NewRunner(&buggySource{bug: bug}, harness.New(t).Pipeline, ingest.Options{}, say)
		err := runner.Follow(t.Context(), live.EndWithStore)
		if err == nil || err.Error() != "buggy: "+reportedPanic {
			t.Errorf("%s: the error is %v", name, err)
		}
		if !strings.Contains(said.String(), "runner_test.go") || strings.Contains(said.String(), password) {
			t.Errorf("%s: the operator was told %s", name, said.String())
		}
	}
}

func TestAServerOutlastsAPanicAndShowsIt(t *testing.T) {
	for name, bug := range bugs {
		site := harness.New(t)
		runner := livetest.NewRunner(site, &buggySource{bug: bug}, ingest.Options{})
		ctx, stop := context.WithCancel(t.Context())
		ended := make(chan error)
		go func() { ended <- runner.Follow(ctx, live.OutlastStore) }()
		harness.Eventually(t, "the second attempt's event", func() bool { return runner.Summary().Accepted == 1 })
		stop()
		must(t, <-ended)
		if runner.Status().LastError != reportedPanic {
			t.Errorf("%s: the status is %+v", name, runner.Status())
		}
	}
}
