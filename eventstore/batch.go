package eventstore

import (
	"slices"
	"sync"

	"github.com/zeebo/xxh3"

	"tidemark/eventstore/event"
)

// Batch collects the events of one stretch of one source. It becomes one row of the log.
// Many can be filled in parallel, but each by one goroutine.
type Batch struct {
	// Source names the file or stream.
	Source string
	// Skipped and Rejected count the records that gave no event, and Rejections explains some.
	Skipped, Rejected int64
	Rejections        []Rejection
	// Places are committed with the events, so that a live source resumes exactly after them.
	Places []Place

	*buffers
}

// Rejection says where and why a record could not be read.
type Rejection struct {
	Line  int64  `json:"line,omitempty"`
	Cause string `json:"cause"`
}

// Place is how far a live source has been read, in the source's own terms.
type Place struct {
	Source, Place string
}

// buffers are the part of a batch that is worth reusing.
type buffers struct {
	subjects []event.Subject
	// named has, for each pool name, the index plus one of its last subject, and namesakes
	// that of each subject's previous one. Hashing only the name is much the cheaper.
	named     map[string]int32
	namesakes []int32
	items     []item
	facts     []byte
	records   []byte
	scratch   []byte
}

type item struct {
	key                key
	newest             event.Time
	line               int64
	subject            int32
	factFrom, factTo   int32
	recordFrom, length int32
	// always marks an undated start with no token: nothing shows that it repeats another.
	always bool
	// repeat marks an event that the log already has.
	repeat bool
}

var bufferPool = sync.Pool{New: func() any { return &buffers{named: map[string]int32{}} }}

// NewBatch returns an empty batch.
func NewBatch(source string) *Batch {
	return &Batch{Source: source, buffers: bufferPool.Get().(*buffers)}
}

// Add copies an event, and the record that it was read from, into the batch.
func (b *Batch) Add(subject event.Subject, e *event.Event, record []byte, line int64) {
	last := b.named[subject.Pool]
	id := last - 1
	for id >= 0 && b.subjects[id] != subject {
		id = b.namesakes[id] - 1
	}
	if id < 0 {
		id = int32(len(b.subjects))
		b.named[subject.Pool] = id + 1
		b.subjects, b.namesakes = append(b.subjects, subject), append(b.namesakes, last)
	}
	from := len(b.facts)
	b.facts = event.Encode(b.facts, e)
	b.items = append(b.items, item{
		key: keyOf(b.facts[from:]), newest: e.Newest(), line: line, subject: id,
		factFrom: int32(from), factTo: int32(len(b.facts)),
		recordFrom: int32(len(b.records)), length: int32(len(record)),
		always: e.At == 0 && (e.Extra == nil || e.Extra.Token == ""),
	})
	b.records = append(b.records, record...)
}

// Empty reports whether appending the batch would record nothing.
func (b *Batch) Empty() bool {
	return len(b.items) == 0 && b.Skipped == 0 && b.Rejected == 0 && len(b.Places) == 0
}

// Len returns the number of events in the batch.
func (b *Batch) Len() int { return len(b.items) }

func (b *buffers) fact(it *item) event.Fact { return b.facts[it.factFrom:it.factTo] }

// pack puts the items that are not repeats into an entry.
func (b *buffers) pack(e *entry) {
	if e.count == 0 {
		return
	}
	plain := appendNumber(b.scratch[:0], len(b.subjects))
	scopes := subjectWriter{}
	for _, subject := range b.subjects {
		plain = scopes.append(plain, subject)
	}
	kept := b.records[:0] // closes the gaps that duplicates left
	var line int64
	for i := range b.items {
		it := &b.items[i]
		if it.repeat {
			continue
		}
		plain = appendNumber(plain, it.subject)
		plain = appendSigned(plain, it.line-line)
		plain = appendNumber(plain, it.length)
		plain = appendSized(plain, b.fact(it))
		kept = append(kept, b.records[it.recordFrom:][:it.length]...)
		line, e.newest = it.line, max(e.newest, it.newest)
	}
	factsFrom := len(plain)
	plain = compress(plain, plain)
	recordsFrom := len(plain)
	b.scratch = compress(plain, kept)
	packed := slices.Clone(b.scratch[factsFrom:])
	e.facts, e.records = packed[:recordsFrom-factsFrom], packed[recordsFrom-factsFrom:]
}

func (b *buffers) recycle() {
	clear(b.named)
	b.namesakes = b.namesakes[:0]
	clear(b.subjects)
	b.subjects, b.items, b.facts, b.records = b.subjects[:0], b.items[:0], b.facts[:0], b.records[:0]
	bufferPool.Put(b)
}

// key identifies an event within its pool.
type key struct {
	milli  int64
	values uint64
}

func keyOf(fact event.Fact) key {
	milli, values := fact.Identity()
	return key{milli, xxh3.Hash(values)}
}
