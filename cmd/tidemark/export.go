package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"tidemark/eventstore"
	"tidemark/projections"
	"tidemark/projections/lake"
)

func (a *app) exportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export DIR",
		Short: "Write the tables as partitioned Parquet, for Spark or DuckDB",
		Long: wrapped("Write events, resizes, sizes, nodes, findings, tasks, jobs, demand, pools and coverage " +
			"as Hive-partitioned Parquet under DIR/TABLE/. " +
			"Running it again rewrites only what has changed. Several stores can export into one folder."),
		GroupID: groupLoad,
		Args:    oneArgument,
	}
	format := addReportFormat(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.withStore(eventstore.Open, func(store *eventstore.Store) error {
			reader := projections.NewReader(store, projections.Config{CacheBytes: lake.CacheBytes})
			done, err := lake.Export(cmd.Context(), reader, args[0], version())
			if err != nil {
				return err
			}
			return report(a, format, done, fmt.Sprintf("Exported up to position %d: %s written, %d unchanged, %d removed.",
				done.Position, counted(int64(done.Written), "file"), done.Unchanged, done.Removed))
		})
	}
	return cmd
}
