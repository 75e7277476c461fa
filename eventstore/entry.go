package eventstore

import (
	"bytes"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/mod/sumdb/tlog"

	"tidemark/eventstore/event"
)

// The kinds of row in the log.
const (
	importEntry     = "import"     // opens an import
	eventsEntry     = "events"     // one batch
	retractionEntry = "retraction" // withdraws an import, and takes a position of its own
)

// entry is one row of the log.
type entry struct {
	seq      int64
	kind     string
	importID int64
	// position is the log's after this entry, which takes the count positions up to it.
	position, count    int64
	recordedAt, newest event.Time
	source             string
	note               string // a note, as JSON
	hash               []byte
	facts, records     []byte
	// blobs, if set, is the memory of facts and records, which came from spareBlobs.
	blobs *[]byte
}

var spareBlobs = sync.Pool{New: func() any { return new([]byte) }}

// keepBlobs copies in the facts and, after them, the records.
func (e *entry) keepBlobs(both []byte, recordsFrom int) {
	e.blobs = spareBlobs.Get().(*[]byte)
	*e.blobs = append((*e.blobs)[:0], both...)
	e.facts, e.records = (*e.blobs)[:recordsFrom], (*e.blobs)[recordsFrom:]
}

func (e *entry) dropBlobs() {
	if e.blobs != nil {
		spareBlobs.Put(e.blobs)
	}
	e.facts, e.records, e.blobs = nil, nil, nil
}

// note holds what an entry says besides its events.
type note struct {
	Options    string      `json:"options,omitempty"`
	Duplicates int64       `json:"duplicates,omitempty"`
	Repeats    Ranges      `json:"repeats,omitempty"` // only in rows of format 1
	Repeated   []repeatRun `json:"repeated,omitempty"`
	Skipped    int64       `json:"skipped,omitempty"`
	Rejected   int64       `json:"rejected,omitempty"`
	Rejections []Rejection `json:"rejections,omitempty"`
	Reason     string      `json:"reason,omitempty"`
	Withdrawn  Ranges      `json:"withdrawn,omitempty"`
}

func (n *note) String() string {
	text, _ := json.Marshal(n) // these types always marshal
	return string(text)
}

const (
	headerColumns = "seq, kind, import, position, count, recorded_at, newest, source, note, hash"
	entryColumns  = headerColumns + ", facts, records"
)

func (e *entry) headerFields() []any {
	return []any{&e.seq, &e.kind, &e.importID, &e.position, &e.count, &e.recordedAt, &e.newest, &e.source, &e.note, &e.hash}
}

func (e *entry) fields() []any {
	return append(e.headerFields(), (*blob)(&e.facts), (*blob)(&e.records))
}

func (e *entry) positions() Range { return Range{e.position - e.count + 1, e.position} }

// leaf returns the entry's hash in the Merkle tree. It covers every other column.
func (e *entry) leaf() tlog.Hash {
	facts, records := sha256.Sum256(e.facts), sha256.Sum256(e.records)
	var data []byte
	for _, n := range []int64{e.seq, e.importID, e.position, e.count, int64(e.recordedAt), int64(e.newest)} {
		data = appendNumber(data, n)
	}
	data = appendSized(appendSized(appendSized(data, e.kind), e.source), e.note)
	return tlog.RecordHash(append(append(data, facts[:]...), records[:]...))
}

func (e *entry) seal() {
	leaf := e.leaf()
	e.hash = leaf[:]
}

// check returns a Damage if the entry is not as it was sealed.
func (e *entry) check() error {
	if leaf := e.leaf(); !bytes.Equal(leaf[:], e.hash) {
		return e.damage("does not match its hash")
	}
	return nil
}

func (e *entry) damage(cause string) *Damage {
	return &Damage{Row: e.seq, Positions: e.positions(), Cause: cause}
}

func (e *entry) readNote() (note, error) {
	var n note
	if json.Unmarshal([]byte(e.note), &n) != nil {
		return n, e.damage("has an unreadable note")
	}
	return n, nil
}

func (e *entry) insert(tx *sql.Tx) error {
	_, err := tx.Exec("INSERT INTO log ("+entryColumns+") VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, coalesce(?, x''), coalesce(?, x''))",
		e.seq, e.kind, e.importID, e.position, e.count, int64(e.recordedAt), int64(e.newest), e.source, e.note, e.hash, e.facts, e.records)
	return err
}

// packedEvent is an event as an entry holds it.
type packedEvent struct {
	position, line int64
	subject        int // an index into the entry's subjects
	fact           event.Fact
	// recordFrom and recordTo locate the record in the entry's decompressed records.
	recordFrom, recordTo int64
}

// contact gives none for a fact that cannot be decoded. Reading that event reports the damage.
func (p *packedEvent) contact() event.Contact {
	var e event.Event
	if p.fact.Decode(&e) != nil {
		return event.Contact{}
	}
	return e.Contact()
}

// unpack reverses buffers.pack for the facts.
func (e *entry) unpack() (subjects subjectTable, events []packedEvent, err error) {
	if len(e.facts) == 0 {
		return subjects, nil, nil
	}
	plain, err := decompress(e.facts)
	c := cursor{data: plain, bad: err != nil}
	subjects.read(&c)
	events = make([]packedEvent, 0, min(max(e.count, 0), int64(len(plain))))
	last := packedEvent{position: e.position - e.count}
	for c.more() {
		last = packedEvent{
			position: last.position + 1, subject: int(c.number()), line: last.line + c.signed(),
			recordFrom: last.recordTo, recordTo: last.recordTo + c.number(), fact: c.sized(),
		}
		if last.subject >= len(subjects.subjects) {
			c.fail()
		}
		events = append(events, last)
	}
	if c.bad || last.position != e.position {
		return subjects, nil, e.damage("has unreadable events")
	}
	return subjects, events, nil
}

// head is where the log ends.
type head struct {
	seq, position int64
	recordedAt    event.Time
}

func readHead(db querier) (head, error) {
	var h head
	err := db.QueryRow("SELECT seq, position, recorded_at FROM log ORDER BY seq DESC LIMIT 1").Scan(&h.seq, &h.position, &h.recordedAt)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return h, fmt.Errorf("read the end of the log: %w", err)
	}
	return h, nil
}

// extend moves the head past a new entry that takes count positions, and returns that entry.
// Recorded times never go back, whatever the clock does, so they can be searched.
func (h *head) extend(kind string, importID, count int64) *entry {
	*h = head{h.seq + 1, h.position + count, max(h.recordedAt, event.Now())}
	return &entry{seq: h.seq, kind: kind, importID: importID, position: h.position, count: count, recordedAt: h.recordedAt}
}
