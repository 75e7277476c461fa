// Package record reads a JSON record on behalf of the systems in ingest/system.
//
// A system is a list of forms. Each form recognises its records by their keys, and reads them
// through an Object, which converts values, keeps the first fault, and notes which keys were read.
package record

import (
	"fmt"
	"time"

	"tidemark/eventstore/event"
	"tidemark/internal/stencil"
)

// System declares how the records of one service are read.
type System struct {
	Name event.System
	// Forms are tried in order.
	Forms []Form
	// LogForms are tried, in order, on the records of Azure Monitor.
	LogForms []LogForm
	// OwnsAccount, if set, reports whether an account's spelling shows it to be of this system.
	OwnsAccount func(account string) bool
}

// Form is one shape of record.
type Form struct {
	// Matches must depend on nothing but what it asks of the object. It should look only at which keys there are
	// and at those that name a type, so that a record with a bad value is rejected instead of passed over.
	Matches func(*Object) bool
	// Read emits the record's events. If it emits none and does not fail, the record is skipped.
	Read func(*Reader, *Object)
}

// Skip is the Read of a form that holds no event.
func Skip(*Reader, *Object) {}

// Given is what is known of a record from outside it.
type Given struct {
	Origin
	// At is the poll's own time. If it is unknown, NoTime may say why.
	At     event.Time
	NoTime string
	// Order is StatedOrder, which the user gave, or else what the input has shown.
	Order, StatedOrder DateOrder
	// Now is the moment of the load, if that is known.
	Now event.Time
}

// Origin is the part of Given that stays the same from one poll to the next.
type Origin struct {
	// Account is in its normal form.
	Account, Pool string
	// Asked says that the record is the reply to a call for Account, which so outranks the scope that it spells.
	Asked bool
	// Zone is that of columns marked as local time.
	Zone *time.Location
	// Context is the odata.metadata of the reply that listed the record.
	Context string
	// KeepLabels has the keys, with commas between, of more metadata items to keep.
	KeepLabels string
}

// isFuture allows a day for wrong clocks and zones.
func (g *Given) isFuture(t event.Time) bool { return g.Now != 0 && t > g.Now.Add(event.Day) }

// InTheFuture is in the cause of a rejection that will not last.
const InTheFuture = "is more than a day in the future"

// CheckTime returns an error if an event of that time must be rejected.
func (g *Given) CheckTime(t event.Time) error {
	if g.isFuture(t) {
		return fmt.Errorf("its time %s %s: check the record, --at and this machine's clock", t, InTheFuture)
	}
	return nil
}

// NoPollTime returns the error for something that only the time of its poll could date.
func (g *Given) NoPollTime(what string) error {
	return fmt.Errorf("%s has no time of its own%s: give the time of the poll with --at (a time, now, mtime or name)", what, g.NoTime)
}

// Found is an event, with the text to store for it.
type Found struct {
	Subject event.Subject
	Event   event.Event
	// Record has own bytes that last only until the Reader's next record.
	Record stencil.Text
	// FactStencil, if set, is one that the event fits.
	FactStencil *stencil.Stencil
	// Node is set if this is one node of a list. Only the whole list makes an event.
	Node *Node
	// Unscoped marks a poll's reply that names no account. Its subject has the given one.
	Unscoped bool
}

// Node is one entry of a list of nodes. One with no State stands for an empty list.
type Node struct {
	ID string
	// State is the system's own, spelled as by NormalKey.
	State    string
	Since    event.Time
	Priority event.Priority
	Errors   []event.Result
}
