// Package kafka is the live source that consumes a Kafka topic or an event hub.
//
// The offsets in the store outrank the consumer group's, and a message is acknowledged only after its commit.
package kafka

import (
	"context"
	"sync"

	"github.com/IBM/sarama"

	"tidemark/ingest/live"
	"tidemark/ingest/live/internal/connstring"
)

type source struct {
	config       Config
	clientConfig *sarama.Config
}

// New checks the configuration, and connects to nothing. A topic has no end, so the source can only be followed.
func New(config Config) (live.Source, error) {
	clientConfig, err := config.clientConfig()
	if err != nil {
		return nil, err
	}
	return &source{config: config, clientConfig: clientConfig}, nil
}

func (s *source) Name() string { return s.config.Name() }

func (s *source) Direct() bool { return true }

func (s *source) Secrets() []string {
	return []string{s.config.Password, connstring.Value(s.config.Password, "SharedAccessKey")}
}

// Read ends at the first failure of any kind, so that the Runner backs off and tells the operator.
func (s *source) Read(ctx context.Context, attempt *live.Attempt) error {
	stored, err := loadOffsets(attempt)
	if err != nil {
		return err
	}
	// Questions about the topic have connections of their own, since the group's wait in fetches and joins.
	client, err := sarama.NewClient(s.config.Brokers, s.clientConfig)
	if err != nil {
		return err
	}
	defer client.Close()
	topic := topic{client: client, name: s.config.Topic}
	_, err = topic.offsetsAt(sarama.OffsetNewest)
	if err != nil {
		return err // such as a topic that does not exist
	}
	group, err := sarama.NewConsumerGroup(s.config.Brokers, s.config.Group, s.clientConfig)
	if err != nil {
		return err
	}
	defer group.Close()

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	handler := &consumer{ctx: ctx, stop: stop, attempt: attempt, topic: topic, stored: stored}
	var running sync.WaitGroup
	run := func(task func() error) {
		running.Go(func() { stop(attempt.CatchPanic(task)) })
	}
	run(func() error { return handler.consume(group) })
	run(func() error { return watchLag(ctx, attempt, topic, stored) })
	run(func() error { return firstError(ctx, group) })
	running.Wait()
	return context.Cause(ctx)
}

// firstError waits for a failure in the group's background work, such as fetches and heartbeats.
func firstError(ctx context.Context, group sarama.ConsumerGroup) error {
	select {
	case err := <-group.Errors():
		return err
	case <-ctx.Done():
		return nil
	}
}
