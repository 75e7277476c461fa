// Package poll is the live source that asks Azure and Vertex AI for their pools. It only ever reads.
//
// A source is one subscription, or one project and location, and all its rounds are one import.
// What a round must know of earlier ones is kept in the source's offsets, so a round from cron is the same as one of a server.
package poll

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"tidemark/ingest"
	"tidemark/ingest/live"
)

// DefaultEvery is well within the 15 minutes for which one poll confirms the time since the last.
const DefaultEvery = 5 * time.Minute

// NoAccounts is what to tell an operator whose round has found nothing to poll.
const NoAccounts = "no Batch account or workspace was found: check the subscription, the identity's role Reader and any --only-account"

// Source is the live.Source of one subscription, or of one project and location.
type Source struct {
	name    string
	secrets []string
	every   time.Duration
	// begin starts the jobs of a round.
	begin func(ctx context.Context, r *round)
}

// NewRunner returns a runner whose rounds, in any process, add to one import.
// Of the options only OnlyAccount and KeepLabel apply, since the poller knows all that the others supply.
func (s *Source) NewRunner(pipeline *ingest.Pipeline, options ingest.Options, say func(line string)) *live.Runner {
	runner := live.NewRunner(s, pipeline, ingest.Options{OnlyAccount: options.OnlyAccount, KeepLabel: options.KeepLabel}, say)
	runner.OneImport = true
	return runner
}

// Name implements live.Source.
func (s *Source) Name() string { return s.name }

// Secrets implements live.Source.
func (s *Source) Secrets() []string { return s.secrets }

// Direct is false, since polls say nothing of a log.
func (s *Source) Direct() bool { return false }

// Read makes one round or, if the attempt follows, one at every interval.
func (s *Source) Read(ctx context.Context, attempt *live.Attempt) error {
	ctx, stop := context.WithCancelCause(ctx)
	run := &run{attempt: attempt, stop: stop, busy: map[jobID]bool{}, failures: map[jobID]string{}, warnings: map[string]string{}}
	defer run.jobs.Wait()
	defer stop(nil)
	var due <-chan time.Time
	if attempt.Follow {
		due = time.Tick(s.every)
	}
	for {
		began := time.Now()
		ended, err := run.startRound(ctx, s.begin)
		if err != nil {
			return err
		}
		overdue := false
		select {
		case <-ended:
		case <-due:
			overdue = true // its slow jobs go on, and hold up no others
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if !attempt.Follow {
			return run.failure()
		}
		err = run.report(began)
		if err != nil {
			return err
		}
		if overdue {
			continue
		}
		select {
		case <-due:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// run is what the rounds of one attempt share.
type run struct {
	attempt *live.Attempt
	// stop ends the attempt, for a failure of the store or a panic.
	stop context.CancelCauseFunc
	jobs sync.WaitGroup

	mu   sync.Mutex
	busy map[jobID]bool
	// hasAccounts says that a job for an account has started.
	hasAccounts bool
	// failures has the message of each job whose last turn failed, and warnings the last one that was given on each topic.
	failures map[jobID]string
	warnings map[string]string
}

// startRound returns a channel that is closed once the round's jobs have ended.
func (r *run) startRound(ctx context.Context, begin func(context.Context, *round)) (<-chan struct{}, error) {
	offsets, err := r.attempt.Offsets()
	if err != nil {
		return nil, err
	}
	next := &round{run: r, offsets: offsets}
	begin(ctx, next)
	ended := make(chan struct{})
	r.jobs.Go(func() {
		next.pending.Wait()
		close(ended)
	})
	return ended, nil
}

// report sets the source's status.
func (r *run) report(began time.Time) error {
	err := r.failure()
	if err != nil {
		r.attempt.Fail(err)
		return nil
	}
	if r.foundNothing() {
		r.warn(accountsPart, NoAccounts)
	}
	return r.attempt.Reached(began, 0)
}

// foundNothing reports whether the lists of accounts have all come, and no account has been polled.
func (r *run) foundNothing() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.busy) == 0 && !r.hasAccounts
}

// failure has an error for each job that fails, or is nil.
func (r *run) failure() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	var failures live.Failures
	for _, message := range slices.Compact(slices.Sorted(maps.Values(r.failures))) {
		failures = append(failures, errors.New(message))
	}
	if failures == nil {
		return nil
	}
	return failures
}

// warn tells the operator of something that fails no round, unless that was the last word on the topic.
func (r *run) warn(topic, message string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.warnings[topic] != message {
		r.warnings[topic] = message
		r.attempt.Say(message)
	}
}
