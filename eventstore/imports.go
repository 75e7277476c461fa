package eventstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"tidemark/eventstore/event"
)

// ImportSummary is what the log says of one import.
type ImportSummary struct {
	ID                                      int64
	Origin, Options                         string
	StartedAt, EndedAt                      event.Time
	Accepted, Duplicates, Skipped, Rejected int64
	// Positions spans the events that it stored. Those of other imports may lie between.
	Positions  Range
	Rejections []RecordedRejection

	RetractedAt event.Time
	Reason      string
	Withdrawn   int64

	// brought has the events that it stored or repeated since it was last retracted.
	brought []Range
}

// RecordedRejection is a rejection with its source and the time of its noting.
type RecordedRejection struct {
	Rejection
	Source     string
	RecordedAt event.Time
}

// Imports returns the view's imports, oldest first.
func (v *View) Imports() ([]*ImportSummary, error) {
	var loads []*ImportSummary
	byID := map[int64]*ImportSummary{}
	err := v.eachHeader(func(e *entry) error {
		n, err := e.readNote()
		load := byID[e.importID]
		if load == nil {
			load = &ImportSummary{ID: e.importID, Origin: e.source, Options: n.Options, StartedAt: e.recordedAt, EndedAt: e.recordedAt}
			byID[e.importID], loads = load, append(loads, load)
		}
		load.add(e, &n, v.head.position)
		return err
	})
	return loads, v.store.recordDamage(err)
}

func (l *ImportSummary) add(e *entry, n *note, upTo int64) {
	if e.kind == retractionEntry {
		l.RetractedAt, l.Reason, l.Withdrawn, l.brought = e.recordedAt, n.Reason, l.Withdrawn+n.Withdrawn.Count(), nil
		return
	}
	l.EndedAt = e.recordedAt
	l.Duplicates, l.Skipped, l.Rejected = l.Duplicates+n.Duplicates, l.Skipped+n.Skipped, l.Rejected+n.Rejected
	for _, r := range n.Rejections {
		l.Rejections = append(l.Rejections, RecordedRejection{r, e.source, e.recordedAt})
	}
	for _, run := range repeatsOf(e, n) {
		l.brought = append(l.brought, run.positions())
	}
	if e.count > 0 {
		stored := Range{e.positions()[0], min(e.position, upTo)}
		if l.Accepted == 0 {
			l.Positions = stored
		}
		l.Accepted, l.Positions[1], l.brought = l.Accepted+stored[1]-stored[0]+1, stored[1], append(l.brought, stored)
	}
}

// Retraction says what retracting an import did.
type Retraction struct {
	Import int64 `json:"import"`
	// Withdrawn events no longer count. Kept ones do, since another import brought them too.
	Withdrawn int64 `json:"withdrawn"`
	Kept      int64 `json:"kept"`
	Position  int64 `json:"position"`
}

// The reasons for which an import is not retracted.
var (
	ErrNoImport  = errors.New("there is no such import")
	ErrRetracted = errors.New("it is already retracted")
)

// Retract appends a record that withdraws the events which only that import brought.
func (s *Store) Retract(ctx context.Context, importID int64, reason string) (Retraction, error) {
	done := Retraction{Import: importID}
	err := s.exclusively(ctx, func() error {
		if err := s.ensureIndex(s.rebuildLocked); err != nil {
			return err
		}
		view, err := s.Present(nil)
		if err != nil {
			return err
		}
		own, others, err := view.broughtBy(importID)
		if err != nil {
			return err
		}
		withdrawn := own.without(others)
		end := view.head
		e := end.extend(retractionEntry, importID, 1)
		e.note = (&note{Reason: reason, Withdrawn: withdrawn}).String()
		e.seal()
		done.Withdrawn, done.Kept, done.Position = withdrawn.Count(), own.Count()-withdrawn.Count(), end.position
		return s.transact(func(tx *sql.Tx) error {
			if err := e.insert(tx); err != nil {
				return err
			}
			return new(indexWriter).write(tx, new(additions), end)
		})
	})
	if err != nil {
		return Retraction{}, fmt.Errorf("retract import %d: %w", importID, err)
	}
	return done, nil
}

// broughtBy returns the events that one import stands for, and those that the others do.
func (v *View) broughtBy(importID int64) (own, others Ranges, err error) {
	loads, err := v.Imports()
	if err != nil {
		return nil, nil, err
	}
	err = ErrNoImport
	for _, load := range loads {
		switch {
		case load.ID != importID:
			others = append(others, load.brought...)
		case load.RetractedAt != 0 && len(load.brought) == 0:
			err = ErrRetracted
		default:
			own, err = load.brought, nil
		}
	}
	return union(own), union(others), err
}

// withdrawnBy returns the events that retractions up to position withdrew, and the number of those retractions.
func (s *Store) withdrawnBy(position int64) (Ranges, int, error) {
	rows, err := queryAll(s.reads, (*entry).fields, "SELECT "+entryColumns+" FROM log WHERE kind = 'retraction' AND position <= ?", position)
	if err != nil {
		return nil, 0, fmt.Errorf("read the retractions: %w", err)
	}
	var withdrawn []Range
	for i := range rows {
		n, err := rows[i].readNote()
		if err == nil {
			err = rows[i].check()
		}
		if err != nil {
			// A damaged retraction withdraws nothing, and every answer warns of it.
			_ = s.recordDamage(err)
			continue
		}
		withdrawn = append(withdrawn, n.Withdrawn...)
	}
	return union(withdrawn), len(rows), nil
}
