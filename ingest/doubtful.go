package ingest

import (
	"slices"

	"tidemark/eventstore/event"
	"tidemark/ingest/record"
)

// A reply of which a query has kept a few fields can equal an event's bare body: {"id":"web"} is also how a deletion starts.
// Such a record is an event only if its input shows other events, or is nothing but that record.

// maxDoubtful bounds the records of an input that wait for it to show events.
const maxDoubtful = 10_000

// doubts has the doubtful events of a piece, or of an input so far.
type doubts struct {
	waiting     []heldEvent
	showsEvents bool
	records     int
}

// holdIfDoubtful reports whether the event that was just read has to wait.
func (p *parser) holdIfDoubtful(f *record.Found, line int64) bool {
	switch {
	case p.doubts.showsEvents:
	case p.reader.Doubtful:
		held := heldEvent{Found: *f, line: line}
		held.Record.Own = slices.Clone(f.Record.Own) // it may outlast its piece
		p.doubts.waiting = append(p.doubts.waiting, held)
		return true
	case isSurelyLogged(&f.Event):
		p.doubts.showsEvents = true
		p.doubts.release(p)
	}
	return false
}

// isSurelyLogged leaves out a start with nothing but counts, which a poll of a resizing pool has too.
func isSurelyLogged(e *event.Event) bool {
	return isLogged(e) && (e.Kind != event.ResizeStart || e.At != 0 || e.Deallocation != "")
}

func (d *doubts) release(p *parser) {
	for i := range d.waiting {
		p.add(&d.waiting[i].Found, d.waiting[i].line)
	}
	d.waiting = nil
}

// settleDoubts follows each piece, and stores or rejects the doubtful events that the input has settled.
func (s *source) settleDoubts(p *parser, isLast bool) {
	d := &s.doubts
	d.waiting = append(d.waiting, p.doubts.waiting...)
	d.showsEvents = d.showsEvents || p.doubts.showsEvents
	d.records += p.doubts.records
	switch {
	case d.showsEvents || isLast && d.records == 1 && !s.lister.hadList:
		d.release(p)
	case isLast || len(d.waiting) > maxDoubtful:
		for i := range d.waiting {
			p.Reject(d.waiting[i].line, record.TooFewFields)
		}
		d.waiting = nil
	}
}
