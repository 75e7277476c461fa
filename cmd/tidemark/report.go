package main

import (
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"tidemark/eventstore"
	"tidemark/ingest"
)

// reportFormat is the --format of a command whose result is one sentence or one JSON object.
type reportFormat struct {
	json bool
}

func (f *reportFormat) String() string { return "" }
func (f *reportFormat) Type() string   { return "NAME" }

func (f *reportFormat) Set(name string) error {
	f.json = name == "json" || name == "jsonl"
	if !f.json && name != "table" {
		return fmt.Errorf("%q is neither table nor json", name)
	}
	return nil
}

func addReportFormat(cmd *cobra.Command) *reportFormat {
	f := &reportFormat{}
	cmd.Flags().Var(f, "format", "table (the default) or json")
	completeWith(cmd, "format", []string{"table", "json"})
	return f
}

// report prints a command's result.
func report[Result any](a *app, format *reportFormat, result Result, sentence string) error {
	if format.json {
		encoder := json.NewEncoder(a.stdout)
		encoder.SetEscapeHTML(false)
		return encoder.Encode(result)
	}
	_, err := fmt.Fprintln(a.stdout, sentence)
	return err
}

// counted says a number with its noun: "1 event", "2,000 events".
func counted(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return withCommas(n) + " " + noun
}

func withCommas(n int64) string { return message.NewPrinter(language.English).Sprint(n) }

// reportStatements says how many prices or label rules were stored.
func (a *app) reportStatements(format *reportFormat, stored eventstore.Stored, noun string) error {
	summary := ingest.Summary{Accepted: stored.Accepted, Import: stored.Import, Position: stored.Position}
	return report(a, format, summary,
		fmt.Sprintf("Stored %s (import %d, position %d).", counted(stored.Accepted, noun), stored.Import, stored.Position))
}
