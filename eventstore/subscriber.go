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

// Subscriber follows the log as a watermill message.Subscriber. A topic is the position after which to begin.
// The next message is sent once the last is acknowledged, and after a Nack the same one is sent again.
type Subscriber struct {
	store *Store
	// send delivers what a view has after a position.
	send func(ctx context.Context, view *View, after int64, messages chan<- *message.Message) error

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

// Subscriber returns a follower that sends one message for each position, in order.
// Its UUID is the position, and its payload a Logged. Close the follower before the store.
func (s *Store) Subscriber() *Subscriber {
	return newSubscriber(&Subscriber{store: s, send: sendRecords})
}

// Commits returns a follower that sends one message whenever the log has reached a new position, which is the message's UUID.
// Commits that are made while a message is unacknowledged share the next one. Close the follower before the store.
func (s *Store) Commits() message.Subscriber {
	return newSubscriber(&Subscriber{store: s, send: sendPosition})
}

func newSubscriber(sub *Subscriber) *Subscriber {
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
		err := sub.follow(ctx, start, messages)
		if ctx.Err() == nil {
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

// follow sends what comes after a view, until ctx ends or reading fails.
func (sub *Subscriber) follow(ctx context.Context, sent *View, messages chan<- *message.Message) error {
	poll := time.NewTicker(followPoll)
	defer poll.Stop()
	for {
		committed := sub.store.commits.wait()
		view, err := sub.store.Present(sent)
		if err != nil {
			return err
		}
		if view.Position() > sent.Position() {
			if err := sub.send(ctx, view, sent.Position(), messages); err != nil {
				return err
			}
		}
		sent = view
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-committed:
		case <-poll.C:
		}
	}
}

func sendPosition(ctx context.Context, view *View, _ int64, messages chan<- *message.Message) error {
	return deliver(ctx, view.Position(), nil, messages)
}

func sendRecords(ctx context.Context, view *View, after int64, messages chan<- *message.Message) error {
	rows, err := view.RowsWith(Ranges{{after + 1, view.Position()}})
	if err != nil {
		return err
	}
	for _, row := range rows {
		records, err := view.Records(row, WithText, func(r *Record) bool { return r.Position > after })
		if err != nil {
			return err
		}
		for i := range records {
			payload, err := json.Marshal(loggedOf(&records[i]))
			if err != nil {
				return err
			}
			if err := deliver(ctx, records[i].Position, payload, messages); err != nil {
				return err
			}
		}
	}
	return nil
}

func loggedOf(r *Record) Logged {
	logged := Logged{
		Position: r.Position, Kind: r.KindName(), System: r.System, Account: r.Account, Pool: r.Pool,
		RecordedAt: r.RecordedAt.UTC(), Source: r.Source, Import: r.Import, Record: r.Text,
	}
	if r.At != 0 {
		logged.At = r.At.UTC()
	}
	return logged
}

// deliver sends a message until it is acknowledged.
func deliver(ctx context.Context, position int64, payload []byte, messages chan<- *message.Message) error {
	for {
		msg := message.NewMessageWithContext(ctx, strconv.FormatInt(position, 10), payload)
		select {
		case messages <- msg:
		case <-ctx.Done():
			return ctx.Err()
		}
		select {
		case <-msg.Acked():
			return nil
		case <-msg.Nacked():
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
