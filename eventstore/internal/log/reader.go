package log

import (
	"errors"
	"fmt"
	"sync"

	"tidemark/eventstore/internal/ranges"
	"tidemark/eventstore/internal/sqlite"
)

// Reader reads many rows, and each key row that they rest on only once. It is safe for concurrent use.
// It must not outlast a removal, which changes key rows.
type Reader struct {
	DB     sqlite.Querier
	Detail Detail
	// Only, if not nil, has the positions that are wanted. An event at any other may seem removed.
	Only ranges.Set

	mu       sync.Mutex
	keyRows  map[int64][]Event
	keyBytes int
}

// maxKeyBytes bounds the key rows that a Reader holds.
const maxKeyBytes = 4 << 20

// Read returns row seq. The error is a Damage if the row, or the key row that it rests on, is missing or not as it was written.
func (r *Reader) Read(seq int64) (*Row, error) {
	e, err := ReadEntry(r.DB, seq)
	if err != nil {
		return nil, err
	}
	note, err := e.ReadNote()
	if err != nil {
		return nil, err
	}
	var base []Event
	if note.Base != 0 {
		base, err = r.keyRow(note.Base)
	}
	if errors.As(err, new(*Damage)) {
		return nil, e.damage(fmt.Sprintf("rests on the damaged row %d", note.Base))
	}
	if err != nil {
		return nil, err
	}
	events, err := e.unpack(base, r.Detail, r.Only)
	return &Row{*e, events}, err
}

func (r *Reader) keyRow(seq int64) ([]Event, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	events, isHeld := r.keyRows[seq]
	if isHeld {
		return events, nil
	}
	events, err := readKeyRow(r.DB, seq, r.Detail)
	if err != nil {
		return nil, err
	}
	if r.keyRows == nil || r.keyBytes > maxKeyBytes {
		r.keyRows = map[int64][]Event{}
		r.keyBytes = 0
	}
	r.keyRows[seq] = events
	for i := range events {
		r.keyBytes += eventOverhead + len(events[i].Fact) + len(events[i].Record)
	}
	return events, nil
}
