package live

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/IBM/sarama"
	"github.com/ThreeDotsLabs/watermill"
	"github.com/ThreeDotsLabs/watermill-kafka/v3/pkg/kafka"
	"github.com/ThreeDotsLabs/watermill/message"

	"tidemark/eventstore/event"
	"tidemark/ingest"
)

// monitorInterval is how often the brokers are asked how far the topic has got.
const monitorInterval = time.Second

type topic struct {
	KafkaConfig
	config *sarama.Config
}

// Kafka returns the source that consumes a topic. It can only be followed.
func Kafka(c KafkaConfig) (Source, error) {
	config, err := c.sarama()
	return &topic{c, config}, err
}

func (t *topic) Name() string { return "kafka " + strings.Join(t.Brokers, ",") + "/" + t.Topic }

func (t *topic) isDirect() bool { return true }

func (t *topic) secrets() []string {
	return []string{t.Password, connectionValue(t.Password, "SharedAccessKey")}
}

// offsetMark is a partition's place: its last stored message. The time tells a message that is
// delivered again from a new one in a topic that was made afresh.
type offsetMark struct {
	offset int64
	sent   event.Time
}

// consumer is one attempt at a topic. Any failure ends it, so that the Runner backs off and tells the operator.
type consumer struct {
	*topic
	runner *Runner
	stop   context.CancelCauseFunc
	// runs has the messages that each unacknowledged watermill message stands for, by its UUID.
	runs sync.Map

	mu    sync.Mutex
	marks map[int32]offsetMark
}

func (t *topic) read(ctx context.Context, r *Runner, _ bool) error {
	places, err := r.places()
	if err != nil {
		return err
	}
	c := &consumer{topic: t, runner: r, marks: map[int32]offsetMark{}}
	for key, place := range places {
		var partition int32
		var mark offsetMark
		if _, err := fmt.Sscan(key+" "+place, &partition, &mark.offset, (*int64)(&mark.sent)); err == nil {
			c.marks[partition] = mark
		}
	}
	client, err := sarama.NewClient(t.Brokers, t.config)
	if err != nil {
		return err
	}
	defer client.Close()
	if _, _, err := c.backlog(client); err != nil {
		return err // such as a topic that does not exist
	}

	ctx, c.stop = context.WithCancelCause(ctx)
	defer c.stop(nil)
	subscriber, err := kafka.NewSubscriber(kafka.SubscriberConfig{
		Brokers: t.Brokers, ConsumerGroup: t.Group, OverwriteSaramaConfig: t.config, Unmarshaler: c, Tracer: sessionHook{consumer: c},
	}, stopOnError{stop: c.stop})
	if err != nil {
		return err
	}
	defer subscriber.Close()
	messages, err := subscriber.Subscribe(ctx, t.Topic)
	if err != nil {
		return err
	}
	var monitoring sync.WaitGroup
	defer monitoring.Wait()
	monitoring.Go(func() { c.stop(c.monitor(ctx, client)) })

	err = r.pipeline.Consume(messages, func(msg *message.Message) error {
		err := c.store(ctx, msg)
		if err != nil {
			c.stop(err)
		}
		return err
	})
	c.stop(cmp.Or(err, errors.New("the subscription ended")))
	return context.Cause(ctx)
}

func (c *consumer) mark(partition int32) (mark offsetMark, known bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	mark, known = c.marks[partition]
	return mark, known
}

// store returns once a run of messages is committed with its place. Only then is its offset acknowledged.
func (c *consumer) store(ctx context.Context, msg *message.Message) error {
	value, found := c.runs.LoadAndDelete(msg.UUID)
	if !found {
		return errors.New("the run was tried already") // it is sent again after the failure that is ending this attempt
	}
	run := value.([]*sarama.ConsumerMessage)
	partition := run[0].Partition
	mark, known := c.mark(partition)
	err := c.runner.load(ctx, func(load *ingest.Load) error {
		for _, m := range run {
			name := fmt.Sprintf("%s/%d@%d", c.Topic, partition, m.Offset)
			part := ingest.Part{Name: name, Salt: name, Sent: event.Now(), Key: strconv.Itoa(int(partition))}
			var sent event.Time
			if m.Timestamp.Unix() > 0 {
				sent = event.TimeOf(m.Timestamp)
				part.Sent = sent
			}
			if known && m.Offset <= mark.offset && sent <= mark.sent {
				part.NotedLines = math.MaxInt64
			} else {
				mark, known = offsetMark{m.Offset, max(sent, mark.sent)}, true
				part.Place = func() string { return fmt.Sprint(m.Offset, int64(mark.sent)) }
			}
			if err := c.runner.feed.ReadPart(load, part, bytes.NewReader(m.Value)); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.marks[partition] = mark
	}
	return err
}

// monitor keeps the lag current, and notices an outage, through which sarama would wait in silence.
func (c *consumer) monitor(ctx context.Context, client sarama.Client) error {
	for sleep(ctx, monitorInterval) {
		backlog, reached, err := c.backlog(client)
		if err == nil {
			err = c.runner.reached(reached, backlog)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// backlog returns the messages that are not stored, and the time up to which all are, if that is known.
func (c *consumer) backlog(client sarama.Client) (backlog int64, reached time.Time, err error) {
	partitions, err := client.Partitions(c.Topic)
	reached = time.Now()
	for _, partition := range partitions {
		newest, newestErr := client.GetOffset(c.Topic, partition, sarama.OffsetNewest)
		next, oldestErr := client.GetOffset(c.Topic, partition, sarama.OffsetOldest)
		if err := cmp.Or(newestErr, oldestErr); err != nil {
			return 0, reached, err
		}
		var storedUpTo time.Time
		if mark, known := c.mark(partition); known && mark.sent != 0 {
			next, storedUpTo = max(next, mark.offset+1), mark.sent.UTC()
		}
		if backlog += max(0, newest-next); newest > next && storedUpTo.Before(reached) {
			reached = storedUpTo
		}
	}
	return backlog, reached, err
}

// stopOnError is a logger, which is the only way that the subscriber tells of its errors.
type stopOnError struct {
	watermill.NopLogger
	stop context.CancelCauseFunc
}

func (l stopOnError) Error(_ string, err error, _ watermill.LogFields) { l.stop(err) }
func (l stopOnError) With(watermill.LogFields) watermill.LoggerAdapter { return l }
