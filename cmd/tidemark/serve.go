package main

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"tidemark/eventstore"
	"tidemark/ingest"
	"tidemark/ingest/live"
	"tidemark/projections"
	"tidemark/projections/alert"
	"tidemark/web"
)

// lockPatience is how long a request waits for a writer that keeps its turn. Proxies commonly give up after 30 or 60 seconds.
const lockPatience = 20 * time.Second

func (a *app) serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the pages and the HTTP API, and keep collecting",
		Long: wrapped("Serve the pages and the HTTP API, and create the store if there is none. On any address but loopback it needs a token, " +
			"from a file or from TIDEMARK_READ_TOKEN and TIDEMARK_WRITE_TOKEN."),
		GroupID: groupLoad,
		Args:    noArguments,
	}
	config := web.Config{Version: version()}
	var pricesPath string
	var maxBodyMiB uint32
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&config.Listen, "listen", "127.0.0.1:8080", "`ADDRESS` to listen on")
	addPricesFlag(cmd, &pricesPath)
	fetchPrices := flags.Bool("fetch-prices", false, "fetch Azure's list prices for the VM sizes in the store, at once and then daily")
	priceAPI := addPriceAPIFlags(cmd)
	readToken := addSecret(cmd, "read-token", "the token that may read")
	writeToken := addSecret(cmd, "write-token", "the token that may also load, retract, end and acknowledge")
	flags.StringVar(&config.CertFile, "tls-cert", "", "serve HTTPS with the certificate chain in `FILE`")
	flags.StringVar(&config.KeyFile, "tls-key", "", "`FILE` with the certificate's private key")
	flags.StringSliceVar(&config.Hosts, "allow-host", nil, "further `NAME` under which a proxy reaches a loopback server")
	flags.Uint32Var(&maxBodyMiB, "max-body", web.DefaultMaxBody>>20, "the longest request body in `MIB`, also after decompression")
	alerts := addAlertFlags(cmd)
	keep := &retention{}
	flags.Var(keep, "keep", "each day, prune the history that is older than `SPAN`, such as 400d")
	polls := addPollFlags(cmd)
	polls.addInterval(cmd)
	watched := flags.StringArray("watch", nil, "keep loading what is new in `FOLDER`")
	sources := addSourceFlags(cmd)
	options := addIngestOptions(cmd)
	addConfigFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if (config.CertFile == "") != (config.KeyFile == "") {
			return usagef("--tls-cert and --tls-key go together")
		}
		config.MaxBody = int64(maxBodyMiB) << 20
		prices, err := a.readPrices(pricesPath)
		err = errors.Join(err, readToken.read(&config.ReadToken), writeToken.read(&config.WriteToken))
		if err != nil {
			return err
		}
		wanted, err := sources.build(*watched, a.storePath(), true)
		err = cmp.Or(err, options.Check(), priceAPI.check())
		if err != nil {
			return err
		}
		polled, err := polls.build()
		if err != nil {
			return err
		}
		receiver, err := alerts.receiver()
		if err != nil {
			return err
		}
		server, err := web.Listen(config)
		if errors.Is(err, web.ErrNeedsToken) {
			return usagef("%w: set %s or %s, or give --read-token-file or --write-token-file", err, readToken.variable, writeToken.variable)
		}
		if err != nil {
			return err
		}
		a.patience.Limit = lockPatience
		return a.withPipeline(func(store *eventstore.Store, pipeline *ingest.Pipeline) error {
			reader := projections.NewReader(store, projections.Config{CacheBytes: cacheBytes, Prices: prices})
			if *fetchPrices {
				wanted = append(wanted, priceAPI.source(store, reader))
			}
			runners := append(a.pollRunners(polled, pipeline, *options), a.runners(wanted, pipeline, *options)...)
			backend := web.Backend{Store: store, Pipeline: pipeline, Reader: reader, Sources: runners}
			if receiver != nil {
				if store.ReadOnly() {
					return errors.New("the store is read-only, so it cannot keep which alerts were sent")
				}
				backend.Alerts = alert.New(store, reader, receiver)
			}
			return a.serve(cmd.Context(), server, backend, keep)
		})
	}
	return cmd
}

func (a *app) serve(ctx context.Context, server *web.Server, backend web.Backend, keep *retention) error {
	ctx, stop := context.WithCancel(ctx)
	var background sync.WaitGroup
	defer background.Wait()
	defer stop()
	defer a.keepPeriods(ctx, backend.Store, backend.Reader)()
	if backend.Alerts != nil {
		sayFailure := func(err error) { a.say("tidemark: alerts wait, and are tried again: %v", err) }
		defer runConsumer(ctx, backend.Store, backend.Alerts.Consumer(), sayFailure)()
	}
	background.Go(func() { limitHeap(ctx) })
	background.Go(func() { a.enforceRetention(ctx, backend.Store, keep) })
	background.Go(func() {
		err := backend.Reader.Warm(ctx)
		if err != nil && ctx.Err() == nil {
			a.say("tidemark: %v", err)
		}
	})
	for _, source := range backend.Sources {
		background.Go(func() { _ = source.Follow(ctx, live.OutlastStore) }) // it ends only with ctx
	}
	a.say("Serving %s at %s", a.storePath(), server.URL())
	if server.Exposed() {
		a.say("tidemark: without --tls-cert, or a proxy that has TLS, tokens cross the network in the clear")
	}
	return server.Serve(ctx, backend)
}
