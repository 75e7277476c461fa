package autoscale

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-faster/jx"

	"tidemark/eventstore/event"
	"tidemark/projections/autoscale/formula"
	"tidemark/projections/autoscale/model"
)

// Evaluation is one run of the pool's own formula, as Batch reported it.
type Evaluation struct {
	At event.Time
	// Logged is the position of its event, or 0 if only a poll showed it.
	Logged int64
	target model.Size
	failed bool
}

// EvaluationsOf returns those that some events report, in order and each once.
func EvaluationsOf(events []event.Event) []Evaluation {
	var all []Evaluation
	for i := range events {
		e := &events[i]
		run := e.Evaluation()
		if run.At == 0 {
			continue
		}
		evaluation := Evaluation{At: run.At, target: sizeOf(run.Target), failed: run.Error.Code != ""}
		if e.Kind == event.Autoscale {
			evaluation.Logged = e.Position
		}
		all = append(all, evaluation)
	}
	slices.SortFunc(all, func(a, b Evaluation) int {
		return cmp.Or(cmp.Compare(a.At.Milli(), b.At.Milli()), cmp.Compare(b.Logged, a.Logged))
	})
	return slices.CompactFunc(all, func(a, b Evaluation) bool { return a.At.Milli() == b.At.Milli() })
}

// DatedFormula is a formula's text, and a time at which it was in force.
type DatedFormula struct {
	At   event.Time
	Text string
}

// probeEvery is the longest time for which a formula is believed because it is the same at both ends.
const probeEvery = 8 * event.Day

// LoggedFormulas finds by bisection when the formula of the logged evaluations changed. Only their records have it, and to read
// one takes a whole row of the log. The result has the first evaluation, the first after each change, and the last.
func LoggedFormulas(evaluations []Evaluation, recordAt func(position int64) (string, error)) ([]DatedFormula, error) {
	logged := slices.DeleteFunc(slices.Clone(evaluations), func(e Evaluation) bool { return e.Logged == 0 })
	var found []DatedFormula
	// due is a stack of indexes, with the least on top. That is taken if nothing changes between done and it; else the way is halved.
	due := []int{len(logged) - 1, 0}
	texts := map[int]string{}
	for done := -1; done < len(logged)-1; {
		next := due[len(due)-1]
		_, isRead := texts[next]
		if !isRead {
			record, err := recordAt(logged[next].Logged)
			if err != nil {
				return nil, err
			}
			texts[next] = formulaIn(jx.DecodeStr(record))
		}
		if next > done+1 && (texts[next] != texts[done] || logged[next].At.Sub(logged[done].At) > probeEvery) {
			due = append(due, (done+next)/2)
			continue
		}
		if texts[next] != "" {
			found = append(found, DatedFormula{logged[next].At, texts[next]})
		}
		done = next
		due = due[:len(due)-1]
	}
	return found, nil
}

// formulaIn returns the formula, if any, of a stored evaluation: bare, in its envelope, or as a row of Log Analytics.
func formulaIn(record *jx.Decoder) (text string) {
	// A record that is no object has no formula.
	_ = record.Obj(func(member *jx.Decoder, key string) (err error) {
		key = strings.TrimSuffix(strings.ToLower(key), "_s")
		isBody := key == "properties" || key == "additionalfields"
		kind := member.Next()
		var found string
		switch {
		case kind == jx.String && key == "formula":
			found, err = member.Str()
		case kind == jx.String && isBody:
			found, err = member.Str()
			found = formulaIn(jx.DecodeStr(found))
		case kind == jx.Object && isBody:
			found = formulaIn(member)
		default:
			err = member.Skip()
		}
		text = cmp.Or(text, strings.TrimSpace(found))
		return err
	})
	return text
}

// agreement counts the pool's own evaluations, and those to which the interpreter gives the same targets or also an error.
type agreement struct {
	All, Reproduced int
	// Busy are those at which there were tasks. The others are easy.
	Busy, BusyReproduced int
}

// reproduce evaluates the pool's formula wherever Batch did, on samples of what happened.
func (p *Past) reproduce() (a agreement) {
	for _, span := range p.Spans {
		series := map[formula.Metric]formula.Series{}
		var evaluator *formula.Evaluator
		var inForce *formula.Formula
		for _, e := range p.evaluations[p.evaluatedBefore(span.Since):p.evaluatedBefore(span.Until)] {
			rule := p.ruleAt(e.At)
			if rule.followsTargets {
				continue
			}
			if rule.Formula != inForce {
				inForce = rule.Formula
				evaluator = inForce.NewEvaluator(0)
			}
			pool := p.plainAt(e.At)
			for _, metric := range inForce.Metrics() {
				if series[metric].Newest == 0 {
					series[metric] = p.samples(metric, span.Since, span.Until)
				}
				pool.Samples[metric] = series[metric].UpTo(e.At)
			}
			result, err := evaluator.Evaluate(&pool)
			isSame := e.failed == (err != nil) && (e.failed || result.Nodes() == e.target)
			a.add(isSame, p.pendingAt(e.At) > 0)
		}
	}
	return a
}

func (a *agreement) add(isSame, isBusy bool) {
	a.All++
	if isSame {
		a.Reproduced++
	}
	if isBusy {
		a.Busy++
	}
	if isSame && isBusy {
		a.BusyReproduced++
	}
}
