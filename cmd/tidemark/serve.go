package main

import (
	"github.com/spf13/cobra"

	"tidemark/eventstore"
	"tidemark/ingest"
	"tidemark/projections"
	"tidemark/web"
)

// keptEvents is how many events' worth of history a server keeps folded, at about 150 bytes each.
const keptEvents = 6 << 20

func (a *app) serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "serve",
		Short:   "Serve the HTTP API",
		GroupID: groupLoad, Args: cobra.NoArgs,
	}
	config := web.Config{}
	cmd.Flags().StringVar(&config.Listen, "listen", "127.0.0.1:8080", "`ADDRESS` to listen on")
	var pricesPath string
	addPricesFlag(cmd, &pricesPath)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		prices, err := readPrices(pricesPath)
		if err != nil {
			return err
		}
		server, err := web.Listen(config)
		if err != nil {
			return err
		}
		return a.withPipeline(func(store *eventstore.Store, pipeline *ingest.Pipeline) error {
			a.say("Serving %s at %s", a.storePath(), server.URL())
			return server.Serve(cmd.Context(), web.Backend{
				Store: store, Pipeline: pipeline, Reader: projections.NewReader(store, projections.Config{KeepEvents: keptEvents, Prices: prices}),
			})
		})
	}
	return cmd
}
