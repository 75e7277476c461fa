package kafka

import (
	"fmt"
	"sync"

	"tidemark/eventstore/event"
	"tidemark/ingest/live"
)

// offset names the last message of a partition that is stored.
type offset struct {
	number int64
	// sent is the latest timestamp of the messages so far, or 0 if they had none.
	sent event.Time
}

// noOffset is that of a partition of which nothing is stored.
var noOffset = offset{number: -1}

// String is the form in the store.
func (o offset) String() string { return fmt.Sprint(o.number, int64(o.sent)) }

// covers reports whether a message is stored already. The time tells such a message from a new one in a topic that was made afresh.
func (o offset) covers(number int64, sent event.Time) bool {
	return number <= o.number && sent <= o.sent
}

// offsets mirrors what the store has committed. It is safe for concurrent use.
type offsets struct {
	mu          sync.Mutex
	byPartition map[int32]offset
}

func loadOffsets(attempt *live.Attempt) (*offsets, error) {
	texts, err := attempt.Offsets()
	if err != nil {
		return nil, err
	}
	stored := &offsets{byPartition: map[int32]offset{}}
	for key, text := range texts {
		var partition int32
		var last offset
		_, err := fmt.Sscan(key+" "+text, &partition, &last.number, (*int64)(&last.sent))
		if err == nil { // else the partition is read from its start
			stored.set(partition, last)
		}
	}
	return stored, nil
}

func (o *offsets) get(partition int32) offset {
	o.mu.Lock()
	defer o.mu.Unlock()
	last, known := o.byPartition[partition]
	if !known {
		return noOffset
	}
	return last
}

func (o *offsets) set(partition int32, last offset) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.byPartition[partition] = last
}
