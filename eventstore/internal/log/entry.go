// Package log reads and writes the rows of the append-only log, and checks them against their hashes.
// It is the stored format, which docs/storage.md describes.
package log

import (
	"bytes"
	"crypto/sha256"
	"database/sql"
	"encoding/json"

	"golang.org/x/mod/sumdb/tlog"

	"tidemark/eventstore/event"
	"tidemark/eventstore/internal/ranges"
	"tidemark/eventstore/internal/sqlite"
	"tidemark/eventstore/internal/wire"
)

// Schema creates the log.
const Schema = `
CREATE TABLE log (
	seq         INTEGER PRIMARY KEY,
	kind        TEXT    NOT NULL,
	import      INTEGER NOT NULL,
	position    INTEGER NOT NULL,
	count       INTEGER NOT NULL,
	recorded_at INTEGER NOT NULL,
	newest      INTEGER NOT NULL,
	source      TEXT    NOT NULL,
	note        TEXT    NOT NULL,
	hash        BLOB    NOT NULL,
	facts       BLOB    NOT NULL,
	records     BLOB    NOT NULL
);
CREATE INDEX log_newest ON log (newest);
CREATE INDEX log_retractions ON log (position) WHERE kind = 'retraction';

` + noUpdateTrigger + `
CREATE TRIGGER log_no_delete BEFORE DELETE ON log BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END;
-- INSERT OR REPLACE would remove a row without firing the trigger above.
CREATE TRIGGER log_no_replace BEFORE INSERT ON log WHEN NEW.seq <= (SELECT max(seq) FROM log)
BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END;
`

const noUpdateTrigger = `CREATE TRIGGER log_no_update BEFORE UPDATE ON log BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END;`

// The kinds of row.
const (
	Import     = "import"     // opens an import
	Events     = "events"     // one batch
	Retraction = "retraction" // withdraws an import, and takes a position of its own
	Removal    = "removal"    // records an erasure or a pruning, and takes a position too
)

// Entry is one row of the log.
type Entry struct {
	Seq    int64
	Kind   string
	Import int64
	// Position is the log's after this entry, which takes the Count positions up to it.
	Position, Count    int64
	RecordedAt, Newest event.Time
	Source             string
	// Note is a Note, as JSON.
	Note           string
	Hash           []byte
	Facts, Records sqlite.Blob
}

// Note holds what an entry says besides its events.
type Note struct {
	// Base is the key row that the entry's events are stored as deltas from, or 0.
	Base       int64        `json:"base,omitempty"`
	Options    string       `json:"options,omitempty"`
	Duplicates int64        `json:"duplicates,omitempty"`
	Repeats    ranges.Set   `json:"repeats,omitempty"` // only in rows of format 1
	Repeated   []RepeatRun  `json:"repeated,omitempty"`
	Hold       *Hold        `json:"hold,omitempty"`
	Skipped    int64        `json:"skipped,omitempty"`
	Rejected   int64        `json:"rejected,omitempty"`
	Rejections []Rejection  `json:"rejections,omitempty"`
	Reason     string       `json:"reason,omitempty"`
	Withdrawn  ranges.Set   `json:"withdrawn,omitempty"`
	Removal    *RemovalNote `json:"removal,omitempty"`
}

func (n *Note) String() string {
	text, _ := json.Marshal(n) // these types always marshal
	return string(text)
}

// Rejection says where and why a record could not be read.
type Rejection struct {
	Line  int64  `json:"line,omitempty"`
	Cause string `json:"cause"`
}

// Hold is more events that an import repeated: those in the Hold of the row Base, if that is not 0, less Drop and with Add.
type Hold struct {
	Base int64      `json:"base,omitempty"`
	Drop ranges.Set `json:"drop,omitempty"`
	Add  ranges.Set `json:"add,omitempty"`
}

// RepeatRun says that, after the event at position [0], a batch had the events at positions [1] to [2] again, in that order.
type RepeatRun [3]int64

// After returns the position at which the log ended when the run came.
func (r RepeatRun) After() int64 { return r[0] }

// Positions returns those of the repeated events.
func (r RepeatRun) Positions() ranges.Range { return ranges.Range{r[1], r[2]} }

// AddRepeat notes that the event at a position came again while the log ended at after.
func (n *Note) AddRepeat(after, position int64) {
	n.Duplicates++
	last := len(n.Repeated) - 1
	if last >= 0 && n.Repeated[last][0] == after && n.Repeated[last][2] == position-1 {
		n.Repeated[last][2] = position
		return
	}
	n.Repeated = append(n.Repeated, RepeatRun{after, position, position})
}

