package record

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-faster/jx"

	"tidemark/eventstore/event"
	"tidemark/internal/stencil"
)

// The outcomes of Read that are not rejections of a known kind of record.
var (
	ErrMalformed = errors.New("the JSON is cut off or malformed")
	ErrUnknown   = errors.New("not a known kind of record")
)

// TooFewFields rejects a record that is Doubtful.
const TooFewFields = "it has too few fields to tell an event from a poll's reply: " +
	"load a reply whole, without --query or jq, and an event with its envelope"

const (
	// maxStored bounds what is stored for one event. Real ones are a few kilobytes.
	maxStored = 1 << 20
	// maxName bounds a pool's name and its account.
	maxName = 1024
)

// Reader reads records one at a time. It reuses its memory, so it serves one goroutine.
type Reader struct {
	// Evidence is the order that the dates read so far have shown.
	Evidence DateOrder
	// Reply describes the record that was read last.
	Reply Reply
	// Doubtful says that the record was read as an event, and could also be a few fields of a reply.
	Doubtful bool
	// Warnings are those of the record that was read last.
	Warnings []Warning
	// Longest is the length of the longest record so far.
	Longest int

	forms    []Form
	keys     keyTree
	caches   []any
	recent   recentReplies
	patterns patterns
	decoder  jx.Decoder
	shapes   timeShapes
	// absent is the child of a field that holds no object.
	absent *Object

	// The rest concerns the record in hand.
	given *Given
	text  []byte
	root  *Object
	found []Found
	err   error
	// isRow says that the record is a row of a table, in which "None" stands for null.
	isRow bool
	// measuring says that the text may prove to be a wrapper around records.
	measuring bool
	// sawValue is set by every look-up whose answer could differ for another record with the same keys.
	sawValue bool
	// repeated is the recent reply that the record repeats, if any. It then has no root.
	repeated  *recentReply
	evaluated evaluationTime
	// matched is the pattern that the record fits, if any. It then has no root either.
	matched *pattern
	// bound and conditions are what the form has declared for a pattern.
	bound      []boundValue
	conditions []func() bool
	// unrepeatable says that the same text could give other events, besides their times, in another poll.
	unrepeatable bool
	// datedByPoll says that the snapshot has no time but the poll's.
	datedByPoll bool

	// The record's objects are objects[:objectsUsed]. The rest wait to be used again.
	objects     []*Object
	objectsUsed int
	// families has the objects that were opened in each member. Each is a run of children.
	families [][]*Object
	children []*Object
	// cleaned has the record's free texts, without their secrets.
	cleaned []cleanText
	// stored is the memory of the texts that Kept and NonEmpty return.
	stored []byte
	// task and taskExtra are the memory of a task event.
	task      event.Task
	taskExtra event.Extra
}

// NewReader returns a Reader that tries the forms in order.
func NewReader(forms []Form) *Reader {
	r := &Reader{forms: forms, shapes: timeShapes{}, caches: make([]any, cacheCount)}
	r.absent = &Object{reader: r, layout: &layout{}}
	return r
}

// Read returns the events of a record, which last until the next call. It returns none for a
// record of another kind. A state file can give both events and an error for its other pools.
func (r *Reader) Read(text []byte, given *Given) ([]Found, error) {
	r.reset()
	r.given = given
	r.Longest = max(r.Longest, len(text))
	r.text = text
	if r.measureKnown(text) == len(text) && r.readKnown() {
		return r.found, nil
	}
	return r.readInFull(text)
}

// measureKnown returns the length of the record that data begins with, if it repeats a reply or fits a pattern. Otherwise it returns 0.
func (r *Reader) measureKnown(data []byte) int {
	length := r.measureRepeat(data)
	if length == 0 {
		r.matched, length = r.patterns.match(data)
	}
	return length
}

// readKnown gives the events of the record that measureKnown has taken. If it returns false, the record must be read in full.
func (r *Reader) readKnown() bool {
	if r.matched != nil {
		return r.readPattern(r.matched)
	}
	return r.readRepeat()
}

// Measure scans the object that data begins with, and returns its length.
// It returns 0 if the object is malformed or cut off, or may be a wrapper around records.
func (r *Reader) Measure(data []byte) int {
	r.reset()
	length := r.measureKnown(data)
	if length == 0 {
		r.measuring = true
		root, err := r.scan(data, &r.keys.records, 0)
		r.measuring = false
		if err != nil {
			return 0
		}
		r.root = root
		length = len(root.json)
	}
	r.text = data[:length]
	r.Longest = max(r.Longest, length)
	return length
}

// ReadMeasured is Read for the object that Measure has just scanned.
func (r *Reader) ReadMeasured(given *Given) ([]Found, error) {
	r.given = given
	switch {
	case r.repeated == nil && r.matched == nil:
		return r.readRoot()
	case r.readKnown():
		return r.found, nil
	}
	return r.readInFull(r.text)
}

func (r *Reader) readInFull(text []byte) ([]Found, error) {
	r.reset()
	r.text = text
	if text[0] == '[' {
		text = slices.Concat([]byte(`{"Properties":`), text, []byte("}")) // as HPC Pack lists its jobs
		r.unrepeatable = true
	}
	root, err := r.scanWhole(text, &r.keys.records)
	if err != nil {
		return nil, err
	}
	r.root = root
	r.unrepeatable = r.unrepeatable || len(root.json) < len(text) // it has space around it
	return r.readRoot()
}

func (r *Reader) readRoot() ([]Found, error) {
	r.patterns.misses++
	form := r.match(r.root)
	if form == nil {
		return nil, ErrUnknown
	}
	form.Read(r, r.root)
	r.remember(form)
	return r.found, r.err
}

