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
	// reset makes it empty again.
	reset()
}

// emptyDigests returns one of each kind.
func (v *View) emptyDigests() []digest { return []digest{&importList{upTo: v.Position()}, &claims{}} }

const (
	// saveDigestsEvery is a number of rows whose headers take a few milliseconds to read.
	saveDigestsEvery = 2048
	// importsPerRow is how many imports take as long to read from a digest as one row's header does from the log.
	importsPerRow = 16
)

// gather fills empty digests with all the view's rows, and returns the mark of the last.
func (v *View) gather(digests ...digest) (log.Mark, error) {
	saved, err := v.restore(digests...)
	if err != nil {
		return log.Mark{}, err
	}
	return v.gatherAfter(saved, digests...)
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

// restore fills empty digests with the saved ones, and returns the mark that they share.
// They only save time, so if any cannot serve the view, it leaves all empty and returns the mark of no rows.
func (v *View) restore(digests ...digest) (common log.Mark, err error) {
	for i, d := range digests {
		mark, err := v.readSaved(d)
		if mark.Rows == 0 || i > 0 && mark != common {
			for _, filled := range digests {
				filled.reset()
			}
			return log.Mark{}, err
		}
		common = mark
	}
	return common, nil
}

// readSaved returns the mark of no rows if the saved digest is missing, unreadable or later than the view.
func (v *View) readSaved(into digest) (log.Mark, error) {
	value, err := v.store.LastDerived(into.series(), event.Time(v.Rows()))
	if errors.Is(err, ErrDerivedDamaged) {
		return log.Mark{}, nil
	}
	if value == nil || value.Position > v.Position() {
		return log.Mark{}, err
	}
	var mark log.Mark
	body, err := wire.Decompress(value.Body)
	isReadable := err == nil && codec.Decode(body, describeSaved(&mark, into)) == nil
	if !isReadable {
		mark = log.Mark{}
	}
	return mark, nil
}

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
	digests := view.emptyDigests()
	mark, err := view.gather(digests...)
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

func (s *Store) lastDerivedAt(series string) (at event.Time, err error) {
	err = s.reads.QueryRow("SELECT coalesce(max(at), 0) FROM derived WHERE series = ?", series).Scan(&at)
	return at, err
}

var errDigestDiffers = fmt.Errorf("%w: what is saved of the imports differs from the log", ErrIndexDamaged)

// verifyDigests compares the saved ones with the log. They are saved together, so one pass over the headers nearly always serves all.
func (s *Store) verifyDigests() error {
	present, err := s.Present(nil)
	if err != nil {
		return err
	}
	var found []digest
	var mark log.Mark
	for i, kind := range present.emptyDigests() {
		value, err := s.LastDerived(kind.series(), event.Time(present.Rows()))
		if err != nil {
			return err
		}
		if value == nil {
			continue
		}
		then, err := present.AtRow(int64(value.At), value.Position)
		if err != nil {
			return errors.Join(errDigestDiffers, err)
		}
		if found == nil || mark.Rows != then.Rows() {
			found = present.emptyDigests()
			mark, err = then.gatherAfter(log.Mark{}, found...)
		}
		if err != nil {
			return err
		}
		saved, err := wire.Decompress(value.Body)
		if err != nil || !bytes.Equal(saved, codec.Encode(describeSaved(&mark, found[i]))) {
			return errDigestDiffers
		}
	}
	return nil
}
