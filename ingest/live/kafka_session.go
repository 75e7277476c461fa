package live

import (
	"fmt"

	"github.com/IBM/sarama"
	"github.com/ThreeDotsLabs/watermill-kafka/v3/pkg/kafka"
	"github.com/ThreeDotsLabs/watermill/message"
)

// sessionHook poses as a tracer, which is the subscriber's one way to reach a group's session.
// With a consumer group, the subscriber calls no other of its methods.
type sessionHook struct {
	kafka.SaramaTracer
	consumer *consumer
}

func (h sessionHook) WrapConsumerGroupHandler(handler sarama.ConsumerGroupHandler) sarama.ConsumerGroupHandler {
	return session{handler, h.consumer}
}

type session struct {
	sarama.ConsumerGroupHandler
	*consumer
}

// Setup moves the group back to the store's own place, if it is ahead of that. So a store that was
// restored from a backup, or is new, gets what it lacks.
func (s session) Setup(group sarama.ConsumerGroupSession) error {
	for _, partition := range group.Claims()[s.Topic] {
		var next int64
		if mark, known := s.mark(partition); known {
			next = mark.offset + 1
		}
		group.ResetOffset(s.Topic, partition, next, "")
	}
	return s.ConsumerGroupHandler.Setup(group)
}

// maxRunBytes bounds what one commit takes from a partition.
const maxRunBytes = 16 << 20

// ConsumeClaim hands on the last of the messages that have arrived, to stand for them all.
// The subscriber allows one unacknowledged message per partition, and a commit for each would be
// slow; waiting for more would stall a quiet topic.
func (s session) ConsumeClaim(group sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	lasts, ended := make(chan *sarama.ConsumerMessage), make(chan struct{})
	defer close(ended)
	go func() {
		defer close(lasts)
		for first := range claim.Messages() {
			run, size := []*sarama.ConsumerMessage{first}, len(first.Value)
			for len(claim.Messages()) > 0 && size < maxRunBytes {
				if next := <-claim.Messages(); next != nil {
					run, size = append(run, next), size+len(next.Value)
				}
			}
			last := run[len(run)-1]
			s.runs.Store(runID(last), run)
			select {
			case lasts <- last:
			case <-ended:
				s.runs.Delete(runID(last))
				return
			}
		}
	}()
	return s.ConsumerGroupHandler.ConsumeClaim(group, claimOf{claim, lasts})
}

type claimOf struct {
	sarama.ConsumerGroupClaim
	messages chan *sarama.ConsumerMessage
}

func (c claimOf) Messages() <-chan *sarama.ConsumerMessage { return c.messages }

// runID is by address, so that a message which is delivered again is another run.
func runID(last *sarama.ConsumerMessage) string { return fmt.Sprintf("%p", last) }

// Unmarshal implements kafka.Unmarshaler.
func (c *consumer) Unmarshal(last *sarama.ConsumerMessage) (*message.Message, error) {
	return message.NewMessage(runID(last), last.Value), nil
}
