package ingest

import (
	"errors"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/ingest/container"
	"tidemark/ingest/record"
)

// parser turns the records of one piece into a batch, and notes what must wait until the pieces before it are known.
// It is a container.Sink, for a line that proves to hold several records.
type parser struct {
	*piece
	reader *record.Reader
	batch  *eventstore.Batch
	// itemsRead counts the piece's items up to the one in hand. lasting is that one's JSON, which needs no copy.
	itemsRead int
	lasting   []byte

	recognised bool
	// unknown describes the first record of no known kind.
	unknown  string
	evidence record.DateOrder
	// waiting has the records with a date that the rest of the input may settle, if mayWait is set.
	waiting *piece
	mayWait bool
	// held events need what came before the piece: nodes, and replies that name no account.
	held []heldEvent
	// nodes are the held ones that are wanted, once they have their accounts.
	nodes  []heldEvent
	doubts doubts
	// accounts has, for each system, the account of the piece's latest reply that named one.
	accounts map[event.System]string
	// faulty says that one of the piece's steps is a fault, or is put off.
	faulty bool
	// partial has the notices of replies that are not the whole answer.
	partial []Notice
	// warnings tell of what was left out of records that were read.
	warnings []Notice
	// logged has the time of each scope's newest log record in the piece. It is nil unless the load is a feed's.
	logged map[event.Subject]event.Time
}

type heldEvent struct {
	record.Found
	line int64
	// steps is how many the piece had when the event was read.
	steps int
}

func newParser(pc *piece, reader *record.Reader, mayWait bool) *parser {
	p := &parser{
		piece:    pc,
		reader:   reader,
		batch:    eventstore.NewBatch(pc.source.Name),
		mayWait:  mayWait,
		accounts: map[event.System]string{},
	}
	p.batch.Release = pc.release
	p.reader.Evidence = 0
	if pc.source.load.feed != nil {
		p.logged = map[event.Subject]event.Time{}
	}
	pc.given.Now = event.Now()
	if pc.given.Order == 0 {
		pc.given.Order = pc.source.dateOrder()
	}
	return p
}

// finish follows the piece's last record.
func (p *parser) finish() {
	p.evidence = p.reader.Evidence
	p.reader = nil
}

// readOrSplit reads what the container took for one record, and may be a line of several.
func (p *parser) readOrSplit(r container.Record) {
	if p.read(r) {
		return
	}
	err := container.Split(r.JSON, r.Line, p)
	if err != nil {
		p.Reject(r.Line, err.Error())
	}
}

// read adds a record's events to the batch. It returns false if the record is not one JSON value.
func (p *parser) read(r container.Record) bool {
	p.given.Context = r.Context
	var found []record.Found
	var err error
	if r.Measured {
		found, err = p.reader.ReadMeasured(&p.given)
	} else {
		found, err = p.reader.Read(r.JSON, &p.given)
	}
	p.doubts.records++
	p.noteRecord(r.Line, err)
	switch {
	case err == nil:
		if len(found) == 0 {
			p.batch.Skipped++
		}
	case errors.Is(err, record.ErrMalformed):
		return false
	case errors.Is(err, record.ErrUnknown):
		p.batch.Skipped++
		if p.unknown == "" {
			p.unknown = p.reader.Describe()
		}
		return true
	case errors.Is(err, record.ErrDateOrder) && p.mayWait:
		p.putOff(r)
		found = nil
	default:
		p.Reject(r.Line, err.Error())
	}
	p.recognised = true
	if err == nil || len(found) > 0 {
		for _, w := range p.reader.Warnings {
			p.warnings = appendWarnings(p.warnings, Notice{Source: p.source.Name, Line: r.Line, Cause: w.Cause, topic: w.Topic})
		}
	}
	for i := range found {
		p.take(&found[i], r.Line)
	}
	if p.reader.Reply.NodePage {
		p.addStep(&step{kind: nodePageEnds, end: new(nodePageEnd(&p.reader.Reply, found))})
	}
	return true
}

