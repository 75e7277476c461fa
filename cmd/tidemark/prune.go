package main

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/projections/prune"
)

// onlyMinutes matches a span such as 13m. Whoever means months by it would destroy nearly everything.
var onlyMinutes = regexp.MustCompile(`^-?\d+m$`)

func (a *app) pruneCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "prune --before TIME --reason TEXT",
		Short: "Drop old history, and give its space back",
		Long: wrapped("Destroy the history before a time. This cannot be undone. Answers about later time stay the same, " +
			"so the few old events that they rest on stay too. The log records what was pruned and why, and earlier checkpoints still verify."),
		Example: "  tidemark prune --before 400d --dry-run\n  tidemark prune --before 90d --tasks-only --reason 'tasks are kept for 90 days'",
		GroupID: groupAudit,
		Args:    noArguments,
	}
	before := cmd.Flags().String("before", "", "the `TIME` from which history stays: RFC 3339, a date, or a span ago such as 400d")
	tasksOnly := cmd.Flags().Bool("tasks-only", false, "drop only tasks, and keep their sums by job")
	flags := addRemovalFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		now := event.Now()
		horizon, err := event.ParseTime(*before, now)
		switch {
		case *before == "":
			return usagef("--before: give the time from which history stays")
		case err != nil:
			return usagef("--before: %w", err)
		case onlyMinutes.MatchString(*before):
			return usagef("--before: %s is minutes, not months: give days, such as 400d, or a time", *before)
		case horizon > now:
			return usagef("--before: %s is in the future", clock(horizon))
		}
		if err := flags.check(); err != nil {
			return err
		}
		return a.withStore(eventstore.Open, func(store *eventstore.Store) error {
			plan, err := prune.Before(cmd.Context(), store, horizon, *tasksOnly)
			if err != nil {
				return err
			}
			return a.remove(cmd.Context(), store, plan.Plan, describePruning(plan, horizon), flags)
		})
	}
	return cmd
}

func describePruning(plan *prune.Plan, horizon event.Time) (lines []string) {
	if plan.Carried > 0 {
		carried := counted(plan.Carried, "event")
		lines = append(lines, fmt.Sprintf("It keeps %s from before %s, on which later answers rest.", carried, clock(horizon)))
	}
	const shown = 5
	var pools []string
	for _, pool := range plan.Lasting[:min(len(plan.Lasting), shown)] {
		pools = append(pools, fmt.Sprintf("%s (%d)", pool.Name, pool.Events))
	}
	if pools != nil {
		lines = append(lines, "These pools keep the most, for a state or a finding that has lasted: "+strings.Join(pools, ", ")+".")
	}
	if plan.Heard() > 0 {
		heard := counted(plan.Heard(), "destroyed event")
		lines = append(lines, fmt.Sprintf("For coverage, it keeps the account and the time of %s.", heard))
	}
	return lines
}
