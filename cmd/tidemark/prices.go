package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"golang.org/x/text/currency"

	"tidemark/eventstore"
	"tidemark/eventstore/price"
	"tidemark/ingest/pricefile"
)

func addPricesFlag(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVar(path, "prices", "", "CSV `FILE` of hourly prices, which outrank those in the store and are not kept")
}

// readPrices returns nil if there is no path.
func (a *app) readPrices(path string) (price.List, error) {
	if path == "" {
		return nil, nil
	}
	file, err := a.openInput(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	list, notes, err := pricefile.Read(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for _, note := range notes {
		a.say("%s: %s", path, note)
	}
	return list, nil
}

// currencyFlag is an ISO 4217 code, or empty.
type currencyFlag string

func (f *currencyFlag) String() string { return string(*f) }
func (f *currencyFlag) Type() string   { return "CODE" }

func (f *currencyFlag) Set(text string) error {
	unit, err := currency.ParseISO(text)
	if err != nil {
		return fmt.Errorf("%q is not the code of a currency, such as EUR", text)
	}
	*f = currencyFlag(unit.String())
	return nil
}

func (a *app) loadPricesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "load FILE",
		Short: "Keep the prices of a file in the store",
		Long: wrapped("Keep the prices of a file in the store, as an import that can be retracted. The file is a table of your own prices, " +
			"or a saved reply of Azure's Retail Prices API; - is standard input. A row replaces an earlier one for the same nodes and start."),
		Example: "  tidemark prices load prices.csv --currency EUR",
		Args:    oneArgument,
	}
	var code currencyFlag
	cmd.Flags().Var(&code, "currency", "the currency of a file that names none")
	format := addReportFormat(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.loadPrices(cmd.Context(), args[0], string(code), format)
	}
	return cmd
}

// loadPrices takes the currency's code, which may be empty.
func (a *app) loadPrices(ctx context.Context, path, code string, format *reportFormat) error {
	if path == "" {
		return usagef("the file's name is empty")
	}
	list, err := a.readPrices(path)
	if err != nil {
		return err
	}
	if err := pricefile.SetCurrency(list, code); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	options := ""
	if code != "" {
		options = "--currency " + code
	}
	return a.withStore(eventstore.OpenOrCreate, func(store *eventstore.Store) error {
		stored, err := price.Append(ctx, store, path, options, list)
		if err != nil {
			return err
		}
		return a.reportStatements(format, stored, "price")
	})
}
