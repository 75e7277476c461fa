package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"tidemark/eventstore/price"
	"tidemark/ingest/pricefile"
	"tidemark/projections/output"
)

func addPricesFlag(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVar(path, "prices", "", "CSV `FILE` of hourly prices by vm_size, pool, priority, account, accelerator and from date")
}

// readPrices returns nil if there is no path.
func readPrices(path string) (price.List, error) {
	if path == "" {
		return nil, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	list, notes, err := pricefile.Read(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for _, note := range notes {
		fmt.Fprintln(os.Stderr, output.Printable(path+": "+note))
	}
	return list, nil
}
