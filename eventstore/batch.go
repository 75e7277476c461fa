package eventstore

import (
	"sync"

	"tidemark/eventstore/event"
	"tidemark/eventstore/internal/dedup"
	"tidemark/eventstore/internal/index"
	"tidemark/eventstore/internal/log"
	"tidemark/internal/grow"
	"tidemark/internal/stencil"
)

// Batch collects the events of one stretch of one source. It becomes one row of the log.
// Many can be filled in parallel, but each by one goroutine.
type Batch struct {
	// Source names the file or stream.
	Source string
	// Skipped and Rejected count the records that gave no event, and Rejections explains some.
	Skipped, Rejected int64
	Rejections        []Rejection
	// Offsets are committed with the events, so that a live source resumes exactly after them.
	Offsets []SourceOffset
	// Release, if set, may be called once the records are no longer needed.
	Release func()
	// RepeatsAreHeld says that the row need not list the batch's repeats, since the caller will put them in a Hold.
	RepeatsAreHeld bool

	// held is nil unless the batch is the row of a Hold.
	held *log.Note

	*batchEvents
}

// Rejection says where and why a record could not be read.
type Rejection = log.Rejection

// batchEvents has an element in each of its first three slices for every event. It is reused once its batch is packed.
type batchEvents struct {
	events     []log.Draft
	placements []index.Placement
	keys       []dedup.Key
	// facts is the memory of the events' facts, and scratch has room for a whole one.
	facts, scratch []byte
	// series, unless it is 0, is the series of polls that the first event belongs to.
	series int64
}

var spareEvents = sync.Pool{New: func() any { return new(batchEvents) }}

// NewBatch returns an empty batch.
func NewBatch(source string) *Batch {
	return &Batch{Source: source, batchEvents: spareEvents.Get().(*batchEvents)}
}

// Add adds an event, and the record that it was read from, which must not change until Release is called.
func (b *Batch) Add(subject *event.Subject, e *event.Event, record []byte, line int64) {
	b.AddStenciled(subject, e, nil, stencil.Plain(record), line)
}

// AddStenciled is Add for an event that may share stencils with others. If ofFact is not nil, the event must fit it.
func (b *Batch) AddStenciled(subject *event.Subject, e *event.Event, ofFact *stencil.Stencil, record stencil.Text, line int64) {
	if b.Len() == 0 {
		b.series = seriesOf(subject, e)
	}
	from := len(b.facts)
	if ofFact == nil {
		b.facts = event.Encode(b.facts, e)
	} else {
		b.facts = event.AppendBlanks(b.facts, e)
	}
	fact := stencil.Text{Own: b.facts[from:], Stencil: ofFact}
	placement := index.Place(subject, e)

	var key dedup.Key
	if mayRepeat(e) {
		key = dedup.KeyOf(placement.FoldedHash, fact.Whole(&b.scratch))
	}
	b.events = append(grow.Doubled(b.events, 1), log.Draft{Subject: *subject, Line: line, Fact: fact, Record: record})
	b.placements = append(grow.Doubled(b.placements, 1), placement)
	b.keys = append(grow.Doubled(b.keys, 1), key)
}

// mayRepeat is false for an undated start of a resize with no token, since nothing shows that it repeats another.
func mayRepeat(e *event.Event) bool {
	return e.At != 0 || e.Kind != event.ResizeStart || e.Extra != nil && e.Extra.Token != ""
}

// Empty reports whether appending the batch would record nothing.
func (b *Batch) Empty() bool {
	return b.Len() == 0 && b.Skipped == 0 && b.Rejected == 0 && len(b.Offsets) == 0
}

// Len returns the number of events in the batch.
func (b *Batch) Len() int { return len(b.events) }

// prepare has the deduper read what dropRepeats needs.
func (b *Batch) prepare(deduper *dedup.Deduper) error {
	for i := range b.placements {
		if b.keys[i] == (dedup.Key{}) {
			continue
		}
		if err := deduper.Prepare(&b.placements[i]); err != nil {
			return err
		}
	}
	return nil
}

// dropRepeats takes out the events that are already stored, and lists them in note. The others get the positions after end.
// It also takes out, and counts, those that the barrier stops.
func (b *Batch) dropRepeats(deduper *dedup.Deduper, barrier *barrier, end int64, note *log.Note) (stopped int64) {
	kept := 0
	for i := range b.events {
		if barrier.stops(&b.events[i], &b.placements[i]) {
			note.Duplicates++
			stopped++
			continue
		}
		original := deduper.Admit(&b.placements[i], b.keys[i], end+1)
		if original != 0 {
			note.AddRepeat(end, original)
			continue
		}
		if kept != i {
			b.events[kept] = b.events[i]
			b.placements[kept] = b.placements[i]
		}
		kept++
		end++
	}
	clear(b.events[kept:])
	b.events = b.events[:kept]
	b.placements = b.placements[:kept]
	return stopped
}

// newestOf returns the latest time in some events, statements aside.
func newestOf(placements []index.Placement) (newest event.Time) {
	for i := range placements {
		if !placements[i].Shard.HoldsStatements() {
			newest = max(newest, placements[i].Newest)
		}
	}
	return newest
}

// seal fills in the batch's entry, and ends the batch's life. base may be nil.
func (b *Batch) seal(e *log.Entry, note *log.Note, base *log.Base) {
	if base != nil {
		note.Base = base.Seq
	}
	e.Source = b.Source
	e.Note = note.String()
	e.Newest = newestOf(b.placements)
	e.Pack(b.events, base)
	e.Seal()

	if b.Release != nil {
		b.Release()
	}
	const fewEvents = 256
	if grow.IsOversized(b.keys, fewEvents) { // the keys still count the repeats
		return
	}
	clear(b.events)
	*b.batchEvents = batchEvents{
		events: b.events[:0], placements: b.placements[:0], keys: b.keys[:0], facts: b.facts[:0], scratch: b.scratch,
	}
	spareEvents.Put(b.batchEvents)
}
