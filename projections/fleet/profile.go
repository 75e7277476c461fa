package fleet

import (
	"cmp"
	"maps"
	"regexp"
	"slices"

	"tidemark/eventstore/event"
)

// Profile is what one reply said of a scope's account. It holds from At until a later one says otherwise.
// At is 0 for a saved reply that was loaded without a time.
type Profile struct {
	At       event.Time
	Position int64
	event.AccountProfile
}

// Profiles returns the scope's profiles in order of time. Each has only the fields that its reply gave.
func (s *Scope) Profiles() ([]Profile, error) {
	events, err := s.facts(event.Profiles, 0, event.Forever)
	if err != nil {
		return nil, err
	}
	profiles := make([]Profile, len(events))
	for i := range events {
		document, err := events[i].AccountProfile()
		if err != nil {
			return nil, err
		}
		profiles[i] = Profile{At: events[i].At, Position: events[i].Position, AccountProfile: document}
	}
	return profiles, nil
}

// PollFailures returns the scope's events of that kind in [from, to), in order of time.
func (s *Scope) PollFailures(from, to event.Time) ([]event.Event, error) {
	return s.facts(event.PollFailures, from, to)
}

func (s *Scope) facts(family event.Family, from, to event.Time) (events []event.Event, err error) {
	for i := range s.spellings {
		events, err = s.spellings[i].AppendFacts(events, family, from, to)
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(events, func(a, b event.Event) int {
		return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.Position, b.Position))
	})
	return events, nil
}

// profileSummary is what a scope's profiles say in the end.
type profileSummary struct {
	region, allocationMode string
	sizes                  map[string]event.VMSize
}

// Region returns where the scope's nodes run, such as "eastus" or "us-central1", or "" if nothing says so.
// It comes from the latest profile that has one, or else from a Batch host name or a Vertex AI location.
func (s *Scope) Region() (string, error) {
	summary, err := s.summarize()
	return summary.region, err
}

// AllocationMode returns that of the latest profile that has one, or "".
func (s *Scope) AllocationMode() (string, error) {
	summary, err := s.summarize()
	return summary.allocationMode, err
}

func (s *Scope) summarize() (profileSummary, error) {
	known := s.summary.Load()
	if known != nil {
		return *known, nil
	}
	profiles, err := s.Profiles()
	if err != nil {
		return profileSummary{}, err
	}
	summary := &profileSummary{region: s.spelledRegion(), sizes: map[string]event.VMSize{}}
	for i := range profiles {
		summary.region = cmp.Or(profiles[i].Region, summary.region)
		summary.allocationMode = cmp.Or(profiles[i].AllocationMode, summary.allocationMode)
		maps.Copy(summary.sizes, profiles[i].Sizes)
	}
	s.summary.Store(summary)
	return *summary, nil
}

// regionInName matches NAME.REGION.batch.azure.com, in any cloud and through a private link, and projects/P/locations/REGION.
var regionInName = regexp.MustCompile(`^[^./]+\.([a-z0-9]+)\.(?:privatelink\.)?batch\.|^projects/[^/]+/locations/([^/]+)`)

func (s *Scope) spelledRegion() string {
	for _, spelling := range s.spellings {
		match := regionInName.FindStringSubmatch(spelling.Name)
		if match != nil {
			return match[1] + match[2]
		}
	}
	return ""
}
