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
	// readings counts how often the coverage was read.
	readings int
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
	if head := s.memory.head; head != nil && time.Since(head.readAt) < headLasts {
		return head, nil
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
	checkpoint, contacts, err := s.contactsFrom(t, head)
	if err != nil {
		return nil, err
	}
	m.coverage = coverage.Of(checkpoint, contacts)
	return m.coverage, nil
}

// contactsFrom returns the last checkpoint up to a time that still holds, if there is one, and the contacts from there on.
func (s *Scope) contactsFrom(t event.Time, head *stored) (checkpoint *coverage.Checkpoint, contacts []eventstore.Contact, err error) {
	if t > 0 && head == nil {
		head, err = s.readHead()
	}
	if t > 0 && err == nil {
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
		contacts, err = s.spellings[i].AppendContacts(contacts, from)
		if err != nil {
			return nil, nil, err
		}
	}
	return checkpoint, contacts, nil
}
