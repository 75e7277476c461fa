package eventstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"tidemark/eventstore/internal/index"
	"tidemark/eventstore/internal/log"
	"tidemark/eventstore/internal/ranges"
)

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
	ErrOfPruning = errors.New("it is all that a pruning kept of the events that it removed, and could not be loaded again")
)

// ErrOffsetsDropped fails the batches of a live source that was running when one of its imports was retracted.
var ErrOffsetsDropped = errors.New("an import of the source was retracted")

// Retract appends a record that withdraws the events which only that import brought.
// If a live source brought it, that source's offsets are dropped, so that it can read those events again.
func (s *Store) Retract(ctx context.Context, importID int64, reason string) (done Retraction, err error) {
	err = s.exclusively(ctx, func() error {
		done, err = s.retractLocked(importID, reason)
		return err
	})
	if err != nil {
		return Retraction{}, fmt.Errorf("retract import %d: %w", importID, err)
	}
	return done, nil
}

func (s *Store) retractLocked(importID int64, reason string) (Retraction, error) {
	if err := s.ensureIndex(s.rebuildLocked); err != nil {
		return Retraction{}, err
	}
	view, err := s.Present(nil)
	if err != nil {
		return Retraction{}, err
	}
	plan, err := view.planRetraction(importID)
	if err != nil {
		return Retraction{}, err
	}
	end := view.head
	e := end.Extend(log.Retraction, importID, 1)
	e.Note = (&log.Note{Reason: reason, Withdrawn: plan.withdrawn}).String()
	e.Seal()
	g := &group{entries: []*log.Entry{e}, index: index.NewBatch(), end: end}
	write := func(tx *sql.Tx) error {
		err := dropOffsets(tx, plan.origin, plan.options)
		if err != nil {
			return err
		}
		return g.write(tx)
	}
	return plan.result(end.Position), s.retryRebuilt(func() error { return s.transact(write) })
}

// PreviewRetraction returns what Retract would do now, and changes nothing.
func (s *Store) PreviewRetraction(importID int64) (Retraction, error) {
	view, err := s.Present(nil)
	if err != nil {
		return Retraction{}, err
	}
	plan, err := view.planRetraction(importID)
	if err != nil {
		return Retraction{}, fmt.Errorf("import %d: %w", importID, err)
	}
	return plan.result(view.Position()), nil
}

// retractionPlan has the events that an import stands for, and those of them that no other does.
type retractionPlan struct {
	importID        int64
	origin, options string
	own, withdrawn  Ranges
}

func (p *retractionPlan) result(position int64) Retraction {
	withdrawn := p.withdrawn.Count()
	return Retraction{Import: p.importID, Withdrawn: withdrawn, Kept: p.own.Count() - withdrawn, Position: position}
}

func (v *View) planRetraction(importID int64) (*retractionPlan, error) {
	all, err := v.claims()
	if err != nil {
		return nil, err
	}
	i, exists := all.search(importID)
	if !exists {
		return nil, ErrNoImport
	}
	target := &all.imports[i]
	own := all.broughtBy(func(id int64) bool { return id == importID })
	if target.retractedIn != 0 && len(own) == 0 {
		return nil, ErrRetracted
	}
	plan := &retractionPlan{importID: importID}
	plan.origin, plan.options, err = v.sourceOf(target)
	if err != nil {
		return nil, err
	}
	removals, err := v.Removals()
	if err != nil {
		return nil, err
	}
	follows := func(r Removal) bool { return Ranges(target.stored).Contains(r.Position - 1) }
	if plan.origin == pruningOrigin && slices.ContainsFunc(removals, follows) {
		return nil, ErrOfPruning
	}
	plan.own, err = v.withoutRemoved(own)
	plan.withdrawn = plan.own.Without(all.broughtBy(func(id int64) bool { return id != importID }))
	return plan, err
}

// sourceOf reads the row that opens an import.
func (v *View) sourceOf(claim *importClaim) (origin, options string, err error) {
	e, err := log.ReadEntry(v.store.reads, claim.openedIn)
	if err != nil {
		return "", "", v.store.recordDamage(err)
	}
	note, err := e.ReadNote()
	return e.Source, note.Options, v.store.recordDamage(err)
}

// dropOffsets drops all of an import's source, since an offset does not say which imports it has passed.
func dropOffsets(tx *sql.Tx, origin, options string) error {
	inputs, memory := OffsetPrefixes(origin, options)
	return dropOffsetsAt(tx, inputs, memory)
}

func dropOffsetsAt(tx *sql.Tx, prefixes ...string) error {
	for _, prefix := range prefixes {
		_, err := tx.Exec("DELETE FROM places WHERE source >= ? AND source < ?", prefix, prefix+"\xff")
		if err != nil {
			return err
		}
	}
	return nil
}

// followRetractions keeps a writer's next batch out of an import that was retracted up to a position.
// A resumed writer fails, and any other goes on as a new import. It must be called on the appender's goroutine.
func (s *Store) followRetractions(w *ImportWriter, upTo int64) error {
	since := w.checked
	w.checked = max(since, upTo)
	if since >= upTo || w.id == 0 && !w.resumed {
		return nil
	}
	if err := s.followErasures(w, since); err != nil {
		return err
	}
	rows, err := log.Retractions(s.reads, upTo)
	if err != nil || !slices.ContainsFunc(rows, func(e log.Entry) bool { return e.Position > since }) {
		return err
	}
	view, err := s.Present(nil)
	if err != nil {
		return err
	}
	imports, err := view.Imports()
	for _, summary := range imports {
		switch {
		case summary.Retraction <= since:
		case w.resumed && summary.Origin == w.Origin && summary.Options == w.Options:
			return ErrOffsetsDropped
		case summary.ID == w.id:
			w.id = 0
		}
	}
	return err
}

// followErasures does the same for an import that was erased as a whole after a position.
func (s *Store) followErasures(w *ImportWriter, since int64) error {
	removals, err := s.removalsUpTo(s.appender.barrier.lastRemoval)
	if w.id == 0 || !slices.ContainsFunc(removals, func(r Removal) bool { return r.Import == w.id && r.Position > since }) {
		return err
	}
	if w.resumed {
		return ErrOffsetsDropped
	}
	w.id = 0
	return nil
}

// withdrawnBy returns the events that retractions up to position withdrew, and the number of those retractions.
func (s *Store) withdrawnBy(position int64) (Ranges, int, error) {
	rows, err := log.Retractions(s.reads, position)
	if err != nil {
		return nil, 0, fmt.Errorf("read the retractions: %w", err)
	}
	var withdrawn []Range
	for i := range rows {
		n, err := rows[i].ReadNote()
		if err == nil {
			err = rows[i].Check()
		}
		if err != nil {
			// A damaged retraction withdraws nothing, and every answer warns of it.
			_ = s.recordDamage(err)
			continue
		}
		withdrawn = append(withdrawn, n.Withdrawn...)
	}
	return ranges.Union(withdrawn), len(rows), nil
}
