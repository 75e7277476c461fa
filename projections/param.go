package projections

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"tidemark/eventstore/event"
)

// Param is one parameter of a table: a flag of its command, and a query parameter of its route.
type Param struct {
	// Name has underscores, which the flag spells as hyphens.
	Name string
	// Value names what it takes, such as TIME.
	Value, Help string
	// Choices, if any, are the only values.
	Choices []string
	// Many allows several values: repeated or, where there are Choices, with commas between.
	Many bool
	set  func(q *Query, value string) error
}

// Flag returns the name as the command line spells it.
func (p *Param) Flag() string { return FlagName(p.Name) }

// FlagName spells the name of a parameter as the command line does.
func FlagName(name string) string { return strings.ReplaceAll(name, "_", "-") }

// ParamError names a parameter that is at fault.
type ParamError struct {
	Param, Problem string
}

func (e *ParamError) Error() string { return e.Param + ": " + e.Problem }

func (q *Query) parse(declared []*Param, params url.Values) error {
	q.To = event.Forever
	var names []string
	for _, p := range declared {
		names = append(names, p.Name)
		if err := p.apply(q, params[p.Name]); err != nil {
			return &ParamError{p.Name, err.Error()}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(params)) {
		if !slices.Contains(names, name) {
			return &ParamError{name, "there is no such parameter here" + didYouMean(name, names)}
		}
	}
	if q.From > q.To {
		return &ParamError{"from", fmt.Sprintf("%s is after the end of the window, %s", q.From, q.To)}
	}
	q.askedTo = q.To
	q.At = min(q.At, q.Now)
	q.asOf = q.At
	if q.To != event.Forever {
		q.To = min(q.To, q.Now)
		q.asOf = q.To
	}
	return nil
}

func (p *Param) apply(q *Query, values []string) error {
	if len(values) > 1 && !p.Many {
		return errors.New("it is given more than once")
	}
	if p.Choices != nil && p.Many && len(values) > 0 {
		values = strings.Split(strings.Join(values, ","), ",")
	}
	for _, value := range values {
		if value = strings.TrimSpace(value); value == "" {
			return errors.New("it is empty") // an unset shell variable must not select everything
		}
		if p.Choices != nil {
			choice := strings.ReplaceAll(strings.ToLower(value), "-", "_")
			if !slices.Contains(p.Choices, choice) {
				return fmt.Errorf("%q is not one of %s", value, strings.Join(p.Choices, ", "))
			}
			value = choice
		}
		if err := p.set(q, value); err != nil {
			return err
		}
	}
	return nil
}

// didYouMean offers the known names that are nearest to a mistyped one, if any is near.
func didYouMean(typed string, known []string) string {
	const shown = 3
	best := 1 + len(typed)/4 + min(1, len(typed)/4)
	var nearest []string
	for _, name := range known {
		lower := strings.ToLower(name)
		distance := best + 1
		if len(typed) > 2 && strings.Contains(lower, typed) {
			distance = 2
		}
		if max(len(name)-len(typed), len(typed)-len(name)) <= best {
			distance = min(distance, levenshtein.ComputeDistance(typed, lower))
		}
		if distance < best {
			best, nearest = distance, nil
		}
		if quoted := fmt.Sprintf("%q", name); distance == best && len(nearest) < shown && !slices.Contains(nearest, quoted) {
			nearest = append(nearest, quoted)
		}
	}
	if nearest == nil {
		return ""
	}
	return "; did you mean " + strings.Join(nearest, " or ") + "?"
}

func timeParam(name, help string, field func(*Query) *event.Time) *Param {
	return &Param{Name: name, Value: "TIME", Help: help, set: func(q *Query, value string) (err error) {
		*field(q), err = event.ParseTime(value, q.Now)
		return err
	}}
}

// choiceParam declares a filter on a column with few values.
func choiceParam(name, help string, choices []string) *Param {
	return &Param{Name: name, Value: "NAME", Help: help, Choices: choices, Many: true, set: func(q *Query, value string) error {
		if q.chosen == nil {
			q.chosen = map[string][]string{}
		}
		q.chosen[name] = append(q.chosen[name], value)
		return nil
	}}
}

func systemNames() (names []string) {
	for _, system := range event.Systems {
		names = append(names, string(system))
	}
	return names
}

var (
	poolParam = &Param{Name: "pool", Value: "NAME", Help: "only pools of this name or glob", Many: true, set: func(q *Query, value string) error {
		if _, err := path.Match(value, ""); err != nil {
			return fmt.Errorf("%q is a malformed glob; write \\[ for a bracket", value)
		}
		q.Pools = append(q.Pools, strings.ToLower(value))
		return nil
	}}
	accountParam = &Param{Name: "account", Value: "NAME", Help: "only this account: its short name or full scope; =SCOPE matches exactly, and = alone no account", Many: true, set: func(q *Query, value string) error {
		q.Accounts = append(q.Accounts, event.NormalAccount(value))
		return nil
	}}
	systemParam = choiceParam("system", "only this system", systemNames())
	fromParam   = timeParam("from", "start of the window: RFC 3339, a date, or a span ago such as 7d", func(q *Query) *event.Time { return &q.From })
	toParam     = timeParam("to", "end of the window, which is not part of it", func(q *Query) *event.Time { return &q.To })
	atParam     = timeParam("at", "the moment to show (default: the present)", func(q *Query) *event.Time { return &q.At })
	sortParam   = &Param{Name: "sort", Value: "COLUMN", Help: "order by a column, or with -COLUMN from the greatest; this holds all rows in memory", set: func(q *Query, value string) error {
		q.Sort = strings.ToLower(value)
		return nil
	}}
	knownAtParam = &Param{Name: "known_at", Value: "POSITION|TIME", Help: "answer as the store would have then", set: func(q *Query, value string) error {
		_, _, err := parseKnownAt(value, q.Now) // it has taken effect already, since the other times count from it
		return err
	}}
)

// withFilters returns the parameters that every table of pools has, and its own.
func withFilters(own ...*Param) []*Param {
	return slices.Concat([]*Param{poolParam, accountParam, systemParam}, own, []*Param{sortParam, knownAtParam})
}

// Usage returns the help text with the choices.
func (p *Param) Usage() string {
	if p.Choices == nil {
		return p.Help
	}
	return p.Help + ": " + strings.Join(p.Choices, ", ")
}
