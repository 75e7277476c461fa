package lake

import (
	"context"
	"errors"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/projections"
)

// changes says where the tables may differ from the last export. With the zero value, they may anywhere.
type changes struct {
	// events has the months of the events that were added or withdrawn.
	events monthSet
	// tasks also has the months in which those events' tasks began, and the one in which the clock stood.
	tasks monthSet
	// histories is the first month in which the resizes or the sizes may differ.
	histories event.Time
}

func (e *export) findChanges(ctx context.Context) (changes, error) {
	earlier, err := e.exportedView()
	if earlier == nil {
		return changes{}, err
	}
	relabelled, err := e.view.RelabelledSince(earlier)
	if err != nil || relabelled {
		return changes{}, err
	}
	times, err := e.view.Log.ChangedTimes(e.old.Position)
	if err != nil {
		return changes{}, err
	}
	clock, err := earlier.Log.Newest()
	if err != nil {
		return changes{}, err
	}
	var months monthFinder
	found := changes{events: monthSet{}, tasks: monthSet{months.monthOf(clock): true}}
	changedFrom := event.Forever
	for _, t := range times {
		changedFrom = min(changedFrom, t.Newest)
		found.events[months.monthOf(t.Newest)] = true
		found.tasks[months.monthOf(t.Newest)] = true
		for at := t.Began; at != 0 && at < t.At; at = months.last.Until {
			found.tasks[months.monthOf(at)] = true
		}
	}
	if changedFrom == undated {
		return found, nil
	}
	first, err := e.view.FirstChange(ctx, earlier, min(changedFrom, clock))
	found.histories = months.monthOf(first)
	return found, err
}

// exportedView returns the view that the lake's files show, or nil if they may show anything else.
// They may be of a backup of the store that has since taken other events.
func (e *export) exportedView() (*projections.View, error) {
	if !e.followsOld() {
		return nil, nil
	}
	view, err := e.view.AtAnchor(projections.Anchor{Rows: e.old.Checkpoint.Size, Position: e.old.Position})
	if errors.Is(err, eventstore.ErrFuturePosition) {
		return nil, nil
	}
	if err != nil || view.Log.PrecedesRemoval() {
		return nil, err
	}
	view.Now = view.Log.RecordedAt()
	checkpoint, err := view.Log.Checkpoint()
	if err != nil || checkpoint != e.old.Checkpoint {
		return nil, err
	}
	return view, nil
}
