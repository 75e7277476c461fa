package eventstore

import (
	"context"
	"database/sql"
	"errors"
	"slices"

	"tidemark/eventstore/internal/index"
	"tidemark/eventstore/internal/log"
)

// ErrPlanOutdated reports a removal that was not made, since the store has changed in a way that bears on its plan.
var ErrPlanOutdated = errors.New("nothing was removed, since the store has changed meanwhile: try again")

// QuotingOffsets begins the names of offsets that hold text from events. An erasure drops them.
const QuotingOffsets = "alerts "

// Remove carries a plan out in one transaction, and then takes what it removed out of the store's files.
// If only the second part fails, the error is an ErrNotScrubbed. A log that is damaged is left as it is.
func (s *Store) Remove(ctx context.Context, plan *Plan, reason string) (done Removal, err error) {
	err = s.exclusively(ctx, func() error {
		done, err = s.removeLocked(ctx, plan, reason)
		if err != nil {
			return s.recordDamage(err)
		}
		return s.scrub()
	})
	return done, err
}

func (s *Store) removeLocked(ctx context.Context, plan *Plan, reason string) (done Removal, err error) {
	if err := s.ensureIndex(s.rebuildLocked); err != nil {
		return done, err
	}
	now, err := s.Present(nil)
	if err != nil {
		return done, err
	}
	if err := plan.checkStillHolds(ctx, now); err != nil {
		return done, err
	}
	lastImport, err := log.LastImport(s.reads)
	if err != nil {
		return done, err
	}
	err = s.transact(func(tx *sql.Tx) error {
		w := &rewriter{plan: plan, old: s.reads, tx: tx, changed: map[int64]bool{}}
		err := log.AllowRewrites(tx, func() error { return s.reindex(ctx, tx, w.rewrite) })
		if err != nil {
			return err
		}
		note := &log.Note{Reason: reason, Removal: new(plan.note)}
		note.Removal.Tombstones = len(plan.tombstones.millis)
		note.Removal.Previous = now.lastRemoval
		note.Removal.Rewritten = w.rewritten.Root(w.rewritten.Size())
		g := plan.rows(&admitted{head: now.head, lastImport: lastImport}, note)
		done = removalOf(g.entries[len(g.entries)-1], note)
		if plan.note.Before == 0 {
			err = dropOffsetsAt(tx, QuotingOffsets)
		}
		return errors.Join(err, g.write(tx), s.markFormat(tx), markUnscrubbed(tx))
	})
	return done, err
}

// pruningOrigin is that of the import which holds the events that a pruning adds.
const pruningOrigin = "prune"

// rows returns what the removal appends to the log: the events that it adds, and then its own row.
func (p *Plan) rows(state *admitted, note *log.Note) *group {
	const eventsPerRow = 64
	g := &group{index: index.NewBatch()}
	writer := &ImportWriter{Origin: pruningOrigin}
	for added := range slices.Chunk(p.added, eventsPerRow) {
		if writer.id == 0 {
			g.entries = append(g.entries, state.openImport(writer))
		}
		b := NewBatch(pruningOrigin)
		for i := range added {
			b.Add(&added[i].Subject, &added[i].Event, nil, 0)
		}
		e := state.head.Extend(log.Events, writer.id, int64(b.Len()))
		g.index.AddRow(e, b.events, b.placements)
		b.seal(e, &log.Note{}, nil)
		g.entries = append(g.entries, e)
	}
	e := state.head.Extend(log.Removal, 0, 1)
	e.Note = note.String()
	e.Facts = p.tombstones.encode()
	e.Seal()
	g.entries = append(g.entries, e)
	g.end = state.head
	return g
}
