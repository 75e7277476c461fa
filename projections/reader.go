// Package projections answers questions from a store.
//
// A Reader gives Views, and each question is a method of View that takes a struct and returns typed rows.
// Package tables declares the parameters and columns under which users see them.
package projections

import (
	"context"
	"errors"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/eventstore/price"
	"tidemark/projections/fleet"
	"tidemark/projections/history"
	"tidemark/projections/table"
)

// Config tunes a Reader. The zero value suits a single question.
type Config struct {
	// KeepEvents bounds what stays in memory between questions: the histories of so many events, or five times as many unfolded.
	KeepEvents int64
	// Prices is nil if there are none.
	Prices price.List
}

// Reader gives views of a store. It is safe for concurrent use, and sees the writes of every process.
type Reader struct {
	store  *eventstore.Store
	config Config
	fleets *fleet.Reader
}

// NewReader returns a Reader of store.
func NewReader(store *eventstore.Store, config Config) *Reader {
	return &Reader{store: store, config: config, fleets: fleet.NewReader(store, config.KeepEvents)}
}

// Present returns the view of all that is committed, at the time of the clock.
func (r *Reader) Present() (*View, error) {
	present, err := r.fleets.Present()
	if err != nil {
		return nil, err
	}
	return &View{Log: present.View(), Now: event.Now(), reader: r, fleet: present}, nil
}

var errCacheFull = errors.New("the cache is full")

// Warm fills the Reader's cache, so that the first question is as quick as the next.
func (r *Reader) Warm(ctx context.Context) error {
	view, err := r.Present()
	if err != nil {
		return err
	}
	q := view.newQuery(Filter{}, Window{})
	source, err := perPool(q, q.need(history.Everything), func(dst []struct{}, f *fleet.Folded) ([]struct{}, error) {
		if !f.IsKept() {
			return dst, errCacheFull
		}
		return dst, nil
	})
	if err != nil {
		return err
	}
	err = table.Each(ctx, source, func([]struct{}) {})
	if errors.Is(err, errCacheFull) {
		return nil
	}
	return err
}
