package record

import (
	"unsafe"

	"tidemark/eventstore/event"
)

// A form can have its records read by pattern. It binds the values that differ from record to record to variables of its own,
// and uses those variables only in the functions that it gives to Holds and Conclude. For a later record that differs
// in nothing else, the Reader then sets the variables and calls those functions again.

// binding ties a value of a record to a variable. One of the pointers is set.
type binding struct {
	text, borrowed, account *string
	time                    *event.Time
	count                   *event.Count
	// lastDate is that of the last time.
	lastDate date
}

// boundValue is a binding in the record in hand.
type boundValue struct {
	value
	binding
}

// BindText sets a variable as Text would.
func (o *Object) BindText(to *string, f *Field) {
	o.bind(f, binding{text: to}, func() { *to = o.Text(f) })
}

// BindBorrowed is BindText for a text that need last only as long as the record, as those of a task do.
func (o *Object) BindBorrowed(to *string, f *Field) {
	o.bind(f, binding{borrowed: to}, func() { *to = o.Text(f) })
}

// BindAccount sets a variable as Account would.
func (o *Object) BindAccount(to *string, f *Field) {
	o.bind(f, binding{account: to}, func() { *to = o.Account(f) })
}

// BindTime sets a variable as Time would.
func (o *Object) BindTime(to *event.Time, f *Field) {
	o.bind(f, binding{time: to}, func() { *to = o.Time(f) })
}

// BindRequiredTime sets a variable as RequiredTime would.
func (o *Object) BindRequiredTime(to *event.Time, f *Field) {
	o.bind(f, binding{time: to}, func() { *to = o.RequiredTime(f) })
}

// BindCount sets a variable as Count would.
func (o *Object) BindCount(to *event.Count, f *Field) {
	o.bind(f, binding{count: to}, func() { *to = o.Count(f) })
}

// BindRequiredCount sets a variable as RequiredCount would.
func (o *Object) BindRequiredCount(to *event.Count, f *Field) {
	o.bind(f, binding{count: to}, func() { *to = o.RequiredCount(f) })
}

// bind calls read, which does not count as inspecting the value. An optional field has rules of its own, and is not bound.
func (o *Object) bind(f *Field, b binding, read func()) {
	v := o.find(f)
	if v.absent() || f.optional || !o.reader.patterns.mayLearn() {
		read()
		return
	}
	wasInspected := v.member().inspected
	fits := b.suits(v) && o.reader.set(&b, v.span())
	read() // after set, since a value that proves to be no blank must outlast the record
	if fits {
		v.member().inspected = wasInspected
		o.reader.bound = append(o.reader.bound, boundValue{v, b})
	}
}

// suits reports whether a value is of the JSON type that set expects.
func (b *binding) suits(v value) bool {
	if b.count != nil {
		return v.member().kind == bareValue
	}
	return v.isPlainASCII() && !v.key().isLocal
}

// set gives a binding's variable a value. It returns false unless the value is spelled in the usual way.
func (r *Reader) set(b *binding, text []byte) bool {
	switch {
	case b.time != nil:
		t, ok := parseUTC(text, &b.lastDate)
		if ok {
			*b.time = t
		}
		return ok
	case b.count != nil:
		n, ok := smallNumber(text)
		if ok {
			*b.count = event.CountOf(n)
		}
		return ok
	case isPadded(text):
		return false
	case b.account != nil:
		*b.account = r.account(text)
	case b.borrowed != nil:
		*b.borrowed = unsafe.String(&text[0], len(text))
	default:
		*b.text = string(text)
	}
	return true
}

// Holds returns the result of a test of bound variables. A later record is read by this one's pattern only if the test holds for it.
func (r *Reader) Holds(test func() bool) bool {
	r.conditions = append(r.conditions, test)
	holds := test()
	r.unrepeatable = r.unrepeatable || !holds
	return holds
}

// Conclude ends a form's work by calling emit. That may use the bound variables, but read no value of an Object.
// A record that is not stored whole, as with Kept, gives no pattern.
func (r *Reader) Conclude(emit func()) {
	emit()
	r.learnPattern(emit)
}
