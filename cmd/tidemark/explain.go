package main

import (
	"github.com/spf13/cobra"

	"tidemark/projections/tables"
)

// addPoolArgument lets a table's command take the pool as its argument, and requires one.
func addPoolArgument(cmd *cobra.Command, q *question) {
	cmd.Use += " POOL"
	cmd.Args = optionalArgument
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
