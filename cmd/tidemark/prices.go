package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"tidemark/internal/price"
	"tidemark/projections"
)

func addPricesFlag(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVar(path, "prices", "", "CSV `FILE` of vm_size or pool, priority and hourly price")
}

// readPrices returns nil if there is no path.
func readPrices(path string) (projections.Prices, error) {
	if path == "" {
		return nil, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	list, err := price.Read(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return list.Hourly, nil
}
