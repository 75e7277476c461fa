package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/projections/output"
)

// removalFlags are those that erase and prune share.
type removalFlags struct {
	reason string
	dryRun bool
	format *reportFormat
}

func addRemovalFlags(cmd *cobra.Command) *removalFlags {
	f := &removalFlags{}
	cmd.Flags().StringVar(&f.reason, "reason", "", "`TEXT` that says why, which is kept in the log for good")
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "only say what would be destroyed")
	f.format = addReportFormat(cmd)
	return f
}

func (f *removalFlags) check() error {
	if strings.TrimSpace(f.reason) == "" && !f.dryRun {
		return usagef("--reason: say why this is removed")
	}
	return nil
}

// removalReport is what erase and prune print as JSON. Position is 0 unless the removal was made.
type removalReport struct {
	Events   int64            `json:"events"`
	Kinds    map[string]int64 `json:"kinds"`
	Carried  int64            `json:"carried,omitempty"`
	DryRun   bool             `json:"dry_run,omitempty"`
	Position int64            `json:"position,omitempty"`
}

// remove says what a plan destroys, with more lines about it, and then carries it out.
func (a *app) remove(ctx context.Context, store *eventstore.Store, plan *eventstore.Plan, more []string, flags *removalFlags) error {
	result := removalReport{Events: plan.Gone.Count(), Kinds: map[string]int64{}, Carried: plan.Carried, DryRun: flags.dryRun}
	for kind, count := range plan.Kinds {
		result.Kinds[kind.String()] = count
	}
	if plan.Empty() {
		return report(a, flags.format, result, "There is nothing to remove.")
	}
	out := a.stdout
	if flags.format.json {
		out = a.stderr
	}
	for _, line := range append([]string{describePlan(plan)}, more...) {
		fmt.Fprintln(out, output.Printable(line))
	}
	if flags.dryRun {
		return report(a, flags.format, result, "This is a dry run: nothing was removed.")
	}
	done, err := store.Remove(ctx, plan, flags.reason)
	if err != nil {
		return err
	}
	defer a.storePeriods(ctx, store)
	result.Position = done.Position
	const sentence = "Done, and recorded at position %d. Earlier backups still have what went, and so has a lake until its next export."
	return report(a, flags.format, result, fmt.Sprintf(sentence, done.Position))
}

func describePlan(plan *eventstore.Plan) string {
	text := "This destroys " + counted(plan.Gone.Count(), "event")
	if plan.Oldest != 0 {
		text += fmt.Sprintf(" from %s to %s", clock(plan.Oldest), clock(plan.Newest))
	}
	separator := ": "
	for _, kind := range slices.Sorted(maps.Keys(plan.Kinds)) {
		text += fmt.Sprintf("%s%s %s", separator, withCommas(plan.Kinds[kind]), kind)
		separator = ", "
	}
	return text + "."
}

func clock(t event.Time) string { return t.UTC().Format(time.RFC3339) }

// spellPositions spells the first few ranges as --position takes them.
func spellPositions(positions eventstore.Ranges) string {
	const shown = 20
	var parts []string
	for _, r := range positions[:min(len(positions), shown)] {
		part := fmt.Sprint(r[0])
		if r[1] > r[0] {
			part += fmt.Sprint("-", r[1])
		}
		parts = append(parts, part)
	}
	if len(positions) > shown {
		parts = append(parts, "…")
	}
	return strings.Join(parts, ",")
}

// describeRemoval is the line that verify gives a removal.
func describeRemoval(r *eventstore.Removal) string {
	what := counted(r.Events, "event")
	switch {
	case r.TasksOnly:
		what = fmt.Sprintf("pruned %s of tasks before %s", what, clock(r.Before))
	case r.Before != 0:
		what = fmt.Sprintf("pruned %s before %s", what, clock(r.Before))
	case r.Import != 0:
		what = fmt.Sprintf("erased import %d with %s", r.Import, what)
	default:
		what = "erased " + what
	}
	if len(r.Positions) > 0 {
		what += " at " + spellPositions(r.Positions)
	}
	return output.Printable(fmt.Sprintf("Position %d, %s: %s. Reason: %s", r.Position, clock(r.RecordedAt), what, r.Reason))
}
