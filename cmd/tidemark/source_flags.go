package main

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"tidemark/ingest/live"
	"tidemark/ingest/live/blob"
	"tidemark/ingest/live/folder"
	"tidemark/ingest/live/kafka"
)

// sourceFlags are the flags that name live sources, for ingest and serve alike.
type sourceFlags struct {
	blobs, hubs, topics                   []string
	blobSecrets, hubSecrets, kafkaSecrets sourceSecrets
	brokers, users                        *perSource
	// groups and authorities are those of the hubs, and then of the topics.
	groups, authorities *perSource
	tls                 bool
	interval            time.Duration
}

func addSourceFlags(cmd *cobra.Command) *sourceFlags {
	s := &sourceFlags{}
	flags := cmd.Flags()
	flags.StringArrayVar(&s.blobs, "blob", nil,
		"read Azure Blob Storage at `LOCATION`: a container's URL or, with a connection string, its name; then any /prefix")
	s.blobSecrets = addSourceSecrets(cmd, "blob-secret", "a connection string or a SAS; without one, the Azure identity is used")
	flags.DurationVar(&s.interval, "interval", 0,
		fmt.Sprintf("`DURATION` between listings (default: %s for folders, %s for blobs)", folder.DefaultInterval, blob.DefaultInterval))
	flags.StringArrayVar(&s.hubs, "event-hub", nil, "follow the event hub of this `NAME`; repeat it for several")
	s.hubSecrets = addSourceSecrets(cmd, "event-hub-secret", "the hub's connection string")
	s.brokers = addPerSource(cmd, "kafka", "follow a topic on these `BROKERS`, as host:port with commas between")
	flags.StringArrayVar(&s.topics, "kafka-topic", nil, "`NAME` of the topic; repeat it for several")
	s.groups = addPerSource(cmd, "kafka-group",
		"`NAME` of the consumer group, which no other store may use (default: one made from the topic and this store's host and path)")
	s.users = addPerSource(cmd, "kafka-user", "`NAME` for SASL PLAIN, which is always over TLS")
	s.kafkaSecrets = addSourceSecrets(cmd, "kafka-password", "that user's password")
	flags.BoolVar(&s.tls, "kafka-tls", false, "use TLS")
	s.authorities = addPerSource(cmd, "kafka-ca", "use TLS, and trust the authorities in `FILE` instead of the system's")
	return s
}

// build checks the flags, and connects to nothing.
func (s *sourceFlags) build(folders []string, storePath string, follow bool) ([]live.Source, error) {
	if len(s.topics) == 1 && len(s.brokers.values) > 1 {
		s.brokers.values = []string{strings.Join(s.brokers.values, ",")}
	}
	err := s.check(follow)
	if err != nil {
		return nil, err
	}
	var sources []live.Source
	for _, path := range folders {
		source, err := folder.New(path, s.interval)
		if err != nil {
			return nil, err
		}
		sources = appendNew(sources, source)
	}
	for i := range s.blobs {
		source, err := s.blobSource(i)
		if err != nil {
			return nil, err
		}
		sources = appendNew(sources, source)
	}
	configs, err := s.kafkaConfigs(storePath)
	if err != nil {
		return nil, err
	}
	for _, config := range configs {
		source, err := kafka.New(config)
		if err != nil {
			return nil, err
		}
		sources = appendNew(sources, source)
	}
	return sources, nil
}

func (s *sourceFlags) check(follow bool) error {
	both := len(s.hubs) + len(s.topics)
	switch {
	case !follow && both+len(s.brokers.values) > 0:
		return usagef("a topic has no end, so it needs --follow")
	case (len(s.topics) == 0) != (len(s.brokers.values) == 0):
		return usagef("--kafka and --kafka-topic go together")
	}
	return cmp.Or(
		s.blobSecrets.paths.check(len(s.blobs), "--blob"),
		s.hubSecrets.paths.check(len(s.hubs), "--event-hub"),
		s.brokers.check(len(s.topics), "--kafka-topic"),
		s.users.check(len(s.topics), "--kafka-topic"),
		s.kafkaSecrets.paths.check(len(s.topics), "--kafka-topic"),
		s.groups.check(both, "--event-hub and then each --kafka-topic"),
		s.authorities.check(both, "--event-hub and then each --kafka-topic"),
	)
}

func (s *sourceFlags) blobSource(i int) (live.Source, error) {
	config := blob.Config{Location: s.blobs[i], Interval: s.interval}
	err := s.blobSecrets.of(i).read(&config.Secret)
	if err != nil {
		return nil, err
	}
	source, err := blob.New(config)
	if err != nil {
		return nil, fmt.Errorf("--blob: %w", err)
	}
	return source, nil
}

// kafkaConfigs returns those of the hubs and the topics, each with a consumer group of its own.
func (s *sourceFlags) kafkaConfigs(storePath string) (configs []kafka.Config, err error) {
	for i := range len(s.hubs) + len(s.topics) {
		config, err := s.kafkaConfig(i)
		if err != nil {
			return nil, err
		}
		config.Group = cmp.Or(s.groups.of(i), defaultGroup(storePath, config.Name()))
		// A group spans a cluster, and each of its members would make the others start again.
		sharesGroup := func(other kafka.Config) bool {
			return other.Group == config.Group && other.Topic != config.Topic && slices.Equal(other.Brokers, config.Brokers)
		}
		if slices.ContainsFunc(configs, sharesGroup) {
			return nil, usagef("two topics have the consumer group %q: give each its own, or leave it to the default", config.Group)
		}
		configs = append(configs, config)
	}
	return configs, nil
}

// defaultGroup differs for each store and topic. Two stores in one group would each get only some of every pool's events.
func defaultGroup(storePath, source string) string {
	host, _ := os.Hostname()
	return fmt.Sprintf("tidemark-%.6x", sha256.Sum256([]byte(host+realPath(storePath)+"\x00"+source)))
}

// kafkaConfig returns that of the ith source, counting the hubs and then the topics.
func (s *sourceFlags) kafkaConfig(i int) (config kafka.Config, err error) {
	if i < len(s.hubs) {
		config, err = s.hubConfig(i)
	} else {
		config, err = s.topicConfig(i - len(s.hubs))
	}
	if err == nil && s.authorities.of(i) != "" {
		config.Authorities, err = os.ReadFile(s.authorities.of(i))
	}
	return config, err
}

func (s *sourceFlags) hubConfig(i int) (config kafka.Config, err error) {
	var connection string
	err = s.hubSecrets.of(i).require(&connection)
	if err != nil {
		return config, err
	}
	err = config.ForEventHub(s.hubs[i], connection)
	return config, err
}

func (s *sourceFlags) topicConfig(i int) (config kafka.Config, err error) {
	config = kafka.Config{Brokers: strings.Split(s.brokers.of(i), ","), Topic: s.topics[i], User: s.users.of(i), TLS: s.tls}
	if config.User != "" {
		err = s.kafkaSecrets.of(i).require(&config.Password)
	}
	return config, err
}
