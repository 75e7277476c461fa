package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"tidemark/ingest"
	"tidemark/ingest/live"
	"tidemark/ingest/live/blob"
	"tidemark/ingest/live/folder"
	"tidemark/ingest/live/kafka"
)

// sourceFlags are the flags that name live sources, for ingest and serve alike.
type sourceFlags struct {
	blobs                              []string
	hub, authorities                   string
	kafka                              kafka.Config
	blobSecret, hubSecret, kafkaSecret *secret
	interval                           time.Duration
}

func addSourceFlags(cmd *cobra.Command) *sourceFlags {
	s := &sourceFlags{}
	flags := cmd.Flags()
	flags.StringArrayVar(&s.blobs, "blob", nil,
		"read Azure Blob Storage at `LOCATION`: a container's URL or, with a connection string, its name; then any /prefix")
	s.blobSecret = addSecret(cmd, "blob-secret", "a connection string or a SAS; without one, the Azure identity is used")
	flags.DurationVar(&s.interval, "interval", 0,
		fmt.Sprintf("`DURATION` between listings (default: %s for folders, %s for blobs)", folder.DefaultInterval, blob.DefaultInterval))
	flags.StringVar(&s.hub, "event-hub", "", "follow the event hub of this `NAME`")
	s.hubSecret = addSecret(cmd, "event-hub-secret", "the hub's connection string")
	flags.StringSliceVar(&s.kafka.Brokers, "kafka", nil, "follow a topic on these `BROKERS`, as host:port")
	flags.StringVar(&s.kafka.Topic, "kafka-topic", "", "`NAME` of the topic")
	flags.StringVar(&s.kafka.Group, "kafka-group", "",
		"`NAME` of the consumer group, which no other store may use (default: one made from this store's host and path)")
	flags.StringVar(&s.kafka.User, "kafka-user", "", "`NAME` for SASL PLAIN, which is always over TLS")
	s.kafkaSecret = addSecret(cmd, "kafka-password", "that user's password")
	flags.BoolVar(&s.kafka.TLS, "kafka-tls", false, "use TLS")
	flags.StringVar(&s.authorities, "kafka-ca", "", "use TLS, and trust the authorities in `FILE` instead of the system's")
	return s
}

// build checks the flags, and connects to nothing.
func (s *sourceFlags) build(folders []string, storePath string, follow bool) ([]live.Source, error) {
	var sources []live.Source
	add := func(source live.Source) {
		if !slices.ContainsFunc(sources, func(other live.Source) bool { return other.Name() == source.Name() }) {
			sources = append(sources, source)
		}
	}
	for _, path := range folders {
		source, err := folder.New(path, s.interval)
		if err != nil {
			return nil, err
		}
		add(source)
	}
	for _, location := range s.blobs {
		config := blob.Config{Location: location, Interval: s.interval}
		if err := s.blobSecret.read(&config.Secret); err != nil {
			return nil, err
		}
		source, err := blob.New(config)
		if err != nil {
			return nil, fmt.Errorf("--blob: %w", err)
		}
		add(source)
	}
	if s.hub == "" && s.kafka.Brokers == nil && s.kafka.Topic == "" {
		return sources, nil
	}
	if !follow {
		return nil, usagef("a topic has no end, so it needs --follow")
	}
	source, err := s.topic(storePath)
	if err != nil {
		return nil, err
	}
	return append(sources, source), nil
}

func (s *sourceFlags) topic(storePath string) (source live.Source, err error) {
	config := s.kafka
	switch {
	case s.hub != "" && (config.Brokers != nil || config.Topic != ""):
		return nil, usagef("give either --event-hub, or --kafka and --kafka-topic")
	case s.hub != "":
		var connection string
		err = s.hubSecret.require(&connection)
		if err == nil {
			err = config.ForEventHub(s.hub, connection)
		}
	case config.Brokers == nil || config.Topic == "":
		return nil, usagef("--kafka and --kafka-topic go together")
	case config.User != "":
		err = s.kafkaSecret.require(&config.Password)
	}
	if err == nil && s.authorities != "" {
		config.Authorities, err = os.ReadFile(s.authorities)
	}
	if err != nil {
		return nil, err
	}
	// Two stores in one group would each get some of every pool's events, and both would be wrong.
	if config.Group == "" {
		host, _ := os.Hostname()
		config.Group = fmt.Sprintf("tidemark-%.6x", sha256.Sum256([]byte(host+realPath(storePath))))
	}
	return kafka.New(config)
}

func (a *app) runners(sources []live.Source, pipeline *ingest.Pipeline, options ingest.Options) (runners []*live.Runner) {
	for _, source := range sources {
		runners = append(runners, live.NewRunner(source, pipeline, options, func(line string) { a.say("tidemark: %s", line) }))
	}
	return runners
}

// runSources reads each source once or, with follow, until ctx ends or the store fails.
func runSources(ctx context.Context, runners []*live.Runner, follow bool) (summary ingest.Summary, err error) {
	group, ctx := errgroup.WithContext(ctx)
	for _, r := range runners {
		group.Go(func() error {
			if follow {
				return r.Follow(ctx, live.EndWithStore)
			}
			return r.Once(ctx)
		})
	}
	err = group.Wait()
	for _, r := range runners {
		summary.Add(r.Summary())
	}
	return summary, err
}
