package event

import (
	"bytes"
	"slices"
)

// Decoder decodes facts, and shares between their events what is equal: texts, settings or a whole Extra.
// One poll of a pool repeats nearly all of the last, so this saves most allocations. The events' Extra must not be changed.
type Decoder struct {
	// texts has recent texts, placed by their length and their outer bytes.
	texts [64]string
	// extras has the last Extra without readings and the last with them, since polls of the two forms alternate.
	extras [2]recentExtra
}

type recentExtra struct {
	encodedExtra
	extra *Extra
	// endsInHead says that nothing followed the head. A fact loses its last zeros, so that may be only the start of another.
	endsInHead bool
}

// Decode sets every field of e but its position and import.
func (d *Decoder) Decode(f Fact, e *Event) error { return f.decode(e, d) }

// text returns raw as a string. A nil Decoder shares nothing.
func (d *Decoder) text(raw []byte) string {
	if d == nil || len(raw) == 0 {
		return string(raw)
	}
	slot := &d.texts[(len(raw)+7*int(raw[0])+31*int(raw[len(raw)-1]))%len(d.texts)]
	if *slot != string(raw) {
		*slot = string(raw)
	}
	return *slot
}

// extra reads the rest of r.
func (d *Decoder) extra(r *reader) (x *Extra, evaluatedAt Time) {
	if d == nil {
		x, evaluatedAt, _ = r.extra()
		return x, evaluatedAt
	}
	for i := range d.extras {
		evaluatedAt, matches := d.extras[i].match(r.rest())
		if matches {
			return d.extras[i].extra, evaluatedAt
		}
	}
	x, evaluatedAt, encoded := r.extra()
	if r.bad {
		return x, evaluatedAt
	}
	recent := &d.extras[min(len(x.Readings), 1)]
	if recent.extra != nil && slices.Equal(recent.extra.Definition.Settings, x.Definition.Settings) {
		x.Definition.Settings = recent.extra.Definition.Settings
	}
	recent.head = append(recent.head[:0], encoded.head...)
	recent.tail = append(recent.tail[:0], encoded.tail...)
	recent.extra = x
	recent.endsInHead = evaluatedAt == 0 && len(encoded.tail) == 0
	return x, evaluatedAt
}

// match reports whether the rest of a fact is this Extra, and if so returns the time that is in it.
func (x *recentExtra) match(rest []byte) (evaluatedAt Time, matches bool) {
	if x.extra == nil || !bytes.HasPrefix(rest, x.head) {
		return 0, false
	}
	r := reader{data: rest[len(x.head):]}
	if x.endsInHead && len(r.data) > 0 {
		return 0, false
	}
	evaluatedAt = Time(r.milli()) * Time(Millisecond)
	return evaluatedAt, !r.bad && bytes.Equal(r.rest(), x.tail)
}
