package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"tidemark/eventstore"
)

func (a *app) backupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Copy a live store, and verify the copy",
		Long: wrapped("Copy the store, as of one commit, to a new file, and verify the copy. The store may be in use meanwhile. " +
			"The copy is a store itself: to restore it, name it with --db."),
		GroupID: groupAudit,
		Args:    oneArgument,
	}
	format := addReportFormat(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := a.refuseStore(args[0]); err != nil {
			return err
		}
		return a.withStore(eventstore.Open, func(store *eventstore.Store) error {
			checkpoint, err := store.Backup(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			return report(a, format, checkpoint, fmt.Sprintf("Copied the store up to position %d, and verified the copy.", checkpoint.Position))
		})
	}
	return cmd
}
