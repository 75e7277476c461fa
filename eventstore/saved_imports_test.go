package eventstore

import (
	"encoding/json"
	"errors"
	"testing"

	"tidemark/eventstore/event"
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

func TestSavedImportsEqualThoseOfTheLog(t *testing.T) {
	s := newStore(t)
	expect := func(v *View, imports int, fromSaved bool) {
		t.Helper()
		saved, err := v.savedImports()
		must(t, err)
		got, err := v.Imports()
		must(t, err)
		want, err := v.importsAfter(importsUpTo{}, nil)
		must(t, err)
		gotText, err := json.Marshal(got)
		must(t, err)
		wantText, err := json.Marshal(want.Imports)
		must(t, err)
		if string(gotText) != string(wantText) || len(got) != imports || (saved.Mark.Rows > 0) != fromSaved {
			t.Fatalf("from row %d, got %s\nwant %d: %s", saved.Mark.Rows, gotText, imports, wantText)
		}
	}
	continueImport(t, s, "a", 2)
	continueImport(t, s, "b", 2)
	must(t, s.SaveImports(t.Context()))
	early := present(t, s)
	expect(early, 2, false)

	continueImport(t, s, "a", saveImportsEvery)
	must(t, s.SaveImports(t.Context()))
	continueImport(t, s, "b", 2)
	expect(present(t, s), 2, true)
	expect(early, 2, false)

	retraction, err := s.Retract(t.Context(), 1, "wrong")
	if err != nil || retraction.Withdrawn != 2+saveImportsEvery {
		t.Fatalf("%+v: %v", retraction, err)
	}
	continueImport(t, s, "a", saveImportsEvery)
	must(t, s.SaveImports(t.Context()))
	expect(present(t, s), 3, true)
	_, err = s.Verify(t.Context(), nil)
	must(t, err)

	value, err := s.LastDerived(savedImportsSeries, event.Forever)
	must(t, err)
	value.Body = []byte("{}")
	must(t, s.UpdateDerived(t.Context(), &DerivedUpdate{Put: []Derived{*value}}))
	_, err = s.Verify(t.Context(), nil)
	if !errors.Is(err, ErrIndexDamaged) {
		t.Errorf("forged summaries verify with %v", err)
	}
}
