package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/projections/autoscale/formula"
	"tidemark/projections/output"
	"tidemark/projections/tables"
)

// maxSamples bounds --samples to a week.
const maxSamples = int(event.Week / formula.SamplePeriod)

// formulaFlags are the flags of the formula command.
type formulaFlags struct {
	at       string
	settings []string
	samples  int
	filters  url.Values
	format   *reportFormat
}

var formulaParams = slices.Concat([]*tables.Param{tables.PoolParam}, tables.ScopeParams)

func (a *app) formulaCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "formula FILE",
		Short: "Evaluate a Batch autoscale formula, and warn of its traps",
		Long: wrapped("Evaluate an autoscale formula once, and print the results as Batch would. A FILE of - is standard input. " +
			"Without --pool, what is not set is as in a new pool: no nodes, one slot a node, and no samples. An error exits with status 1."),
		Example: "  tidemark formula scale.txt --set PendingTasks=30 --set TaskSlotsPerNode=4",
		GroupID: groupAsk,
		Args:    oneArgument,
	}
	f := &formulaFlags{}
	cmd.Flags().StringVar(&f.at, "at", "", "the `TIME` of the formula's clock (default: now or, with --pool, the newest record)")
	cmd.Flags().StringArrayVar(&f.settings, "set", nil, "set a service variable, and its samples: `NAME=NUMBER`, without the $")
	cmd.Flags().IntVar(&f.samples, "samples", int(event.Hour/formula.SamplePeriod),
		"the `NUMBER` of samples that --set gives, one each 30 seconds")
	f.filters = addParams(cmd, formulaParams)
	cmd.Flags().Lookup(tables.PoolParam.Flag()).Usage = "take sizes, slots and samples from the history of this pool"
	f.format = addReportFormat(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error { return a.runFormula(f, args[0]) }
	return cmd
}

func (a *app) runFormula(f *formulaFlags, path string) error {
	var at event.Time
	var err error
	if f.at != "" {
		at, err = event.ParseTime(f.at, event.Now())
	}
	if err != nil {
		return usagef("--at: %v", err)
	}
	text, err := readFormula(path)
	if err != nil {
		return err
	}
	pool := &formula.Pool{Now: cmp.Or(at, event.Now()), SlotsPerNode: 1}
	if len(f.filters) > 0 {
		pool, err = a.recordedPool(f.filters, at)
	}
	if err != nil {
		return err
	}
	err = f.setVariables(pool)
	if err != nil {
		return err
	}
	return a.evaluate(text, pool, f)
}

// recordedPool returns the pool that the filters name, as a formula would have found it.
func (a *app) recordedPool(filters url.Values, at event.Time) (pool *formula.Pool, err error) {
	if len(filters[tables.PoolParam.Name]) != 1 {
		return nil, usagef("--pool: name one pool")
	}
	err = a.withStore(eventstore.Open, func(store *eventstore.Store) error {
		request, err := tables.Parse(newReader(store), formulaParams, filters, nil)
		if err != nil {
			return err
		}
		input, err := request.View.FormulaInput(request.Filter.Pools[0], request.Filter, at)
		if err != nil {
			return err
		}
		a.sayNotes(input.Notes)
		pool = input.Pool
		return nil
	})
	return pool, err
}

// setVariables carries out --set.
func (f *formulaFlags) setVariables(pool *formula.Pool) error {
	if f.samples < 0 || f.samples > maxSamples {
		return usagef("--samples: it must be from 0 to %d", maxSamples)
	}
	for _, setting := range f.settings {
		name, spelled, _ := strings.Cut(setting, "=")
		level, err := strconv.ParseFloat(strings.TrimSpace(spelled), 64)
		if err != nil || level < 0 || math.IsNaN(level) || math.IsInf(level, 0) {
			return usagef("--set: %q is not a name and a number from 0 up, such as PendingTasks=30", setting)
		}
		err = pool.Set(strings.TrimSpace(name), level, f.samples)
		if err != nil {
			return usagef("--set: %v", err)
		}
	}
	return nil
}

// readFormula reads a file, or standard input. It stops a little past Batch's limit, which compiling then reports.
func readFormula(path string) (string, error) {
	file := os.Stdin
	if path != "-" {
		opened, err := os.Open(path)
		if err != nil {
			return "", err
		}
		defer opened.Close()
		file = opened
	}
	decoded := transform.NewReader(file, unicode.BOMOverride(transform.Nop))
	text, err := io.ReadAll(io.LimitReader(decoded, (formula.MaxCharacters+1)*utf8.UTFMax))
	return string(text), err
}

// evaluation is the formula command's result.
type evaluation struct {
	Results  string             `json:"results"`
	Error    *evaluationFailure `json:"error"`
	Warnings []string           `json:"warnings"`
}

type evaluationFailure struct {
	Code    string `json:"code"`
	Line    int    `json:"line"`
	Column  int    `json:"column"`
	Message string `json:"message"`
}

func (a *app) evaluate(text string, pool *formula.Pool, f *formulaFlags) error {
	result := evaluation{Warnings: []string{}}
	compiled, err := formula.Compile(text)
	if err == nil {
		unknown := unknownMetrics(compiled, pool)
		if len(unknown) > 0 && len(f.filters) > 0 {
			return fmt.Errorf("the formula reads %s, which Tidemark does not have for this pool; give it with --set", unknown[0])
		}
		evaluator := compiled.NewEvaluator(0)
		_, err = evaluator.Evaluate(pool)
		result.Results = evaluator.Results()
		result.Warnings = append(result.Warnings, warningsOf(compiled, pool)...)
	}
	var failure *formula.Error
	if errors.As(err, &failure) {
		result.Error = &evaluationFailure{Code: failure.Code, Line: failure.Line, Column: failure.Column, Message: failure.Message}
	}
	if f.format.json || result.Results != "" {
		err = errors.Join(err, report(a, f.format, result, output.Printable(result.Results)))
	}
	for _, warning := range result.Warnings {
		a.say("tidemark: warning: %s", warning)
	}
	return err
}

func warningsOf(compiled *formula.Formula, pool *formula.Pool) []string {
	var warnings []string
	for _, warning := range compiled.Warnings(int(min(pool.SlotsPerNode, event.MaxCount)), pool.Now) {
		warnings = append(warnings, warning.String())
	}
	for _, metric := range unknownMetrics(compiled, pool) {
		warnings = append(warnings, fmt.Sprintf("%s has no samples; --set %s=NUMBER gives it some", metric, metric.String()[1:]))
	}
	return warnings
}

// unknownMetrics returns those that the formula reads, and that neither a history nor --set has given.
func unknownMetrics(compiled *formula.Formula, pool *formula.Pool) []formula.Metric {
	return slices.DeleteFunc(compiled.Metrics(), func(m formula.Metric) bool { return m.IsPlain() || pool.Samples[m].Newest != 0 })
}
