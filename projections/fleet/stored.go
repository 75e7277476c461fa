package fleet

import (
	"slices"
	"sync"
	"time"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/projections/coverage"
	"tidemark/projections/period"
)

// stored is what is stored for a scope, and how much of it holds in the scope's view. That may be earlier or later than the Head.
type stored struct {
	*period.Head
	// changes has the times of the events in which the two differ, and changedFrom is the first of those, or Forever.
	changes     []event.Time
	changedFrom event.Time
	// outdated is when periods may be wrong, and validUntil is the first such time, or Forever.
	outdated   coverage.Spans
	validUntil event.Time
	readAt     time.Time
}

// scopeMemory is what a Scope has read so far.
type scopeMemory struct {
	mu       sync.Mutex
	head     *stored
	coverage *coverage.Scope
	// coverageHead is the head with which the coverage was last read, or nil.
	coverageHead *stored
	// readings counts how often the coverage was read.
	readings int
	// readApart is how much time was read for single pools.
	readApart event.Duration
}

// headLasts is how long a head is used before it is read again. An old one gives the same answers, but from more events.
const headLasts = time.Second

func (s *Scope) id() period.ID {
	names := make([]string, len(s.spellings))
	for i, spelling := range s.spellings {
		names[i] = string(spelling.System) + "\x01" + spelling.Name
	}
	return period.IDOf(names)
}

func (s *Scope) stored() (*stored, error) {
	s.memory.mu.Lock()
	defer s.memory.mu.Unlock()
	if s.memory.head != nil && time.Since(s.memory.head.readAt) < headLasts {
		return s.memory.head, nil
	}
	head, err := s.readHead()
	if err != nil {
		return nil, err
	}
	head.validUntil = event.Forever
	if head.Position != 0 {
		now, err := s.coverageFrom(event.Forever, head)
		if err != nil {
			return nil, err
		}
		head.outdated = head.Outdated(head.changes, now)
	}
	if len(head.outdated) > 0 {
		head.validUntil = head.outdated[0].Since
	}
	s.memory.head = head
	return head, nil
}

func (s *Scope) forgetStored() {
	s.memory.mu.Lock()
	defer s.memory.mu.Unlock()
	s.memory.head = nil
}

// readHead fills all but what depends on the coverage.
func (s *Scope) readHead() (*stored, error) {
	head, err := period.ReadHead(s.shard.store, s.id())
	if err != nil {
		return nil, err
	}
	st := &stored{Head: head, changedFrom: event.Forever, readAt: time.Now()}
	for i := 0; i < len(s.spellings) && head.Position != 0; i++ {
		changes, err := s.spellings[i].ChangesSince(head.Position)
		if err != nil {
			return nil, err
		}
		st.changes = append(st.changes, changes...)
	}
	if len(st.changes) > 0 {
		st.changedFrom = slices.Min(st.changes)
	}
	return st, nil
}

// Coverage returns when the scope was being collected. It has all gaps, but may lack single records of the past.
func (s *Scope) Coverage() (*coverage.Scope, error) { return s.CoverageFrom(event.Forever) }

// CoverageFrom is Coverage with the single records from a time on.
func (s *Scope) CoverageFrom(t event.Time) (*coverage.Scope, error) {
	s.memory.mu.Lock()
	defer s.memory.mu.Unlock()
	return s.coverageFrom(t, s.memory.head)
}

func (s *Scope) coverageFrom(t event.Time, head *stored) (*coverage.Scope, error) {
	m := &s.memory
	if m.coverage != nil && m.coverage.DetailedFrom <= max(t, 0) {
		return m.coverage, nil
	}
	// Pools that each need a little more than the last must not each cause a reading.
	const partialReadings = 3
	m.readings++
	if m.readings > partialReadings {
		t = 0
	}
	var err error
	if head == nil {
		head, err = s.readHead()
		if err != nil && !isStale(err) {
			return nil, err
		}
	}
	m.coverageHead = head
	if m.coverage == nil {
		m.coverage, err = s.readCoverage(event.Forever, head)
		if err != nil || m.coverage.DetailedFrom <= max(t, 0) {
			return m.coverage, err
		}
	}
	earlier, until, err := head.detailIn(coverage.Span{Since: t, Until: m.coverage.DetailedFrom})
	if err != nil {
		return nil, err
	}
	if until == m.coverage.DetailedFrom {
		m.coverage = m.coverage.WithDetail(earlier.Then(m.coverage))
		return m.coverage, nil
	}
	m.coverage, err = s.readCoverage(t, head)
	return m.coverage, err
}

