package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"tidemark/eventstore"
	"tidemark/projections/tables"
)

func (a *app) eraseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "erase (--position RANGES | --import N) --reason TEXT",
		Short: "Destroy events that should never have been loaded",
		Long: wrapped("Destroy some events, in every file of the store, and keep them from being loaded again. This cannot be undone. " +
			"The log records what was erased and why, and earlier checkpoints still verify."),
		Example: "  tidemark erase --position 12,40-45 --dry-run\n  tidemark erase --import 7 --reason 'it had a password'",
		GroupID: groupAudit,
		Args:    noArguments,
	}
	ranges := cmd.Flags().StringArray("position", nil, "the events at these `RANGES`, such as 12,40-45")
	importID := cmd.Flags().Int64("import", 0, "the events that import `N` stored, and its file names, options and rejections")
	flags := addRemovalFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		byImport := cmd.Flags().Changed("import")
		if byImport == cmd.Flags().Changed("position") {
			return usagef("give either --position or --import")
		}
		positions, err := tables.ParsePositions(strings.Join(*ranges, ","))
		switch {
		case byImport && *importID < 1:
			return usagef(`--import: give the number of one; "tidemark imports" lists them`)
		case !byImport && err != nil:
			return usagef("--position: %w", err)
		}
		if err := flags.check(); err != nil {
			return err
		}
		return a.withStore(eventstore.Open, func(store *eventstore.Store) error {
			plan, err := planErasure(cmd.Context(), store, positions, *importID)
			if err != nil {
				return err
			}
			return a.remove(cmd.Context(), store, plan, describeErasure(plan, *importID), flags)
		})
	}
	return cmd
}

func planErasure(ctx context.Context, store *eventstore.Store, positions eventstore.Ranges, importID int64) (*eventstore.Plan, error) {
	view, err := store.Present(nil)
	if err != nil {
		return nil, err
	}
	if importID != 0 {
		return view.PlanErasureOfImport(ctx, importID)
	}
	return view.PlanErasure(ctx, positions)
}

func describeErasure(plan *eventstore.Plan, importID int64) (lines []string) {
	if len(plan.Gone) > 0 {
		lines = append(lines, "Positions: "+spellPositions(plan.Gone))
	}
	if len(plan.Copies) > 0 {
		lines = append(lines, "That is more than you named. These are other copies of the same events: "+spellPositions(plan.Copies))
	}
	if importID != 0 {
		lines = append(lines, fmt.Sprintf("The file names, options and rejections of import %d go too.", importID))
	}
	if plan.Repeats > 0 {
		lines = append(lines, fmt.Sprintf("It also had %s. Any that another import stored stay.", counted(plan.Repeats, "duplicate")))
	}
	return lines
}
