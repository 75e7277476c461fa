package event

import (
	"encoding/binary"
	"errors"
)

// A Fact is an encoded event, without its position and import. docs/storage.md gives the layout.
//
// It begins with the digits below the millisecond, so that the rest is the event's identity.
// Trailing zero bytes are dropped, so a field can be added at the end without changing old facts.
type Fact []byte

// ErrMalformed reports bytes that Encode did not write.
var ErrMalformed = errors.New("malformed event")

// Encode appends e to dst as a Fact.
func Encode(dst []byte, e *Event) []byte {
	second, third := e.Began, e.Seen
	isTask := e.Kind.Family() == Tasks
	if isTask {
		second = e.Extra.Task.Started
		third = e.Extra.Task.Submitted
	}
	w := writer(dst).number(packFine(e.At, second, third)).number(uint64(e.At.Milli()))
	header := len(w)
	w = w.number(packKind(e))
	if isTask {
		w = w.task(e.Extra.Task, e.At)
	} else {
		w = w.event(e)
	}
	return w.trimmed(header)
}

// trimmed drops the zeros at the end, as far as they lie past an index.
func (w writer) trimmed(after int) writer {
	for len(w) > after && w[len(w)-1] == 0 {
		w = w[:len(w)-1]
	}
	return w
}

// packFine returns the microseconds below the millisecond of three times as one number.
func packFine(first, second, third Time) uint64 {
	const ms = uint64(Millisecond)
	return uint64(first)%ms + uint64(second)%ms*ms + uint64(third)%ms*ms*ms
}

func (w writer) beforeSeen(e *Event) writer {
	w = w.size(e.Current).size(e.Target).text(e.Deallocation)
	return w.number(nearTime(e.Began, e.At)).result(e.Result).number(uint64(e.Status))
}

func (w writer) event(e *Event) writer {
	w = w.beforeSeen(e).number(nearTime(e.Seen, e.At))
	if e.Extra != nil {
		w = w.extra(e.Extra, e.EvaluatedAt)
	}
	return w
}

// The parts of the number that holds an event's kind and flags.
const (
	kindMask       = 0xf
	autoscaleShift = 4
	autoscaleMask  = 0x3
	autoPoolBit    = 1 << 6
	loggedBit      = 1 << 7
	// The kind's bits above its low four lie above the flags.
	highKindShift = 4
)

func packKind(e *Event) uint64 {
	packed := uint64(e.Kind&kindMask) | uint64(e.Kind&^kindMask)<<highKindShift | uint64(e.Autoscale)<<autoscaleShift
	if e.AutoPool {
		packed |= autoPoolBit
	}
	if e.Logged {
		packed |= loggedBit
	}
	return packed
}

func unpackKind(packed uint64) Kind {
	return Kind(packed&kindMask) | Kind(packed>>highKindShift)&^kindMask
}

// Identity returns the part in which facts of one pool agree if they are the same event.
func (f Fact) Identity() []byte {
	r := reader{data: f}
	r.number()
	return r.rest()
}

// Decode sets every field of e but its position and import. For many facts, a Decoder is faster.
func (f Fact) Decode(e *Event) error { return f.decode(e, nil) }

// At returns the event's At, and reads nothing else.
func (f Fact) At() Time {
	r := reader{data: f}
	h := r.header()
	return h.at()
}

// header is what the facts of all families begin with.
type header struct {
	// fine has the microseconds below the millisecond of the event's time, and of two others.
	fine  [3]uint64
	milli int64
	kind  uint64
}

func (r *reader) header() header {
	return header{fine: splitFine(r.number()), milli: r.milli(), kind: r.number()}
}

func splitFine(fine uint64) [3]uint64 {
	const ms = uint64(Millisecond)
	return [3]uint64{fine % ms, fine / ms % ms, fine / ms / ms}
}

func (h *header) at() Time { return Time(h.milli)*Time(Millisecond) + Time(h.fine[0]) }

func (f Fact) decode(e *Event, shared *Decoder) error {
	r := reader{data: f, shared: shared}
	h := r.header()
	e.At = h.at()
	e.Kind = unpackKind(h.kind)
	e.Autoscale = Flag(h.kind >> autoscaleShift & autoscaleMask)
	e.AutoPool = h.kind&autoPoolBit != 0
	e.Logged = h.kind&loggedBit != 0
	if e.Kind.Family() == Tasks {
		*e = Event{Position: e.Position, Import: e.Import, At: e.At, Kind: e.Kind, Logged: e.Logged, Extra: &Extra{Task: new(Task)}}
		r.task(e.Extra.Task, h)
		return r.err()
	}
	e.Current = r.size()
	e.Target = r.size()
	e.Deallocation = r.text()
	e.Began = r.nearTime(h.milli, h.fine[1])
	e.Result = r.result()
	e.Status = Status(r.number())
	e.Seen = r.nearTime(h.milli, h.fine[2])
	e.Extra = nil
	e.EvaluatedAt = 0
	if len(r.rest()) > 0 {
		e.Extra, e.EvaluatedAt = shared.extra(&r)
	}
	if e.Kind == 0 || int(e.Kind) >= len(kindNames) || e.Status > Deleted {
		return ErrMalformed
	}
	return r.err()
}

