package adapter

import (
	"cmp"
	"slices"

	"github.com/go-faster/jx"
)

// object is a JSON object whose keys are matched as normalKey says. Null and empty members are absent.
type object struct {
	r       *Reader
	json    []byte
	layout  *layout
	members []member
	// overflow has the columns that Log Analytics moved out of a full table.
	overflow *object
}

// value is one member of an object. The zero value is an absent one.
type value struct {
	o     *object
	index int
}

var noKeys layout

func (r *Reader) newObject() *object {
	if r.objectsUsed == len(r.objects) {
		r.objects = append(r.objects, &object{r: r})
	}
	o := r.objects[r.objectsUsed]
	r.objectsUsed++
	o.layout, o.members, o.overflow = &noKeys, o.members[:0], nil
	return o
}

// adopt returns the reference to children that a member holds.
func (r *Reader) adopt(children ...*object) int32 {
	from := len(r.adopted)
	r.adopted = append(r.adopted, children...)
	r.families = append(r.families, [2]int{from, len(r.adopted)})
	return int32(len(r.families))
}

func (v value) absent() bool    { return v.o == nil }
func (v value) member() *member { return &v.o.members[v.index] }
func (v value) key() *keyInfo   { return v.o.layout.keys[v.index] }

func (v value) isString() bool {
	kind := v.member().kind
	return kind == plainString || kind == escapedString
}

// bytes returns a string's contents, or any other value's JSON.
func (v value) bytes() []byte {
	m := v.member()
	if m.kind == escapedString {
		return unescape(v.o.json[m.from:m.to])
	}
	return v.o.json[m.from:m.to]
}

func unescape(quoted []byte) []byte {
	text, _ := jx.DecodeBytes(quoted).StrAppend(nil) // scan has checked it
	return text
}

func (v value) json() []byte {
	m := v.member()
	if m.kind == plainString {
		return v.o.json[m.from-1 : m.to+1]
	}
	return v.o.json[m.from:m.to]
}

// isNullWord reports whether the value is how az or SQL Server prints a null.
func (v value) isNullWord() bool {
	m := v.member()
	return isNullWord(v.o.json[m.from:m.to])
}

func isNullWord(text []byte) bool {
	return string(text) == "None" || string(text) == "NULL" || string(text) == "null"
}

func (v value) filled() bool {
	return v.member().kind != absentValue && (!v.o.r.row || !v.isNullWord())
}

func (o *object) find(f *field) value {
	if first := int(o.layout.first[f.number]) - 1; first >= 0 {
		if v := (value{o, first}); v.filled() {
			return v
		}
		// Log Analytics splits one key into a column per type, of which one has the value.
		for _, index := range o.layout.others[f] {
			if v := (value{o, index}); v.filled() {
				return v
			}
		}
	}
	if o.overflow != nil {
		return o.overflow.find(f)
	}
	return value{}
}

// has reports whether the object has any of the fields.
func (o *object) has(fields ...*field) bool {
	for _, f := range fields {
		if (o.layout.first[f.number] != 0 || o.overflow != nil) && !o.find(f).absent() {
			return true
		}
	}
	return false
}

func (v value) opened() []*object {
	if reference := v.member().children; reference != 0 {
		family := v.o.r.families[reference-1]
		return v.o.r.adopted[family[0]:family[1]:family[1]]
	}
	return nil
}

// children returns the objects of a list, or the one object that a field holds, also where that is written as a string.
func (o *object) children(f *field) []*object {
	v := o.find(f)
	if v.absent() {
		return nil
	}
	if v.member().children == 0 {
		children, err := o.r.objectsIn(v.bytes())
		if err != nil {
			o.r.fail("in %s, %s", f.name, err.Error()) // not wrapped: the record itself is well-formed
		}
		v.member().children = o.r.adopt(children...)
	}
	return v.opened()
}

// optionalChildren is children for a field that only explains a record, so that a fault in it rejects nothing.
func (o *object) optionalChildren(f *field) []*object {
	earlier := o.r.err
	children := o.children(f)
	o.r.err = earlier
	return children
}

// objectsIn indexes an object, or those of a list. Any other text has none.
func (r *Reader) objectsIn(text []byte) (objects []*object, err error) {
	open := func(text []byte) error {
		o, err := r.scanWhole(text, r.listed)
		if err == nil {
			objects = append(objects, o)
		}
		return err
	}
	switch d := jx.DecodeBytes(text); d.Next() {
	case jx.Object:
		err = open(text)
	case jx.Array:
		var fault error
		err = d.Arr(func(d *jx.Decoder) error {
			isObject := d.Next() == jx.Object
			element, err := d.Raw()
			if err == nil && isObject {
				fault = cmp.Or(fault, open(element))
			}
			return err
		})
		if err != nil {
			return nil, ErrMalformed
		}
		err = fault
	}
	return objects, err
}

// child returns the object in a field, or the first of a list: Terraform writes blocks so.
// If there is none, it returns an empty object.
func (o *object) child(f *field) *object {
	if children := o.children(f); len(children) > 0 {
		return children[0]
	}
	return o.r.newObject()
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
		if (value{o, i}).wasRead() {
			return true
		}
	}
	return false
}

func (v value) wasRead() bool {
	return v.member().read || slices.ContainsFunc(v.opened(), (*object).wasRead)
}

func (o *object) encodeKept(e *jx.Encoder) {
	e.ObjStart()
	for i, m := range o.members {
		v := value{o, i}
		if !v.wasRead() {
			continue
		}
		e.FieldStart(v.key().raw)
		switch {
		case m.cleaner != 0:
			e.Str(v.cleaned())
		case m.read:
			e.Raw(v.json())
		case m.kind == objectValue:
			v.opened()[0].encodeKept(e)
		default:
			e.ArrStart()
			for _, child := range v.opened() {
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
	e.Grow(len(o.json))
	e.ObjStart()
	for i, m := range o.members {
		if v := (value{o, i}); m.kind != absentValue && !v.isNullWord() {
			e.FieldStart(v.key().raw)
			e.Raw(v.json())
		}
	}
	e.ObjEnd()
	return e.Bytes()
}
