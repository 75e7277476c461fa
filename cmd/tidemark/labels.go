package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/ingest/labelfile"
)

func (a *app) loadLabelsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "load FILE",
		Short: "Keep rules that give labels to pools and jobs",
		Long: wrapped("Keep the rules of a table in the store, as an import that can be retracted; - is standard input. " +
			"The columns pool, job and account hold names or globs. Each other column is a label, such as team. " +
			"A rule replaces an earlier one for the same names and key."),
		Example: "  printf 'pool,team\\nrender-*,imaging\\n' | tidemark labels load -",
		Args:    oneArgument,
	}
	format := addReportFormat(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return a.loadLabels(cmd.Context(), args[0], format) }
	return cmd
}

func (a *app) loadLabels(ctx context.Context, path string, format *reportFormat) error {
	if path == "" {
		return usagef("the file's name is empty")
	}
	file, err := a.openInput(path)
	if err != nil {
		return err
	}
	defer file.Close()
	rules, err := labelfile.Read(file)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return a.withStore(eventstore.OpenOrCreate, func(store *eventstore.Store) error {
		statements := eventstore.StatementImport[event.LabelRule]{Kind: event.Label, Origin: path, Documents: rules}
		stored, err := eventstore.AppendStatements(ctx, store, statements)
		if err != nil {
			return err
		}
		return a.reportStatements(format, stored, "label rule")
	})
}
