package eventstore

import (
	"cmp"
	"slices"

	"tidemark/eventstore/event"
	"tidemark/eventstore/internal/log"
	"tidemark/eventstore/internal/ranges"
)

// arrival is when an event came: as the rank-th of all repeats, or with rank 0 as a new one, at or just after a position.
type arrival struct {
	position, rank, importID int64
}

// SortByArrival puts events in the order, and gives them the imports, that they would have
// in a store that never had the view's retracted imports.
func (v *View) SortByArrival(events []event.Event) error {
	moved, err := v.moved()
	if err != nil {
		return err
	}
	arrivalOf := func(e *event.Event) arrival {
		return cmp.Or(moved[e.Position], arrival{position: e.Position, importID: e.Import})
	}
	for i := range events {
		events[i].Import = arrivalOf(&events[i]).importID
	}
	slices.SortFunc(events, func(a, b event.Event) int {
		x, y := arrivalOf(&a), arrivalOf(&b)
		return cmp.Or(cmp.Compare(x.position, y.position), cmp.Compare(x.rank, y.rank))
	})
	return nil
}

// findMoved returns, for each event that stands only because an import repeated it, the first such repeat.
func (v *View) findMoved() (map[int64]arrival, error) {
	if v.retractions == 0 {
		return nil, nil
	}
	all, err := v.claims()
	if err != nil {
		return nil, err
	}
	repeats := all.repeats
	// What a load holds without reading it counts as the first that it brought.
	for row, held := range all.standingHolds(func(int64) bool { return true }) {
		for _, r := range held {
			repeats = append(repeats, repeatClaim{row, log.RepeatRun{all.importOf(row).beganAt, r[0], r[1]}})
		}
	}
	slices.SortStableFunc(repeats, func(a, b repeatClaim) int {
		return cmp.Or(cmp.Compare(a.After(), b.After()), cmp.Compare(a.importID, b.importID))
	})

	orphans := ranges.Union(all.retracted).Without(v.withdrawn)
	moved := map[int64]arrival{}
	var rank int64
	for _, r := range repeats {
		if !all.stands(r.claimRow) || !orphans.Overlaps(r.Positions()) {
			continue
		}
		for position := r.Positions()[0]; position <= r.Positions()[1]; position++ {
			_, met := moved[position]
			if !met && orphans.Contains(position) {
				rank++
				moved[position] = arrival{r.After(), rank, r.importID}
			}
		}
	}
	return moved, nil
}