// vocabulary holds the texts that Azure Batch repeats in every event; each is stored as its index.
// It is part of the stored format and never changes.
var vocabulary = [...]string{
	"", "invalid", "requeue", "terminate", "taskcompletion", "retaineddata", Success, Failure, "The operation succeeded",
}

// signOf differs for each word of the vocabulary, and likelyWords has their indexes by it.
func signOf(s string) byte { return s[0] + byte(len(s)) }

var likelyWords = func() (indexes [1 << 8]byte) {
	for i := 1; i < len(vocabulary); i++ {
		indexes[signOf(vocabulary[i])] = byte(i)
	}
	return indexes
}()

// writer is passed and returned by value, so that it stays in registers.
type writer []byte

func (w writer) number(n uint64) writer { return binary.AppendUvarint(w, n) }

func (w writer) flag(b bool) writer { return w.number(uint64(FlagOf(b) - No)) }

// withoutTrailingNULs drops from every text what would otherwise be lost only at the end of a fact.
func withoutTrailingNULs(s string) string {
	for len(s) > 0 && s[len(s)-1] == 0 {
		s = s[:len(s)-1]
	}
	return s
}

func (w writer) text(s string) writer {
	s = withoutTrailingNULs(s)
	if s == "" {
		return append(w, 0)
	}
	word := likelyWords[signOf(s)]
	if s == vocabulary[word] {
		return append(w, word)
	}
	return append(w.number(uint64(len(vocabulary)+len(s))), s...)
}

func (w writer) result(r Result) writer {
	if r == (Result{}) {
		return append(w, 0, 0)
	}
	return w.text(r.Code).text(r.Message)
}

// size leaves out a total that follows from the parts.
func (w writer) size(s Size) writer {
	w = w.number(uint64(s.Dedicated)).number(uint64(s.Spot))
	switch {
	case s.Dedicated != 0:
		return w
	case s.Spot != 0:
		return w.number(0)
	}
	return w.number(uint64(s.Total))
}

// nearTime gives t in milliseconds from base: zigzag plus one, or 0 if t is unknown.
func nearTime(t, base Time) uint64 {
	if t == 0 {
		return 0
	}
	delta := t.Milli() - base.Milli()
	return uint64(delta<<1^delta>>63) + 1
}

// reader gives zeros past the end of a fact, which restores the bytes that Encode dropped.
type reader struct {
	data []byte
	at   int
	bad  bool
	// shared may be nil.
	shared *Decoder
}

func (r *reader) err() error {
	if r.bad {
		return ErrMalformed
	}
	return nil
}

func (r *reader) rest() []byte { return r.data[r.at:] }

// number is short enough to be inlined.
func (r *reader) number() (n uint64) {
	for shift := uint(0); r.at < len(r.data); shift += 7 {
		b := r.data[r.at]
		r.at++
		n |= uint64(b&0x7f) << (shift % 64)
		if b < 0x80 {
			break
		}
		if r.at == len(r.data) || shift == 56 { // it is cut off, or longer than any that Encode writes
			r.bad = true
		}
	}
	return n
}

// milli reads a time. Those from 1971 to 2109 take six bytes, which need no loop.
func (r *reader) milli() int64 {
	const continued = 0x0080_8080_8080
	if len(r.rest()) < 8 {
		return int64(r.number())
	}
	w := binary.LittleEndian.Uint64(r.rest())
	if w&0x8080_8080_8080 != continued {
		return int64(r.number())
	}
	r.at += 6
	w = w&0x007f_007f_007f | w&0x7f00_7f00_7f00>>1
	return int64(w&0x3fff | w>>2&(0x3fff<<14) | w>>4&(0x3fff<<28))
}

// length reads the length of a list, which a damaged fact must not make huge.
func (r *reader) length() int {
	n := r.number()
	if n > uint64(len(r.rest()))+1 {
		r.bad = true
		return 0
	}
	return int(n)
}

func (r *reader) text() string {
	n := r.number()
	if n < uint64(len(vocabulary)) {
		return vocabulary[n]
	}
	return r.shared.text(r.take(n - uint64(len(vocabulary))))
}

func (r *reader) take(n uint64) []byte {
	rest := r.rest()
	if n > uint64(len(rest)) {
		r.bad = true
		return nil
	}
	r.at += int(n)
	return rest[:n]
}

func (r *reader) result() Result { return Result{r.text(), r.text()} }

func (r *reader) size() Size {
	dedicated := Count(r.number())
	spot := Count(r.number())
	if dedicated == 0 {
		total := Count(r.number())
		if spot == 0 {
			return Size{Total: total}
		}
	}
	return Split(dedicated, spot)
}

func (r *reader) nearTime(baseMilli int64, fine uint64) Time {
	n := r.number()
	if n == 0 {
		return 0
	}
	n--
	return Time((baseMilli+(int64(n>>1)^-int64(n&1)))*int64(Millisecond)) + Time(fine)
}

func (r *reader) milliTime() Time { return Time(r.number()) * Time(Millisecond) }

func (r *reader) priority() Priority {
	n := r.number()
	r.bad = r.bad || n > uint64(Spot)
	return Priority(n)
}
