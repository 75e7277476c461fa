package main

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"tidemark/eventstore/event"
	"tidemark/projections"
	"tidemark/projections/output"
	"tidemark/projections/tables"
)

// addPoolArgument lets a table's command take the pool as its argument, and requires one.
func addPoolArgument(cmd *cobra.Command, q *question) {
	cmd.Use += " POOL"
	cmd.Args = cobra.MaximumNArgs(1)
	cmd.Example = "  tidemark " + q.table.Name + " render --at 2026-03-01T03:10:00Z"
	cmd.PreRunE = func(_ *cobra.Command, args []string) error {
		for _, pool := range args {
			q.params.Add(tables.PoolParam.Name, pool)
		}
		if !q.params.Has(tables.PoolParam.Name) {
			return usagef("name the pool to %s", q.table.Name)
		}
		return nil
	}
}

// writeProse writes each pool's name and chart, and under them its statements as a list.
func (a *app) writeProse(ctx context.Context, t *tables.Table, request *tables.Request, to *destination) error {
	prose, err := t.Prose(ctx, request)
	if err != nil {
		return err
	}
	var text strings.Builder
	var current event.Subject
	for _, row := range prose.Statements {
		pool := row.Pool.Subject()
		if pool != current {
			current = pool
			scope := strings.TrimSpace(string(pool.System) + " " + pool.Account)
			fmt.Fprintf(&text, "\n%s  %s\n%s\n\n", output.Printable(pool.Pool), output.Sparkline(prose.Charts[pool]), output.Printable(scope))
		}
		text.WriteString(listItem(row))
	}
	a.sayNotes(prose.Notes)
	return to.write(a, func(w io.Writer) error {
		_, err := io.WriteString(w, strings.TrimPrefix(text.String(), "\n"))
		return err
	})
}

func listItem(row projections.ExplainRow) string {
	text := output.Printable(row.Statement)
	if len(row.Events) > 0 {
		var positions []string
		for _, position := range row.Events {
			positions = append(positions, strconv.FormatInt(position, 10))
		}
		text += " [events:" + strings.Join(positions, ",") + "]" // one word until it is wrapped, so that it stays on one line
	}
	return "- " + strings.NewReplacer("\n", "\n  ", "[events:", "[events ").Replace(wrapped(text)) + "\n"
}
