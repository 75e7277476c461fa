package main

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"tidemark/projections"
	"tidemark/projections/finding"
)

// addFailOn gives the findings command an exit status for cron. Without a window only open
// findings count, since an episode of last year must not fail every run for ever.
func (a *app) addFailOn(cmd *cobra.Command, q *question) {
	var threshold string
	cmd.Flags().StringVar(&threshold, "fail-on", "", "exit with status 4 if a finding of this `SEVERITY` or worse is open or, with --from, in the window")
	completeWith(cmd, "fail-on", finding.SeverityNames)
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if threshold = strings.ToLower(threshold); cmd.Flags().Changed("fail-on") && !slices.Contains(finding.SeverityNames, threshold) {
			return usagef("--fail-on: %q is not one of %s", threshold, strings.Join(finding.SeverityNames, ", "))
		}
		return nil
	}

	show := q.give
	q.give = func(ctx context.Context, reader *projections.Reader) error {
		if err := show(ctx, reader); err != nil || threshold == "" {
			return err
		}
		params := maps.Clone(q.params)
		if !params.Has("from") && !params.Has("status") {
			params.Set("status", "open")
		}
		failing := finding.SeverityNames[slices.Index(finding.SeverityNames, threshold):]
		answer, err := reader.Ask(ctx, q.table, params, nil)
		if err != nil {
			return err
		}
		var count int64
		err = projections.EachRow(ctx, answer, 0, func(row struct{ Severity string }) {
			if slices.Contains(failing, row.Severity) {
				count++
			}
		})
		if err != nil || count == 0 {
			return err
		}
		a.say("tidemark: %s of severity %s or worse", counted(count, "finding"), threshold)
		return exitStatus(exitFindings)
	}
}
