package history

import (
	"cmp"

	"tidemark/eventstore/event"
)

// addAllocations turns each core that a job held into a hold and, if it has ended, a release.
// An export made while the core was held and one made later give one hold.
func (f *fold) addAllocations() {
	type hold struct {
		core  string
		milli int64
	}
	held := map[hold]bool{}
	released := map[hold]bool{}
	for _, index := range f.allocations {
		e := &f.events[index]
		since := cmp.Or(e.Began, e.At)
		f.confirmed = appendSpan(f.confirmed, wholeMillis(since, e.At))
		h := hold{extraOf(e).Token, since.Milli()}
		if !held[h] {
			held[h] = true
			f.addMoment(since, stepHold, index)
		}
		if e.Began != 0 && !released[h] {
			released[h] = true
			f.addMoment(e.At, stepRelease, index)
		}
	}
}

func (s *sweeper) allocate(e *event.Event, what step) {
	if s.cores == nil {
		s.cores = map[string]int64{}
	}
	node := extraOf(e).Node
	change := int64(-1)
	if what == stepHold {
		change = 1
		s.begin(e)
	}
	s.coresHeld += change
	s.cores[node] += change
	if s.cores[node] == 0 {
		delete(s.cores, node)
	}
	if !s.alive() {
		return
	}
	s.state.Status = event.Steady
	if s.Definitions[s.state.Definition].Unit == "" {
		s.define(&event.Event{Extra: &event.Extra{Definition: event.Definition{Unit: "cores", Capped: true}}})
	}
	s.sizeFromCores()
	if s.state.Current.Total.Known() {
		s.settle(s.at, zeroSize, true)
		s.sizedAt = s.at
		s.sizedBy = s.position
	}
}

// sizeFromCores gives a job its size in its own unit. Cores do not tell sockets or GPUs.
func (s *sweeper) sizeFromCores() {
	_, unnamed := s.cores[""]
	switch {
	case s.Definitions[s.state.Definition].Unit == "cores":
		s.state.Current = event.Size{Total: event.CountOf(max(0, s.coresHeld))}
	case s.Definitions[s.state.Definition].Unit == "nodes" && !unnamed:
		s.state.Current = event.Size{Total: event.CountOf(int64(len(s.cores)))}
	}
}
