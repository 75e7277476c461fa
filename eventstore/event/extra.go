package event

import "slices"

// In a fact, the time of the last evaluation lies in the middle of the Extra: after its head, and before its tail.

// encodedExtra is the bytes of an Extra to each side of that time.
type encodedExtra struct {
	head, tail []byte
}

func (w writer) extra(x *Extra, evaluatedAt Time) writer {
	return w.extraHead(x).number(uint64(evaluatedAt.Milli())).extraTail(x)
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
