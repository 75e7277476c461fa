package record

import (
	"bytes"
	"slices"

	"tidemark/eventstore/event"
	"tidemark/internal/stencil"
)

// A poll lists the same pools in the same order as the one before, and most of its replies are the same to the byte,
// or differ only in the time of the last autoscale evaluation. So a Reader remembers the last reply of each pool,
// and which reply came next. It reads a reply that repeats the expected one by comparing the two.

// maxRecentSize bounds the bytes of the replies that a Reader remembers. It holds those of a few thousand pools.
// Their stencils take about as much again.
const maxRecentSize = 8 << 20

type recentReplies struct {
	byKey map[replyKey]*recentReply
	// last is the one that was read most recently.
	last *recentReply
	size int
	// date is that of the last evaluation in a repeat.
	date date
}

type replyKey struct {
	subject event.Subject
	form    *Form
}

// recentReply is a record that gave one snapshot, with all that reading it gave.
type recentReply struct {
	next   *recentReply
	origin Origin
	// text is the record, and stored is what is stored of it.
	text, stored timedText
	// found gets its stencils when it is first repeated.
	found       Found
	reply       Reply
	datedByPoll bool
}

// timedText is a text in which bytes[from:to] is the time of the last evaluation. If it has none, both are its length.
type timedText struct {
	bytes    []byte
	from, to int
}

func untimed(text []byte) timedText { return timedText{bytes: text, from: len(text), to: len(text)} }

func (t *timedText) isTimed() bool  { return t.from < t.to }
func (t *timedText) before() []byte { return t.bytes[:t.from] }
func (t *timedText) after() []byte  { return t.bytes[t.to:] }

// stencil has a blank of some width for the time.
func (t *timedText) stencil(width int32) *stencil.Stencil {
	text := slices.Concat(t.before(), make([]byte, width), t.after())
	return stencil.New(text, stencil.Blank{At: int32(t.from), Width: width})
}

// evaluationTime is the time of the last evaluation in the record in hand.
type evaluationTime struct {
	text []byte
	// at is set in a repeat. Any other record has value, and storedAt is where Kept has put its text in Reader.stored.
	at       event.Time
	value    value
	storedAt int
}

// EvaluatedAt is Time for the value of a snapshot's EvaluatedAt, on which nothing else of the event may depend.
func (o *Object) EvaluatedAt(f *Field) event.Time {
	v := o.find(f)
	if !v.absent() && v.member().kind == plainString && !v.key().isLocal {
		o.reader.evaluated = evaluationTime{text: v.span(), value: v}
	}
	return o.Time(f)
}

// remember notes the record that was just read, if it is a reply that a later poll could repeat.
func (r *Reader) remember(form *Form) {
	if len(r.found) != 1 || r.err != nil || r.unrepeatable || r.given.At == 0 {
		return
	}
	found := &r.found[0]
	e := &found.Event
	if e.Kind != event.Snapshot || e.Logged || e.Extra == nil || found.Node != nil {
		return
	}
	if r.datedByPoll && e.Began != 0 {
		return // a fact has Began as its distance from At, for which a stencil has no blank
	}
	text := untimed(r.text)
	stored := untimed(found.Record.Own)
	evaluated := &r.evaluated
	if evaluated.text != nil {
		var inText bool
		text.from, inText = offsetIn(r.text, evaluated.text)
		text.to = text.from + len(evaluated.text)
		stored.from = evaluated.storedAt
		stored.to = stored.from + len(evaluated.text)
		if !inText || evaluated.storedAt == 0 || !bytes.Equal(stored.bytes, r.stored) {
			return // its object was written as a string, or its place in the stored record is not known
		}
	}

	reply := r.recent.next(replyKey{subject: found.Subject, form: form}, len(text.bytes)+len(stored.bytes))
	text.bytes = append(reply.text.bytes[:0], text.bytes...)
	stored.bytes = append(reply.stored.bytes[:0], stored.bytes...)
	*reply = recentReply{
		next:        reply.next,
		origin:      r.given.Origin,
		text:        text,
		stored:      stored,
		found:       *found,
		reply:       r.Reply,
		datedByPoll: r.datedByPoll,
	}
	reply.found.Record = stencil.Text{}
}

// offsetIn returns where part begins in whole, and whether it is a slice of it.
func offsetIn(whole, part []byte) (int, bool) {
	offset := cap(whole) - cap(part)
	return offset, offset >= 0 && offset < len(whole) && &whole[offset] == &part[0]
}

// next returns the place for a reply of that many bytes, and notes that it has followed the last one.
func (rr *recentReplies) next(key replyKey, size int) *recentReply {
	const overhead = 1 << 10
	if rr.byKey == nil || rr.size > maxRecentSize {
		*rr = recentReplies{byKey: map[replyKey]*recentReply{}}
	}
	reply := rr.byKey[key]
	if reply == nil {
		reply = &recentReply{}
		rr.byKey[key] = reply
		rr.size += overhead
	}
	rr.size += max(0, size-cap(reply.text.bytes)-cap(reply.stored.bytes))
	if rr.last != nil {
		rr.last.next = reply
	}
	rr.last = reply
	return reply
}

// measureRepeat returns the length of the record that data begins with, if it repeats the expected reply. Otherwise it returns 0.
func (r *Reader) measureRepeat(data []byte) int {
	if r.recent.last == nil || r.recent.last.next == nil {
		return 0
	}
	expected := r.recent.last.next
	if !bytes.HasPrefix(data, expected.text.before()) {
		return 0
	}
	rest := data[expected.text.from:]
	var evaluated []byte
	if expected.text.isTimed() {
		evaluated = rest[:max(0, bytes.IndexByte(rest, '"'))]
		var isTime bool
		r.evaluated.at, isTime = parseUTC(evaluated, &r.recent.date)
		if !isTime || !bytes.HasPrefix(rest[len(evaluated):], expected.text.after()) {
			return 0
		}
	}
	r.repeated = expected
	r.evaluated.text = evaluated
	return expected.text.from + len(evaluated) + len(expected.text.after())
}

// readRepeat gives the event of the record that measureRepeat has taken. If it returns false, the record must be read in full.
func (r *Reader) readRepeat() bool {
	earlier := r.repeated
	if r.given.At == 0 || r.given.Origin != earlier.origin {
		return false
	}
	earlier.moveTo(r.given.At, &r.evaluated)
	r.found = append(r.found, earlier.found)
	found := &r.found[0]
	found.Record.Own = r.evaluated.text
	if found.Record.Len() > maxStored || r.given.isFuture(max(found.Event.Newest(), found.Event.EvaluatedAt)) {
		return false
	}
	r.Reply = earlier.reply
	r.recent.last = earlier
	return true
}

// moveTo gives the reply the times of a later poll, and stencils that those fit.
func (reply *recentReply) moveTo(polledAt event.Time, evaluated *evaluationTime) {
	found := &reply.found
	found.Event.Seen = polledAt
	if reply.datedByPoll {
		found.Event.At = polledAt
	}
	if reply.stored.isTimed() {
		found.Event.EvaluatedAt = evaluated.at
	}
	if found.FactStencil == nil || !event.Fits(&found.Event, found.FactStencil) {
		found.FactStencil = event.StencilOf(&found.Event)
	}
	width := int32(len(evaluated.text))
	if found.Record.Stencil == nil || found.Record.Stencil.Blanks()[0].Width != width {
		found.Record.Stencil = reply.stored.stencil(width)
	}
}
