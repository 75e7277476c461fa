package eventstore

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"

	"tidemark/eventstore/event"
)

// followPoll is how soon a follower sees what another process has written.
const followPoll = 100 * time.Millisecond

// Subscriber follows the log as a watermill message.Subscriber. A topic is the position after
// which to begin. Each message is one position, in order: its UUID is the position and its payload
// a Logged. The next is sent once it is acknowledged, and after a Nack it is sent again.
type Subscriber struct {
	store     *Store
	closing   context.Context //nolint:containedctx // it stands for the Subscriber's life
	close     context.CancelFunc
	following sync.WaitGroup

	mu  sync.Mutex
	err error
}

var _ message.Subscriber = (*Subscriber)(nil)

// Logged is one position of the log, with its scope as the record wrote it.
type Logged struct {
	Position   int64        `json:"position"`
	Kind       string       `json:"kind"`
	System     event.System `json:"system,omitempty"`
	Account    string       `json:"account,omitempty"`
	Pool       string       `json:"pool,omitempty"`
	At         time.Time    `json:"at,omitzero"`
	RecordedAt time.Time    `json:"recorded_at"`
	Source     string       `json:"source,omitempty"`
	Import     int64        `json:"import"`
	Record     string       `json:"record"`
}

// Subscriber returns a new follower of the log. Close it before the store.
func (s *Store) Subscriber() *Subscriber {
	sub := &Subscriber{store: s}
	sub.closing, sub.close = context.WithCancel(context.Background())
	return sub
}

// Subscribe implements message.Subscriber. If the channel closes before ctx ends, Close says why.
func (sub *Subscriber) Subscribe(ctx context.Context, topic string) (<-chan *message.Message, error) {
	after, err := strconv.ParseInt(topic, 10, 64)
	if err != nil || after < 0 {
		return nil, fmt.Errorf("%q is not a position", topic)
	}
	view, err := sub.store.Present(nil)
	if err != nil {
		return nil, err
	}
	start, err := view.AtPosition(after)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	unlink := context.AfterFunc(sub.closing, cancel)
	messages := make(chan *message.Message)
	sub.following.Go(func() {
		defer close(messages)
		defer unlink()
		if err := follow(ctx, view, start.head, messages); ctx.Err() == nil {
			sub.mu.Lock()
			defer sub.mu.Unlock()
			sub.err = err
		}
	})
	return messages, nil
}

// Close implements message.Subscriber.
func (sub *Subscriber) Close() error {
	sub.close()
	sub.following.Wait()
	return sub.err
}

// follow sends what comes after start, which may lie inside its row.
func follow(ctx context.Context, view *View, start head, messages chan<- *message.Message) error {
	poll := time.NewTicker(followPoll)
	defer poll.Stop()
	for next := start.seq; ; {
		committed := view.store.commits.wait()
		var err error
		if view, err = view.store.Present(view); err != nil {
			return err
		}
		for row := range view.RowsFrom(next) {
			records, err := view.Records(row, WithText, func(r *Record) bool { return r.Position > start.position })
			for i := 0; i < len(records) && err == nil; i++ {
				err = deliver(ctx, &records[i], messages)
			}
			if err != nil {
				return err
			}
			next = row + 1
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-committed:
		case <-poll.C:
		}
	}
}

func deliver(ctx context.Context, r *Record, messages chan<- *message.Message) error {
	logged := Logged{
		Position: r.Position, Kind: r.KindName(), System: r.System, Account: r.Account, Pool: r.Pool,
		RecordedAt: r.RecordedAt.UTC(), Source: r.Source, Import: r.Import, Record: r.Text,
	}
	if r.At != 0 {
		logged.At = r.At.UTC()
	}
	payload, err := json.Marshal(logged)
	for err == nil {
		msg := message.NewMessageWithContext(ctx, strconv.FormatInt(r.Position, 10), payload)
		select {
		case messages <- msg:
		case <-ctx.Done():
		}
		select {
		case <-msg.Acked():
			return nil
		case <-msg.Nacked():
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return err
}
