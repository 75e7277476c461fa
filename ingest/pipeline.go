// Package ingest reads records from files, streams and live sources into the store.
//
// A source cuts its input into pieces and publishes each as a watermill message. The router runs
// one handler per message, so pieces are parsed in parallel; they enter the log in the order in
// which they were cut, and a message is acknowledged only after its commit.
package ingest

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/ThreeDotsLabs/watermill"
	"github.com/ThreeDotsLabs/watermill/message"

	"tidemark/eventstore"
)

// Pipeline carries pieces from any number of loads to one store.
type Pipeline struct {
	store  *eventstore.Store
	router *message.Router
	pieces chan *message.Message
	// room bounds the pieces that are cut but not yet queued for the log.
	room chan struct{}
	// consumers numbers the handlers of live sources.
	consumers atomic.Int64

	// Totals count what all loads have done since Start.
	Totals struct {
		Accepted, Duplicates, Skipped, Rejected atomic.Int64
	}
}

// Start returns a running pipeline.
func Start(store *eventstore.Store) (*Pipeline, error) {
	router, err := message.NewRouter(message.RouterConfig{CloseTimeout: time.Minute}, watermill.NopLogger{})
	if err != nil {
		return nil, err
	}
	p := &Pipeline{
		store: store, router: router,
		pieces: make(chan *message.Message),
		room:   make(chan struct{}, 4*runtime.GOMAXPROCS(0)),
	}
	router.AddConsumerHandler("store", "pieces", channelSubscriber(p.pieces), handlePiece)

	failed := make(chan error, 1)
	go func() { failed <- router.Run(context.Background()) }()
	select {
	case <-router.Running():
		return p, nil
	case err := <-failed:
		return nil, err
	}
}

// Close stops the pipeline. Every load must have finished.
func (p *Pipeline) Close() error {
	// The router would wait for the channel's end, and does not always ask its subscriber for that.
	close(p.pieces)
	return p.router.Close()
}

// channelSubscriber delivers messages without waiting for the acknowledgement of the one before,
// as watermill's GoChannel would: that comes only with a commit, which many pieces share.
type channelSubscriber <-chan *message.Message

func (c channelSubscriber) Subscribe(context.Context, string) (<-chan *message.Message, error) {
	return c, nil
}

// Close leaves the channel to its sender.
func (channelSubscriber) Close() error { return nil }

type pieceKey struct{}

// publish sends a piece to the router, and tells its load of the outcome.
func (p *Pipeline) publish(pc *piece) {
	msg := message.NewMessageWithContext(context.WithValue(context.Background(), pieceKey{}, pc), "", nil)
	load := pc.source.load
	p.room <- struct{}{}
	load.unacknowledged.Go(func() {
		select {
		case <-msg.Acked():
		case <-msg.Nacked():
			load.fail(errors.New("a batch of " + pc.source.Name + " was not stored"))
		}
	})
	p.pieces <- msg
}

// handlePiece parses a piece, queues it in its turn, and returns once it is on disk.
func handlePiece(msg *message.Message) error {
	pc := msg.Context().Value(pieceKey{}).(*piece)
	load := pc.source.load
	var receipts []*eventstore.Receipt
	func() {
		// Whatever happens, the pieces behind this one must get their turn.
		defer func() {
			<-pc.previous
			close(pc.queued)
			<-load.pipeline.room
		}()
		parsed := pc.parse()
		<-pc.previous
		receipts = pc.source.queue(parsed, pc.end)
	}()
	for _, receipt := range receipts {
		stored, err := receipt.Wait()
		if err != nil {
			load.fail(err)
			return err
		}
		load.addStored(stored)
	}
	return nil
}
