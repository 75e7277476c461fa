package eventstore

import (
	"database/sql"

	"tidemark/eventstore/event"
	"tidemark/eventstore/internal/index"
	"tidemark/eventstore/internal/log"
)

// removedSource stands in the place of the name of a file or a stream.
const removedSource = "(removed)"

// rewriter takes what a plan removes out of the log's rows, which it is given in order.
type rewriter struct {
	plan *Plan
	// old shows the log as it was before tx.
	old *sql.DB
	tx  *sql.Tx
	// changed has the rows that it has rewritten, and rewritten also those of earlier removals.
	changed   map[int64]bool
	rewritten log.Tree
}

// rewrite returns a row as it is from now on.
func (w *rewriter) rewrite(row *log.Row) (*log.Row, error) {
	note, err := row.ReadNote()
	if err != nil {
		return nil, err
	}
	ofErasedImport := row.Import == w.plan.note.Import && (row.Kind == log.Import || row.Kind == log.Events)
	if ofErasedImport || w.changed[note.Base] || row.Count > 0 && w.plan.Gone.Overlaps(row.Positions()) {
		row, err = w.replace(row.Seq, &note, ofErasedImport)
		if err != nil {
			return nil, err
		}
		w.changed[row.Seq] = true
	}
	if row.IsRewritten() {
		w.rewritten.Add(row.PresentHash())
	}
	return row, nil
}

func (w *rewriter) replace(seq int64, note *log.Note, ofErasedImport bool) (*log.Row, error) {
	row, err := log.Read(w.old, seq, WithText)
	if err != nil {
		return nil, err
	}
	if row.Kind == log.Import {
		err = dropOffsets(w.tx, row.Source, note.Options)
	}
	if err != nil {
		return nil, err
	}
	keepsWhole, err := w.removeEvents(row)
	if err != nil {
		return nil, err
	}
	if ofErasedImport || !keepsWhole {
		row.Source = removedSource
		note.Options = ""
		note.Rejections = nil
	}
	if !keepsWhole {
		note.Base = 0
	}
	var base *log.Base
	if note.Base != 0 {
		base, err = log.ReadBase(w.tx, note.Base)
	}
	if err != nil {
		return nil, err
	}
	note.Repeats = nil // ReadNote has put them in Repeated
	row.Note = note.String()
	row.Newest = newestOf(index.PlaceRow(row))
	row.Facts = nil
	row.Records = nil
	row.Pack(log.DraftsOf(row.Events), base)
	return row, row.Rewrite(w.tx)
}

// removeEvents leaves only the places of the events that go, or no events if all are gone.
// It reports whether any event stays as it was loaded.
func (w *rewriter) removeEvents(row *log.Row) (keepsWhole bool, err error) {
	var decoder event.Decoder
	keepsAny := false
	for i := range row.Events {
		stored := &row.Events[i]
		if stored.IsRemoved() {
			continue
		}
		var e event.Event
		if err := row.Decode(&decoder, i, &e); err != nil {
			return false, err
		}
		switch {
		case w.plan.heard.Contains(e.Position):
			account := event.Subject{System: stored.Subject.System, Account: stored.Subject.Account}
			*stored = log.Event{Subject: account, Fact: event.Encode(nil, e.AsHeard())}
		case w.plan.Gone.Contains(e.Position):
			*stored = log.Event{}
		case e.Kind != event.Heard:
			keepsWhole = true
		}
		keepsAny = keepsAny || !stored.IsRemoved()
	}
	if !keepsAny {
		row.Events = nil
	}
	return keepsWhole, nil
}
