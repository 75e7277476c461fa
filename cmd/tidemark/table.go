package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"tidemark/eventstore"
	"tidemark/eventstore/price"
	"tidemark/projections"
	"tidemark/projections/command"
	"tidemark/projections/output"
	"tidemark/projections/tables"
)

// tableCommand makes the subcommand of a table from its declaration.
func (a *app) tableCommand(t *tables.Table) *cobra.Command {
	cmd := &cobra.Command{
		Use:     t.Name,
		Short:   capitalized(t.Summary),
		Long:    capitalized(t.Summary) + ".\n\n" + wrapped(t.About),
		GroupID: groupAsk,
		Args:    noArguments,
	}
	q := &question{table: t, params: addParams(cmd, t.Params), to: addDestination(cmd)}
	if t.Audit {
		cmd.GroupID = groupAudit
	}
	if t.Priced {
		addPricesFlag(cmd, &q.pricesPath)
	}
	if t == tables.Prices {
		cmd.AddCommand(a.loadPricesCommand(), a.fetchPricesCommand())
	}
	if t == tables.Labels {
		cmd.AddCommand(a.loadLabelsCommand())
	}
	if t.CountSevere != nil {
		addFailOn(cmd, q)
	}
	if t.Prose != nil {
		addPoolArgument(cmd, q)
	}
	q.server = addServerFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return a.ask(cmd.Context(), q) }
	return cmd
}

// question is a table's command, as its flags have set it.
type question struct {
	table      *tables.Table
	params     url.Values
	to         *destination
	server     *serverFlags
	pricesPath string
	prices     price.List
	// failOn is a severity, or empty.
	failOn string
}

func (q *question) asked() *command.Question {
	return &command.Question{Params: q.params, Extension: q.to.format.Extension(), FailOn: q.failOn, Prices: q.prices}
}

// ask checks all that it can before it opens the store, so that wrong usage is told as such.
func (a *app) ask(ctx context.Context, q *question) error {
	if err := cmp.Or(tables.Check(q.table.Params, q.params), q.to.check(a)); err != nil {
		return err
	}
	server, err := q.server.client()
	if err != nil {
		return err
	}
	q.prices, err = a.readPrices(q.pricesPath)
	if err != nil {
		return err
	}
	if server != nil {
		err = a.deliver(q, func(w io.Writer) (command.Outcome, error) { return server.Ask(ctx, q.table.Name, q.asked(), w) })
		return q.server.withAdvice(err)
	}
	return a.withStore(eventstore.Open, func(store *eventstore.Store) error {
		reader := newReader(store)
		err := a.answer(ctx, reader, q)
		if reader.LacksPeriods() {
			_ = reader.CatchUp(ctx) // it only makes the next question quicker, and the store may be read-only
		}
		return err
	})
}

func (a *app) answer(ctx context.Context, reader *projections.Reader, q *question) error {
	prepared, err := command.Prepare(reader, q.table, q.asked())
	if err != nil {
		return err
	}
	prepared.ReportTo(a.newStatusLine().show)
	return a.deliver(q, func(w io.Writer) (command.Outcome, error) { return prepared.Run(ctx, w) })
}

// deliver has run write to the question's destination, and then tells the outcome.
func (a *app) deliver(q *question, run func(io.Writer) (command.Outcome, error)) error {
	var outcome command.Outcome
	err := q.to.write(a, func(w io.Writer) (err error) {
		outcome, err = run(w)
		return err
	})
	switch {
	case err != nil:
		return err
	case outcome.Incomplete != "":
		return errors.New(outcome.Incomplete) // only now, since the rows that could be read are worth keeping
	}
	if outcome.Rows == 0 && q.to.format == output.Table && isTerminal(a.stdout) {
		a.say("No rows.") // only on a terminal, since cron would mail it
	}
	a.sayNotes(outcome.Notes)
	if outcome.Severe > 0 {
		a.say("tidemark: %s of severity %s or worse", counted(outcome.Severe, "finding"), q.failOn)
		return exitStatus(exitFindings)
	}
	return nil
}

func (a *app) sayNotes(notes []string) {
	for _, note := range notes {
		// Cron would mail the same line at every run.
		if !projections.IsSkippedChecksNote(note) || isTerminal(a.stdout) {
			a.say("tidemark: %s", note)
		}
	}
}

// paramFlag collects a flag's values as the query parameters that they would be over HTTP.
type paramFlag struct {
	param  *tables.Param
	values url.Values
}

func (f paramFlag) String() string { return "" }

func (f paramFlag) Type() string {
	if f.param.FromFile {
		return "FILE"
	}
	return f.param.Value
}

func (f paramFlag) Set(value string) (err error) {
	if f.param.FromFile {
		value, err = readFormula(value)
	}
	f.values.Add(f.param.Name, value)
	return err
}

func addParams(cmd *cobra.Command, params []*tables.Param) url.Values {
	values := url.Values{}
	cmd.Flags().SortFlags = false
	for _, p := range params {
		cmd.Flags().Var(paramFlag{p, values}, p.Flag(), p.Usage())
		completeWith(cmd, p.Flag(), p.Choices)
	}
	return values
}

func capitalized(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

// wrapped fits a command's help to the terminal.
func wrapped(text string) string { return output.Wrapped(text) }
