package history

import (
	"slices"

	"tidemark/eventstore/event"
)

// SpellKind names something that the events show and the state has no place for.
type SpellKind uint8

// The kinds of spell.
const (
	EvaluationError   SpellKind = iota // the autoscale formula fails
	StandingError                      // polls show an error of the last resize, or of provisioning
	TargetRefused                      // a cap lies outside the range; To is the cap
	UnexplainedChange                  // the size went From one value To another with no resize
	spellKinds
)

// Spell is a stretch of time. Until is unknown while it lasts.
type Spell struct {
	Kind         SpellKind
	Since, Until event.Time
	Events       []int64
	Error        event.Result
	From, To     event.Count
	// reports has what each of Events said, for an answer about a moment in the spell.
	reports []spellReport
}

type spellReport struct {
	at      event.Time
	error   event.Result
	refused event.Count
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

// extend adds the moment in hand to the open spell of a kind, or opens one.
func (s *sweeper) extend(kind SpellKind, cause event.Result, refused event.Count) {
	if s.open[kind] == 0 {
		s.Spells = append(s.Spells, Spell{Kind: kind, Since: s.at})
		s.open[kind] = len(s.Spells)
	}
	spell := &s.Spells[s.open[kind]-1]
	spell.Error, spell.To = cause, refused
	if !slices.Contains(spell.Events, s.position) {
		spell.Events = AddEvidence(spell.Events, s.position)
		spell.reports = append(spell.reports[:len(spell.Events)-1], spellReport{s.at, cause, refused})
	}
}

func (s *sweeper) end(kind SpellKind) {
	if s.open[kind] != 0 {
		s.Spells[s.open[kind]-1].Until = s.at
		s.open[kind] = 0
	}
}

func (s *sweeper) endSpells() {
	for kind := range spellKinds {
		s.end(kind)
	}
}

// ErrorAt returns the standing error at t, or nil.
func (h *History) ErrorAt(t event.Time) *Spell {
	for i := len(h.Spells) - 1; i >= 0; i-- {
		if s := &h.Spells[i]; s.Kind == StandingError && s.Since <= t && (s.Until == 0 || s.Until > t) {
			return s
		}
	}
	return nil
}