// ReadNote returns the entry's note, with all its repeats in Repeated.
// Format 1 did not keep their order, so there they follow the row's own events.
func (e *Entry) ReadNote() (Note, error) {
	var n Note
	if json.Unmarshal([]byte(e.Note), &n) != nil {
		return n, e.damage("has an unreadable note")
	}
	for _, r := range n.Repeats {
		n.Repeated = append(n.Repeated, RepeatRun{e.Position, r[0], r[1]})
	}
	return n, nil
}

const (
	headerColumns = "seq, kind, import, position, count, recorded_at, newest, source, note, hash"
	allColumns    = headerColumns + ", facts, records"
)

func (e *Entry) headerFields() []any {
	return []any{&e.Seq, &e.Kind, &e.Import, &e.Position, &e.Count, &e.RecordedAt, &e.Newest, &e.Source, &e.Note, &e.Hash}
}

func (e *Entry) allFields() []any { return append(e.headerFields(), &e.Facts, &e.Records) }

// Positions returns those that the entry takes.
func (e *Entry) Positions() ranges.Range { return ranges.Range{e.Position - e.Count + 1, e.Position} }

// appendHeader encodes every column but the hash and the blobs.
func (e *Entry) appendHeader(data []byte) []byte {
	for _, n := range []int64{e.Seq, e.Import, e.Position, e.Count, int64(e.RecordedAt), int64(e.Newest)} {
		data = wire.AppendNumber(data, n)
	}
	for _, text := range []string{e.Kind, e.Source, e.Note} {
		data = wire.AppendSized(data, text)
	}
	return data
}

// leaf returns the entry's hash in the Merkle tree. It covers every other column.
func (e *Entry) leaf() tlog.Hash {
	data := e.appendHeader(nil)
	for _, blob := range [][]byte{e.Facts, e.Records} {
		sum := sha256.Sum256(blob)
		data = append(data, sum[:]...)
	}
	return tlog.RecordHash(data)
}

// Marshal encodes every column but the hash: the header as the hash takes it, and then the two blobs, each after its length.
func (e *Entry) Marshal() []byte {
	return wire.AppendSized(wire.AppendSized(e.appendHeader(nil), e.Facts), e.Records)
}

// Unmarshal reverses Marshal, and also returns the entry's hash. Malformed data gives an entry that no log has.
func Unmarshal(data []byte) (*Entry, tlog.Hash) {
	r := wire.NewReader(data)
	e := &Entry{
		Seq: r.Number(), Import: r.Number(), Position: r.Number(), Count: r.Number(),
		RecordedAt: event.Time(r.Number()), Newest: event.Time(r.Number()),
		Kind: string(r.Sized()), Source: string(r.Sized()), Note: string(r.Sized()),
		Facts: r.Sized(), Records: r.Sized(),
	}
	if r.Err() != nil || r.More() {
		e = &Entry{}
	}
	return e, e.leaf()
}

// Seal sets the entry's hash.
func (e *Entry) Seal() {
	leaf := e.leaf()
	e.Hash = leaf[:]
}

// Check returns a Damage if the entry is not as it was sealed.
func (e *Entry) Check() error {
	leaf := e.leaf()
	if !bytes.Equal(leaf[:], e.PresentHash()) {
		return e.damage(hashMismatch)
	}
	return nil
}

const hashMismatch = "does not match its hash"

func (e *Entry) damage(cause string) *Damage {
	return &Damage{Row: e.Seq, Positions: e.Positions(), Cause: cause}
}

func (e *Entry) insert(tx *sql.Tx) error {
	const statement = "INSERT INTO log (" + allColumns + ") VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, coalesce(?, x''), coalesce(?, x''))"
	_, err := tx.Exec(statement, e.Seq, e.Kind, e.Import, e.Position, e.Count, int64(e.RecordedAt), int64(e.Newest),
		e.Source, e.Note, e.Hash, []byte(e.Facts), []byte(e.Records))
	return err
}

// Head is where the log ends.
type Head struct {
	Seq, Position int64
	RecordedAt    event.Time
}

// Extend moves the head past a new entry that takes count positions, and returns that entry.
// Recorded times never go back, whatever the clock does, so they can be searched.
func (h *Head) Extend(kind string, importID, count int64) *Entry {
	h.Seq++
	h.Position += count
	h.RecordedAt = max(h.RecordedAt, event.Now())
	return &Entry{Seq: h.Seq, Kind: kind, Import: importID, Position: h.Position, Count: count, RecordedAt: h.RecordedAt}
}
