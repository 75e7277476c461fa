package poll

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"tidemark/eventstore/event"
	"tidemark/ingest"
)

// finder finds the accounts of one provider in one round, and starts their jobs.
type finder struct {
	*round
	subscription *subscription
	provider     provider
	manager      service
	// sizeLists has the lists of VM sizes that the round has asked for, by their calls' names. The run's mutex guards it.
	sizeLists map[string]func() (list, error)
}

// account is what is remembered of an account, so that it is polled also while Resource Manager cannot list it.
type account struct {
	ID       string `json:"id"`
	Location string `json:"location,omitempty"`
	// Endpoint is the host of a Batch account.
	Endpoint string `json:"endpoint,omitempty"`
	// Version is that of its reply, as last stored.
	Version string `json:"version"`
}

func (f *finder) scopeOf(a account) event.Subject {
	return event.Subject{System: f.provider.system, Account: event.NormalAccount(a.ID)}
}

func (f *finder) keyPrefix() string { return fmt.Sprintf("account %s ", f.provider.system) }

func (f *finder) keyOf(a account) string { return f.keyPrefix() + event.NormalAccount(a.ID) }

// known returns the accounts of earlier rounds, by their keys.
func (f *finder) known() map[string]account {
	accounts := map[string]account{}
	for key, offset := range f.offsets {
		if strings.HasPrefix(key, f.keyPrefix()) && offset != "" {
			accounts[key] = recall[account](f.round, key)
		}
	}
	return accounts
}

// pollAll returns the error of the list of accounts. Those of each account are its own jobs'.
func (f *finder) pollAll(ctx context.Context) error {
	c := f.manager.call("subscriptions/" + f.subscription.id + "/providers/" + f.provider.resourceType)
	listed, err := c.list(ctx)
	if hasCode(err, "MissingSubscriptionRegistration", "SubscriptionNotRegistered") {
		err = nil // the subscription has never used the service
	}
	unlisted := f.known()
	accounts := map[string]account{}
	var changed []reply
	for _, item := range listed.items {
		a, ok := parseAccount(item, listed.at)
		if !ok {
			err = c.failed(errors.New("an account in the reply has no id"))
			continue
		}
		scope := f.scopeOf(a)
		if !f.attempt.Wants(scope) {
			continue
		}
		key := f.keyOf(a)
		if unlisted[key] != a {
			profile := list{items: []json.RawMessage{item}, at: listed.at}
			polled := ingest.Polled{Account: scope.Account}
			changed = append(changed, reply{name: c.name(), Polled: polled, list: profile, key: key, offset: jsonOf(a)})
		}
		delete(unlisted, key)
		accounts[key] = a
	}
	f.store(ctx, changed...)

	f.startEach(ctx, accounts, f.pollAccount)
	if err == nil {
		f.startEach(ctx, unlisted, f.pollUnlisted)
	} else {
		f.startEach(ctx, unlisted, f.pollAccount)
	}
	return err
}

func (f *finder) startEach(ctx context.Context, accounts map[string]account, work func(context.Context, account) error) {
	for _, a := range accounts {
		f.start(ctx, jobID{scope: f.scopeOf(a), part: poolsPart}, func() error { return work(ctx, a) })
	}
}

func parseAccount(item json.RawMessage, at time.Time) (_ account, ok bool) {
	var reply struct {
		ID, Location string
		Properties   struct{ AccountEndpoint string }
	}
	err := json.Unmarshal(item, &reply)
	a := account{ID: reply.ID, Location: reply.Location, Endpoint: reply.Properties.AccountEndpoint, Version: versionOf(item, at, monthly)}
	return a, err == nil && a.ID != ""
}

// The layouts of a time that versionOf takes.
const (
	monthly = "2006-01"
	daily   = time.DateOnly
)

// versionOf changes with a reply's text, and with each new day or month. A reply that hardly ever changes is stored only then.
func versionOf(text []byte, at time.Time, period string) string {
	return fmt.Sprintf("%s %x", at.UTC().Format(period), xxh3.Hash(text))
}

func (f *finder) pollAccount(ctx context.Context, a account) error {
	if f.provider.system == event.Batch {
		return f.pollBatch(ctx, a)
	}
	return f.pollPools(ctx, f.scopeOf(a), f.manager.call(escapePath(a.ID)+"/"+f.provider.pools))
}

func escapePath(path string) string { return (&url.URL{Path: path}).EscapedPath() }

// giveUpAfter is how long an account that the identity may no longer see is reported, before it counts as taken away on purpose.
var giveUpAfter = 7 * 24 * time.Hour

// pollUnlisted is for an account that a whole list lacks. That proves nothing, since a list has only what the identity may see.
// An empty offset takes an account out of later rounds.
func (f *finder) pollUnlisted(ctx context.Context, a account) error {
	scope := f.scopeOf(a)
	failingSince := f.stateOf(jobID{scope: scope, part: poolsPart}).Since
	c := f.manager.call(escapePath(a.ID))
	_, _, err := c.get(ctx, c.address.String())
	switch {
	case err == nil:
		return f.pollAccount(ctx, a)
	case hasCode(err, "ResourceNotFound", "ResourceGroupNotFound"): // it is deleted, and so has no pools
		none := list{at: time.Now()}
		f.store(ctx, reply{name: c.name(), Polled: ingest.Polled{Account: scope.Account, Complete: true}, list: none, key: f.keyOf(a)})
	case hasStatus(err, http.StatusForbidden) && !failingSince.IsZero() && time.Since(failingSince) > giveUpAfter:
		f.warn(f.keyOf(a), nameOf(scope)+" has been refused for a week, and is left out until the subscription lists it again")
		f.check(f.attempt.Seek(map[string]string{f.keyOf(a): ""}, nil))
	default:
		return fmt.Errorf("the subscription no longer lists it: %w", err)
	}
	f.start(ctx, jobID{scope: scope, part: tasksPart}, func() error { return nil }) // which ends a failure of its tasks
	return nil
}
