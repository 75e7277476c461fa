package adapter

import (
	"github.com/go-faster/jx"
	"github.com/valyala/fastjson"
)

// object is a JSON object whose keys are matched as normalKey says. Null and empty members are absent.
type object struct {
	r     *Reader
	value *fastjson.Value
	// size counts all members, and members has those that some form reads.
	size    int
	members []member
	// slots has, for each name, its index in members plus one.
	slots [1 << 8]uint8
	// shape has the keys of the object that was here last. The next nearly always has the same,
	// and comparing a key is far cheaper than looking it up.
	shape []keyInfo
}

type member struct {
	key   *keyInfo
	value *fastjson.Value
	// read and children record what a form took from the member, which is all that is stored of a snapshot.
	read     bool
	children []*object
}

// open indexes value. Anything but an object gives an empty one.
func (r *Reader) open(value *fastjson.Value) *object {
	if r.objectsUsed == len(r.objects) {
		r.objects = append(r.objects, &object{r: r})
	}
	o := r.objects[r.objectsUsed]
	r.objectsUsed++
	o.value, o.size, o.members, o.slots = value, 0, o.members[:0], [len(o.slots)]uint8{}
	o.include(value)
	return o
}

// include adds the members of another object.
func (o *object) include(value *fastjson.Value) {
	if value != nil && value.Type() == fastjson.TypeObject {
		value.GetObject().Visit(o.add)
	}
}

func (o *object) add(key []byte, value *fastjson.Value) {
	if o.size == len(o.shape) {
		o.shape = append(o.shape, keyInfo{})
	}
	info := &o.shape[o.size]
	o.size++
	if info.raw != string(key) {
		*info = interned(o.r.keys, key, describeKey)
	}
	if info.id == 0 || isEmpty(value) {
		return
	}
	// Log Analytics splits one key into a column per type, of which one has the value.
	if slot := o.slots[info.id]; slot == 0 {
		o.members = append(o.members, member{key: info, value: value})
		o.slots[info.id] = uint8(len(o.members))
	} else if isNullWord(o.members[slot-1].value) {
		o.members[slot-1] = member{key: info, value: value}
	}
}

func isEmpty(value *fastjson.Value) bool {
	kind := value.Type()
	return kind == fastjson.TypeNull || kind == fastjson.TypeString && len(value.GetStringBytes()) == 0
}

// isNullWord reports whether value is how az or SQL Server prints a null.
func isNullWord(value *fastjson.Value) bool {
	switch string(value.GetStringBytes()) {
	case "None", "NULL", "null":
		return true
	}
	return false
}

func (o *object) find(f *field) *member {
	for _, id := range f.ids {
		if slot := o.slots[id]; slot != 0 {
			if m := &o.members[slot-1]; !o.r.row || !isNullWord(m.value) {
				return m
			}
		}
	}
	return nil
}

// has reports whether the object has any of the fields.
func (o *object) has(fields ...*field) bool {
	for _, f := range fields {
		if o.find(f) != nil {
			return true
		}
	}
	return false
}

// nested returns a member's value. An object or list that was written as a string is parsed.
func (o *object) nested(m *member) *fastjson.Value {
	if text := m.value.GetStringBytes(); len(text) > 0 && (text[0] == '{' || text[0] == '[') {
		parsed, err := o.r.parse(text)
		if err != nil {
			o.r.fail("%s holds JSON that is cut off or malformed", quote(m.key.raw))
			return m.value
		}
		m.value = parsed
	}
	return m.value
}

// children returns the objects of a list, or the one object that a field holds.
func (o *object) children(f *field) []*object {
	m := o.find(f)
	if m == nil {
		return nil
	}
	if m.children == nil {
		value := o.nested(m)
		if value.Type() == fastjson.TypeObject {
			m.children = append(m.children, o.r.open(value))
		}
		for _, element := range value.GetArray() {
			m.children = append(m.children, o.r.open(element))
		}
	}
	return m.children
}

// child returns the object in a field, or the first of a list: Terraform writes blocks so.
// If there is none, it returns an empty object.
func (o *object) child(f *field) *object {
	if children := o.children(f); len(children) > 0 {
		return children[0]
	}
	return o.r.open(nil)
}

// childOrSelf returns the object in a field, or o where a tool has flattened that into it.
func (o *object) childOrSelf(f *field) *object {
	if children := o.children(f); len(children) > 0 {
		return children[0]
	}
	return o
}

// kept returns, as JSON, the members that were read. Nothing else of a snapshot is stored,
// so no secret is, wherever a service puts it.
func (o *object) kept() []byte {
	var e jx.Encoder
	o.encodeKept(&e)
	return e.Bytes()
}

func (o *object) wasRead() bool {
	for i := range o.members {
		if o.members[i].wasRead() {
			return true
		}
	}
	return false
}

func (m *member) wasRead() bool {
	for _, child := range m.children {
		if child.wasRead() {
			return true
		}
	}
	return m.read
}

func (o *object) encodeKept(e *jx.Encoder) {
	e.ObjStart()
	for i := range o.members {
		m := &o.members[i]
		if !m.wasRead() {
			continue
		}
		e.FieldStart(m.key.raw)
		switch {
		case m.read:
			encodeValue(e, m.value)
		case m.value.Type() == fastjson.TypeObject:
			m.children[0].encodeKept(e)
		default:
			e.ArrStart()
			for _, child := range m.children {
				if child.wasRead() {
					child.encodeKept(e)
				}
			}
			e.ArrEnd()
		}
	}
	e.ObjEnd()
}

// nonEmpty returns a table's row as one JSON object of its non-empty columns.
func (o *object) nonEmpty() []byte {
	var e jx.Encoder
	e.Grow(len(o.r.record))
	e.ObjStart()
	o.value.GetObject().Visit(func(key []byte, value *fastjson.Value) {
		if !isEmpty(value) && !isNullWord(value) {
			e.FieldStart(string(key))
			encodeValue(&e, value)
		}
	})
	e.ObjEnd()
	return e.Bytes()
}

// encodeValue escapes strings itself, since fastjson writes some in Go's syntax, which is not JSON.
func encodeValue(e *jx.Encoder, value *fastjson.Value) {
	if value.Type() == fastjson.TypeString {
		e.ByteStr(value.GetStringBytes())
		return
	}
	var buf [32]byte
	e.Raw(value.MarshalTo(buf[:0]))
}
