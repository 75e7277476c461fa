package kafka

import (
	"context"
	"time"

	"github.com/IBM/sarama"

	"tidemark/ingest/live"
)

// monitorInterval is how often the brokers are asked how far the topic has got.
const monitorInterval = time.Second

// monitor compares the topic with the store.
type monitor struct {
	client sarama.Client
	topic  string
	stored *offsets
}

// watch keeps the lag current until ctx ends. It also notices an outage, through which a consumer would wait in silence.
func (m monitor) watch(ctx context.Context, attempt *live.Attempt) error {
	for live.Sleep(ctx, monitorInterval) {
		backlog, reached, err := m.measure()
		if err != nil {
			return err
		}
		err = attempt.Reached(reached, backlog)
		if err != nil {
			return err
		}
	}
	return nil
}

// measure counts the messages that are not stored, and returns the time up to which all are, or zero if that is not known.
func (m monitor) measure() (backlog int64, reached time.Time, err error) {
	reached = time.Now()
	partitions, err := m.client.Partitions(m.topic)
	if err != nil {
		return 0, time.Time{}, err
	}
	for _, partition := range partitions {
		end, err := m.client.GetOffset(m.topic, partition, sarama.OffsetNewest)
		if err != nil {
			return 0, time.Time{}, err
		}
		oldest, err := m.client.GetOffset(m.topic, partition, sarama.OffsetOldest)
		if err != nil {
			return 0, time.Time{}, err
		}
		last := m.stored.get(partition)
		waiting := end - max(oldest, last.number+1)
		if waiting <= 0 {
			continue
		}
		backlog += waiting
		if last.sent == 0 {
			reached = time.Time{}
		} else if last.sent.UTC().Before(reached) {
			reached = last.sent.UTC()
		}
	}
	return backlog, reached, nil
}
