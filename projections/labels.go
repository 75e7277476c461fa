package projections

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/projections/fleet"
	"tidemark/projections/history"
)

// LabelFilter has, by key, values or globs of which a label must match one. The empty value stands for no label. Case does not matter.
type LabelFilter map[string][]string

func (f LabelFilter) selects(key, value string) bool {
	matches := func(pattern string) bool {
		return (pattern == "") == (value == "") && matchName(strings.ToLower(pattern), strings.ToLower(value))
	}
	return f[key] == nil || slices.ContainsFunc(f[key], matches)
}

type labelRule = eventstore.Statement[event.LabelRule]

// labelRules are those in force. The first that selects a pool or a job gives it the label.
type labelRules []labelRule

type labelCache = eventstore.StatementCache[event.LabelRule, labelRules]

// rulesInForce puts first the rules that spell out more of their names, and among equals those of the latest load.
func rulesInForce(statements []labelRule) (rules labelRules) {
	slices.SortStableFunc(statements, func(a, b labelRule) int {
		return cmp.Or(cmp.Compare(spelledOut(&b.Document), spelledOut(&a.Document)), cmp.Compare(b.At, a.At), cmp.Compare(b.Import, a.Import))
	})
	seen := map[event.LabelRule]bool{}
	for _, s := range statements {
		selector := s.Document
		selector.Value = ""
		if !seen[selector] {
			seen[selector] = true
			rules = append(rules, s)
		}
	}
	return rules
}

// spelledOut ranks a rule by the name of its job, or else of its pool: a plain name is above any glob, and a long glob above a short one.
// Naming a pool or an account as well only breaks ties.
func spelledOut(rule *event.LabelRule) (rank int64) {
	const plain = 1 << 16
	for _, pattern := range []string{rule.Job, rule.Pool, rule.Account} {
		length := min(utf8.RuneCountInString(strings.ReplaceAll(pattern, "*", "")), plain-1)
		if pattern != "" && !isGlob(pattern) {
			length = plain
		}
		rank = rank*2*plain + int64(length)
	}
	return rank
}

// about returns the rules that can select a pool or its jobs.
func (rules labelRules) about(p *fleet.Pool) (found labelRules) {
	for i := range rules {
		rule := &rules[i].Document
		namesPool := rule.Pool == "" || rule.Pool == p.Key() || isGlob(rule.Pool) && matchName(rule.Pool, p.Key())
		if namesPool && (rule.Account == "" || inAccount(p, rule.Account)) {
			found = append(found, rules[i])
		}
	}
	return found
}

// labels returns those of a job or, if that is empty, of the pool that the rules are about. Its own outrank the rules.
func (rules labelRules) labels(own event.Labels, job string) map[string]string {
	if len(rules) == 0 && own == "" {
		return nil
	}
	values := map[string]string{}
	job = strings.ToLower(job)
	for i := range slices.Backward(rules) {
		rule := &rules[i].Document
		if (rule.Job == "") == (job == "") && matchName(rule.Job, job) {
			values[rule.Key] = rule.Value
		}
	}
	maps.Copy(values, own.Map())
	return values
}

// LabelRow is a label that a pool has, or a rule. Position is 0 for a pool's own.
type LabelRow = labelRule

// LabelsQuestion asks for the rules in force, and for the labels that the selected pools last had of their own.
type LabelsQuestion struct {
	Filter
}

// Labels gives the rules in the order of their rank, and then each pool's own labels.
func (v *View) Labels(question LabelsQuestion) (*Answer[LabelRow], error) {
	q := v.newQuery(question.Filter, Window{})
	rules, err := q.selectedRules()
	if err != nil {
		return nil, err
	}
	need := fleet.Need{Depth: history.Sizes, From: event.Forever, To: event.Forever}
	source, err := perPool(q, need, func(dst []LabelRow, f *fleet.Folded) ([]LabelRow, error) {
		own := definitionAt(f, event.Forever).Labels().Map()
		for _, key := range slices.Sorted(maps.Keys(own)) {
			dst = append(dst, LabelRow{Document: event.LabelRule{Account: f.Account, Pool: f.Name, Key: key, Value: own[key]}})
		}
		return dst, nil
	})
	return newAnswer(q, source.After(func(dst []LabelRow) ([]LabelRow, error) { return append(dst, rules...), nil }), err)
}

// selectedRules returns those that are about a selected pool.
func (q *query) selectedRules() (labelRules, error) {
	rules, err := q.reader.labels.At(q.Log)
	if err != nil || q.selectsAll() {
		return rules, err
	}
	pools, err := q.pools()
	applies := map[int64]bool{}
	for _, p := range pools {
		for _, rule := range rules.about(p) {
			applies[rule.Position] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(rules), func(rule labelRule) bool { return !applies[rule.Position] }), err
}

var undefined history.Definition

// definitionAt returns how a pool was set up at a time or, before its history begins, at that beginning.
func definitionAt(f *fleet.Folded, at event.Time) *history.Definition {
	if len(f.Points) == 0 {
		return &undefined
	}
	return &f.Definitions[f.Points[max(0, f.PointAt(at))].Definition]
}
