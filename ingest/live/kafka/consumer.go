package kafka

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"strconv"

	"github.com/IBM/sarama"

	"tidemark/eventstore/event"
	"tidemark/ingest"
	"tidemark/ingest/live"
)

// maxBatchBytes bounds what one commit takes from a partition.
const maxBatchBytes = 16 << 20

// consumer stores the messages of the partitions that the group gives it. It is a sarama.ConsumerGroupHandler.
type consumer struct {
	ctx     context.Context //nolint:containedctx // sarama passes only a session's, and a rebalance must not cut a load short
	stop    context.CancelCauseFunc
	attempt *live.Attempt
	topic   string
	stored  *offsets
}

// consume joins the group, and does so again after each rebalance.
func (c *consumer) consume(group sarama.ConsumerGroup) error {
	for c.ctx.Err() == nil {
		err := group.Consume(c.ctx, []string{c.topic}, c)
		if err != nil {
			return err
		}
	}
	return nil
}

// Setup moves the group back to the store's offsets, where it is ahead of them.
// So a store that is new, or was restored from a backup, gets what it lacks.
func (c *consumer) Setup(session sarama.ConsumerGroupSession) error {
	for _, partition := range session.Claims()[c.topic] {
		session.ResetOffset(c.topic, partition, c.stored.get(partition).number+1, "")
	}
	return nil
}

func (c *consumer) Cleanup(sarama.ConsumerGroupSession) error { return nil }

// ConsumeClaim runs on a goroutine for each partition.
func (c *consumer) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for {
		batch := nextBatch(session.Context(), claim.Messages())
		if batch == nil {
			return nil
		}
		err := c.attempt.CatchPanic(func() error { return c.store(claim.Partition(), batch) })
		if err != nil {
			c.stop(err)
			return err
		}
		session.MarkMessage(batch[len(batch)-1], "")
	}
}

// nextBatch waits for a message, and adds those that have arrived behind it. It returns nil when the claim has ended.
// A commit for each message would be slow, and waiting for more would stall a quiet topic.
func nextBatch(ctx context.Context, messages <-chan *sarama.ConsumerMessage) []*sarama.ConsumerMessage {
	var batch []*sarama.ConsumerMessage
	size := 0
	for batch == nil || len(messages) > 0 && size < maxBatchBytes {
		select {
		case <-ctx.Done():
			return nil
		case message, open := <-messages:
			if !open {
				return batch
			}
			batch = append(batch, message)
			size += len(message.Value)
		}
	}
	return batch
}

// store returns once the messages are committed, with the partition's offset.
func (c *consumer) store(partition int32, batch []*sarama.ConsumerMessage) error {
	last := c.stored.get(partition)
	err := c.attempt.Load(c.ctx, func(load *ingest.Load) error {
		for _, message := range batch {
			name := fmt.Sprintf("%s/%d@%d", c.topic, partition, message.Offset)
			part := ingest.Part{Name: name, Salt: name, Sent: event.Now(), Key: strconv.Itoa(int(partition))}
			var sent event.Time
			if message.Timestamp.Unix() > 0 {
				sent = event.TimeOf(message.Timestamp)
				part.Sent = sent
			}
			if last.covers(message.Offset, sent) {
				part.NotedLines = math.MaxInt64 // its rejections are stored already
			} else {
				last = offset{number: message.Offset, sent: max(sent, last.sent)}
				part.Offset = last.String
			}
			err := c.attempt.ReadPart(load, part, bytes.NewReader(message.Value))
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	c.stored.set(partition, last)
	return nil
}
