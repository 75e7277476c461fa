package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"tidemark/eventstore"
	"tidemark/eventstore/price"
	"tidemark/ingest/retailprices"
	"tidemark/projections"
)

// priceAPIFlags say how to call Azure's Retail Prices API.
type priceAPIFlags struct {
	endpoint string
	currency currencyFlag
	// client is set by check.
	client *retailprices.Client
}

func addPriceAPIFlags(cmd *cobra.Command) *priceAPIFlags {
	f := &priceAPIFlags{}
	cmd.Flags().Var(&f.currency, "currency", "the currency of list prices (default: that of the latest in the store, or USD)")
	cmd.Flags().StringVar(&f.endpoint, "prices-endpoint", retailprices.DefaultEndpoint, "`URL` of the Retail Prices API")
	return f
}

func (f *priceAPIFlags) check() (err error) {
	f.client, err = retailprices.NewClient(f.endpoint)
	if err != nil {
		return usagef("--prices-endpoint: %v", err)
	}
	return nil
}

func (f *priceAPIFlags) source(store *eventstore.Store, reader *projections.Reader) *retailprices.Source {
	return &retailprices.Source{
		Fetcher:  retailprices.Fetcher{Client: f.client, Store: store, Currency: string(f.currency)},
		Machines: reader.Machines,
		Every:    retailprices.Daily,
	}
}

func (a *app) fetchPricesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fetch",
		Short: "Fetch Azure's list prices for the VM sizes in the store",
		Long: wrapped("Fetch list prices from Azure's Retail Prices API, for the VM sizes, regions and operating systems that the store's " +
			"Azure Batch and Azure ML pools have had. It needs no sign-in, and tells Azure only the regions. " +
			"A price that has not changed adds nothing. If a region fails, the others are stored, and the exit status is 1."),
		Example: "  tidemark prices fetch --currency EUR",
		Args:    noArguments,
	}
	api := addPriceAPIFlags(cmd)
	format := addReportFormat(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := api.check(); err != nil {
			return err
		}
		return a.withStore(eventstore.Open, func(store *eventstore.Store) error {
			return a.fetchPrices(cmd.Context(), api.source(store, newReader(store)), format)
		})
	}
	return cmd
}

func (a *app) fetchPrices(ctx context.Context, source *retailprices.Source, format *reportFormat) error {
	machines, err := source.Machines(ctx)
	if err != nil {
		return err
	}
	if len(machines) == 0 {
		a.say("tidemark: the store has the VM size of no Azure Batch or Azure ML pool: load a poll of the pools first")
	}
	summary, err := source.Fetch(ctx, machines)
	for _, machine := range summary.Unlisted {
		a.say("tidemark: %s has no list price: %s", machine.VMSize, whyUnlisted(machine))
	}
	sentence := fmt.Sprintf("Added %s in %s", counted(summary.Added, "list price"), summary.Currency)
	if summary.Import != 0 {
		sentence += fmt.Sprintf(" (import %d)", summary.Import)
	}
	if err != nil && summary.Added+summary.Unchanged == 0 {
		return err
	}
	return cmp.Or(err, report(a, format, summary, fmt.Sprintf("%s; %d unchanged.", sentence, summary.Unchanged)))
}

func whyUnlisted(machine price.Machine) string {
	switch {
	case machine.Region == "":
		return "the region of a pool with it is not known; load a reply about that pool's account"
	case machine.OS == "":
		return "the operating system of a pool with it is not known; load a whole poll of that pool"
	}
	return fmt.Sprintf("Azure lists no such size for %s in %s", machine.OS, machine.Region)
}
