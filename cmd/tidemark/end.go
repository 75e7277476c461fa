package main

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/ingest"
	"tidemark/projections/output"
	"tidemark/projections/tables"
)

// ending is what the end command is told.
type ending struct {
	pool, reason string
	filters      url.Values
	at           event.Time
}

func (a *app) endCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "end POOL --at TIME --reason TEXT",
		Short: "Record that a pool is gone, where no feed says so",
		Long: wrapped("Record that a pool was deleted at a time. This is an observation of the pool like any other, " +
			"and an import that can be retracted."),
		Example: "  tidemark end trial --at 2026-01-10T00:00Z --reason 'deleted while the log was off'",
		GroupID: groupAudit,
		Args:    oneArgument,
	}
	at := cmd.Flags().String("at", "", "the `TIME` from which it was gone: RFC 3339, a date, a span ago such as 7d, or now")
	reason := cmd.Flags().String("reason", "", "`TEXT` that says how you know, which is kept in the log")
	filters := addParams(cmd, tables.ScopeParams)
	format := addReportFormat(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		now := event.Now()
		when, err := event.ParseTime(*at, now)
		switch {
		case *at == "":
			return usagef("--at: say when the pool was gone")
		case err != nil:
			return usagef("--at: %v", err)
		case when > now:
			return usagef("--at: %s is in the future", when)
		case strings.TrimSpace(*reason) == "":
			return usagef("--reason: say how you know that the pool is gone")
		}
		if err := tables.Check(tables.ScopeParams, filters); err != nil {
			return err
		}
		return a.withStore(eventstore.Open, func(store *eventstore.Store) error {
			defer a.storePeriods(cmd.Context(), store)
			return a.end(cmd.Context(), store, ending{pool: args[0], reason: *reason, filters: filters, at: when}, format)
		})
	}
	return cmd
}

func (a *app) end(ctx context.Context, store *eventstore.Store, e ending, format *reportFormat) error {
	request, err := tables.Parse(newReader(store), tables.ScopeParams, e.filters, nil)
	if err != nil {
		return err
	}
	pool, err := request.View.FindPool(e.pool, request.Filter)
	if err != nil {
		return err
	}
	if e.at < pool.FirstEventAt {
		return fmt.Errorf("%s is before the pool's first event, at %s", e.at, pool.FirstEventAt)
	}
	stored, err := ingest.End(ctx, store, pool.Subject(), e.at, e.reason)
	if err != nil {
		return err
	}
	if pool.LastSeenAt > e.at {
		a.say("tidemark: the pool was heard of as late as %s, and what was heard after its end still counts", pool.LastSeenAt)
	}
	summary := ingest.Summary{Accepted: stored.Accepted, Duplicates: stored.Duplicates, Import: stored.Import, Position: stored.Position}
	return report(a, format, summary, fmt.Sprintf("Recorded that %s was gone at %s (import %d, position %d).",
		output.Printable(pool.Name), e.at, stored.Import, stored.Position))
}
