package history

import (
	"slices"

	"tidemark/eventstore/event"
)

// EpisodeKind names something that the events show and the state has no place for.
type EpisodeKind uint8

// The kinds of episode.
const (
	EvaluationError   EpisodeKind = iota // the autoscale formula fails
	StandingError                        // polls show an error of the last resize, or of provisioning
	TargetRefused                        // a cap lies outside the range; To is the cap
	UnexplainedChange                    // the size went From one value To another with no resize
	episodeKinds
)

// Episode is a stretch of time. Until is unknown while it lasts.
type Episode struct {
	Kind         EpisodeKind
	Since, Until event.Time
	Events       []int64
	Error        event.Result
	From, To     event.Count
	// reports has what each of Events said, for an answer about a moment in the episode.
	reports []episodeReport
}

type episodeReport struct {
	at      event.Time
	error   event.Result
	refused event.Count
}

func (s Episode) clone() Episode {
	s.Events = slices.Clone(s.Events)
	s.reports = slices.Clone(s.reports)
	return s
}

// MaxEvidence bounds the positions that are kept to prove one thing: the first ones and the last.
const MaxEvidence = 20

// AddEvidence appends positions to a list that stays within MaxEvidence.
func AddEvidence(list []int64, positions ...int64) []int64 {
	for _, position := range positions {
		if position != 0 && !slices.Contains(list, position) {
			list = append(list[:min(len(list), MaxEvidence-1)], position)
		}
	}
	return list
}

// extend adds the moment in hand to the open episode of a kind, or opens one.
func (s *sweeper) extend(kind EpisodeKind, cause event.Result, refused event.Count) {
	if s.open[kind] == 0 {
		s.Episodes = append(s.Episodes, Episode{Kind: kind, Since: s.at})
		s.open[kind] = len(s.Episodes)
	}
	episode := &s.Episodes[s.open[kind]-1]
	episode.Error = cause
	episode.To = refused
	if !slices.Contains(episode.Events, s.position) {
		episode.Events = AddEvidence(episode.Events, s.position)
		episode.reports = append(episode.reports[:len(episode.Events)-1], episodeReport{s.at, cause, refused})
	}
}

func (s *sweeper) end(kind EpisodeKind) {
	if s.open[kind] != 0 {
		s.Episodes[s.open[kind]-1].Until = s.at
		s.open[kind] = 0
	}
}

func (s *sweeper) endEpisodes() {
	for kind := range episodeKinds {
		s.end(kind)
	}
}

// ErrorAt returns the standing error at t, or nil.
func (h *History) ErrorAt(t event.Time) *Episode {
	for i := len(h.Episodes) - 1; i >= 0; i-- {
		s := &h.Episodes[i]
		if s.Kind == StandingError && s.Since <= t && (s.Until == 0 || s.Until > t) {
			return s
		}
	}
	return nil
}
