// Package adapter turns the records of each source system into events.
//
// A system is a list of forms. Each form recognises its records by their keys, and reads them
// through an object, which converts values, keeps the first fault, and notes which keys were read.
package adapter

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unique"

	"github.com/go-faster/jx"
	"github.com/zeebo/xxh3"

	"tidemark/eventstore/event"
)

// form is one shape of record.
type form struct {
	// matches must look only at which keys there are and at those that name a type,
	// so that a record with a bad value is rejected instead of passed over.
	matches func(*object) bool
	// read emits the record's events. If it emits none and does not fail, the record is skipped.
	read func(*Reader, *object)
}

// forms are tried in order. The log, which is most records, comes first, and bare event bodies,
// which have the fewest marks to tell them by, come last.
var forms = slices.Concat(logForms, replyForms, amlForms, vertexForms, synapseForms, hpcForms, batchPollForms, batchEventForms)

// Given is what is known of a record from outside it.
type Given struct {
	// Account is in its normal form.
	Account, Pool string
	// At is the poll's own time. If it is unknown, NoTime may say why.
	At     event.Time
	NoTime string
	// Zone is that of columns marked as local time.
	Zone *time.Location
	// Order is StatedOrder, which the user gave, or else what the input has shown.
	Order, StatedOrder DateOrder
	// Now is the moment of the load, if that is known.
	Now event.Time
	// Context is the odata.metadata of the reply that listed the record.
	Context string
}

// isFuture allows a day for wrong clocks and zones.
func (g *Given) isFuture(t event.Time) bool { return g.Now != 0 && t > g.Now.Add(event.Day) }

// CheckTime returns an error if an event of that time must be rejected.
func (g *Given) CheckTime(t event.Time) error {
	if g.isFuture(t) {
		return fmt.Errorf("its time %s is more than a day in the future: check the record, --at and this machine's clock", t)
	}
	return nil
}

// NoPollTime returns the error for something that only the time of its poll could date.
func (g *Given) NoPollTime(what string) error {
	return fmt.Errorf("%s has no time of its own%s: give the time of the poll with --at (a time, now, mtime or name)", what, g.NoTime)
}

// Found is an event, with the text to store for it.
type Found struct {
	Subject event.Subject
	Event   event.Event
	// Record lasts as long as the one that was read.
	Record []byte
	// Node is set if this is one node of a list. A Census makes events of those.
	Node *Node
	// Unscoped marks a poll's reply that names no account. Its subject has the given one.
	Unscoped bool
}

// The outcomes of Read that are not rejections of a known kind of record.
var (
	ErrMalformed = errors.New("the JSON is cut off or malformed")
	ErrUnknown   = errors.New("not a known kind of record")
)

// maxStored bounds what is stored for one event. Real ones are a few kilobytes.
const maxStored = 1 << 20

// maxName bounds a pool's name and its account.
const maxName = 1024

// Reader reads records one at a time. It reuses its memory, so it serves one goroutine.
type Reader struct {
	// Evidence is the order that the dates read so far have shown.
	Evidence DateOrder
	// Reply describes the record that was read last.
	Reply Reply

	given  *Given
	record []byte
	root   *object
	found  []Found
	err    error
	// row says that the record is a row of a table, in which "None" stands for null.
	row bool

	// records and listed begin the known orders of keys in records, and in the lists inside them.
	records, listed *keyNode
	keyNodes        int
	// The objects of the record in hand are objects[:objectsUsed]. Each of families is a run of adopted.
	objects, adopted []*object
	objectsUsed      int
	families         [][2]int

	cleanTexts  map[xxh3.Uint128]string
	unsafeNames map[string]bool

	keys     map[string]keyInfo
	texts    map[string]string
	accounts map[xxh3.Uint128]unique.Handle[string]
	names    strings.Builder
	days     days
	decoder  jx.Decoder
}

// NewReader returns a Reader.
func NewReader() *Reader {
	return &Reader{
		keys: map[string]keyInfo{}, texts: map[string]string{}, accounts: map[xxh3.Uint128]unique.Handle[string]{},
		cleanTexts: map[xxh3.Uint128]string{}, unsafeNames: map[string]bool{},
	}
}

