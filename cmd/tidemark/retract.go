package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"tidemark/eventstore"
)

func (a *app) retractCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "retract IMPORT --reason TEXT",
		Short: "Withdraw a wrong load, without erasing it",
		Long: wrapped("Append a record that withdraws an import. An event stands while any import that brought it does. " +
			"Withdrawn events stay in the log, count in answers as known at an earlier time, and can be loaded again."),
		GroupID: groupAudit,
		Args:    oneArgument,
	}
	reason := cmd.Flags().String("reason", "", "`TEXT` that says why, which is kept in the log")
	format := addReportFormat(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		id, err := strconv.ParseInt(args[0], 10, 64)
		switch {
		case err != nil:
			return usagef(`%q is not the number of an import; "tidemark imports" lists them`, args[0])
		case strings.TrimSpace(*reason) == "":
			return usagef("--reason: say why the import is withdrawn")
		}
		return a.withStore(eventstore.Open, func(store *eventstore.Store) error {
			done, err := store.Retract(cmd.Context(), id, *reason)
			if err != nil {
				return err
			}
			defer a.storePeriods(cmd.Context(), store)
			sentence := fmt.Sprintf("Retracted import %d at position %d: %s withdrawn", id, done.Position, counted(done.Withdrawn, "event"))
			if done.Kept > 0 {
				sentence += fmt.Sprintf("; %s kept, which another import brought too", withCommas(done.Kept))
			}
			return report(a, format, done, sentence+".")
		})
	}
	return cmd
}
