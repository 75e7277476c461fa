// Package labelfile reads rules that give labels to pools and jobs, as a spreadsheet saves them.
package labelfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"strings"
	"sync"

	"tidemark/eventstore/event"
	"tidemark/ingest/container"
)

// The bounds on a file. Every question by label goes through all rules.
const (
	maxBytes = 16 << 20
	maxRules = 100_000
)

// role is what a column holds. Any column without one is a label, and its name is the key.
type role string

const (
	roleAccount role = "account"
	rolePool    role = "pool"
	roleJob     role = "job"
	roleKey     role = "key"
	roleValue   role = "value"
	roleDate    role = "date"
	roleNote    role = "note"
)

const patternWords = `s?(_?(name|id|glob|pattern)s?)*$`

type columnName struct {
	role role
	name *regexp.Regexp
}

// columnNames match a name as event.LabelKey spells it. They are compiled late, so that other commands start no slower.
var columnNames = sync.OnceValue(func() []columnName {
	return []columnName{
		{roleAccount, regexp.MustCompile(`^((batch_?)?account|workspace)` + patternWords)},
		{rolePool, regexp.MustCompile(`^(pool|cluster|compute)` + patternWords + `|^(glob|pattern|match)$`)},
		{roleJob, regexp.MustCompile(`^job` + patternWords)},
		{roleKey, regexp.MustCompile(`^(key|(label|tag)(_?(key|name))?)$`)},
		{roleValue, regexp.MustCompile(`^((label|tag)_?)?value$`)},
		{roleDate, regexp.MustCompile(`^((valid|effective)_?)?(from|since|to|until|start|end)(_?date)?$`)},
		{roleNote, regexp.MustCompile(`^(notes?|comments?|remarks?|description|source|stated_at|import|position|unnamed_\d+)?$`)},
	}
})

// sheet gathers a file's rules. It is a container.Sink.
type sheet struct {
	rules []event.LabelRule
	// firstOf has, by a rule without its value, where it was first given.
	firstOf map[event.LabelRule]given
	err     error
}

type given struct {
	line  int64
	value string
}

// Read reads a file of rules. Any fault fails it, since a row left out would charge the wrong team.
func Read(file io.Reader) ([]event.LabelRule, error) {
	s := sheet{firstOf: map[event.LabelRule]given{}}
	config := container.Config{Line: 1, IsColumn: selects, OpenColumns: true, MaxBytes: maxBytes}
	err := container.Read(file, config, &s)
	var unknown *container.UnknownError
	if errors.As(err, &unknown) || err == nil && s.err == nil && s.rules == nil {
		return nil, errors.New("it holds no labels: it needs a header such as pool,job,team or pool,key,value, and rows below that")
	}
	return s.rules, cmp.Or(err, s.err)
}

func roleOf(column string) role {
	key := event.LabelKey(column)
	for _, known := range columnNames() {
		if known.name.MatchString(key) {
			return known.role
		}
	}
	return ""
}

// selects tells the header from a title.
func selects(column string) bool {
	role := roleOf(column)
	return role == roleAccount || role == rolePool || role == roleJob
}

func (s *sheet) Partial(string) {}

func (s *sheet) Reject(line int64, cause string) {
	if s.err == nil {
		s.err = fmt.Errorf("line %d: %s", line, cause)
	}
}

func (s *sheet) Record(record container.Record) {
	if err := s.addRow(record); err != nil {
		s.Reject(record.Line, err.Error())
	}
}

func (s *sheet) addRow(record container.Record) error {
	cells, err := record.Cells()
	if err != nil {
		return err
	}
	byRole, labels, err := sortCells(cells)
	if err != nil || len(labels) == 0 {
		return err
	}
	rule, err := selectorOf(byRole)
	if err != nil {
		return err
	}
	for _, label := range labels {
		rule.Key = event.LabelKey(label.Column)
		err := s.addRule(rule, given{record.Line, label.Text})
		if err != nil {
			return err
		}
	}
	return nil
}

// sortCells splits a row's cells into those with a role, and its labels.
func sortCells(cells []container.Cell) (byRole map[role]string, labels []container.Cell, err error) {
	byRole = map[role]string{}
	for _, cell := range cells {
		role := roleOf(cell.Column)
		switch {
		case role == roleNote:
		case role == "":
			labels = append(labels, container.Cell{Column: strings.TrimPrefix(event.LabelKey(cell.Column), "label_"), Text: cell.Text})
		case role == roleDate:
			return nil, nil, fmt.Errorf("a rule holds for all time: remove the column %.40q", cell.Column)
		case byRole[role] != "":
			return nil, nil, fmt.Errorf("two columns hold the %s: keep one", role)
		default:
			byRole[role] = cell.Text
		}
	}
	key := byRole[roleKey]
	value := byRole[roleValue]
	if value == "" {
		key, value, _ = strings.Cut(key, "=")
	}
	value = strings.TrimSpace(value)
	switch {
	case event.LabelKey(key) != "" && value != "":
		labels = append(labels, container.Cell{Column: key, Text: value})
	case key != "" || value != "":
		return nil, nil, errors.New("a label needs both a key and a value")
	}
	return byRole, labels, nil
}

func selectorOf(byRole map[role]string) (event.LabelRule, error) {
	rule := event.LabelRule{
		Account: event.NormalAccount(byRole[roleAccount]),
		Pool:    strings.ToLower(byRole[rolePool]),
		Job:     strings.ToLower(byRole[roleJob]),
	}
	if rule == (event.LabelRule{}) {
		return rule, errors.New("it names no pool, job or account: write * for all pools")
	}
	for _, pattern := range []string{rule.Account, rule.Pool, rule.Job} {
		_, err := path.Match(pattern, "")
		if err != nil {
			return rule, fmt.Errorf("%.80q is a malformed glob; write \\[ for a bracket", pattern)
		}
	}
	return rule, nil
}

// addRule takes a rule without its value.
func (s *sheet) addRule(rule event.LabelRule, now given) error {
	first, seen := s.firstOf[rule]
	switch {
	case seen && first.value != now.value:
		return fmt.Errorf("it gives %.40q another value than line %d does, for the same names", rule.Key, first.line)
	case seen:
		return nil
	case len(s.rules) == maxRules:
		return fmt.Errorf("the file has more than the limit of %d rules", maxRules)
	}
	s.firstOf[rule] = now
	rule.Value = now.value
	s.rules = append(s.rules, rule)
	return nil
}
