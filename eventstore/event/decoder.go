package event

import (
	"bytes"
	"slices"
)

// Decoder decodes facts, and shares between their events what is equal: texts, settings or a whole Extra.
// One poll of a pool repeats nearly all of the last, so this saves most allocations. The events' Extra must not be changed.
type Decoder struct {
	// texts has recent texts, placed by their length and their outer bytes.
	texts [256]string
	// extras has the last Extra without readings and the last with them, since polls of the two forms alternate.
	extras [2]recentExtra
}

type recentExtra struct {
	encoded []byte
	extra   *Extra
}

// Decode sets every field of e but its position and import.
func (d *Decoder) Decode(f Fact, e *Event) error { return f.decode(e, d) }

// text returns raw as a string. A nil Decoder shares nothing.
func (d *Decoder) text(raw []byte) string {
	if d == nil || len(raw) == 0 {
		return string(raw)
	}
	slot := &d.texts[byte(len(raw))+7*raw[0]+31*raw[len(raw)-1]]
	if *slot != string(raw) {
		*slot = string(raw)
	}
	return *slot
}

// extra reads the rest of r.
func (d *Decoder) extra(r *reader) *Extra {
	if d == nil {
		return r.extra()
	}
	encoded := r.rest()
	for i := range d.extras {
		if bytes.Equal(d.extras[i].encoded, encoded) {
			return d.extras[i].extra
		}
	}
	x := r.extra()
	if r.bad {
		return x
	}
	recent := &d.extras[min(len(x.Readings), 1)]
	if recent.extra != nil && slices.Equal(recent.extra.Definition.Settings, x.Definition.Settings) {
		x.Definition.Settings = recent.extra.Definition.Settings
	}
	recent.encoded = append(recent.encoded[:0], encoded...)
	recent.extra = x
	return x
}
