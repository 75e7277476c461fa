package poll

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"tidemark/eventstore/event"
	"tidemark/ingest"
)

// round is one turn of every job.
type round struct {
	*run
	// offsets are the source's, as they were when the round began.
	offsets map[string]string
	pending sync.WaitGroup
}

// jobID names some calls that fail, and are slow, apart from all others.
type jobID struct {
	// scope has no account if the job finds accounts.
	scope event.Subject
	part  string
}

// The parts into which the work for a system or an account is split.
const (
	accountsPart = "accounts"
	poolsPart    = "pools"
	tasksPart    = "tasks"
)

func (id jobID) key() string {
	return fmt.Sprintf("job %s %s %s", id.part, id.scope.System, id.scope.Account)
}

// jobState is what is remembered of a job that fails.
type jobState struct {
	Failure string `json:"failure,omitempty"`
	// Since is when it began to fail, and StoredAt when that was last stored.
	Since    time.Time `json:"since,omitzero"`
	StoredAt time.Time `json:"stored_at,omitzero"`
	// NotBefore is when the service's Retry-After ends.
	NotBefore time.Time `json:"not_before,omitzero"`
}

func (s jobState) mustWait() bool { return time.Now().Before(s.NotBefore) }

func (r *round) stateOf(id jobID) jobState { return recall[jobState](r, id.key()) }

// start runs a job in the background, unless its turn of an earlier round is still running.
func (r *round) start(ctx context.Context, id jobID, work func() error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.busy[id] {
		return
	}
	r.busy[id] = true
	r.hasAccounts = r.hasAccounts || id.scope.Account != ""
	r.pending.Go(func() {
		r.guard(func() { r.runJob(ctx, id, work) })
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.busy, id)
	})
}

// guard runs work, and ends the attempt if that panics.
func (r *round) guard(work func()) {
	r.check(r.attempt.CatchPanic(func() error {
		work()
		return nil
	}))
}

// check ends the attempt if the store has failed.
func (r *round) check(err error) {
	if err != nil {
		r.stop(err)
	}
}

func (r *round) runJob(ctx context.Context, id jobID, work func() error) {
	before := r.stateOf(id)
	if before.mustWait() {
		r.noteOutcome(id, before.Failure)
		return
	}
	err := work()
	if ctx.Err() != nil {
		return // it was stopped, and has not failed
	}
	var now jobState
	if err != nil {
		now = jobState{Failure: r.attempt.Describe(err), StoredAt: time.Now(), NotBefore: retryTime(err)}
		now.Since = cmp.Or(before.Since, now.StoredAt)
	}
	r.noteOutcome(id, now.Failure)
	r.storeOutcome(id, before, now)
}

// noteOutcome takes an empty failure for a success.
func (r *round) noteOutcome(id jobID, failure string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case failure == "":
		delete(r.failures, id)
	case id.scope.Account == "":
		r.failures[id] = failure
	default:
		r.failures[id] = nameOf(id.scope) + ": " + failure
	}
}

// storeOutcome stores a failure when it begins, changes or ends, and again at intervals while it lasts.
func (r *round) storeOutcome(id jobID, before, now jobState) {
	offsets := map[string]string{id.key(): jsonOf(now)}
	isStale := event.Now().Sub(event.TimeOf(before.StoredAt)) > event.FailureRepeats
	isNews := now.Failure != before.Failure || now.Failure != "" && isStale
	switch {
	case id.scope.Account != "" && (isNews || !now.NotBefore.IsZero()):
		r.check(r.attempt.StoreFailure(id.scope, event.Result{Code: id.part, Message: now.Failure}, offsets))
	case !now.NotBefore.IsZero():
		r.check(r.attempt.Seek(offsets, nil))
	}
}

// nameOf names an account for the operator.
func nameOf(scope event.Subject) string {
	if scope.System == event.Vertex {
		return scope.Account
	}
	return fmt.Sprintf("%s account %s", scope.System, event.ShortAccount(scope.System, scope.Account))
}

// recall returns what an earlier round has stored under a key, or else the zero value, with which a job starts afresh.
func recall[T any](r *round, key string) (value T) {
	if json.Unmarshal([]byte(r.offsets[key]), &value) != nil {
		return *new(T)
	}
	return value
}

func jsonOf[T any](value T) string {
	text, _ := json.Marshal(value) // all that is remembered marshals
	return string(text)
}

// reply is records that enter the store as one input.
type reply struct {
	// name is the call that gave them.
	name string
	ingest.Polled
	list
	// offset, if it has a key, is committed with them.
	key, offset string
}

// store returns once the replies are committed. If they cannot be, it ends the attempt.
func (r *round) store(ctx context.Context, replies ...reply) {
	if len(replies) == 0 {
		return
	}
	err := r.attempt.Load(ctx, func(load *ingest.Load) error {
		var errs []error
		for _, reply := range replies {
			part := ingest.Part{Name: reply.name, Sent: event.TimeOf(reply.at), Polled: &reply.Polled, Key: reply.key}
			if reply.key != "" {
				part.Offset = func() string { return reply.offset }
			}
			errs = append(errs, r.attempt.ReadPart(load, part, bytes.NewReader(reply.json())))
		}
		return errors.Join(errs...)
	})
	r.check(err)
}

// pollPools stores an account's list of pools. Of a list that breaks off it stores the pools, and not that there are no others.
func (r *round) pollPools(ctx context.Context, scope event.Subject, c call) error {
	pools, err := c.list(ctx)
	if err == nil || len(pools.items) > 0 {
		r.store(ctx, reply{name: c.name(), Polled: ingest.Polled{Account: scope.Account, Complete: err == nil}, list: pools})
	}
	return err
}
