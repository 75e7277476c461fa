// Package alert posts findings to a webhook when they open and when they close.
//
// An Alerter compares the open findings with those that it has announced, and puts the difference in an outbox.
// Both lists are in the store, and an alert leaves the outbox only once the receiver has taken it. So each is sent at least once.
package alert

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/projections"
	"tidemark/projections/finding"
	"tidemark/projections/follow"
)

const (
	// tick is how often the timer runs the consumer. Commits that come more often share a run.
	tick = 5 * time.Second
	// idleLook is how often an unchanged log is searched for findings that open by the clock.
	idleLook = 15 * event.Second
	// sendTimeout bounds one delivery, for which a server keeps others away with a lease.
	sendTimeout = 20 * time.Second
	lease       = 30 * event.Second
	// retryPause follows a failure, unless the receiver asks for a longer one, up to maxPause.
	retryPause = 15 * event.Second
	maxPause   = 10 * event.Minute
)

// Config says what is sent, and where.
type Config struct {
	// URL is a secret: no error and nothing in the store shows it.
	URL    string
	Format *Format
	Least  finding.Severity
}

// Alerter sends one store's alerts to one receiver.
type Alerter struct {
	store    *eventstore.Store
	reader   *projections.Reader
	receiver *Receiver
	now      func() event.Time

	settling settling
	// ranAt is the time of the last run, and lookedAt that of the last search for findings, which saw the log at position.
	ranAt, lookedAt event.Time
	position        int64
	repeatedAt      event.Time
	status          atomic.Pointer[Status]
}

// Status says how delivery is going.
type Status struct {
	Waiting int
	// Failure is empty unless the last run, or the last delivery, failed.
	Failure string
}

// New returns an Alerter, which works once its Consumer runs.
func New(store *eventstore.Store, reader *projections.Reader, receiver *Receiver) *Alerter {
	a := &Alerter{store: store, reader: reader, receiver: receiver, now: event.Now}
	a.status.Store(&Status{})
	return a
}

// Status is safe for concurrent use.
func (a *Alerter) Status() Status { return *a.status.Load() }

// Consumer returns the Alerter as a consumer of the log. It fails once for each new cause, and its timer then tries again.
func (a *Alerter) Consumer() follow.Consumer {
	return follow.Consumer{Name: "alerts", CatchUp: a.catchUp, Every: tick}
}

func (a *Alerter) catchUp(ctx context.Context) error {
	if isWithin(a.ranAt, a.now(), event.Duration(tick.Microseconds()/2)) {
		return nil
	}
	a.ranAt = a.now()
	before := a.Status()
	status := before
	ledger, err := readLedger(a.store, a.receiver.key)
	if err == nil {
		err = a.run(ctx, ledger)
		status = Status{Waiting: len(ledger.Outbox), Failure: ledger.Failure}
	}
	if err != nil && !errors.Is(err, eventstore.ErrOffsetMoved) { // else another server is doing the work
		status.Failure = err.Error()
	}
	a.status.Store(&status)
	if status.Failure == "" || status.Failure == before.Failure {
		return nil
	}
	return errors.New(status.Failure)
}

// isWithin reports whether t is less than span after from. A time before from is not, so a clock that is set back stops nothing.
func isWithin(from, t event.Time, span event.Duration) bool { return from <= t && t.Sub(from) < span }

func (a *Alerter) run(ctx context.Context, ledger *ledger) error {
	if isWithin(ledger.LeasedAt, a.now(), lease) {
		return nil
	}
	// What is in the outbox goes out even if the findings cannot be read.
	lookErr := a.look(ctx, ledger)
	if err := ledger.save(ctx); err != nil {
		return err
	}
	return cmp.Or(a.deliver(ctx, ledger), lookErr)
}

// look moves the changes that have settled into the outbox.
func (a *Alerter) look(ctx context.Context, ledger *ledger) error {
	view, err := a.reader.Present()
	if err != nil {
		return err
	}
	view.Now = a.now()
	if view.Log.Position() == a.position && len(a.settling) == 0 && isWithin(a.lookedAt, view.Now, idleLook) {
		return nil
	}
	open, err := openFindings(ctx, view, a.receiver.least)
	if err != nil {
		return fmt.Errorf("read the findings: %w", err)
	}
	a.position = view.Log.Position()
	a.lookedAt = view.Now
	settled := a.settling.take(changesOf(ledger.Announced, open), view.Now)
	if err := describeClosed(ctx, view, settled); err != nil {
		return fmt.Errorf("read the findings: %w", err)
	}
	for i := range settled {
		ledger.enter(&settled[i], a.receiver.format)
	}
	return nil
}

// deliver posts the outbox, as far as the receiver takes it.
func (a *Alerter) deliver(ctx context.Context, ledger *ledger) error {
	now := a.now()
	format := a.receiver.format
	repeats := format.repeatEvery != 0 && len(ledger.Announced) > 0
	switch {
	case len(ledger.Outbox) == 0 && !repeats:
		ledger.failure = failure{} // what could not be sent has been acknowledged since
		return ledger.save(ctx)
	case len(ledger.Outbox) == 0 && isWithin(a.repeatedAt, now, format.repeatEvery):
		return nil
	case isWithin(ledger.FailedAt, now, ledger.Pause):
		return nil
	}
	ledger.LeasedAt = now
	if err := ledger.save(ctx); err != nil {
		return err
	}
	err := a.post(ctx, ledger, now)
	ledger.LeasedAt = 0
	switch {
	case err == nil:
		ledger.failure = failure{}
		a.repeatedAt = now
	case ctx.Err() == nil:
		ledger.failure = failure{Failure: err.Error(), FailedAt: a.now(), Pause: min(max(retryPause, pauseAsked(err)), maxPause)}
	}
	return ledger.save(context.WithoutCancel(ctx)) // a server that is stopping still notes what it has sent
}

func (a *Alerter) post(ctx context.Context, ledger *ledger, now event.Time) error {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	for {
		body, covered := a.receiver.format.next(ledger, now)
		if err := a.receiver.post(ctx, body); err != nil {
			return err
		}
		ledger.Outbox = ledger.Outbox[covered:]
		ledger.Dropped = 0
		if len(ledger.Outbox) == 0 {
			return nil
		}
	}
}
