package event

import "slices"

// In a fact, the time of the last evaluation lies in the middle of the Extra: after its head, and before its tail.

// encodedExtra is the bytes of an Extra to each side of that time.
type encodedExtra struct {
	head, tail []byte
}

type frozenExtra struct {
	// of tells the frozen Extra from a copy of it, which may have been changed.
	of *Extra
	encodedExtra
}

// Freeze promises that x will not change again. It is then encoded only once, however many events share it.
func (x *Extra) Freeze() {
	const usualBytes = 256
	head := make(writer, 0, usualBytes+len(x.Definition.Formula)).extraHead(x)
	both := head.extraTail(x)
	x.frozen = &frozenExtra{of: x, encodedExtra: encodedExtra{head: both[:len(head)], tail: both[len(head):]}}
}

func (x *Extra) isFrozen() bool { return x.frozen != nil && x.frozen.of == x }

func (w writer) extra(x *Extra, evaluatedAt Time) writer {
	milli := uint64(evaluatedAt.Milli())
	if !x.isFrozen() {
		return w.extraHead(x).number(milli).extraTail(x)
	}
	w = append(w, x.frozen.head...)
	return append(w.number(milli), x.frozen.tail...)
}

func (w writer) extraHead(x *Extra) writer {
	w = w.text(x.Token).text(x.Node)

	d := &x.Definition
	w = w.text(d.VMSize).number(uint64(d.Timeout)).number(uint64(d.Interval)).number(uint64(d.Min)).number(uint64(d.Max))
	w = w.number(uint64(d.Priority)).text(d.Unit).flag(d.Configured).flag(d.Capped).number(uint64(len(d.Settings)))
	for _, s := range d.Settings {
		w = w.text(s.Name).text(s.JSON)
	}
	w = w.flag(x.Whole)

	w = w.number(uint64(x.Used)).number(uint64(len(x.Readings)))
	for _, reading := range x.Readings {
		w = w.number(uint64(reading.Priority))
		for _, count := range reading.States {
			w = w.number(uint64(count))
		}
		w = w.number(uint64(reading.Deallocated)).number(uint64(reading.UsableSince.Milli())).text(reading.Native)
	}
	return w
}

func (w writer) extraTail(x *Extra) writer {
	return w.size(x.Decision.Target).result(x.Decision.Error).taggedFields(x)
}

// extra reads the rest of a fact. The encoding that it returns is part of the fact.
func (r *reader) extra() (x *Extra, evaluatedAt Time, encoded encodedExtra) {
	x = new(Extra)
	from := r.at
	r.extraHead(x)
	encoded.head = r.data[from:r.at]
	evaluatedAt = r.milliTime()
	encoded.tail = r.rest()
	x.Decision = Decision{Target: r.size(), Error: r.result()}
	r.taggedFields(x)
	return x, evaluatedAt, encoded
}

func (r *reader) extraHead(x *Extra) {
	x.Token = r.text()
	x.Node = r.text()
	x.Definition = Definition{
		VMSize: r.text(), Timeout: Duration(r.number()), Interval: Duration(r.number()),
		Min: Count(r.number()), Max: Count(r.number()), Priority: r.priority(), Unit: r.text(),
		Configured: r.number() != 0, Capped: r.number() != 0,
	}
	settings := r.length()
	x.Definition.Settings = slices.Grow(x.Definition.Settings, settings)
	for range settings {
		x.Definition.Settings = append(x.Definition.Settings, Setting{r.text(), r.text()})
	}
	x.Whole = r.number() != 0

	x.Used = Count(r.number())
	readings := r.length()
	x.Readings = slices.Grow(x.Readings, readings)
	for range readings {
		reading := Reading{Priority: r.priority()}
		for state := range reading.States {
			reading.States[state] = Count(r.number())
		}
		reading.Deallocated = Count(r.number())
		reading.UsableSince = r.milliTime()
		reading.Native = r.text()
		x.Readings = append(x.Readings, reading)
	}
}
