package eventstore

import (
	"cmp"
	"slices"

	"tidemark/eventstore/event"
)

// repeatRun says that, after the event at position [0], a batch had the events at positions [1] to [2] again, in that order.
type repeatRun [3]int64

func (r repeatRun) positions() Range { return Range{r[1], r[2]} }

// appendRepeat notes that the event at a position came again while the log ended at after.
func appendRepeat(runs []repeatRun, after, position int64) []repeatRun {
	if n := len(runs); n > 0 && runs[n-1][0] == after && runs[n-1][2] == position-1 {
		runs[n-1][2] = position
		return runs
	}
	return append(runs, repeatRun{after, position, position})
}

// repeatsOf returns a row's repeats. Format 1 did not keep their order, so there they follow the row's own events.
func repeatsOf(e *entry, n *note) []repeatRun {
	runs := n.Repeated
	for _, r := range n.Repeats {
		runs = append(runs, repeatRun{e.position, r[0], r[1]})
	}
	return runs
}

// arrival is when an event came: as the rank-th of all repeats, or with rank 0 as a new one, at or just after a position.
type arrival struct {
	position, rank, importID int64
}

// SortByArrival puts events in the order, and gives them the imports, that they would have
// in a store that never had the view's retracted loads.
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

// findMoved returns, for each event that stands only because a load repeated it, the first such repeat.
func (v *View) findMoved() (map[int64]arrival, error) {
	if v.retractions == 0 {
		return nil, nil
	}
	type repeat struct {
		repeatRun
		row, importID int64
	}
	var (
		repeats   []repeat
		retracted []Range
		stored    = map[int64][]Range{}
		// retractedAt has the row of each import's last retraction.
		retractedAt = map[int64]int64{}
	)
	err := v.eachHeader(func(e *entry) error {
		if e.kind == retractionEntry {
			retracted = append(retracted, stored[e.importID]...)
			retractedAt[e.importID] = e.seq
			return nil
		}
		if e.count > 0 {
			stored[e.importID] = append(stored[e.importID], e.positions())
		}
		n, err := e.readNote()
		for _, run := range repeatsOf(e, &n) {
			repeats = append(repeats, repeat{run, e.seq, e.importID})
		}
		return err
	})
	if err != nil {
		return nil, v.store.recordDamage(err)
	}

	orphans := union(retracted).without(v.withdrawn)
	moved := map[int64]arrival{}
	var rank int64
	for _, r := range repeats {
		if r.row < retractedAt[r.importID] || !orphans.Overlaps(r.positions()) {
			continue
		}
		for position := r.positions()[0]; position <= r.positions()[1]; position++ {
			if _, met := moved[position]; !met && orphans.Contains(position) {
				rank++
				moved[position] = arrival{r.repeatRun[0], rank, r.importID}
			}
		}
	}
	return moved, nil
}
