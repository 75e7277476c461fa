package dedup

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"tidemark/eventstore/event"
	"tidemark/eventstore/internal/index"
	"tidemark/eventstore/internal/log"
	"tidemark/eventstore/internal/sqlite"
	"tidemark/internal/stencil"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestRepeatsAreFoundWhateverWasDropped(t *testing.T) {
	for seed := range uint64(8) {
		path := filepath.Join(t.TempDir(), "index.db")
		must(t, os.WriteFile(path, nil, 0o600))
		db := sqlite.Connect(path, "", 1)
		_, err := db.Exec("PRAGMA synchronous = OFF; " + log.Schema + index.Schema)
		must(t, err)

		random := rand.New(rand.NewPCG(seed, 1))
		subject := event.Subject{System: event.Batch, Pool: "web"}
		deduper := New(db, 0, nil)
		stored := map[event.Event]int64{}
		var head log.Head
		var clock int
		for commit := range 30 {
			var events []log.Draft
			var placements []index.Placement
			for range 100 {
				// Many events share a time. They come nearly in order at first, and later also from far back.
				clock += random.IntN(2)
				late := random.IntN(3)
				if commit > 2*int(seed) && random.IntN(20) == 0 {
					late = random.IntN(clock + 1)
				}
				at := event.Time(event.Day).Add(event.Duration(clock-late) * event.Hour)
				e := event.Event{Kind: event.ResizeStart, At: at, Target: event.Size{Total: event.CountOf(random.Int64N(3))}}
				fact := event.Encode(nil, &e)
				placement := index.Place(&subject, &e)
				must(t, deduper.Prepare(&placement))
				position := head.Position + int64(len(events)) + 1
				original := deduper.Admit(&placement, KeyOf(placement.FoldedHash, fact), position)
				if original != stored[e] {
					t.Fatalf("seed %d: the event at %v repeats position %d, want %d", seed, at, original, stored[e])
				}
				if original == 0 {
					stored[e] = position
					events = append(events, log.Draft{Subject: subject, Fact: stencil.Plain(fact)})
					placements = append(placements, placement)
				}
			}
			batch := index.NewBatch()
			batch.AddRow(head.Extend(log.Events, 1, int64(len(events))), events, placements)
			tx, err := db.Begin()
			must(t, err)
			must(t, batch.Write(tx, head))
			must(t, tx.Commit())

			before := deduper.keys
			deduper.dropUpTo(head.Position - random.Int64N(10))
			if commit == 0 && deduper.keys == before {
				t.Errorf("seed %d: no key was dropped", seed)
			}
		}
		must(t, db.Close())
	}
}
