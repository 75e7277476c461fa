package main

import (
	"cmp"
	"context"
	"fmt"
	"net/url"

	"github.com/spf13/cobra"

	"tidemark/eventstore"
	"tidemark/projections"
	"tidemark/projections/finding"
	"tidemark/projections/output"
	"tidemark/projections/tables"
)

func (a *app) acknowledgeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "acknowledge ID --reason TEXT",
		Short: "Take a finding out of alerts and --fail-on",
		Long: wrapped("Record that a finding needs no more attention. It stays in findings, and a later episode of its kind counts anew. " +
			"This is an import that can be retracted. If you listed the finding under thresholds of your own, give them here too."),
		Example: "  tidemark acknowledge 5be0c1a7-mk3f9x2o --reason 'more quota is on its way'",
		GroupID: groupAudit,
		Args:    oneArgument,
	}
	reason := cmd.Flags().String("reason", "", "`TEXT` that says why, which is kept in the log")
	format := addReportFormat(cmd)
	server := addServerFlags(cmd)
	thresholds := addParams(cmd, tables.ThresholdParams)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		_, err := finding.ParseID(args[0])
		if err != nil {
			return usageError{err}
		}
		wanted := projections.AcknowledgeRequest{ID: args[0], Reason: *reason}
		if err := cmp.Or(wanted.Check(), tables.Check(tables.ThresholdParams, thresholds)); err != nil {
			return err
		}
		made, err := a.acknowledge(cmd.Context(), server, wanted, thresholds)
		if err != nil {
			return err
		}
		return report(a, format, made, output.Printable(
			fmt.Sprintf("Acknowledged %s of %s (import %d, position %d).", made.Kind, made.Subject, made.Import, made.Position)))
	}
	return cmd
}

func (a *app) acknowledge(
	ctx context.Context, flags *serverFlags, wanted projections.AcknowledgeRequest, thresholds url.Values,
) (made projections.Acknowledged, err error) {
	server, err := flags.client()
	if err != nil {
		return made, err
	}
	if server != nil {
		made, err = server.Acknowledge(ctx, wanted, thresholds)
		return made, flags.withAdvice(err)
	}
	err = a.withStore(eventstore.Open, func(store *eventstore.Store) (err error) {
		made, err = tables.Acknowledge(ctx, newReader(store), wanted, thresholds)
		return err
	})
	return made, err
}
