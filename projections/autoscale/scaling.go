package autoscale

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sort"

	"tidemark/eventstore/event"
	"tidemark/internal/rank"
	"tidemark/projections/autoscale/formula"
	"tidemark/projections/autoscale/model"
	"tidemark/projections/coverage"
	"tidemark/projections/history"
)

// errNoFormula says that no evaluation or poll has the pool's formula.
var errNoFormula = errors.New("neither the log nor a poll has it")

// scaling is how a pool was scaled.
type scaling struct {
	evaluations []Evaluation
	// usualInterval is for the time when no poll gives one.
	usualInterval event.Duration
	// rules are in order, and begin with the first span.
	rules []rule
	// Unreplayable says why a formula of the pool's could not be used, if one could not.
	Unreplayable error
}

type rule struct {
	model.Rule
	// followsTargets marks a formula that only repeats a recorded target, since the pool had none that can be replayed.
	followsTargets bool
}

func newScaling(e Evidence, spans coverage.Spans) scaling {
	s := scaling{evaluations: e.Evaluations, usualInterval: usualInterval(e.Evaluations)}
	formulas := knownFormulas(e)
	moments := make([]event.Time, 0, len(formulas)+len(e.History.Points))
	for _, f := range formulas {
		moments = append(moments, f.At)
	}
	for i := range e.History.Points {
		moments = append(moments, e.History.Points[i].At)
	}
	slices.Sort(moments)
	for _, span := range spans {
		first, _ := slices.BinarySearch(moments, span.Since+1)
		end, _ := slices.BinarySearch(moments, span.Until)
		var last setting
		for _, t := range slices.Concat([]event.Time{span.Since}, moments[first:max(first, end)]) {
			last = s.follow(last, s.settingAt(e.History, formulas, t), t)
		}
	}
	return s
}

func usualInterval(evaluations []Evaluation) event.Duration {
	if len(evaluations) < 2 {
		return formula.DefaultInterval
	}
	var gaps []int64
	for i, e := range evaluations[1:] {
		gaps = append(gaps, int64(e.At.Sub(evaluations[i].At)))
	}
	median := event.Duration(rank.Percentiles(gaps, 50)[0])
	return (median + event.Second/2) / event.Second * event.Second
}

// knownFormulas takes them from the log for as long as that has any, since it dates a change exactly, and otherwise from polls.
func knownFormulas(e Evidence) []DatedFormula {
	logged := e.LoggedFormulas
	formulas := slices.Clone(logged)
	for i := range e.History.Points {
		point := &e.History.Points[i]
		text := e.History.Definitions[point.Definition].Formula
		if text != "" && (len(logged) == 0 || point.At < logged[0].At || point.At > logged[len(logged)-1].At) {
			formulas = append(formulas, DatedFormula{point.At, text})
		}
	}
	slices.SortStableFunc(formulas, func(a, b DatedFormula) int { return cmp.Compare(a.At, b.At) })
	return slices.CompactFunc(formulas, func(a, b DatedFormula) bool { return a.Text == b.Text })
}

// setting is what decides a pool's size at one time.
type setting struct {
	isAutomatic bool
	text        string
	interval    event.Duration
	target      model.Size
}

func (s *scaling) settingAt(h *history.History, formulas []DatedFormula, t event.Time) setting {
	point := h.StateAt(t)
	interval := cmp.Or(h.Definitions[point.Definition].Interval, s.usualInterval)
	now := setting{
		isAutomatic: point.Autoscale == event.Yes || point.Autoscale != event.No && len(formulas) > 0,
		interval:    min(max(interval, formula.MinInterval), formula.MaxInterval),
		target:      sizeOf(point.Current),
	}
	if point.Target.Total.Known() {
		now.target = sizeOf(point.Target)
	}
	if now.isAutomatic && len(formulas) > 0 {
		later := sort.Search(len(formulas), func(i int) bool { return formulas[i].At > t })
		now.text = formulas[max(0, later-1)].Text
	}
	return now
}

