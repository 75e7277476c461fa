// Package objectstore reads what is new in a folder or a blob container, by listing it again and again.
package objectstore

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"time"

	"tidemark/ingest/live"
)

// Object is a file or a blob, as it was when it was listed.
type Object struct {
	// ID stays the same when a file is renamed. Version changes with the content.
	ID, Name, Version string
	Size              int64
	Modified          time.Time
	// Archived says that the listing shows it as offline.
	Archived bool
}

// ErrArchived is the error of opening an object that is offline. It comes back with the same version.
var ErrArchived = errors.New("it is archived, and will be read once it is rehydrated")

// Store is a folder or a container.
type Store interface {
	// List returns every object, in the order in which to read them.
	List(ctx context.Context) ([]Object, error)
	// Open reads an object from an offset up to its listed size. If the object is gone, the error is fs.ErrNotExist.
	Open(ctx context.Context, object Object, from int64) (io.ReadCloser, error)
}

// Glancer is a Store that can look where changes are likely, at a small part of the cost of a listing.
type Glancer interface {
	// Glance returns some objects, in the order in which to read them. It follows a call of List.
	Glance(ctx context.Context) ([]Object, error)
}

const (
	// manyObjects is the size of a store from which glances stand in for most listings.
	manyObjects = 1000
	// maxGlancing bounds how long glances put off a listing, and so how late a change is seen that they miss.
	maxGlancing = time.Minute
)

// Read does the work of live.Source.Read. While following, it pauses for at least the interval between listings.
func Read(ctx context.Context, attempt *live.Attempt, store Store, interval time.Duration) error {
	offsets, err := attempt.Offsets()
	if err != nil {
		return err
	}
	s := scanner{store: store, attempt: attempt, marks: map[string]bookmark{}, changing: map[string]change{}}
	for id, offset := range offsets {
		var mark bookmark
		_ = json.Unmarshal([]byte(offset), &mark) // without a bookmark, the object is read from its start
		s.marks[id] = mark
	}
	for {
		began := time.Now()
		objects, err := store.List(ctx)
		if err != nil {
			return err
		}
		listingTook := time.Since(began)
		err = s.pass(ctx, objects, began)
		if err != nil {
			return err
		}
		if !attempt.Follow {
			return ctx.Err()
		}
		// A large store is listed less often, so that listing takes a tenth of the time at most, and with glances a hundredth.
		pause := max(interval, 9*listingTook)
		glancer, canGlance := store.(Glancer)
		if canGlance && len(objects) > manyObjects {
			err = s.glanceFor(ctx, glancer, max(pause, min(99*listingTook, maxGlancing)), interval)
		} else {
			live.Sleep(ctx, pause)
		}
		err = cmp.Or(err, ctx.Err())
		if err != nil {
			return err
		}
	}
}

// glanceFor reads what glances show, until a time has passed. Only a listing can tell that all is stored, or that the source works again.
func (s *scanner) glanceFor(ctx context.Context, store Glancer, span, interval time.Duration) error {
	end := time.Now().Add(span)
	pause := interval
	var lastTook time.Duration
	for live.Sleep(ctx, pause) && time.Now().Before(end) {
		began := time.Now()
		objects, err := store.Glance(ctx)
		if err != nil {
			return err
		}
		// A single slow glance is one that found a large folder changed, and must not hold up the next file.
		took := time.Since(began)
		pause = max(interval, 9*min(took, lastTook))
		lastTook = took
		_, err = s.load(ctx, s.changed(objects)) // the next listing reports what is unreadable
		if err != nil {
			return err
		}
	}
	return nil
}
