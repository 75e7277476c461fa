package prune

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/projections/coverage"
	"tidemark/projections/fleet"
)

// What a pool's silence means depends on when its scope was heard from, however long ago. So the times of some old records stay.

// contactStep is how far apart those may be. It is below the shortest silence that a feed's habit takes note of.
const contactStep = 15 * event.Minute

// errTooThin reports that an answer depends on contacts that were left out.
var errTooThin = errors.New("the answers about later time would change")

func (p *planner) planScopes(ctx context.Context) error {
	scopes, err := p.fleet.Scopes()
	if err != nil {
		return err
	}
	pools, err := p.fleet.All()
	if err != nil {
		return err
	}
	members := map[*fleet.Scope][]*fleet.Pool{}
	for _, pool := range pools {
		scope, err := p.fleet.ScopeOf(pool)
		if err != nil {
			return err
		}
		members[scope] = append(members[scope], pool)
	}
	for _, scope := range scopes {
		if err := p.planScope(ctx, scope, members[scope]); err != nil {
			return err
		}
	}
	return nil
}

// scopePlan is the work on one scope.
type scopePlan struct {
	*planner
	// contacts are in order of time, and whole is their coverage.
	contacts []eventstore.Contact
	whole    *coverage.Scope
	// sizesFrom is the time from which the pools' sizes must stay the same. It is not after the horizon.
	sizesFrom event.Time
	// pinned has the positions of contacts that stay as they are, and pinnedTimes the times at which all do.
	pinned      map[int64]bool
	pinnedTimes map[event.Time]bool
}

func (p *planner) planScope(ctx context.Context, scope *fleet.Scope, pools []*fleet.Pool) error {
	bySpelling, err := scope.ContactsBySpelling()
	if err != nil {
		return err
	}
	s := &scopePlan{planner: p, contacts: slices.Concat(bySpelling...), pinned: map[int64]bool{}, pinnedTimes: map[event.Time]bool{}}
	s.whole = coverage.Of(nil, s.contacts)
	s.sizesFrom = cmp.Or(p.quotaStarts[event.Subject{System: scope.System(), Account: scope.Account()}], p.horizon)
	// A spelling that went would no longer lend its name to the others.
	for _, contacts := range bySpelling {
		first := slices.IndexFunc(contacts, func(c eventstore.Contact) bool { return isRecord(&c) })
		if first >= 0 {
			s.pinned[contacts[first].Position] = true
		}
	}
	for _, list := range lastOf(s.whole.ListsIn(0, p.cut), 1) {
		s.pinned[list.Event] = true
	}
	pools, err = s.survivors(ctx, pools)
	if err != nil {
		return err
	}
	err = s.planWith(ctx, pools, contactStep)
	if errors.Is(err, errTooThin) {
		err = s.planWith(ctx, pools, 0)
	}
	if err != nil {
		return err
	}
	return s.keepFailures(scope)
}

func lastOf[T any](list []T, n int) []T { return list[max(0, len(list)-n):] }

// pinAfter pins what decides when a pool that is last heard of at some time lapses or goes.
func (s *scopePlan) pinAfter(heard event.Time) {
	const turns = 3
	for _, feed := range s.whole.Feeds() {
		for turn := 1; turn <= turns; turn++ {
			s.pinnedTimes[feed.TurnAfter(heard.WholeMilli(), turn)] = true
		}
	}
	lists := s.whole.ListsIn(heard.WholeMilli(), s.cut)
	if len(lists) > 0 {
		s.pinned[lists[0].Event] = true
	}
}

// planWith decides on the scope's contacts, and on its pools under the coverage that those give. With a step of 0, all contacts stay.
func (s *scopePlan) planWith(ctx context.Context, pools []*fleet.Pool, step event.Duration) error {
	fates := map[int64]eventstore.Fate{}
	thinned := coverage.Of(nil, s.thin(step, fates))
	if !sameFeed(&thinned.Log, &s.whole.Log) || !sameFeed(&thinned.Polls, &s.whole.Polls) {
		return errTooThin
	}
	lasting, err := s.planPools(ctx, pools, thinned, fates)
	if err == nil {
		maps.DeleteFunc(fates, func(position int64, _ eventstore.Fate) bool { return s.stays(position) })
		maps.Copy(s.fates, fates)
		s.lasting = append(s.lasting, lasting...)
	}
	return err
}

// stays is true of an event that a pool of another scope needs.
func (p *planner) stays(position int64) bool {
	fate, found := p.fates[position]
	return found && fate == eventstore.Stays
}

func sameFeed(a, b *coverage.Feed) bool {
	return a.First == b.First && a.Last == b.Last && a.OverdueAt == b.OverdueAt && a.HasHabit == b.HasHabit &&
		reflect.DeepEqual(a.Gaps, b.Gaps)
}

func isRecord(c *eventstore.Contact) bool {
	return c.Kind == event.LogContact || c.Kind == event.PollContact || c.Kind == event.ListContact
}

// thin returns the contacts that stay, and notes their fates. A record goes if those on either side are at most a step apart.
func (s *scopePlan) thin(step event.Duration, fates map[int64]eventstore.Fate) []eventstore.Contact {
	var kept, log, polls []eventstore.Contact
	for _, c := range s.contacts {
		switch {
		case c.At >= s.cut || !isRecord(&c):
			kept = append(kept, c)
		case c.Kind == event.LogContact:
			log = append(log, c)
		default:
			polls = append(polls, c)
		}
	}
	for _, feed := range [][]eventstore.Contact{log, polls} {
		var last event.Time
		for i, c := range feed {
			isPinned := step == 0 || s.pinned[c.Position]
			isNeeded := isPinned || s.pinnedTimes[c.At] && c.At != last || i == 0 || i == len(feed)-1 || feed[i+1].At.Sub(last) > step
			if !isNeeded {
				continue
			}
			last = c.At
			fates[c.Position] = eventstore.LeavesContact
			if c.Kind == event.ListContact && isPinned {
				fates[c.Position] = eventstore.Stays
			} else if c.Kind == event.ListContact {
				c.Contact = event.Contact{Kind: event.PollContact, At: c.At, Since: c.At}
			}
			kept = append(kept, c)
		}
	}
	return kept
}

// keepFailures keeps those of the poller that can explain a gap which reaches the horizon.
func (s *scopePlan) keepFailures(scope *fleet.Scope) error {
	lastPoll := s.whole.Polls.LastRecord(s.cut)
	failures, err := scope.PollFailures(cmp.Or(lastPoll, 1).Add(-2*event.FailureRepeats), s.cut)
	for i := range failures {
		s.fates[failures[i].Position] = eventstore.Stays
	}
	return err
}