// follow adds a rule if the setting has changed in a way that matters, and returns the setting.
func (s *scaling) follow(last, now setting, t event.Time) setting {
	isSameFormula := now.isAutomatic == last.isAutomatic && now.text == last.text && now.interval == last.interval
	if isSameFormula && (now.target == last.target || !s.lastRule().followsTargets) {
		return now
	}
	next := rule{Rule: model.Rule{From: t, Phase: s.turnNear(t), Interval: now.interval}}
	var err error
	if now.isAutomatic {
		next.Formula, err = replayable(now.text)
		s.Unreplayable = cmp.Or(err, s.Unreplayable)
	}
	if next.Formula == nil {
		const text = "$TargetDedicatedNodes = %d; $TargetLowPriorityNodes = %d; $NodeDeallocationOption = taskcompletion"
		next.Formula, _ = formula.Compile(fmt.Sprintf(text, now.target[formula.Dedicated], now.target[formula.Spot]))
		next.followsTargets = true
		next.Phase = t
	}
	s.rules = append(s.rules, next)
	return now
}

func replayable(text string) (*formula.Formula, error) {
	if text == "" {
		return nil, errNoFormula
	}
	f, err := formula.Compile(text)
	if err == nil {
		err = model.Check(f)
	}
	if err != nil {
		return nil, err
	}
	return f, nil
}

func (s *scaling) lastRule() *rule { return &s.rules[len(s.rules)-1] }

func (s *scaling) ruleAt(t event.Time) *rule {
	later := sort.Search(len(s.rules), func(i int) bool { return s.rules[i].From > t })
	return &s.rules[max(0, later-1)]
}

func (s *scaling) evaluatedBefore(t event.Time) int {
	return sort.Search(len(s.evaluations), func(i int) bool { return s.evaluations[i].At >= t })
}

// turnNear returns the time of the next known evaluation, or else of the last. With none it returns t.
func (s *scaling) turnNear(t event.Time) event.Time {
	if len(s.evaluations) == 0 {
		return t
	}
	return s.evaluations[min(s.evaluatedBefore(t), len(s.evaluations)-1)].At
}

// turnBefore returns the time of an evaluation in the interval before t, or 0. It dates a resize that no poll saw begin.
func (s *scaling) turnBefore(t event.Time) event.Time {
	i := s.evaluatedBefore(t) - 1
	if i < 0 || t.Sub(s.evaluations[i].At) > s.usualInterval {
		return 0
	}
	return s.evaluations[i].At
}

// Formula returns the pool's last formula, or nil if it had none then that can be replayed.
func (s *scaling) Formula() *formula.Formula {
	if s.lastRule().followsTargets {
		return nil
	}
	return s.lastRule().Formula
}

// Interval returns the time between the pool's last evaluations.
func (s *scaling) Interval() event.Duration { return s.lastRule().Interval }

// AsItWas scales by each of the pool's formulas in its time.
func (s *scaling) AsItWas() (scenario model.Scenario) {
	for _, r := range s.rules {
		scenario.Rules = append(scenario.Rules, r.Rule)
	}
	return scenario
}

var inessential = regexp.MustCompile(`"[^"]*"|//.*|\s+`)

// isLike reports whether two formulas differ only in their layout and strings. Tools write a pool's time of creation into its formula.
func isLike(a, b *formula.Formula) bool {
	return inessential.ReplaceAllString(a.String(), "") == inessential.ReplaceAllString(b.String(), "")
}

// LastChange returns when the pool got its last formula, or 0 if it had that throughout or has none.
func (s *scaling) LastChange() event.Time {
	for i := len(s.rules) - 1; i > 0 && s.Formula() != nil; i-- {
		if !isLike(s.rules[i-1].Formula, s.Formula()) {
			return s.rules[i].From
		}
	}
	return 0
}

// AsItIs scales by the pool's last formula throughout, if it has one.
func (p *Past) AsItIs() model.Scenario {
	if p.LastChange() == 0 {
		return p.AsItWas()
	}
	return p.Under(p.Formula(), p.Interval())
}

// Under scales by one formula throughout, in step with the pool's own evaluations.
func (p *Past) Under(f *formula.Formula, interval event.Duration) (scenario model.Scenario) {
	for _, span := range p.Spans {
		scenario.Rules = append(scenario.Rules, model.Rule{From: span.Since, Formula: f, Phase: p.turnNear(span.Since), Interval: interval})
	}
	return scenario
}
