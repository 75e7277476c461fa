package ingest

import (
	"math/bits"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"

	"tidemark/ingest/container"
	"tidemark/ingest/record"
	"tidemark/internal/grow"
)

// A piece is large enough to compress well, and small enough to stay in a core's cache.
const (
	pieceBytes = 1 << 20
	pieceItems = 16 << 10
	// cutBytes is the size of a long input's pieces. Little is stored of a task's record, and a row spells each node's long name anew.
	cutBytes = 2 * pieceBytes
)

// piece is a run of records from one source, which becomes one batch.
type piece struct {
	source *source
	given  record.Given
	// first says that nothing of the input comes before it.
	first bool
	*pieceMemory
	// content has hashed all of the input's records that come before items[hashed].
	content contentHash
	hashed  int
}

// pieceMemory is the part of a piece that is used again once the store has packed its batch.
type pieceMemory struct {
	items []item
	marks []mark
	// steps are what the parser notes for the lister.
	steps     []step
	taskHours taskHours
	// windows and texts have the items' JSON, and texts whatever else the batch points to. size is the length of that JSON.
	windows []*container.Memory
	texts   []byte
	size    int
}

// item is a record with its context or, if it has no JSON, the fault of a part of the input that was not one.
type item struct {
	json []byte
	line int64
	text string
}

// mark is a step that lies between records: before the item of that index.
type mark struct {
	before int
	step   step
}

// pieceMemories spare a load from allocating and clearing as many bytes as it reads.
var pieceMemories = sync.Pool{New: func() any { return new(pieceMemory) }}

func newPiece(s *source, given record.Given) *piece {
	return &piece{source: s, given: given, pieceMemory: pieceMemories.Get().(*pieceMemory)}
}

func (m *pieceMemory) release() {
	for _, window := range m.windows {
		window.Release()
	}
	if cap(m.texts) > 4*pieceBytes {
		return // it held a huge record
	}
	if grow.IsOversized(m.texts, pieceBytes/8) {
		return
	}
	clear(m.items)
	hours := taskHours{others: m.taskHours.others[:0]}
	*m = pieceMemory{items: m.items[:0], marks: m.marks[:0], steps: m.steps[:0], taskHours: hours, texts: m.texts[:0]}
	pieceMemories.Put(m)
}

// keep returns a copy of text that lasts until release.
func (m *pieceMemory) keep(text []byte) []byte {
	from := len(m.texts)
	if from+len(text) > cap(m.texts) {
		m.texts = slices.Grow(m.texts, from+len(text)) // append would grow by only a quarter
	}
	m.texts = append(m.texts, text...)
	return m.texts[from:]
}

func (m *pieceMemory) addRecord(r container.Record) {
	r.JSON = m.keep(r.JSON)
	m.addLasting(r)
}

// addLasting adds a record that lies in texts or in one of the windows.
func (m *pieceMemory) addLasting(r container.Record) {
	m.items = append(m.items, item{json: r.JSON, line: r.Line, text: r.Context})
	m.size += len(r.JSON)
}

func (m *pieceMemory) addFault(line int64, cause string) {
	m.items = append(m.items, item{line: line, text: cause})
}

func (m *pieceMemory) addMark(s step) { m.marks = append(m.marks, mark{before: len(m.items), step: s}) }

func (m *pieceMemory) full() bool {
	return m.size >= cutBytes || len(m.items)+len(m.marks) >= pieceItems
}

// The choices for a record whose date could be day-first or month-first.
const (
	canWait    = true
	cannotWait = false
)

// parse reads the piece's items into a batch.
func (pc *piece) parse(mayWait bool) *parser {
	pipeline := pc.source.load.pipeline
	reader := pipeline.takeReader()
	p := newParser(pc, reader, mayWait)
	marks := pc.marks
	for i, it := range pc.items {
		for len(marks) > 0 && marks[0].before == i {
			p.addStep(&marks[0].step)
			marks = marks[1:]
		}
		p.itemsRead = i + 1
		if it.json == nil {
			p.Reject(it.line, it.text)
			continue
		}
		p.lasting = it.json
		p.readOrSplit(container.Record{JSON: it.json, Line: it.line, Context: it.text})
	}
	for _, last := range marks {
		p.addStep(&last.step)
	}
	p.finish()
	pipeline.returnReader(reader)
	return p
}

// token identifies the input's content up to the end of the piece's first n items. n must never go down.
func (pc *piece) token(n int) string {
	for ; pc.hashed < n; pc.hashed++ {
		pc.content.add(pc.items[pc.hashed].json)
	}
	sum := xxh3.Uint128(pc.content).Bytes()
	return string(sum[:])
}

// contentHash identifies a run of records.
type contentHash xxh3.Uint128

func (h *contentHash) add(record []byte) {
	if len(record) == 0 {
		return // a fault
	}
	const odd = 0x9e3779b97f4a7c15 // with the rotation, it makes the order count
	next := xxh3.Hash128(record)
	h.Hi = bits.RotateLeft64((h.Hi^next.Hi)*odd, 29)
	h.Lo = bits.RotateLeft64((h.Lo^next.Lo)*odd, 29)
}
