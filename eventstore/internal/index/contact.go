package index

import (
	"tidemark/eventstore/event"
	"tidemark/eventstore/internal/ranges"
	"tidemark/eventstore/internal/wire"
)

// Whether a pool's silence means anything depends on the rest of its scope, whose pools lie in many shards.
// So the index also has each event's contact, in a stream for each account.

// contactRun is events at consecutive positions that all give the same contact, as those of one poll do.
type contactRun struct {
	contact   event.Contact
	positions ranges.Range
}

// appendContact appends the payload of a contact's entry, which has its time besides.
func appendContact(dst []byte, c *event.Contact) []byte {
	dst = wire.AppendNumber(dst, int(c.Kind))
	if c.Since != c.At {
		dst = wire.AppendSigned(dst, c.At.Milli()-c.Since.Milli())
	}
	return dst
}

// Contact decodes an entry of a shard of contacts.
func (e *Entry) Contact() event.Contact {
	r := wire.NewReader(e.Payload)
	at := event.Time(e.Milli) * event.Time(event.Millisecond)
	c := event.Contact{Kind: event.ContactKind(r.Number()), At: at, Since: at}
	if r.More() {
		c.Since = at.Add(-event.Duration(r.Signed()) * event.Millisecond)
	}
	return c
}
