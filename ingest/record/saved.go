package record

import (
	"tidemark/eventstore/event"
	"tidemark/internal/stencil"
)

var (
	fPosition  = Named("position")
	fRecorded  = Named("recorded_at")
	fWithdrawn = Named("withdrawn")
	fKind      = Named("kind")
	fFact      = Named("fact")
	fRecord    = Named("record")
)

// SavedEvent is a row of Tidemark's own table of events. Its fact has all that the options and the rest of the input
// gave the event when it was first read, so no option applies to it again.
var SavedEvent = Form{
	Matches: func(o *Object) bool { return o.Has(fRecorded) && o.Has(fPosition) && o.Has(fWithdrawn) },
	Read:    readSavedEvent,
}

func readSavedEvent(r *Reader, row *Object) {
	r.unrepeatable = true
	if row.Flag(fWithdrawn) == event.Yes || row.Word(fKind) == "retraction" {
		return
	}
	if !row.Has(fFact) {
		r.Failf(`this row of "tidemark events" has no fact: save the events again with this release, and with their records`)
		return
	}
	subject, e, err := event.ParsePortable(row.Text(fFact))
	text := row.Bytes(fRecord)
	switch {
	case err != nil:
		r.Failf(`the fact in this row of "tidemark events" is not as it was saved`)
	case len(text) > maxStored || len(subject.Pool) > maxName || len(subject.Account) > maxName:
		r.Failf("the event is longer than the limit of 1 MiB, or a name in it than that of %d bytes", maxName)
	default:
		r.Check(r.given.CheckTime(e.Newest()))
	}
	if r.err == nil {
		r.found = append(r.found, Found{Subject: subject, Event: e, Record: stencil.Plain(text)})
	}
}
