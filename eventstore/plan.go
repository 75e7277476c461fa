package eventstore

import (
	"context"
	"fmt"
	"slices"

	"tidemark/eventstore/event"
	"tidemark/eventstore/internal/log"
)

// Plan is a removal that has been worked out in one view, and not yet made. Store.Remove makes it.
type Plan struct {
	// Gone has the positions of the events that go, and Kinds counts them.
	Gone  Ranges
	Kinds map[event.Kind]int64
	// Oldest and Newest bound the times of the dated ones.
	Oldest, Newest event.Time
	// Copies has those of Gone that an erasure did not name. They are other forms, or withdrawn copies, of ones that it did.
	Copies Ranges
	// Repeats counts the events that an erased import had found stored already. They stay.
	Repeats int64
	// Carried counts the events from before a pruning's time that stay.
	Carried int64

	view *View
	note log.RemovalNote
	// heard has those of Gone in whose place an event of the kind Heard stays.
	heard      Ranges
	tombstones tombstones
	added      []SubjectEvent
}

// SubjectEvent is an event with its subject.
type SubjectEvent struct {
	event.Subject
	event.Event
}

func (v *View) newPlan(note log.RemovalNote) *Plan {
	return &Plan{Kinds: map[event.Kind]int64{}, view: v, note: note, tombstones: newTombstones()}
}

// Empty reports whether the plan removes nothing.
func (p *Plan) Empty() bool { return len(p.Gone) == 0 && p.note.Import == 0 }

// Heard counts the events of Gone whose account and time stay.
func (p *Plan) Heard() int64 { return p.note.Heard }

// take adds an event that is later in the log than all that the plan has.
func (p *Plan) take(r *Record) {
	p.Gone = appendPosition(p.Gone, r.Position)
	p.Kinds[r.Kind]++
	p.note.Events++
	if p.view.Withdrawn(r.Position) {
		p.note.Withdrawn++
	}
	if r.At != 0 && (p.Oldest == 0 || r.Newest() < p.Oldest) {
		p.Oldest = r.Newest()
	}
	p.Newest = max(p.Newest, r.Newest())
}

func (p *Plan) addTombstone(r *Record) {
	p.tombstones.add(tombstoneOf(&r.Subject, &r.Event), r.Newest().Milli())
}

// eachEvent visits the events of some rows, in order.
func (v *View) eachEvent(ctx context.Context, rows []int64, visit func(*Record)) error {
	for _, row := range rows {
		_, err := v.Records(row, WithoutText, func(r *Record) bool {
			if !r.Retraction {
				visit(r)
			}
			return false
		})
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// PlanErasure plans to destroy the events at some positions, and every other copy of them.
func (v *View) PlanErasure(ctx context.Context, positions Ranges) (*Plan, error) {
	if len(positions) > 0 && positions[len(positions)-1][1] > v.Position() {
		return nil, fmt.Errorf("%w: it ends at %d", ErrFuturePosition, v.Position())
	}
	p := v.newPlan(log.RemovalNote{})
	rows, err := v.RowsWith(positions)
	if err != nil {
		return nil, err
	}
	from, to := event.Forever, event.Time(0)
	err = v.eachEvent(ctx, rows, func(r *Record) {
		if positions.Contains(r.Position) {
			p.addTombstone(r)
			from = min(from, r.Newest().WholeMilli())
			to = max(to, r.Newest().Add(event.Millisecond))
		}
	})
	if err != nil {
		return nil, err
	}
	rows, err = v.RowsBetween(from, to)
	if err != nil {
		return nil, err
	}
	err = v.eachEvent(ctx, rows, func(r *Record) {
		if p.tombstones.has(&r.Subject, &r.Event) {
			p.take(r)
		}
	})
	p.Copies = p.Gone.Without(positions)
	p.note.Positions = p.Gone
	return p, err
}

// PlanErasureOfImport plans to destroy the events that an import stored, the names of its sources, its options and its rejections.
func (v *View) PlanErasureOfImport(ctx context.Context, importID int64) (*Plan, error) {
	var stored []Range
	var summary ImportSummary
	var exists, hasText bool
	err := log.EachHeader(v.store.reads, v.Rows(), func(e *log.Entry) error {
		if e.Import != importID || e.Kind == log.Retraction {
			return nil
		}
		exists = true
		hasText = hasText || e.Source != removedSource
		if e.Count > 0 {
			stored = append(stored, e.Positions())
		}
		note, err := e.ReadNote()
		summary.add(e, &note, v.Position())
		return err
	})
	if err != nil {
		return nil, v.store.recordDamage(err)
	}
	if !exists {
		return nil, fmt.Errorf("import %d: %w", importID, ErrNoImport)
	}
	p, err := v.PlanErasure(ctx, Union(stored))
	if err != nil {
		return nil, err
	}
	p.Repeats = summary.Duplicates
	if hasText {
		p.note.Import = importID
	}
	return p, nil
}

// Fate is what a pruning does with an event.
type Fate uint8

// The fates of an event.
const (
	Stays Fate = iota
	Goes
	// LeavesContact removes the event, and puts in its place one of the kind Heard, which gives the same feed a record at the same time.
	LeavesContact
)

// Pruning says which of the events before a time must stay, so that the answers about later time do.
type Pruning struct {
	Before    event.Time
	TasksOnly bool
	// FateOf is asked about each standing event that is undated, or is from before that time.
	FateOf func(*Record) Fate
	// Added are events that stand in for those that go. They become an import of their own.
	Added []SubjectEvent
}

// PlanPruning plans to drop old history. Withdrawn events go unasked.
func (v *View) PlanPruning(ctx context.Context, pruning *Pruning) (*Plan, error) {
	p := v.newPlan(log.RemovalNote{Before: pruning.Before, TasksOnly: pruning.TasksOnly})
	p.added = pruning.Added
	rows, err := v.RowsBetween(0, pruning.Before)
	if err != nil {
		return nil, err
	}
	err = v.eachEvent(ctx, rows, func(r *Record) {
		if r.Newest() >= pruning.Before || r.Kind.IsStatement() || pruning.TasksOnly && r.Kind.Family() != event.Tasks {
			return
		}
		isKnownToBeOld := r.At != 0 || r.RecordedAt < pruning.Before
		switch {
		case !v.Withdrawn(r.Position):
			p.prune(r, pruning.FateOf(r))
		case isKnownToBeOld:
			p.prune(r, Goes)
		}
	})
	return p, err
}

func (p *Plan) prune(r *Record, fate Fate) {
	switch {
	case r.Kind == event.Heard && fate != Goes:
		return
	case fate == Stays:
		p.Carried++
		return
	case fate == LeavesContact:
		p.heard = appendPosition(p.heard, r.Position)
		p.note.Heard++
	case r.At == 0 && mayRepeat(&r.Event): // the horizon cannot stop it
		p.addTombstone(r)
	}
	p.take(r)
}

// checkStillHolds fails if the store has changed since the plan was made, in a way that bears on it.
func (p *Plan) checkStillHolds(ctx context.Context, now *View) error {
	changed := !now.HasSameRemovals(p.view) || now.retractions != p.view.retractions
	err := now.eachEvent(ctx, slices.Collect(now.RowsFrom(p.view.Rows()+1)), func(r *Record) {
		changed = changed || p.tombstones.has(&r.Subject, &r.Event) || r.Import == p.note.Import
	})
	if err == nil && changed {
		return ErrPlanOutdated
	}
	return err
}
