package ingest

import (
	"errors"
	"math/bits"
	"slices"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/ingest/adapter"
	"tidemark/ingest/container"
)

// piece is a run of records from one source, which becomes one batch.
type piece struct {
	source *source
	given  adapter.Given
	*contents
	// first says that nothing of the input comes before it.
	first bool
	timer *time.Timer
	// content has hashed the first hashed spans, and all of the file's records before them.
	content contentHash
	hashed  int
	end     *ending

	// queued is closed once this piece is queued for the log, which it may be after previous is closed.
	previous, queued chan struct{}
}

var readerPool = sync.Pool{New: func() any { return adapter.NewReader() }}

func newPiece(s *source) *piece {
	return &piece{source: s, given: s.given, contents: newContents(), queued: make(chan struct{})}
}

// token identifies the file's content up to the end of a span. Spans must be asked for in order.
func (pc *piece) token(span int) string {
	for ; pc.hashed <= span; pc.hashed++ {
		pc.content.add(pc.spans[pc.hashed].json)
	}
	sum := xxh3.Uint128(pc.content).Bytes()
	return string(sum[:])
}

// contentHash identifies a run of records.
type contentHash xxh3.Uint128

func (h *contentHash) add(record []byte) {
	if len(record) == 0 {
		return // a fault
	}
	const odd = 0x9e3779b97f4a7c15 // with the rotation, it makes the order count
	next := xxh3.Hash128(record)
	h.Hi, h.Lo = bits.RotateLeft64((h.Hi^next.Hi)*odd, 29), bits.RotateLeft64((h.Lo^next.Lo)*odd, 29)
}

// parsed is what a piece gave. It is a container.Sink, for a line that proves to hold several records.
type parsed struct {
	piece *piece
	// span is the index of the one in hand.
	span   int
	reader *adapter.Reader
	batch  *eventstore.Batch

	recognised bool
	// unknown describes the first record of no known kind.
	unknown  string
	evidence adapter.DateOrder
	// waiting records have a date that the rest of the file may settle. It is nil once nothing can.
	waiting *piece
	// held events need what came before the piece: nodes, and replies that name no account.
	held []heldEvent
	// accounts has, for each system, the account of the piece's latest reply that named one.
	accounts map[event.System]string
	steps    []step
	// faulty says that one of steps is a fault.
	faulty bool
	// logged has the scopes of the piece's log records. It is nil unless the load is a feed's.
	logged map[event.Subject]bool
}

type heldEvent struct {
	adapter.Found
	line int64
}

// parse reads the piece's records, and leaves its contents to the batch.
func (pc *piece) parse() *parsed { return pc.parseInto(&parsed{waiting: newPiece(pc.source)}) }

func (pc *piece) parseInto(p *parsed) *parsed {
	p.piece, p.reader, p.batch = pc, readerPool.Get().(*adapter.Reader), eventstore.NewBatch(pc.source.Name)
	p.reader.Evidence = 0
	p.accounts = map[event.System]string{}
	if pc.source.load.feed != nil {
		p.logged = map[event.Subject]bool{}
	}
	pc.given.Now = event.Now()
	if pc.given.Order == 0 {
		pc.given.Order = adapter.DateOrder(pc.source.order.Load())
	}
	marks := pc.marks
	for p.span = range pc.spans {
		for ; len(marks) > 0 && marks[0].before == p.span; marks = marks[1:] {
			p.addStep(marks[0].step)
		}
		if s := &pc.spans[p.span]; s.json == nil {
			p.Reject(s.line, s.text)
		} else if !p.read(s) {
			if err := container.Split(s.json, s.line, p); err != nil {
				p.Reject(s.line, err.Error())
			}
		}
	}
	for _, last := range marks {
		p.addStep(last.step)
	}
	p.evidence = p.reader.Evidence
	if pc.size <= 2*pieceBytes { // larger ones would keep their memory
		readerPool.Put(p.reader)
		p.batch.Release = pc.recycle
	}
	pc.contents = nil
	return p
}

