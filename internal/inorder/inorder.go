// Package inorder runs independent work on every core and hands the results back in order.
package inorder

import (
	"context"
	"fmt"
	"iter"
	"runtime"
	"runtime/debug"
	"sync"
)

type maxAheadKey struct{}

// WithMaxAhead returns a context under which Map works on at most so many items beyond the one that is due, however many cores there are.
func WithMaxAhead(ctx context.Context, items int) context.Context {
	return context.WithValue(ctx, maxAheadKey{}, items)
}

func itemsAhead(ctx context.Context) int {
	items := 2 * runtime.GOMAXPROCS(0)
	most, isSet := ctx.Value(maxAheadKey{}).(int)
	if isSet {
		return min(items, most)
	}
	return items
}

// Map calls work for each item in parallel, and use for each result in the order of the items.
// It stops at the first error. Only a few results wait at a time, so memory does not grow with
// the number of items. A panic in work goes on in the caller's goroutine, where it can be recovered.
func Map[Item, Result any](ctx context.Context, items iter.Seq[Item], work func(Item) (Result, error), use func(Result) error) error {
	type outcome struct {
		result Result
		err    error
		// panicked has the cause and the stack of a panic in work.
		panicked string
	}
	var running sync.WaitGroup
	defer running.Wait()

	window := itemsAhead(ctx)
	var waiting []chan outcome
	useOldest := func() error {
		oldest := <-waiting[0]
		waiting = waiting[1:]
		if oldest.panicked != "" {
			panic(oldest.panicked)
		}
		if oldest.err != nil {
			return oldest.err
		}
		return use(oldest.result)
	}
	for item := range items {
		err := ctx.Err()
		if err != nil {
			return err
		}
		done := make(chan outcome, 1)
		waiting = append(waiting, done)
		running.Go(func() {
			defer func() {
				cause := recover()
				if cause != nil {
					done <- outcome{panicked: fmt.Sprintf("%v\n\n%s", cause, debug.Stack())}
				}
			}()
			result, err := work(item)
			done <- outcome{result: result, err: err}
		})
		if len(waiting) > window {
			err := useOldest()
			if err != nil {
				return err
			}
		}
	}
	for len(waiting) > 0 {
		err := useOldest()
		if err != nil {
			return err
		}
	}
	return nil
}