// putOff keeps a record until the order of its date is settled.
func (p *parser) putOff(r container.Record) {
	if p.waiting == nil {
		p.waiting = newPiece(p.source, p.given)
	}
	p.waiting.addRecord(r)
	p.addStep(&step{kind: putOff})
}

// take adds an event to the batch, or holds it.
func (p *parser) take(f *record.Found, line int64) {
	if !isSameSlice(f.Record.Own, p.lasting) {
		f.Record.Own = p.keep(f.Record.Own)
	}
	if f.Unscoped && p.accounts[f.Subject.System] != "" {
		f.Subject.Account = p.accounts[f.Subject.System]
		f.Unscoped = false
	}
	if f.Node != nil || f.Unscoped && !p.first {
		p.held = append(p.held, heldEvent{Found: *f, line: line, steps: len(p.steps)})
		return
	}
	if !p.wants(f) {
		return
	}
	if f.Event.At == 0 && f.Event.Extra == nil && !p.source.stream {
		f.Event.Extra = &event.Extra{Token: p.token(p.itemsRead)}
	}
	if p.holdIfDoubtful(f, line) {
		return
	}
	if isLogged(&f.Event) {
		p.noteLogged(f, line)
	}
	p.add(f, line)
}

func (p *parser) noteLogged(f *record.Found, line int64) {
	p.taskHours.note(f, line)
	if p.logged != nil {
		scope := event.Subject{System: f.Subject.System, Account: f.Subject.Account}
		p.logged[scope] = max(p.logged[scope], f.Event.Newest())
	}
}

func isSameSlice(a, b []byte) bool { return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0]) }

func (p *parser) add(f *record.Found, line int64) {
	p.batch.AddStenciled(&f.Subject, &f.Event, f.FactStencil, f.Record, line)
}

// isLogged reports whether an event came from a service's log, and not from a poll or an exported table.
func isLogged(e *event.Event) bool {
	isPolled := e.Kind == event.Snapshot || e.Kind == event.Allocation || e.Kind.Family() != event.PoolEvents
	return e.Logged || !isPolled
}

// wants counts an event as skipped if the load does not want it.
func (p *parser) wants(f *record.Found) bool {
	wanted := p.source.load.wants(&f.Subject)
	if !wanted {
		p.batch.Skipped++
	}
	return wanted
}

// noteRecord adds the step of the record that was just read.
func (p *parser) noteRecord(line int64, err error) {
	reply := &p.reader.Reply
	switch {
	case reply.System != "":
		p.addStep(&step{kind: pollReply, line: line, reply: *reply})
		if reply.Account != "" && reply.Account != p.accounts[reply.System] {
			p.accounts[reply.System] = reply.Account
		}
	case err == nil:
		p.addStep(&step{kind: otherRecords})
	case errors.Is(err, record.ErrUnknown) && p.reader.IsEmpty():
		p.addStep(&step{kind: emptyObject, line: line})
	case errors.Is(err, record.ErrUnknown):
		p.addStep(&step{kind: unknownRecords})
	}
}

// addStep lets one step stand for a run of records where it can. In a log, that is the whole piece.
func (p *parser) addStep(s *step) {
	if len(p.steps) > 0 && s.repeats(&p.steps[len(p.steps)-1]) {
		return
	}
	p.steps = append(p.steps, *s)
	p.faulty = p.faulty || s.kind == fault || s.kind == putOff
}

// Record implements container.Sink.
func (p *parser) Record(r container.Record) {
	if !p.read(r) {
		p.Reject(r.Line, record.ErrMalformed.Error())
	}
}

// Reject implements container.Sink.
func (p *parser) Reject(line int64, cause string) {
	p.addStep(&step{kind: fault})
	noted := p.source.NotedLines
	if noted > 0 && line <= noted {
		return
	}
	p.batch.Rejected++
	if len(p.batch.Rejections) < maxExplained {
		p.batch.Rejections = append(p.batch.Rejections, eventstore.Rejection{Line: line, Cause: cause})
	}
}

// Partial implements container.Sink.
func (p *parser) Partial(why string) {
	p.partial = appendNotices(p.partial, partialNotice(p.source.Name, why))
	p.addStep(&step{kind: fault})
}
