package eventstore

import (
	"context"
	"slices"

	"tidemark/eventstore/event"
	"tidemark/eventstore/internal/log"
	"tidemark/eventstore/internal/ranges"
	"tidemark/internal/codec"
)

// LoadedFiles is what came of one file, or of several in a row that only make sense together.
type LoadedFiles struct {
	// First identifies the first file as it was read, and Rest the More files after it.
	First, Rest uint64
	More        int64
	// Import read them. It is 0 if they gave nothing to store.
	Import                      int64
	Events, Skipped, PassedOver int64
	// Incomplete says that they had a rejected record or a partial reply.
	Incomplete bool
	Positions  []Range
}

// FileMemory is what the store keeps of the files that were loaded in one way. It only saves time and room: what it lacks is read again.
//
// A load's files are one Derived, dated after the last change to any of them. So a file that is newer costs no read of them.
// Find and Add are each for one goroutine at a time.
type FileMemory struct {
	store  *Store
	series string
	// known has all that is dated from readFrom on.
	known    map[uint64]*LoadedFiles
	readFrom event.Time
	// retracted is nil until it is needed.
	retracted map[int64]bool

	added []byte
}

// FileMemory returns that of the way of loading which has the given name.
func (s *Store) FileMemory(name string) *FileMemory {
	return &FileMemory{store: s, series: "files/1/" + name, known: map[uint64]*LoadedFiles{}, readFrom: event.Forever}
}

// Find returns the loaded files that begin with one which last changed at the given time. It returns nil if there are none,
// or if the import that read them was retracted.
func (m *FileMemory) Find(first uint64, changed event.Time) *LoadedFiles {
	if changed < m.readFrom {
		m.readBackTo(changed)
	}
	files := m.known[first]
	if files == nil || m.isRetracted(files.Import) {
		return nil
	}
	return files
}

func (m *FileMemory) readBackTo(from event.Time) {
	loads, _ := m.store.readDerived("series = ? AND at >= ? AND at < ? ORDER BY at", m.series, int64(from), int64(m.readFrom))
	m.readFrom = from
	for _, load := range slices.Backward(loads) {
		_ = codec.Decode(load.Body, m.readLoad) // files that are not known are read once more
	}
}

func (m *FileMemory) readLoad(c *codec.Codec) {
	for c.More() {
		files := new(LoadedFiles)
		files.describe(c)
		if !c.Failed() && m.known[files.First] == nil {
			m.known[files.First] = files
		}
	}
}

// isRetracted is true in doubt.
func (m *FileMemory) isRetracted(importID int64) bool {
	if m.retracted == nil {
		head, err := log.ReadHead(m.store.reads)
		if err != nil {
			return true
		}
		rows, err := log.Retractions(m.store.reads, head.Position)
		if err != nil {
			return true
		}
		m.retracted = map[int64]bool{}
		for i := range rows {
			m.retracted[rows[i].Import] = true
		}
	}
	return m.retracted[importID]
}

// Add notes files whose rows are committed, for Save.
func (m *FileMemory) Add(files *LoadedFiles) {
	files.Positions = ranges.Union(files.Positions)
	m.added = codec.Append(m.added, files.describe)
}

// Save stores the files that were added. changed is the last change to any of them.
func (m *FileMemory) Save(ctx context.Context, changed event.Time) error {
	if len(m.added) == 0 {
		return nil
	}
	load := Derived{Series: m.series, At: max(changed, event.Now()), Body: m.added}
	return m.store.UpdateDerived(ctx, &DerivedUpdate{Put: []Derived{load}})
}

func (f *LoadedFiles) describe(c *codec.Codec) {
	codec.Int(c, &f.First)
	codec.Int(c, &f.Rest)
	for _, n := range []*int64{&f.More, &f.Import, &f.Events, &f.Skipped, &f.PassedOver} {
		codec.Int(c, n)
	}
	codec.Bool(c, &f.Incomplete)
	describeRanges(c, &f.Positions, 0)
}
