package eventstore

import (
	"errors"
	"reflect"
	"testing"

	"tidemark/eventstore/event"
	"tidemark/eventstore/internal/log"
	"tidemark/eventstore/internal/wire"
	"tidemark/internal/codec"
)

// continueImport adds so many rows, each with one poll, to the import of a source.
func continueImport(t *testing.T, s *Store, origin string, rows int) {
	writer, err := s.ContinueImport(origin, "", nil)
	must(t, err)
	first := present(t, s).Rows()
	var last *Receipt
	for i := range rows {
		batch := NewBatch(origin)
		batch.Add(&event.Subject{System: event.Batch, Pool: origin}, new(pollAt(int(first)+i)), nil, 0)
		batch.Skipped = 1
		last = s.Append(writer, batch)
	}
	s.Flush()
	_, err = last.Wait()
	must(t, err)
}

// expectDigests checks that going on from the saved digests gives what a pass over all rows does.
func expectDigests(t *testing.T, v *View, imports int, fromSaved bool) {
	t.Helper()
	listed, err := v.Imports()
	if err != nil || len(listed) != imports {
		t.Fatalf("got %d imports (%v), want %d", len(listed), err, imports)
	}
	for i := range v.emptyDigests() {
		empty := func() digest { return v.emptyDigests()[i] }
		saved, err := v.restore(empty())
		must(t, err)
		got, want := empty(), empty()
		_, err = v.gather(got)
		must(t, err)
		_, err = v.gatherAfter(log.Mark{}, want)
		must(t, err)
		if !reflect.DeepEqual(got, want) || (saved.Rows > 0) != fromSaved {
			t.Fatalf("from row %d, got %+v\nwant %+v", saved.Rows, got, want)
		}
	}
}

func TestSavedDigestsEqualThoseOfTheLog(t *testing.T) {
	s := newStore(t)
	continueImport(t, s, "a", 2)
	continueImport(t, s, "b", 2)
	must(t, s.SaveDigests(t.Context()))
	early := present(t, s)
	expectDigests(t, early, 2, false)

	continueImport(t, s, "a", saveDigestsEvery)
	must(t, s.SaveDigests(t.Context()))
	continueImport(t, s, "b", 2)
	expectDigests(t, present(t, s), 2, true)
	expectDigests(t, early, 2, false)

	retraction, err := s.Retract(t.Context(), 1, "wrong")
	if err != nil || retraction.Withdrawn != 2+saveDigestsEvery {
		t.Fatalf("%+v: %v", retraction, err)
	}
	continueImport(t, s, "a", saveDigestsEvery)
	must(t, s.SaveDigests(t.Context()))
	expectDigests(t, present(t, s), 3, true)
	_, err = s.Verify(t.Context(), nil)
	must(t, err)
	_, err = s.Retract(t.Context(), 1, "again")
	if !errors.Is(err, ErrRetracted) {
		t.Errorf("a second retraction gives %v", err)
	}
}

func TestSavedRepeatsAndHoldsKeepEventsFromARetraction(t *testing.T) {
	s := newStore(t)
	continueImport(t, s, "a", 10)

	again := NewBatch("repeats")
	again.Add(&event.Subject{System: event.Batch, Pool: "a"}, new(pollAt(0)), nil, 0)
	again.Rejected = 1
	again.Rejections = []Rejection{{Line: 3, Cause: "cut off"}}
	s.Append(&ImportWriter{Origin: "repeats"}, again)
	for _, held := range [][]Range{{{3, 3}, {5, 5}, {7, 7}, {9, 9}}, {{3, 3}, {5, 5}, {7, 7}}} {
		_, err := s.Hold(t.Context(), &ImportWriter{Origin: "holds"}, &Hold{Series: "folder", Positions: held})
		must(t, err)
	}
	const firstHold = 3
	_, err := s.Retract(t.Context(), firstHold, "wrong")
	must(t, err)
	continueImport(t, s, "b", saveDigestsEvery)
	must(t, s.SaveDigests(t.Context()))
	expectDigests(t, present(t, s), 5, true)

	retraction, err := s.Retract(t.Context(), 1, "wrong")
	if err != nil || retraction.Kept != 4 || retraction.Withdrawn != 6 {
		t.Errorf("%+v: %v", retraction, err)
	}
}

func TestForgedDigestsDoNotVerify(t *testing.T) {
	for _, forged := range []digest{&importList{}, &claims{}} {
		s := newStore(t)
		continueImport(t, s, "a", saveDigestsEvery)
		must(t, s.SaveDigests(t.Context()))
		value, err := s.LastDerived(forged.series(), event.Forever)
		must(t, err)
		value.Body = wire.Compress(nil, codec.Encode(describeSaved(&log.Mark{Rows: int64(value.At)}, forged)))
		must(t, s.UpdateDerived(t.Context(), &DerivedUpdate{Put: []Derived{*value}}))
		_, err = s.Verify(t.Context(), nil)
		if !errors.Is(err, ErrIndexDamaged) {
			t.Errorf("%s verifies with %v", forged.series(), err)
		}
	}
}

func TestADigestThatCannotBeReadIsDoneWithout(t *testing.T) {
	s := newStore(t)
	continueImport(t, s, "a", saveDigestsEvery)
	must(t, s.SaveDigests(t.Context()))
	for _, d := range present(t, s).emptyDigests() {
		value, err := s.LastDerived(d.series(), event.Forever)
		must(t, err)
		whole, err := wire.Decompress(value.Body)
		must(t, err)
		value.Body = wire.Compress(nil, whole[:len(whole)-1])
		must(t, s.UpdateDerived(t.Context(), &DerivedUpdate{Put: []Derived{*value}}))
	}
	expectDigests(t, present(t, s), 1, false)
	_, err := s.Verify(t.Context(), nil)
	if !errors.Is(err, ErrIndexDamaged) {
		t.Errorf("digests that are cut off verify with %v", err)
	}
	retraction, err := s.Retract(t.Context(), 1, "wrong")
	if err != nil || retraction.Withdrawn != saveDigestsEvery {
		t.Errorf("%+v: %v", retraction, err)
	}
}
