package log

import (
	"bytes"
	"sync"

	"tidemark/eventstore/event"
	"tidemark/eventstore/internal/ranges"
	"tidemark/eventstore/internal/wire"
	"tidemark/internal/grow"
	"tidemark/internal/stencil"
)

// Event is an event as an entry holds it.
type Event struct {
	Subject event.Subject
	Line    int64
	Fact    event.Fact
	// Record is the text that it was read from.
	Record []byte
}

// eventOverhead is about the memory that an event takes besides its texts, with its place in a map.
const eventOverhead = 200

// Draft is an event that is yet to be packed.
type Draft struct {
	Subject      event.Subject
	Line         int64
	Fact, Record stencil.Text
}

// DraftsOf returns some stored events as drafts.
func DraftsOf(events []Event) []Draft {
	drafts := make([]Draft, len(events))
	for i, e := range events {
		drafts[i] = Draft{Subject: e.Subject, Line: e.Line, Fact: stencil.Plain(e.Fact), Record: stencil.Plain(e.Record)}
	}
	return drafts
}

// format2Marker begins the facts of format 2. Those of format 1 begin with their number of subjects, which is never 0.
const format2Marker = 0

// packer is the scratch memory of Pack, which is as large as a batch's text. It never leaves Pack.
type packer struct {
	facts, records, compressed []byte
	differ                     wire.Differ
}

var packers = sync.Pool{New: func() any { return new(packer) }}

// Pack sets the entry's blobs. If base is not nil, the entry's note must name it.
func (e *Entry) Pack(events []Draft, base *Base) {
	if len(events) == 0 {
		return
	}
	p := packers.Get().(*packer)
	defer packers.Put(p)
	p.encode(events, base)
	e.Facts = p.compress(p.facts)
	e.Records = p.compress(p.records)
}

func (p *packer) compress(data []byte) []byte {
	p.compressed = wire.Compress(p.compressed[:0], data)
	return bytes.Clone(p.compressed)
}

func (p *packer) encode(events []Draft, base *Base) {
	facts := wire.AppendNumber(p.facts[:0], format2Marker)
	records := p.records[:0]
	var subjects wire.SubjectWriter
	var line int64
	next := 0 // the event of the base that follows the last counterpart
	for i := range events {
		e := &events[i]
		facts = wire.AppendSigned(facts, e.Line-line)
		line = e.Line
		counterpart, found := base.counterpart(e, next)
		if !found {
			facts = wire.AppendNumber(facts, 0)
			facts = subjects.Append(facts, &e.Subject)
			facts = e.Fact.AppendTo(wire.AppendNumber(facts, e.Fact.Len()))
			facts = wire.AppendNumber(facts, e.Record.Len())
			records = e.Record.AppendTo(grow.Doubled(records, e.Record.Len()))
			continue
		}
		old := &base.events[counterpart]
		skipped := (counterpart - next + len(base.events)) % len(base.events)
		next = counterpart + 1
		facts = wire.AppendNumber(facts, skipped+1)
		facts = wire.AppendSized(facts, p.differ.Delta(old.Fact, e.Fact))
		records = wire.AppendSized(records, p.differ.Delta(old.Record, e.Record))
	}
	p.facts = facts
	p.records = records
}

// Detail says whether events are read with their records, which is most of the work.
type Detail bool

// The levels of detail.
const (
	WithText    Detail = true
	WithoutText Detail = false
)

// Unpack reverses Pack. base has the events of the entry's key row, in the same detail.
func (e *Entry) Unpack(base []Event, detail Detail) ([]Event, error) {
	return e.unpack(base, detail, nil)
}

