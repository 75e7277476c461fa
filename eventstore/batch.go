package eventstore

import (
	"sync"

	"tidemark/eventstore/event"
	"tidemark/internal/grow"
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

	*buffers
}

// Rejection says where and why a record could not be read.
type Rejection struct {
	Line  int64  `json:"line,omitempty"`
	Cause string `json:"cause"`
}

// SourceOffset is how far a live source has been read, in the source's own terms.
type SourceOffset struct {
	Source, Offset string
}

// buffers are the part of a batch that is worth reusing.
type buffers struct {
	subjects subjectTable
	items    []item
	facts    []byte
	records  [][]byte
}

type item struct {
	key              key
	newest           event.Time
	contact          event.Contact
	milli, line      int64
	subject          int32
	factFrom, factTo int32
	shard            uint16
	// always marks an undated start with no token: nothing shows that it repeats another.
	always bool
	// late marks an event that is not newer than all of its shard.
	late bool
	// repeat marks an event that the log already has.
	repeat bool
}

var bufferPool = sync.Pool{New: func() any { return new(buffers) }}

// NewBatch returns an empty batch.
func NewBatch(source string) *Batch {
	b := &Batch{Source: source, buffers: bufferPool.Get().(*buffers)}
	b.subjects.reset() // only now, since that brings its table into the cache
	return b
}

// Add adds an event, and the record that it was read from, which must not change until Release is called.
func (b *Batch) Add(subject *event.Subject, e *event.Event, record []byte, line int64) {
	number, _ := b.subjects.add(subject, scopeOf(subject).id())
	from := len(b.facts)
	b.facts = event.Encode(b.facts, e)
	b.items = append(grow.Doubled(b.items, 1), item{})
	it := &b.items[len(b.items)-1]
	it.key, it.subject, it.shard = keyOf(b.subjects.subjects[number].folded, b.facts[from:]), number, uint16(b.subjects.subjects[number].shard)
	it.newest, it.milli, it.line = e.Newest(), e.At.Milli(), line
	it.contact = e.Contact()
	it.factFrom, it.factTo = int32(from), int32(len(b.facts))
	it.always = e.At == 0 && (e.Extra == nil || e.Extra.Token == "")
	b.records = append(grow.Doubled(b.records, 1), record)
}

// Empty reports whether appending the batch would record nothing.
func (b *Batch) Empty() bool {
	return len(b.items) == 0 && b.Skipped == 0 && b.Rejected == 0 && len(b.Offsets) == 0
}

// Len returns the number of events in the batch.
func (b *Batch) Len() int { return len(b.items) }

func (b *buffers) fact(it *item) event.Fact { return b.facts[it.factFrom:it.factTo] }

// packer is the memory that packing needs. There is about one for each core, which so stays in its cache.
type packer struct {
	scopes                 numbering
	facts, records, packed []byte
}

var packers = sync.Pool{New: func() any { return new(packer) }}

// pack puts the items that are not repeats into an entry.
func (b *buffers) pack(e *entry) {
	if e.count == 0 {
		return
	}
	p := packers.Get().(*packer)
	defer packers.Put(p)
	facts, records := b.subjects.appendTo(p.facts[:0], &p.scopes), p.records[:0]
	var line int64
	for i := range b.items {
		if it, record := &b.items[i], b.records[i]; !it.repeat {
			facts = appendSized(appendNumber(appendSigned(appendNumber(facts, it.subject), it.line-line), len(record)), b.fact(it))
			records = append(grow.Doubled(records, len(record)), record...)
			line, e.newest = it.line, max(e.newest, it.newest)
		}
	}
	packed := compress(p.packed[:0], facts)
	recordsFrom := len(packed)
	p.facts, p.records, p.packed = facts, records, compress(packed, records)
	e.keepBlobs(p.packed, recordsFrom)
}

func (b *Batch) recycle() {
	if b.Release != nil {
		b.Release()
	}
	clear(b.records)
	b.items, b.facts, b.records = b.items[:0], b.facts[:0], b.records[:0]
	bufferPool.Put(b.buffers)
}
