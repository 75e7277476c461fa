// Package follow runs the consumers of the log on a watermill router.
//
// A consumer keeps its own position in what it stores, so a message only tells it that the log has grown.
// One that fails, or panics, is reported and tried again.
package follow

import (
	"context"
	"errors"
	"time"

	"github.com/ThreeDotsLabs/watermill"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/ThreeDotsLabs/watermill/message/router/middleware"

	"tidemark/eventstore"
)

// Consumer follows the log.
type Consumer struct {
	Name string
	// CatchUp takes in all that is committed. It may be called when there is nothing new, and again after it has failed.
	CatchUp func(context.Context) error
}

// retry spaces out the tries at one message. After the last, the log delivers the message again.
var retry = middleware.Retry{MaxRetries: 10, InitialInterval: 250 * time.Millisecond, MaxInterval: time.Minute, Multiplier: 2}

// pause is the least time between two runs of a consumer, so that many small commits share one.
const pause = 500 * time.Millisecond

// Run has the consumers follow a store until ctx ends. report gets each failure.
func Run(ctx context.Context, store *eventstore.Store, consumers []Consumer, report func(consumer string, err error)) error {
	router, err := message.NewRouter(message.RouterConfig{CloseTimeout: time.Minute}, watermill.NopLogger{})
	if err != nil {
		return err
	}
	commits := store.Commits()
	for _, consumer := range consumers {
		handler := router.AddConsumerHandler(consumer.Name, "0", commits, func(*message.Message) error {
			return consumer.CatchUp(ctx)
		})
		throttle := middleware.NewThrottle(1, pause)
		handler.AddMiddleware(throttle.Middleware, retry.Middleware, reporting(ctx, consumer.Name, report), middleware.Recoverer)
	}
	return errors.Join(router.Run(ctx), commits.Close())
}

func reporting(ctx context.Context, consumer string, report func(string, error)) message.HandlerMiddleware {
	return func(next message.HandlerFunc) message.HandlerFunc {
		return func(msg *message.Message) ([]*message.Message, error) {
			produced, err := next(msg)
			if err != nil && ctx.Err() == nil {
				report(consumer, err)
			}
			return produced, err
		}
	}
}
