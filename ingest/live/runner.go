package live

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/ingest"
)

// Status says how a source is doing.
type Status struct {
	Name    string `json:"name"`
	Failing bool   `json:"failing"`
	// LagSeconds is how long ago the source was last read to its end.
	LagSeconds  float64   `json:"lag_seconds"`
	Backlog     int64     `json:"backlog,omitempty"`
	LastReadAt  time.Time `json:"last_read_at,omitzero"`
	LastError   string    `json:"last_error,omitempty"`
	LastErrorAt time.Time `json:"last_error_at,omitzero"`
}

// Runner reads one source into a pipeline.
type Runner struct {
	// MarkEvery is how long a scope's log is silent before each caught-up mark. Set it before Follow.
	MarkEvery time.Duration
	// OneImport has all runs of the source add to one import. Set it before the runner starts.
	OneImport bool

	source   Source
	pipeline *ingest.Pipeline
	options  ingest.Options
	// say tells the operator of failures, recoveries and rejections.
	say func(line string)
	// feed outlasts the source's outages, so that a run is one import.
	feed *ingest.Feed
	// steadySince is from when the source has been followed with no failure and no long lag, or 0.
	steadySince event.Time

	mu              sync.Mutex
	status          Status
	caughtUpAt      time.Time
	summary         ingest.Summary
	rejectionSaidAt time.Time
	// failures are those that the operator was last told of, while the source is failing.
	failures []string
}

// defaultMarkEvery is half of the shortest silence that can be a gap in a log.
const defaultMarkEvery = time.Hour

// NewRunner returns a runner that has not started.
func NewRunner(source Source, pipeline *ingest.Pipeline, options ingest.Options, say func(line string)) *Runner {
	return &Runner{
		MarkEvery:  defaultMarkEvery,
		source:     source,
		pipeline:   pipeline,
		options:    options,
		say:        say,
		status:     Status{Name: source.Name()},
		caughtUpAt: time.Now(),
	}
}

// Status may be called at any time.
func (r *Runner) Status() Status {
	r.mu.Lock()
	defer r.mu.Unlock()
	status := r.status
	status.LagSeconds = time.Since(r.caughtUpAt).Round(time.Millisecond).Seconds()
	return status
}

// Summary adds up what the runner has loaded.
func (r *Runner) Summary() ingest.Summary {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.summary
}

// Once loads what the source has now.
func (r *Runner) Once(ctx context.Context) error {
	defer r.closeFeed()
	err := r.attempt(ctx, false)
	if err != nil && ctx.Err() == nil {
		return r.redacted(err)
	}
	return ctx.Err()
}

// Persistence says what Follow does when the store fails or the source panics. Nothing more is acknowledged either way.
type Persistence bool

// With OutlastStore, Follow starts the source again after a pause, as it does after an outage.
const (
	EndWithStore Persistence = false
	OutlastStore Persistence = true
)

// The pause after a failure doubles from the first to the longest.
const (
	firstPause   = 250 * time.Millisecond
	longestPause = time.Minute
)

// Follow loads from the source until ctx ends, and retries with back-off through any outage.
func (r *Runner) Follow(ctx context.Context, persistence Persistence) error {
	defer r.closeFeed()
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		began := time.Now()
		err := r.attempt(ctx, true)
		if ctx.Err() != nil {
			return nil // being told to stop is no failure
		}
		if isFatal(err) {
			r.closeFeed()
			if persistence == EndWithStore {
				return r.exitError(err)
			}
		}
		if time.Since(began) > longestPause {
			pause = firstPause
		}
		r.recordFailure(err)
		if !Sleep(ctx, pause/2+rand.N(pause/2)) {
			return nil
		}
	}
}

// exitError keeps the store's own error, by which callers choose their advice and exit code.
func (r *Runner) exitError(err error) error {
	if errors.As(err, &storeError{}) {
		return err
	}
	return r.redacted(err)
}

// attempt reads the source, and does so from its start whenever one of its imports has been retracted.
func (r *Runner) attempt(ctx context.Context, follow bool) error {
	for {
		err := r.read(ctx, follow)
		if !errors.Is(err, eventstore.ErrOffsetsDropped) {
			return err
		}
		r.closeFeed()
		r.steadySince = 0
		r.say(r.source.Name() + " is read again from its start, as a new import, since one of its imports was retracted")
	}
}