func (r *Reader) reset() {
	r.Reply = Reply{}
	r.Doubtful = false
	r.Warnings = r.Warnings[:0]
	r.found = r.found[:0]
	r.err = nil
	r.isRow = false
	r.repeated = nil
	r.matched = nil
	r.bound = r.bound[:0]
	r.conditions = r.conditions[:0]
	r.evaluated = evaluationTime{}
	r.unrepeatable = false
	r.datedByPoll = false
	r.objectsUsed = 0
	r.families = r.families[:0]
	r.children = r.children[:0]
	r.cleaned = r.cleaned[:0]
	r.stored = r.stored[:0]
	if r.keys.size > maxKeyTreeSize {
		r.keys = keyTree{}
	}
}

// match returns the first form that matches. A form that refuses a record without seeing any of its values
// would refuse every record with the same keys, so it is not tried on those again.
func (r *Reader) match(o *Object) *Form {
	if o.layout.ruledOut == nil {
		o.layout.ruledOut = make([]bool, len(r.forms))
	}
	for i, ruledOut := range o.layout.ruledOut {
		if ruledOut {
			continue
		}
		r.sawValue = false
		if r.forms[i].Matches(o) {
			return &r.forms[i]
		}
		o.layout.ruledOut[i] = !r.sawValue
	}
	return nil
}

// IsEmpty reports whether the record that gave ErrUnknown is {}.
func (r *Reader) IsEmpty() bool { return r.root.Len() == 0 }

// Describe says, without quoting any value, what the record that gave ErrUnknown holds.
func (r *Reader) Describe() string {
	const shown = 6
	if r.IsEmpty() {
		return "an empty object"
	}
	all := r.root.layout.keys
	var keys []string
	for _, key := range all[:min(len(all), shown)] {
		keys = append(keys, Quote(key.name))
	}
	if len(all) > shown {
		keys = append(keys, "…")
	}
	return "a record with the keys " + strings.Join(keys, ", ")
}

// Given returns what is known of the record from outside it.
func (r *Reader) Given() *Given {
	r.unrepeatable = true
	return r.given
}

// GivenPool returns the pool of records that name none.
func (r *Reader) GivenPool() string { return r.given.Pool }

// Text returns the record as it was received.
func (r *Reader) Text() []byte { return r.text }

// ReadAsRow says that the record is a row of a table, in which words such as "None" stand for null.
func (r *Reader) ReadAsRow() { r.isRow = true }

// Failf rejects the record. Only its first fault is kept.
func (r *Reader) Failf(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf(format, args...)
	}
}

// Check rejects the record if err is not nil.
func (r *Reader) Check(err error) {
	if r.err == nil {
		r.err = err
	}
}

// Emit adds an event, unless the record has failed. It fills in what the record leaves out of its subject.
func (r *Reader) Emit(subject event.Subject, e *event.Event, stored []byte) {
	if subject.Pool == "" {
		subject.Pool = r.given.Pool
	}
	if subject.Pool == "" {
		r.Failf("the record has no pool id; if it never has one, name the pool with --pool")
	}
	r.emit(subject, e, stored)
}

func (r *Reader) emit(subject event.Subject, e *event.Event, stored []byte) {
	polled := e.Kind == event.Snapshot && !e.Logged
	if polled {
		r.NoteReply(subject)
	}
	unscoped := polled && subject.Account == ""
	if r.given.Account != "" {
		subject.Account = cmp.Or(r.given.fullAccount(subject), r.given.Account)
	}
	switch {
	case len(subject.Pool) > maxName || len(subject.Account) > maxName:
		r.Failf("the pool's name or account is longer than the limit of %d bytes", maxName)
	case len(stored) > maxStored:
		r.Failf("the event is longer than the limit of 1 MiB")
	case r.given.isFuture(e.Newest()):
		r.Check(r.given.CheckTime(e.Newest()))
	}
	if r.err != nil {
		return
	}
	r.found = slices.Grow(r.found, 1)[:len(r.found)+1]
	found := &r.found[len(r.found)-1]
	found.Subject = subject
	found.Event = *e
	found.Record = stencil.Plain(stored)
	found.FactStencil = nil
	found.Node = nil
	found.Unscoped = unscoped
}

// EmitNode adds one node of a list.
func (r *Reader) EmitNode(subject event.Subject, node *Node) {
	e := r.Snapshot(0, "a list of nodes")
	r.Emit(subject, &e, nil)
	if r.err == nil {
		r.found[len(r.found)-1].Node = node
	}
}

// Apart runs read as if it were a record of its own: a fault in it keeps out no other part's events.
func (r *Reader) Apart(read func()) {
	earlier := r.err
	r.err = nil
	read()
	r.err = cmp.Or(earlier, r.err)
}

// PollTime returns the poll's own time. If that is not known it fails the record, which the error calls what.
func (r *Reader) PollTime(what string) event.Time {
	r.RequirePollTime(what)
	return r.Given().At
}

// RequirePollTime is PollTime for a snapshot that needs the time only as its Seen.
func (r *Reader) RequirePollTime(what string) {
	if r.given.At == 0 {
		r.Check(r.given.NoPollTime(what))
	}
}

// Quote makes a value fit for a message: short, and with no control characters.
func Quote(text string) string {
	const limit = 60
	if len(text) > limit {
		return fmt.Sprintf("%q…", strings.ToValidUTF8(text[:limit], ""))
	}
	return fmt.Sprintf("%q", text)
}
