// Package live keeps a store current from sources at which events keep arriving. Its subpackages are those sources.
//
// Each source commits its offset with the events that the offset covers, so a restart loses nothing.
// Whatever is read twice, the store drops as a duplicate.
package live

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"time"

	"tidemark/eventstore/event"
	"tidemark/ingest"
)

// Source is somewhere that events keep arriving.
type Source interface {
	// Name identifies the source in the store and in messages. It holds no credential.
	Name() string
	// Secrets lists the texts that no message may hold.
	Secrets() []string
	// Direct reports whether the service itself writes to the source, so that silence in it is the service's own.
	Direct() bool
	// Read loads what is new and, if the attempt follows, goes on until ctx ends. An error ends the attempt.
	Read(ctx context.Context, attempt *Attempt) error
}

// Attempt is a source's way into the store, for one call of Read.
// Loads may run on several goroutines at once. Reached and Fail are for one.
type Attempt struct {
	// Follow is false if Read should return once it has loaded what the source has now.
	Follow bool

	runner *Runner
	feed   *ingest.Feed
}

// Offsets returns how far each of the source's inputs has been read, by the keys of their parts.
func (a *Attempt) Offsets() (map[string]string, error) {
	offsets, err := a.feed.Offsets()
	if err != nil {
		return nil, storeError{err}
	}
	return offsets, nil
}

// StorePath names the store's file, which a watched folder may hold.
func (a *Attempt) StorePath() string { return a.feed.StorePath() }

// Load calls read, and returns once the parts that it has read are committed.
func (a *Attempt) Load(ctx context.Context, read func(*ingest.Load) error) error {
	load, err := a.feed.Begin(ctx)
	if err != nil {
		return err
	}
	readErr := a.CatchPanic(func() error { return read(load) })
	summary, err := load.Finish()
	a.runner.recordLoad(summary, a.Follow)
	bug, panicked := errors.AsType[*ingest.PanicError](err)
	switch {
	case panicked:
		return a.reportPanic(bug)
	case err != nil:
		return storeError{err}
	}
	return readErr
}

// ReadPart adds a message, or the new bytes of an object, to a load of this attempt.
func (a *Attempt) ReadPart(load *ingest.Load, part ingest.Part, content io.Reader) error {
	return a.feed.ReadPart(load, part, content)
}

// RejectPart adds to a load that a part cannot be read at all.
func (a *Attempt) RejectPart(load *ingest.Load, part ingest.Part, cause string) {
	a.feed.RejectPart(load, part, cause)
}

// Seek commits offsets that no part has led to. If they pass over a loss, it stores that too, and tells the operator.
func (a *Attempt) Seek(offsets map[string]string, loss *ingest.Loss) error {
	err := a.runner.recordCommit(a.feed.Seek(offsets, loss))
	if err == nil && loss != nil {
		a.runner.say(fmt.Sprintf(`%s: %s; "tidemark coverage" shows the gap`, a.runner.source.Name(), loss.Cause))
	}
	return err
}

// LastReached returns the last time that Reached was given, in this run or an earlier one, or 0. After a restart it may be too early.
func (a *Attempt) LastReached() event.Time { return a.feed.Reached() }

// Reached records that the source works, and that all it had at the given time is stored.
// The time is zero if it is not known. The backlog counts the messages that are not stored yet.
func (a *Attempt) Reached(at time.Time, backlog int64) error {
	a.runner.recordProgress(at, backlog)
	if !a.Follow || !a.runner.source.Direct() {
		return nil
	}
	if !at.IsZero() {
		a.feed.NoteReached(event.TimeOf(at))
	}
	return a.runner.markCaughtUp(at)
}

// Fail tells the operator of a failure that does not end the attempt.
func (a *Attempt) Fail(err error) { a.runner.recordFailure(err) }

// Failures are those of a source's parts that fail apart, at least one. The operator is told of each.
type Failures []error

func (f Failures) Error() string { return errors.Join(f...).Error() }

// StoreFailure commits how the polling of a scope is failing, with offsets. Any goroutine may call it.
func (a *Attempt) StoreFailure(scope event.Subject, failure event.Result, offsets map[string]string) error {
	return a.runner.recordCommit(a.feed.StoreFailure(scope, failure, offsets))
}

// Wants reports whether the source's options let it store a scope.
func (a *Attempt) Wants(scope event.Subject) bool { return a.feed.Wants(scope) }

// Say tells the operator of something that is no failure.
func (a *Attempt) Say(line string) { a.runner.say(a.runner.source.Name() + ": " + line) }

// Describe gives a text of an error that can be printed and stored: on one line, short, and without credentials.
func (a *Attempt) Describe(err error) string { return a.runner.describe(err) }

// CatchPanic calls f. If that panics, it shows the operator the stack and returns an error.
// A source uses it on each goroutine that it starts, so that its bug does not end a server.
func (a *Attempt) CatchPanic(f func() error) (err error) {
	defer func() {
		value := recover()
		if value != nil {
			err = a.reportPanic(&ingest.PanicError{Value: fmt.Sprint(value), Stack: debug.Stack()})
		}
	}()
	return f()
}

func (a *Attempt) reportPanic(bug *ingest.PanicError) error {
	err := panicError{bug.Value}
	a.runner.say(fmt.Sprintf("%v\n%s", a.runner.redacted(err), bug.Stack))
	return err
}

// Sleep waits for the duration, and returns false if ctx ends first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

type panicError struct{ value string }

func (e panicError) Error() string { return "panic: " + e.value }

// isFatal tells a panic or a failure of the store from an outage of the source.
func isFatal(err error) bool {
	return errors.As(err, &storeError{}) || errors.As(err, &panicError{})
}

// storeError is a failure of the store, not of the source.
type storeError struct{ error }

func (e storeError) Unwrap() error { return e.error }
