package main

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"tidemark/projections/finding"
	"tidemark/projections/tables"
)

// addFailOn gives a table's command an exit status for cron.
func addFailOn(cmd *cobra.Command, q *question) {
	const help = "exit with status 4 if a finding of this `SEVERITY` or worse is open or, with --from, in the window"
	text := cmd.Flags().String("fail-on", "", help)
	completeWith(cmd, "fail-on", finding.SeverityNames)
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if !cmd.Flags().Changed("fail-on") {
			return nil
		}
		name := strings.ToLower(*text)
		severity := finding.Severity(slices.Index(finding.SeverityNames, name))
		if severity < 0 {
			return usagef("--fail-on: %q is not one of %s", name, strings.Join(finding.SeverityNames, ", "))
		}
		q.failOn = &severity
		return nil
	}
}

func (a *app) failIfSevere(ctx context.Context, t *tables.Table, request *tables.Request, least finding.Severity) error {
	count, err := t.CountSevere(ctx, request, least)
	if err != nil || count == 0 {
		return err
	}
	a.say("tidemark: %s of severity %s or worse", counted(count, "finding"), least)
	return exitStatus(exitFindings)
}