// Read returns the events of a record, which last until the next call. It returns none for a
// record of another kind. A state file can give both events and an error for its other pools.
func (r *Reader) Read(record []byte, given *Given) ([]Found, error) {
	r.given, r.record, r.found, r.err, r.row = given, record, r.found[:0], nil, false
	r.Reply = Reply{}
	r.objectsUsed, r.adopted, r.families = 0, r.adopted[:0], r.families[:0]
	if r.records == nil || r.keyNodes > maxKeyNodes {
		r.records, r.listed, r.keyNodes = &keyNode{}, &keyNode{}, 0
	}
	if record[0] == '[' {
		record = slices.Concat([]byte(`{"Properties":`), record, []byte("}")) // as HPC Pack lists its jobs
	}
	root, err := r.scanWhole(record, r.records)
	if err != nil {
		return nil, err
	}
	r.root = root
	for i := range forms {
		if forms[i].matches(root) {
			forms[i].read(r, root)
			return r.found, r.err
		}
	}
	return nil, ErrUnknown
}

// IsEmpty reports whether the record that gave ErrUnknown is {}.
func (r *Reader) IsEmpty() bool { return len(r.root.members) == 0 }

// Describe says, without quoting any value, what the record that gave ErrUnknown holds.
func (r *Reader) Describe() string {
	const shown = 6
	all := r.root.layout.keys
	if r.IsEmpty() {
		return "an empty object"
	}
	var keys []string
	for _, key := range all[:min(len(all), shown)] {
		keys = append(keys, key.quoted)
	}
	if len(all) > shown {
		keys = append(keys, "…")
	}
	return "a record with the keys " + strings.Join(keys, ", ")
}

// fail keeps the first fault of a record.
func (r *Reader) fail(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf(format, args...)
	}
}

// emit adds an event, unless the record has failed. It fills in what the record leaves out of its subject.
func (r *Reader) emit(subject event.Subject, e *event.Event, stored []byte) {
	if subject.Pool == "" {
		subject.Pool = r.given.Pool
	}
	polled := e.Kind == event.Snapshot && !e.Logged
	if polled {
		r.noteReply(&subject)
	}
	unscoped := polled && subject.Account == ""
	if r.given.Account != "" {
		subject.Account = cmp.Or(r.given.widened(&subject), r.given.Account)
	}
	switch {
	case subject.Pool == "":
		r.fail("the record has no pool id; if it never has one, name the pool with --pool")
	case len(subject.Pool) > maxName || len(subject.Account) > maxName:
		r.fail("the pool's name or account is longer than the limit of %d bytes", maxName)
	case len(stored) > maxStored:
		r.fail("the event is longer than the limit of 1 MiB")
	case r.given.isFuture(e.Newest()):
		r.keep(r.given.CheckTime(e.Newest()))
	}
	if r.err == nil {
		r.found = slices.Grow(r.found, 1)[:len(r.found)+1]
		f := &r.found[len(r.found)-1]
		f.Subject, f.Event, f.Record, f.Node = subject, *e, stored, nil
		f.Unscoped = unscoped
	}
}

// apart runs read as if it were a record of its own: a fault in it keeps out no other part's events.
func (r *Reader) apart(read func()) {
	earlier := r.err
	r.err = nil
	read()
	r.err = cmp.Or(earlier, r.err)
}

// pollTime returns the poll's own time, and fails the record if that is not known.
func (r *Reader) pollTime(what string) event.Time {
	if r.given.At == 0 {
		r.keep(r.given.NoPollTime(what))
	}
	return r.given.At
}

// maxInterned bounds each of a Reader's caches.
const maxInterned = 1 << 14

// interned returns convert(text), and computes it only for a text that it has not met lately.
func interned[V any](cache map[string]V, text []byte, convert func(string) V) V {
	value, ok := cache[string(text)]
	if !ok {
		if len(cache) >= maxInterned {
			clear(cache)
		}
		key := string(text)
		value = convert(key)
		if len(key) <= maxName {
			cache[key] = value
		}
	}
	return value
}

// quote makes a value fit for a message: short, and with no control characters.
func quote(text string) string {
	const limit = 60
	if len(text) > limit {
		return fmt.Sprintf("%q…", strings.ToValidUTF8(text[:limit], ""))
	}
	return fmt.Sprintf("%q", text)
}