func (r *Runner) read(ctx context.Context, follow bool) error {
	if r.feed == nil {
		open := r.pipeline.NewFeed
		if r.OneImport {
			open = r.pipeline.ContinueFeed
		}
		feed, err := open(r.source.Name(), r.options, ctx.Done())
		if err != nil {
			return storeError{err}
		}
		r.feed = feed
	}
	attempt := &Attempt{Follow: follow, runner: r, feed: r.feed}
	return attempt.CatchPanic(func() error { return r.source.Read(ctx, attempt) })
}

func (r *Runner) closeFeed() {
	if r.feed == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.summary.Add(ingest.Summary{Partial: r.feed.Unfinished()})
	r.feed = nil
}

// recordLoad adds a load to the summary. While following, it tells of rejections as they come, but at most once a minute.
func (r *Runner) recordLoad(summary ingest.Summary, following bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	warned := len(r.summary.Warnings)
	r.summary.Add(summary)
	if following {
		for _, notice := range slices.Concat(r.summary.Warnings[warned:], summary.PassedOverFiles) {
			r.say(notice.String())
		}
	}
	if summary.Import != 0 {
		r.status.LastReadAt = time.Now().UTC()
	}
	if following && len(summary.Rejections) > 0 && time.Since(r.rejectionSaidAt) > time.Minute {
		r.rejectionSaidAt = time.Now()
		r.say(fmt.Sprintf(`%s (%d rejected so far; "tidemark rejections" lists them)`, summary.Rejections[0], r.summary.Rejected))
	}
}

// markCaughtUp vouches for silent logs, once the source has kept up for MarkEvery.
func (r *Runner) markCaughtUp(at time.Time) error {
	switch {
	case time.Since(at) > r.MarkEvery:
		r.steadySince = 0
		return nil
	case r.steadySince == 0:
		r.steadySince = event.Now()
	}
	since := event.TimeOf(at.Add(-r.MarkEvery))
	if since < r.steadySince {
		return nil
	}
	return r.recordCommit(r.feed.MarkCaughtUp(since, event.TimeOf(at)))
}

// recordCommit takes the outcome of a write that was part of no load.
func (r *Runner) recordCommit(summary ingest.Summary, err error) error {
	if err != nil {
		return storeError{err}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.summary.Add(summary)
	return nil
}

func (r *Runner) recordProgress(at time.Time, backlog int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.status.Failing {
		r.say(r.source.Name() + " works again")
	}
	r.status.Failing = false
	r.status.Backlog = backlog
	if !at.IsZero() {
		r.caughtUpAt = at
	}
}

func (r *Runner) recordFailure(err error) {
	r.steadySince = 0
	texts := r.describeEach(err)
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, text := range texts {
		if !r.status.Failing || !slices.Contains(r.failures, text) {
			r.say(fmt.Sprintf("%s is failing, and will be retried: %s", r.source.Name(), text))
		}
	}
	r.failures = texts
	r.status.Failing = true
	r.status.LastError = texts[0]
	if len(texts) > 1 {
		r.status.LastError += fmt.Sprintf(" (and %d more)", len(texts)-1)
	}
	r.status.LastErrorAt = time.Now().UTC()
}

// redacted returns an error that names the source and is safe to print.
func (r *Runner) redacted(err error) error {
	prefix := r.source.Name() + ": "
	return errors.New(prefix + strings.Join(r.describeEach(err), "\n"+prefix))
}

// describeEach gives a text for each of some Failures, or one for any other error.
func (r *Runner) describeEach(err error) (texts []string) {
	failures, areSeveral := errors.AsType[Failures](err)
	if !areSeveral {
		failures = Failures{err}
	}
	for _, failure := range failures {
		texts = append(texts, r.describe(failure))
	}
	return texts
}

// urlQuery is where a SAS would be.
var urlQuery = regexp.MustCompile(`(https?://[^\s"?]*)\?[^\s"]*`)

// describe gives the text of an error for the operator: on one line, short, and without credentials.
func (r *Runner) describe(err error) string {
	const limit = 400
	text := urlQuery.ReplaceAllString(err.Error(), "$1")
	for _, secret := range r.source.Secrets() {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "(hidden)")
		}
	}
	text = strings.Join(strings.Fields(text), " ")
	return strings.ToValidUTF8(text[:min(len(text), limit)], "")
}
