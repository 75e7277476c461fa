package projections

import (
	"slices"
	"sync/atomic"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/projections/fleet"
	"tidemark/projections/history"
)

// A row of Events or Nodes follows from its own event, but for the labels that it takes from its pool: the fullest account,
// the spelling of the name and, for a reading that gives none, the priority.

// RelabelledSince reports whether an event that both views have may have other labels in v than in the earlier one.
func (v *View) RelabelledSince(earlier *View) (bool, error) {
	var relabelled atomic.Bool
	err := earlier.Log.EachShard(func(_ eventstore.Shard, streams []eventstore.Stream) error {
		for i := 0; i < len(streams) && !relabelled.Load(); i++ {
			before, err := labelsOf(earlier.fleet, streams[i].Subject)
			if err != nil {
				return err
			}
			now, err := labelsOf(v.fleet, streams[i].Subject)
			if err != nil {
				return err
			}
			if now.Subject != before.Subject || !slices.Equal(now.priorities, before.priorities) {
				relabelled.Store(true)
			}
		}
		return nil
	})
	return relabelled.Load(), err
}

type labels struct {
	event.Subject
	priorities []priorityChange
}

type priorityChange struct {
	at event.Time
	to event.Priority
}

func labelsOf(f *fleet.Fleet, subject event.Subject) (labels, error) {
	own, err := lookUpOwner(f, subject)
	if err != nil {
		return labels{}, err
	}
	found := labels{Subject: own.subject(subject.System)}
	if !subject.System.Traits().HasOnePriority || !own.pool.Holds(subject) {
		return found, nil
	}
	folded, err := f.Fold(own.pool, fleet.Need{Depth: history.Sizes, To: event.Forever})
	if err != nil {
		return labels{}, err
	}
	var current event.Priority
	for i := range folded.Points {
		point := &folded.Points[i]
		priority := folded.Definitions[point.Definition].Priority
		if priority != current {
			current = priority
			found.priorities = append(found.priorities, priorityChange{at: point.At, to: priority})
		}
	}
	return found, nil
}
