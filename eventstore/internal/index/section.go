package index

import (
	"bytes"
	"slices"

	"tidemark/eventstore/event"
	"tidemark/eventstore/internal/ranges"
	"tidemark/eventstore/internal/wire"
	"tidemark/internal/stencil"
)

// Entry is one event of a stream or, in a shard of contacts, a run of events that give the same contact.
type Entry struct {
	Positions ranges.Range
	Import    int64
	// Milli is the time by which it is found, in Unix milliseconds.
	Milli int64
	// Payload is the event's fact, or the contact.
	Payload []byte
}

// Bounds are the times, in Unix milliseconds, and the positions within which some entries lie.
type Bounds struct {
	Millis, Positions ranges.Range
}

// Everything bounds all entries.
var Everything = Bounds{Millis: ranges.Range{0, 1 << 62}, Positions: ranges.Range{0, 1 << 62}}

// Overlaps reports whether an entry could lie within both bounds.
func (b Bounds) Overlaps(other Bounds) bool {
	return b.Millis.Overlaps(other.Millis) && b.Positions.Overlaps(other.Positions)
}

// Covers reports whether every entry that overlaps other also overlaps b.
func (b Bounds) Covers(other Bounds) bool {
	return b.Millis.Covers(other.Millis) && b.Positions.Covers(other.Positions)
}

func (e *Entry) bounds() Bounds { return Bounds{ranges.Range{e.Milli, e.Milli}, e.Positions} }

// extend makes b cover an entry too. The zero Bounds cover none, since positions begin at 1.
func (b *Bounds) extend(e *Entry) {
	if b.Positions[0] == 0 {
		*b = e.bounds()
		return
	}
	b.Millis = b.Millis.Hull(ranges.Range{e.Milli, e.Milli})
	b.Positions = b.Positions.Hull(e.Positions)
}

// Section is the entries that one segment has of one stream, in the order of their positions.
//
// Each entry is stored as its difference from the one before. A long payload is a delta from one of the last few,
// which are held in slots, since a pool's polls come in several forms that alternate. The facts of tasks are packed instead.
type Section struct {
	// Stream is the index of the stream in its shard's directory.
	Stream int
	Count  int

	// bounds are those of its segment.
	bounds  Bounds
	body    []byte
	ofTasks bool
}

const (
	// The low bits of an entry's first number say which optional numbers follow.
	hasImport = 1 << 0
	hasRun    = 1 << 1
	flagBits  = 2

	// The low bits of a payload's length name its slot, from 1. With 0, the payload is stored as it is.
	slots    = 3
	slotBits = 2
	// minDelta is the length from which a payload is worth storing as a delta.
	minDelta = 40
)

// entryEncoder encodes the entries of one Section.
type entryEncoder struct {
	position, importID, milli int64
	recent                    *[slots]stencil.Text
	// tasks is nil unless the section is of tasks.
	tasks *taskPayloads
}

func newEntryEncoder(shard Shard) entryEncoder {
	if shard.holdsTasks() {
		return entryEncoder{tasks: new(taskPayloads)}
	}
	return entryEncoder{}
}

// append appends the section's next entry to body. Its payload is given apart.
func (w *entryEncoder) append(body []byte, e *Entry, payload stencil.Text, differ *wire.Differ) []byte {
	header := (e.Positions[0] - w.position) << flagBits
	if e.Import != w.importID {
		header |= hasImport
	}
	if e.Positions[1] != e.Positions[0] {
		header |= hasRun
	}
	body = wire.AppendNumber(body, header)
	if header&hasImport != 0 {
		body = wire.AppendSigned(body, e.Import-w.importID)
	}
	if header&hasRun != 0 {
		body = wire.AppendNumber(body, e.Positions[1]-e.Positions[0])
	}
	body = wire.AppendSigned(body, e.Milli-w.milli)

	stored, slot := payload.Own, 0
	if w.tasks != nil {
		stored = w.tasks.pack(payload.Own)
	} else if payload.Len() >= minDelta || payload.Stencil != nil {
		stored, slot = w.deltaTo(payload, differ)
	}
	body = wire.AppendNumber(body, len(stored)<<slotBits|slot)
	w.position = e.Positions[1]
	w.importID = e.Import
	w.milli = e.Milli
	return append(body, stored...)
}

// deltaTo returns the delta from the recent payload that is nearest in length, and puts payload in its slot.
// A payload that is unlike all of them takes an empty slot, if there is one.
func (w *entryEncoder) deltaTo(payload stencil.Text, differ *wire.Differ) (delta []byte, slot int) {
	if w.recent == nil {
		w.recent = new([slots]stencil.Text)
	}
	distance := func(old stencil.Text) int {
		if old.Len() == 0 {
			return payload.Len() / 4
		}
		return max(old.Len()-payload.Len(), payload.Len()-old.Len())
	}
	for i := 1; i < slots; i++ {
		if distance(w.recent[i]) < distance(w.recent[slot]) {
			slot = i
		}
	}
	recent := &w.recent[slot]
	delta = differ.Delta(*recent, payload)
	recent.Own = append(recent.Own[:0], payload.Own...)
	recent.Stencil = payload.Stencil
	return delta, slot + 1
}

// recentPayloads are the slots of a section that is being read.
type recentPayloads struct {
	slots   [slots][]byte
	scratch []byte
}

// patch reverses deltaTo.
func (r *recentPayloads) patch(delta []byte, slot int) ([]byte, error) {
	payload, err := wire.AppendPatched(r.scratch[:0], r.slots[slot-1], delta)
	r.scratch = r.slots[slot-1]
	r.slots[slot-1] = payload
	return payload, err
}

// Within reports whether all of the section's entries have times within b.
func (s *Section) Within(b Bounds) bool { return b.Millis.Covers(s.bounds.Millis) }

// CloneSections returns copies that do not keep the rest of their segments in memory.
func CloneSections(sections []Section) []Section {
	clones := slices.Clone(sections)
	for i := range clones {
		clones[i].body = bytes.Clone(clones[i].body)
	}
	return clones
}

// Each visits the entries that overlap b. An entry and its payload are valid only until visit returns.
func (s *Section) Each(b Bounds, visit func(*Entry) error) error {
	if s.ofTasks {
		return s.eachTaskFact(b, visit)
	}
	return s.each(b, nil, visit)
}

// each leaves the facts of tasks packed, and gives them to tasks.
func (s *Section) each(b Bounds, tasks *event.TaskUnpacker, visit func(*Entry) error) error {
	if !s.bounds.Overlaps(b) {
		return nil
	}
	r := wire.NewReader(s.body)
	var recent recentPayloads
	var e Entry
	for r.More() {
		header := r.Number()
		first := e.Positions[1] + header>>flagBits
		e.Positions = ranges.Range{first, first}
		if header&hasImport != 0 {
			e.Import += r.Signed()
		}
		if header&hasRun != 0 {
			e.Positions[1] += r.Number()
		}
		e.Milli += r.Signed()

		length := r.Number()
		e.Payload = r.Take(length >> slotBits)
		slot := int(length & (1<<slotBits - 1))
		var err error
		if tasks != nil {
			err = tasks.Next(e.Payload)
		} else if slot != 0 {
			e.Payload, err = recent.patch(e.Payload, slot)
		}
		if err != nil || r.Err() != nil {
			return ErrDamaged
		}
		if !b.Overlaps(e.bounds()) {
			continue
		}
		if err := visit(&e); err != nil {
			return err
		}
	}
	return nil
}
