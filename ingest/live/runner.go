// Package live keeps a store current from Kafka, Event Hubs, Azure Blob Storage and folders.
//
// Each source stores its place with the events that the place covers, so a restart loses nothing;
// whatever is read twice, the store knows as a duplicate.
package live

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"sync"
	"time"

	"tidemark/eventstore/event"
	"tidemark/ingest"
)

// Source is somewhere that events keep arriving.
type Source interface {
	// Name identifies the source in the store and in messages. It holds no credential.
	Name() string
	// read loads what is new, and with follow goes on until ctx ends. An error ends one attempt.
	read(ctx context.Context, r *Runner, follow bool) error
	// secrets lists the texts that no message may hold.
	secrets() []string
	// isDirect says that the service writes to the source itself, so that silence in it is the service's own.
	isDirect() bool
}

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

	source   Source
	pipeline *ingest.Pipeline
	options  ingest.Options
	// say tells the operator of failures, recoveries and rejections.
	say  func(line string)
	feed *ingest.Feed
	// steadySince is from when the source has been followed with no failure and no long lag, or 0.
	steadySince event.Time

	mu       sync.Mutex
	status   Status
	caughtUp time.Time
	summary  ingest.Summary
	// While following, rejections are told as they come, but a flood of them only once a minute.
	following    bool
	saidRejected time.Time
}

// defaultMarkEvery is half of the shortest silence that can be a gap in a log.
const defaultMarkEvery = time.Hour

// NewRunner returns a runner that has not started.
func NewRunner(source Source, pipeline *ingest.Pipeline, options ingest.Options, say func(line string)) *Runner {
	return &Runner{
		MarkEvery: defaultMarkEvery, source: source, pipeline: pipeline, options: options, say: say,
		status: Status{Name: source.Name()}, caughtUp: time.Now(),
	}
}

// Status may be called at any time.
func (r *Runner) Status() Status {
	r.mu.Lock()
	defer r.mu.Unlock()
	status := r.status
	status.LagSeconds = time.Since(r.caughtUp).Round(time.Millisecond).Seconds()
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
		return errors.New(r.source.Name() + ": " + r.describe(err))
	}
	return ctx.Err()
}

// Persistence says what Follow does when the store fails. The source stops, and acknowledges nothing, either way.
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
	r.following = true
	defer r.closeFeed()
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		began := time.Now()
		err := r.attempt(ctx, true)
		if ctx.Err() != nil {
			return nil // being told to stop is no failure
		}
		if errors.As(err, &storeError{}) {
			r.closeFeed()
			if persistence == EndWithStore {
				return err
			}
		}
		if time.Since(began) > longestPause {
			pause = firstPause
		}
		r.fail(err)
		if !sleep(ctx, pause/2+rand.N(pause/2)) {
			return nil
		}
	}
}

func (r *Runner) attempt(ctx context.Context, follow bool) error {
	if r.feed == nil {
		feed, err := r.pipeline.NewFeed(r.source.Name(), r.options, ctx.Done())
		if err != nil {
			return storeError{err}
		}
		r.feed = feed
	}
	return r.source.read(ctx, r, follow)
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

func sleep(ctx context.Context, d time.Duration) (whole bool) {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// storeError is a failure of the store, not of the source.
type storeError struct{ error }

func (e storeError) Unwrap() error { return e.error }

// load runs read on a load of the feed, and returns once what it read is committed.
func (r *Runner) load(ctx context.Context, read func(*ingest.Load) error) error {
	load, err := r.feed.Begin(ctx)
	if err != nil {
		return err
	}
	readErr := read(load)
	summary, err := load.Finish()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.following && r.summary.Warnings == nil && summary.Warnings != nil {
		r.say(summary.Warnings[0].String())
	}
	if r.summary.Add(summary); summary.Import != 0 {
		r.status.LastReadAt = time.Now().UTC()
	}
	if r.following && len(summary.Rejections) > 0 && time.Since(r.saidRejected) > time.Minute {
		r.saidRejected = time.Now()
		r.say(fmt.Sprintf(`%s (%d rejected so far; "tidemark rejections" lists them)`, summary.Rejections[0], r.summary.Rejected))
	}
	if err != nil {
		return storeError{err}
	}
	return readErr
}

func (r *Runner) places() (map[string]string, error) {
	places, err := r.feed.Places()
	if err != nil {
		return nil, storeError{err}
	}
	return places, nil
}

// reached notes that everything which the source had at some time is stored, and that it works.
func (r *Runner) reached(at time.Time, backlog int64) error {
	r.noteWorking(at, backlog)
	if !r.following || !r.source.isDirect() {
		return nil
	}
	return r.markCaughtUp(at)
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
	summary, err := r.feed.MarkCaughtUp(since, event.TimeOf(at))
	if err != nil {
		return storeError{err}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.summary.Add(summary)
	return nil
}

func (r *Runner) noteWorking(at time.Time, backlog int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.status.Failing {
		r.say(r.source.Name() + " works again")
	}
	if r.status.Failing, r.status.Backlog = false, backlog; !at.IsZero() {
		r.caughtUp = at
	}
}

func (r *Runner) fail(err error) {
	r.steadySince = 0
	text := r.describe(err)
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.status.Failing || text != r.status.LastError {
		r.say(fmt.Sprintf("%s is failing, and will be retried: %s", r.source.Name(), text))
	}
	r.status.Failing, r.status.LastError, r.status.LastErrorAt = true, text, time.Now().UTC()
}

// urlQuery is where a SAS would be.
var urlQuery = regexp.MustCompile(`(https?://[^\s"?]*)\?[^\s"]*`)

// describe words an error for the operator: on one line, short, and without credentials.
func (r *Runner) describe(err error) string {
	const limit = 400
	text := urlQuery.ReplaceAllString(err.Error(), "$1")
	for _, secret := range r.source.secrets() {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "(hidden)")
		}
	}
	text = strings.Join(strings.Fields(text), " ")
	return strings.ToValidUTF8(text[:min(len(text), limit)], "")
}

// connectionValue returns one setting of an Azure connection string.
func connectionValue(connection, name string) string {
	for setting := range strings.SplitSeq(connection, ";") {
		if key, value, _ := strings.Cut(strings.TrimSpace(setting), "="); strings.EqualFold(key, name) {
			return value
		}
	}
	return ""
}