// readCoverage works it out from the contacts since the last checkpoint before a time.
func (s *Scope) readCoverage(t event.Time, head *stored) (*coverage.Scope, error) {
	checkpoint, contacts, err := s.contactsFrom(t, head)
	if err != nil {
		return nil, err
	}
	return coverage.Of(checkpoint, contacts), nil
}

// detailIn reads the single records of at least a span from the checkpoints, and returns where those end.
// That is 0 if they are missing or no longer hold. The head may be nil.
func (st *stored) detailIn(span coverage.Span) (detail coverage.Detail, until event.Time, err error) {
	if st == nil {
		return detail, 0, nil
	}
	checkpoints, err := st.Checkpoints(max(0, span.Since), span.Until)
	if isStale(err) {
		return detail, 0, nil
	}
	if err != nil {
		return detail, 0, err
	}
	until = checkpoints[len(checkpoints)-1].At
	if until > st.changedFrom {
		return detail, 0, nil
	}
	return coverage.DetailOf(checkpoints), until, nil
}

// coverageOfPool returns all that a pool whose events lie in a span needs. hasTurns says that it may have been polled or evaluated.
func (s *Scope) coverageOfPool(events coverage.Span, hasTurns bool) (*coverage.Scope, error) {
	now, err := s.Coverage()
	if err != nil || now.DetailedFrom <= events.Since {
		return now, err
	}
	if !hasTurns && now.Polls.First == 0 {
		return now, nil // with no turns to miss and no lists, only the gaps matter
	}
	// Once a complete list lacks the pool, no later record bears on it. So one that went years ago costs only its own days.
	stretch := coverage.Span{Since: events.Since, Until: events.Until.Add(event.Day)}
	head, worthIt := s.mayReadApart(stretch, now)
	if worthIt {
		detail, _, err := head.detailIn(stretch)
		if err != nil {
			return nil, err
		}
		then := now.WithDetail(detail)
		if len(then.ListsIn(events.Until, event.Forever)) > 0 {
			return then, nil
		}
	}
	return s.CoverageFrom(events.Since)
}

// mayReadApart is false once the stretches of single pools add up to all the scope's time, which is then read once for all.
func (s *Scope) mayReadApart(stretch coverage.Span, now *coverage.Scope) (head *stored, worthIt bool) {
	if stretch.Until >= now.DetailedFrom || len(now.ListsIn(0, event.Forever)) == 0 {
		return nil, false
	}
	s.memory.mu.Lock()
	defer s.memory.mu.Unlock()
	const sinceCheckpoint = 4 * event.Day // with polls every five minutes
	s.memory.readApart += stretch.Length() + sinceCheckpoint
	return s.memory.coverageHead, s.memory.readApart < now.Newest.Sub(now.First)
}

// contactsFrom returns the last checkpoint before a time that still holds, if there is one, and the contacts from there on.
// Without a head it returns all contacts.
func (s *Scope) contactsFrom(t event.Time, head *stored) (checkpoint *coverage.Checkpoint, contacts []eventstore.Contact, err error) {
	if head != nil {
		checkpoint, err = head.Checkpoint(min(t, head.changedFrom))
	}
	var from event.Time
	switch {
	case isStale(err):
		checkpoint = nil
	case err != nil:
		return nil, nil, err
	case checkpoint != nil:
		from = checkpoint.At
	}
	for i := range s.spellings {
		contacts, err = s.spellings[i].AppendContacts(contacts, from, event.Forever)
		if err != nil {
			return nil, nil, err
		}
	}
	return checkpoint, contacts, nil
}
