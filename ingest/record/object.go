package record

import (
	"bytes"
	"cmp"
	"regexp"

	"github.com/go-faster/jx"
)

// Object is a JSON object whose keys are matched as NormalKey says. Null and empty members are absent.
// It lasts until its Reader's next record.
type Object struct {
	reader  *Reader
	json    []byte
	layout  *layout
	members []member
	// overflow has the columns that Log Analytics moved out of a full table.
	overflow *Object
}

// value is one member of an object. The zero value is an absent one.
type value struct {
	object *Object
	index  int
}

func (r *Reader) newObject() *Object {
	if r.objectsUsed == len(r.objects) {
		r.objects = append(r.objects, &Object{reader: r})
	}
	o := r.objects[r.objectsUsed]
	r.objectsUsed++
	o.members = o.members[:0]
	o.overflow = nil
	return o
}

// addFamily returns the number by which a member refers to the objects in it.
func (r *Reader) addFamily(children ...*Object) int32 {
	from := len(r.children)
	r.children = append(r.children, children...)
	to := len(r.children)
	r.families = append(r.families, r.children[from:to:to])
	return int32(len(r.families))
}

func (v value) absent() bool    { return v.object == nil }
func (v value) member() *member { return &v.object.members[v.index] }
func (v value) key() *keyNode   { return v.object.layout.keys[v.index] }
func (v value) isScalar() bool  { return v.member().kind < objectValue }

func (v value) isString() bool {
	kind := v.member().kind
	return kind == plainString || kind == escapedString
}

func (v value) span() []byte {
	m := v.member()
	m.inspected = true
	return v.object.json[m.from:m.to]
}

// bytes returns a string's contents, or any other value's JSON.
func (v value) bytes() []byte {
	if v.member().kind == escapedString {
		return unescape(v.span())
	}
	return v.span()
}

func (v value) json() []byte {
	v.member().inspected = true
	from, to := v.member().jsonSpan()
	return v.object.json[from:to]
}

func (m *member) jsonSpan() (from, to int32) {
	if m.kind == plainString {
		return m.from - 1, m.to + 1
	}
	return m.from, m.to
}

func unescape(quoted []byte) []byte {
	text, _ := jx.DecodeBytes(quoted).StrAppend(nil) // scan has checked it
	return text
}

func jsonString(text string) string {
	var w jx.Writer
	w.Str(text)
	return string(w.Buf)
}

// isNullWord reports whether text is how az or SQL Server prints a null.
func isNullWord(text []byte) bool {
	return string(text) == "None" || string(text) == "NULL" || string(text) == "null"
}

func (v value) isFilled() bool {
	return v.member().kind != absentValue && (!v.object.reader.isRow || !isNullWord(v.span()))
}

// find returns a field's value. Most fields are missing from most objects, and that case is inlined.
func (o *Object) find(f *Field) value {
	if o.layout.first[f.number] == 0 && o.overflow == nil {
		return value{}
	}
	return o.search(f)
}

func (o *Object) search(f *Field) value {
	o.reader.sawValue = true
	first := int(o.layout.first[f.number]) - 1
	if first >= 0 {
		v := value{o, first}
		if v.isFilled() {
			return v
		}
		// Log Analytics splits one key into a column per type, of which one has the value.
		for _, v.index = range o.layout.others[f] {
			if v.isFilled() {
				return v
			}
		}
	}
	if o.overflow != nil {
		return o.overflow.find(f)
	}
	return value{}
}

// Has reports whether the object has any of the fields.
func (o *Object) Has(fields ...*Field) bool {
	for _, f := range fields {
		if !o.find(f).absent() {
			return true
		}
	}
	return false
}

// HasList reports whether a field holds a list, also where that is written as a string.
func (o *Object) HasList(f *Field) bool {
	v := o.find(f)
	return !v.absent() && hasPrefix(v.bytes(), "[")
}