// unpack takes only as Reader.Only describes it.
func (e *Entry) unpack(base []Event, detail Detail, only ranges.Set) ([]Event, error) {
	if len(e.Facts) == 0 || e.Kind == Removal {
		return nil, nil
	}
	facts, err := wire.Decompress(e.Facts)
	if err != nil || len(facts) == 0 {
		return nil, e.damage(unreadableEvents)
	}
	u := unpacker{facts: wire.NewReader(facts), detail: detail, first: e.Positions()[0], only: only}
	u.events = make([]Event, 0, min(max(e.Count, 0), int64(len(facts))))
	if detail == WithText {
		records, err := wire.Decompress(e.Records)
		if err != nil {
			return nil, e.damage(unreadableRecords)
		}
		u.records = wire.NewReader(records)
	}
	if facts[0] == format2Marker {
		u.readFormat2(base)
	} else {
		u.readFormat1()
	}
	switch {
	case u.facts.Err() != nil || int64(len(u.events)) != e.Count:
		return nil, e.damage(unreadableEvents)
	case u.records.Err() != nil:
		return nil, e.damage(unreadableRecords)
	}
	return u.events, nil
}

const (
	unreadableEvents  = "has unreadable events"
	unreadableRecords = "has unreadable records"
)

// unpacker reads the decompressed blobs of one entry. A fault is left in the reader that it was found in.
type unpacker struct {
	facts, records wire.Reader
	detail         Detail
	// first is the position of the first event.
	first  int64
	only   ranges.Set
	events []Event
	// patched is the memory of the facts and records that were stored as deltas.
	patched []byte
}

func (u *unpacker) readFormat1() {
	var reader wire.SubjectReader
	var subjects []event.Subject
	for n := u.facts.Number(); n > 0 && u.facts.More(); n-- {
		subjects = append(subjects, reader.Read(&u.facts))
	}
	var e Event
	for u.facts.More() {
		subject := u.facts.Number()
		if subject >= int64(len(subjects)) {
			u.facts.Fail()
			return
		}
		e.Subject = subjects[subject]
		e.Line += u.facts.Signed()
		e.Record = u.record(u.facts.Number())
		e.Fact = u.facts.Sized()
		u.events = append(u.events, e)
	}
}

func (u *unpacker) readFormat2(base []Event) {
	u.facts.Take(1) // the marker
	var subjects wire.SubjectReader
	var e Event
	var next int64
	for u.facts.More() {
		e.Line += u.facts.Signed()
		skipped := u.facts.Number() - 1
		switch {
		case skipped < 0:
			e.Subject = subjects.Read(&u.facts)
			e.Fact = u.facts.Sized()
			e.Record = u.record(u.facts.Number())
		case skipped < int64(len(base)):
			counterpart := (next + skipped) % int64(len(base))
			next = counterpart + 1
			u.readDeltas(&e, &base[counterpart])
		default:
			u.facts.Fail()
		}
		u.events = append(u.events, e)
	}
}

// readDeltas makes the next event from its counterpart. One that is not wanted gets neither fact nor record.
func (u *unpacker) readDeltas(e, old *Event) {
	e.Subject = old.Subject
	if u.only != nil && !u.only.Contains(u.first+int64(len(u.events))) {
		e.Fact = nil
		e.Record = nil
		u.facts.Sized()
		if u.detail == WithText {
			u.records.Sized()
		}
		return
	}
	e.Fact = u.patch(old.Fact, &u.facts)
	if u.detail == WithText {
		e.Record = u.patch(old.Record, &u.records)
	}
}

func (u *unpacker) record(length int64) []byte {
	if u.detail == WithoutText {
		return nil
	}
	return u.records.Take(length)
}

// patch applies the next delta of r to old.
func (u *unpacker) patch(old []byte, r *wire.Reader) []byte {
	if cap(u.patched)-len(u.patched) < len(old) {
		const largestChunk = 32 << 10
		chunk := min(largestChunk, 4*max(len(old), cap(u.patched)))
		u.patched = make([]byte, 0, chunk+len(old))
	}
	from := len(u.patched)
	var err error
	u.patched, err = wire.AppendPatched(u.patched, old, r.Sized())
	if err != nil {
		r.Fail()
	}
	return u.patched[from:]
}
