package eventstore

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"tidemark/eventstore/event"
	"tidemark/eventstore/internal/log"
	"tidemark/eventstore/internal/wire"
	"tidemark/internal/codec"
)

// A poller adds rows to the log for years. So what a pass over their headers gathers is saved now and then,
// and later passes go on from there.

// digest is what one such pass gathers.
type digest interface {
	// series names the saved digest. It must change with describe.
	series() string
	// add takes the next row that is no removal.
	add(e *log.Entry, note *log.Note)
	describe(c *codec.Codec)
}

// emptyDigests returns one of each kind.
func (v *View) emptyDigests() []digest { return []digest{&importList{upTo: v.Position()}, &claims{}} }

const (
	// saveDigestsEvery is a number of rows whose headers take a few milliseconds to read.
	saveDigestsEvery = 2048
	// importsPerRow is how many imports take as long to read from a digest as one row's header does from the log.
	importsPerRow = 16
)

// gather fills an empty digest with all the view's rows.
func (v *View) gather(d digest) error {
	saved, err := v.restore(d)
	if err == nil {
		_, err = v.gatherAfter(saved, d)
	}
	return err
}

// gatherAfter adds the view's rows after a mark, and returns the mark of the last.
func (v *View) gatherAfter(after log.Mark, digests ...digest) (log.Mark, error) {
	mark, err := log.EachHeaderSince(v.store.reads, after, v.Rows(), func(e *log.Entry) error {
		if e.Kind == log.Removal {
			return nil
		}
		note, err := e.ReadNote()
		for _, d := range digests {
			d.add(e, &note)
		}
		return err
	})
	return mark, v.store.recordDamage(err)
}

// restore fills an empty digest with the saved one, if the view has all of that one's rows. Otherwise it returns the mark of no rows.
func (v *View) restore(d digest) (mark log.Mark, err error) {
	value, err := v.store.LastDerived(d.series(), event.Time(v.Rows()))
	if errors.Is(err, ErrDerivedDamaged) {
		return mark, nil
	}
	if value == nil || value.Position > v.Position() {
		return mark, err
	}
	body, err := wire.Decompress(value.Body)
	if err != nil || codec.Decode(body, describeSaved(&mark, d)) != nil {
		return mark, errDigestDiffers
	}
	return mark, nil
}

var errDigestDiffers = fmt.Errorf("%w: what is saved of the imports differs from the log", ErrIndexDamaged)

func describeSaved(mark *log.Mark, d digest) func(*codec.Codec) {
	return func(c *codec.Codec) {
		codec.Int(c, &mark.Rows)
		codec.Int(c, &mark.Headers)
		d.describe(c)
	}
}

// SaveDigests keeps View.Imports and Retract quick however long the log is. It does nothing until enough rows have come.
func (s *Store) SaveDigests(ctx context.Context) error {
	view, err := s.Present(nil)
	if err != nil {
		return err
	}
	imports, err := log.LastImport(s.reads)
	if err != nil {
		return err
	}
	// A value's time is here the number of its rows.
	savedRows, err := s.lastDerivedAt(new(claims).series())
	if err != nil || view.Rows()-int64(savedRows) < max(saveDigestsEvery, imports/importsPerRow) {
		return err
	}
	digests, saved := view.restoreAll()
	mark, err := view.gatherAfter(saved, digests...)
	if err != nil {
		return err
	}
	var update DerivedUpdate
	for _, d := range digests {
		body := wire.Compress(nil, codec.Encode(describeSaved(&mark, d)))
		update.Delete = append(update.Delete, DerivedRange{Series: d.series(), To: event.Forever})
		update.Put = append(update.Put, Derived{Series: d.series(), At: event.Time(view.Rows()), Position: view.Position(), Body: body})
	}
	return s.UpdateDerived(ctx, &update)
}

// restoreAll returns a digest of each kind, all of the same rows. They are saved together, so those are none only if one is lost.
func (v *View) restoreAll() (digests []digest, common log.Mark) {
	digests = v.emptyDigests()
	for i, d := range digests {
		mark, err := v.restore(d)
		if err != nil || i > 0 && mark != common {
			return v.emptyDigests(), log.Mark{}
		}
		common = mark
	}
	return digests, common
}

func (s *Store) lastDerivedAt(series string) (at event.Time, err error) {
	err = s.reads.QueryRow("SELECT coalesce(max(at), 0) FROM derived WHERE series = ?", series).Scan(&at)
	return at, err
}

// verifyDigests compares the saved ones with the log.
func (s *Store) verifyDigests() error {
	present, err := s.Present(nil)
	if err != nil {
		return err
	}
	for _, d := range present.emptyDigests() {
		if err := present.verifyDigest(d); err != nil {
			return err
		}
	}
	return nil
}

func (v *View) verifyDigest(empty digest) error {
	value, err := v.store.LastDerived(empty.series(), event.Time(v.Rows()))
	if value == nil {
		return err
	}
	then, err := v.AtRow(int64(value.At), value.Position)
	if err != nil {
		return errors.Join(errDigestDiffers, err)
	}
	mark, err := then.gatherAfter(log.Mark{}, empty)
	if err != nil {
		return err
	}
	saved, err := wire.Decompress(value.Body)
	if err != nil || !bytes.Equal(saved, codec.Encode(describeSaved(&mark, empty))) {
		return errDigestDiffers
	}
	return nil
}
