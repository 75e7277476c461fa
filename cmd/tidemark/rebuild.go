package main

import (
	"github.com/spf13/cobra"

	"tidemark/eventstore"
)

func (a *app) rebuildCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "rebuild",
		Short: "Remake the projections from the log alone",
		Long: wrapped("Remake the stored projections from the log alone. " +
			"Tidemark does so by itself when it finds them damaged or of another version."),
		GroupID: groupAudit,
		Args:    noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.withStore(eventstore.Open, func(store *eventstore.Store) error {
				if err := store.Rebuild(cmd.Context()); err != nil {
					return err
				}
				if err := newReader(store).CatchUp(cmd.Context()); err != nil {
					return err
				}
				view, err := store.Present(nil)
				if err == nil {
					a.say("Rebuilt the projections up to position %d.", view.Position())
				}
				return err
			})
		},
	}
}