// read adds a record's events to the batch. It returns false if the record is not one JSON value.
func (p *parsed) read(record *span) bool {
	given := &p.piece.given
	given.Context = record.text
	found, err := p.reader.Read(record.json, given)
	p.noteRecord(record.line, err)
	switch {
	case err == nil:
		if len(found) == 0 {
			p.batch.Skipped++
		}
	case errors.Is(err, adapter.ErrMalformed):
		return false
	case errors.Is(err, adapter.ErrUnknown):
		if p.batch.Skipped++; p.unknown == "" {
			p.unknown = p.reader.Describe()
		}
		return true
	case errors.Is(err, adapter.ErrDateOrder) && p.waiting != nil:
		p.waiting.given = *given
		p.waiting.add(container.Record{JSON: record.json, Line: record.line, Context: record.text})
		p.addKind(fault)
		found = nil
	default:
		p.Reject(record.line, err.Error())
	}
	p.recognised = true
	for i := range found {
		f := &found[i]
		if f.Unscoped && p.accounts[f.Subject.System] != "" {
			f.Subject.Account, f.Unscoped = p.accounts[f.Subject.System], false
		}
		if f.Node != nil || f.Unscoped && !p.piece.first {
			p.held = append(p.held, heldEvent{*f, record.line})
			continue
		}
		if !p.wants(f) {
			continue
		}
		if f.Event.At == 0 && !p.piece.source.stream {
			f.Event.Extra = &event.Extra{Token: p.piece.token(p.span)}
		}
		if p.logged != nil && isLogged(f) {
			p.logged[event.Subject{System: f.Subject.System, Account: f.Subject.Account}] = true
		}
		p.add(f, record.line)
	}
	return true
}

func (p *parsed) add(f *adapter.Found, line int64) { p.batch.Add(&f.Subject, &f.Event, f.Record, line) }

// isLogged reports whether an event came from a service's log.
func isLogged(f *adapter.Found) bool {
	return f.Event.Logged || f.Subject.System == event.Batch && f.Event.Kind != event.Snapshot
}

// wants counts an event as skipped if the load does not want it.
func (p *parsed) wants(f *adapter.Found) bool {
	wanted := p.piece.source.load.wants(&f.Subject)
	if !wanted {
		p.batch.Skipped++
	}
	return wanted
}

// noteRecord adds the step of the record that was just read.
func (p *parsed) noteRecord(line int64, err error) {
	switch reply := &p.reader.Reply; {
	case reply.System != "":
		p.addStep(step{kind: pollReply, line: line, reply: *reply})
		if reply.Account != "" {
			p.accounts[reply.System] = reply.Account
		}
	case err == nil:
		p.addKind(otherRecords)
	case errors.Is(err, adapter.ErrUnknown) && p.reader.IsEmpty():
		p.addStep(step{kind: emptyObject, line: line})
	case errors.Is(err, adapter.ErrUnknown):
		p.addKind(unknownRecords)
	}
}

func (p *parsed) addStep(s step) {
	p.steps = append(p.steps, s)
	p.faulty = p.faulty || s.kind == fault
}

// addKind lets one step stand for a run of records, which in a log is the whole piece.
func (p *parsed) addKind(kind stepKind) {
	if len(p.steps) == 0 || p.steps[len(p.steps)-1].kind != kind {
		p.addStep(step{kind: kind})
	}
}

// Record implements container.Sink.
func (p *parsed) Record(record container.Record) {
	// The batch keeps the JSON.
	if !p.read(&span{slices.Clone(record.JSON), record.Line, record.Context}) {
		p.Reject(record.Line, adapter.ErrMalformed.Error())
	}
}

// Reject implements container.Sink.
func (p *parsed) Reject(line int64, cause string) {
	p.addKind(fault)
	if noted := p.piece.source.NotedLines; noted > 0 && line <= noted {
		return
	}
	if p.batch.Rejected++; len(p.batch.Rejections) < maxExplained {
		p.batch.Rejections = append(p.batch.Rejections, eventstore.Rejection{Line: line, Cause: cause})
	}
}

// Partial implements container.Sink.
func (p *parsed) Partial(why string) {
	p.piece.source.load.noteNotices(partialNotice(p.piece.source.Name, why))
	p.addKind(fault)
}
