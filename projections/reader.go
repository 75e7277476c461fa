// Package projections answers questions from a store.
//
// A Reader gives Views, and each question is a method of View that takes a struct and returns typed rows.
// Package tables declares the parameters and columns under which users see them.
package projections

import (
	"cmp"
	"context"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/eventstore/price"
	"tidemark/projections/fleet"
	"tidemark/projections/period"
)

// Config tunes a Reader. The zero value suits a single question.
type Config struct {
	// CacheBytes bounds the histories that stay in memory between questions.
	CacheBytes int64
	// Periods says how long histories are cut for storing. Zero is period.Usual.
	Periods period.Lengths
	// Prices outrank those in the store.
	Prices price.List
}

// Reader gives views of a store. It is safe for concurrent use, and sees the writes of every process.
type Reader struct {
	store  *eventstore.Store
	config Config
	fleets *fleet.Reader
	prices *price.Cache
	labels *labelCache

	acknowledgements *acknowledgementCache
}

// NewReader returns a Reader of store.
func NewReader(store *eventstore.Store, config Config) *Reader {
	fleets := fleet.NewReader(store, config.CacheBytes, cmp.Or(config.Periods, period.Usual))
	return &Reader{
		store:            store,
		config:           config,
		fleets:           fleets,
		prices:           price.NewCache(config.Prices),
		labels:           &labelCache{Kind: event.Label, Build: rulesInForce},
		acknowledgements: newAcknowledgementCache(),
	}
}

// Present returns the view of all that is committed, at the time of the clock.
func (r *Reader) Present() (*View, error) {
	present, err := r.fleets.Present()
	if err != nil {
		return nil, err
	}
	return &View{Log: present.View(), Now: event.Now(), reader: r, fleet: present, prices: r.prices}, nil
}

// Warm fills the Reader's cache, so that the first question is as quick as the next.
func (r *Reader) Warm(ctx context.Context) error { return r.fleets.Warm(ctx) }

// CatchUp brings the stored periods and what is saved of the imports up to the present. Answers are right without it, and quick with it.
func (r *Reader) CatchUp(ctx context.Context) error {
	return cmp.Or(r.fleets.CatchUp(ctx), r.store.SaveDigests(ctx))
}

// LacksPeriods reports whether a question has met a long history for which CatchUp has not run, as after an upgrade.
func (r *Reader) LacksPeriods() bool { return r.fleets.LacksPeriods() }

// Verify compares the stored periods with the log. It gives eventstore.ErrIndexDamaged if one differs.
func (r *Reader) Verify(ctx context.Context) error { return r.fleets.Verify(ctx) }
