package record

import "slices"

// Kept returns, as JSON, the members that were read. Nothing else of a snapshot is stored,
// so no secret is, wherever a service puts it.
func (o *Object) Kept() []byte {
	r := o.reader
	from := len(r.stored)
	r.stored = o.appendKept(r.stored)
	return slices.Clip(r.stored[from:])
}

func (o *Object) appendKept(dst []byte) []byte {
	dst = append(dst, '{')
	for i := 0; i < len(o.members); i++ {
		v := value{o, i}
		if !v.wasRead() {
			continue
		}
		dst = append(appendComma(dst), v.key().stored...)
		m := v.member()
		switch {
		case m.cleaned != 0:
			dst = append(dst, o.reader.cleaned[m.cleaned-1].json...)
		case m.read:
			from, _ := m.jsonSpan()
			for o.continuesVerbatim(i) {
				i++
			}
			_, to := o.members[i].jsonSpan()
			evaluated := &o.reader.evaluated
			if evaluated.value.object == o && v.index <= evaluated.value.index && evaluated.value.index <= i {
				evaluated.storedAt = len(dst) + int(evaluated.value.member().from-from)
			}
			dst = append(dst, o.json[from:to]...)
		case m.kind == objectValue:
			dst = v.opened()[0].appendKept(dst)
		default:
			dst = appendKeptList(dst, v.opened())
		}
	}
	return append(dst, '}')
}

// continuesVerbatim reports whether the text from the end of a member to the end of the next is stored just as it came.
func (o *Object) continuesVerbatim(index int) bool {
	if index+1 == len(o.members) {
		return false
	}
	next := &o.members[index+1]
	key := o.layout.keys[index+1]
	_, end := o.members[index].jsonSpan()
	start, _ := next.jsonSpan()
	return next.read && next.cleaned == 0 && key.isCompact && int(start-end) == len(key.lead)
}

func appendKeptList(dst []byte, objects []*Object) []byte {
	dst = append(dst, '[')
	for _, o := range objects {
		if o.wasRead() {
			dst = o.appendKept(appendComma(dst))
		}
	}
	return append(dst, ']')
}

// appendComma adds a comma unless an object or a list has just begun.
func appendComma(dst []byte) []byte {
	last := dst[len(dst)-1]
	if last == '{' || last == '[' {
		return dst
	}
	return append(dst, ',')
}

func (o *Object) wasRead() bool {
	for i := range o.members {
		if (value{o, i}).wasRead() {
			return true
		}
	}
	return false
}

func (v value) wasRead() bool {
	return v.member().read || slices.ContainsFunc(v.opened(), (*Object).wasRead)
}

// KeepScalars marks as read every member that is a single value.
func (o *Object) KeepScalars() {
	for i := range o.members {
		m := &o.members[i]
		if m.kind != absentValue && m.kind < objectValue {
			m.read = true
		}
	}
}

// NonEmpty returns a table's row as one JSON object of its non-empty columns.
func (o *Object) NonEmpty() []byte {
	r := o.reader
	from := len(r.stored)
	r.stored = o.appendNonEmpty(r.stored)
	return slices.Clip(r.stored[from:])
}

func (o *Object) appendNonEmpty(dst []byte) []byte {
	dst = append(dst, '{')
	for i := range o.members {
		v := value{o, i}
		if v.member().kind != absentValue && !isNullWord(v.span()) {
			dst = append(appendComma(dst), v.key().stored...)
			dst = append(dst, v.json()...)
		}
	}
	return append(dst, '}')
}