// HasFilledList reports whether a field holds a list that is not empty.
func (o *Object) HasFilledList(f *Field) bool {
	return o.HasList(f) && len(bytes.Trim(o.find(f).bytes(), "[] \t\r\n")) > 0
}

// Exists reports whether Child found the object.
func (o *Object) Exists() bool { return o != o.reader.absent }

// Len returns the number of keys, with those of absent values.
func (o *Object) Len() int { return len(o.members) }

// JSON returns the object's text. A form that calls Conclude must not use it, since it shows values without inspecting them.
func (o *Object) JSON() []byte { return o.json }

// Context returns the odata.metadata of the reply that listed the record.
func (o *Object) Context() string {
	o.reader.sawValue = true
	return o.reader.given.Context
}

func (v value) opened() []*Object {
	family := v.member().family
	if family == 0 {
		return nil
	}
	return v.object.reader.families[family-1]
}

// Children returns the objects of a list, or the one object that a field holds, also where that is written as a string.
func (o *Object) Children(f *Field) []*Object {
	v := o.find(f)
	if v.absent() {
		return nil
	}
	if v.member().family == 0 {
		children, err := o.reader.objectsIn(v.bytes())
		if err != nil {
			o.reader.unreadablef(f, "in %s, %s", f.name, err.Error()) // not wrapped: the record itself is well-formed
		}
		if f.optional && v.isString() && flattenedObject.Match(v.bytes()) {
			o.reader.unreadablef(f, "%s is an object that PowerShell has flattened to text: use ConvertTo-Json -Depth 5", f.name)
		}
		v.member().family = o.reader.addFamily(children...)
	}
	return v.opened()
}

// flattenedObject matches what PowerShell writes for an object in a CSV cell, or deeper than ConvertTo-Json's -Depth.
var flattenedObject = regexp.MustCompile(`^(@\{|System\.(Object\[|Collections\.)|Microsoft\.Azure\.[\w.]+$)`)

// objectsIn indexes an object, or those of a list. Any other text has none.
func (r *Reader) objectsIn(text []byte) ([]*Object, error) {
	var objects []*Object
	var fault error
	open := func(text []byte) {
		o, err := r.scanWhole(text, &r.keys.listed)
		if err == nil {
			objects = append(objects, o)
		}
		fault = cmp.Or(fault, err)
	}
	decoder := jx.DecodeBytes(text)
	switch decoder.Next() {
	case jx.Object:
		open(text)
	case jx.Array:
		err := decoder.Arr(func(d *jx.Decoder) error {
			isObject := d.Next() == jx.Object
			element, err := d.Raw()
			if err == nil && isObject {
				open(element)
			}
			return err
		})
		if err != nil {
			return nil, ErrMalformed
		}
	}
	return objects, fault
}

// Child returns the object in a field, or the first of a list: Terraform writes blocks so.
// If there is none, it returns an empty object.
func (o *Object) Child(f *Field) *Object { return o.childOr(f, o.reader.absent) }

// ChildOrSelf returns the object in a field, or o where a tool has flattened that into it.
func (o *Object) ChildOrSelf(f *Field) *Object { return o.childOr(f, o) }

func (o *Object) childOr(f *Field, fallback *Object) *Object {
	children := o.Children(f)
	if len(children) == 0 {
		return fallback
	}
	return children[0]
}

// FromPairs turns a list of names and values, as in [{"Name": …, "Value": …}], into an object.
func (o *Object) FromPairs(list, name, content *Field) *Object {
	var e jx.Encoder
	e.ObjStart()
	for _, pair := range o.Children(list) {
		v := pair.find(content)
		if !v.absent() {
			e.FieldStart(pair.Text(name))
			e.Raw(v.json())
		}
	}
	e.ObjEnd()
	joined, err := o.reader.scanWhole(e.Bytes(), &o.reader.keys.listed)
	if err != nil {
		o.reader.Check(err)
		return o.reader.absent
	}
	return joined
}
