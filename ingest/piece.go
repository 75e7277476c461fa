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
	nodes   []listedNode
}

type listedNode struct {
	adapter.Found
	line int64
}

// parse reads the piece's records, and leaves its contents to the batch.
func (pc *piece) parse() *parsed { return pc.parseInto(&parsed{waiting: newPiece(pc.source)}) }

func (pc *piece) parseInto(p *parsed) *parsed {
	p.piece, p.reader, p.batch = pc, readerPool.Get().(*adapter.Reader), eventstore.NewBatch(pc.source.Name)
	p.reader.Evidence = 0
	pc.given.Now = event.Now()
	if pc.given.Order == 0 {
		pc.given.Order = adapter.DateOrder(pc.source.order.Load())
	}
	for p.span = range pc.spans {
		if s := &pc.spans[p.span]; s.json == nil {
			p.Reject(s.line, s.text)
		} else if !p.read(s) {
			if err := container.Split(s.json, s.line, p); err != nil {
				p.Reject(s.line, err.Error())
			}
		}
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
		found = nil
	default:
		p.Reject(record.line, err.Error())
	}
	p.recognised = true
	for i := range found {
		f := &found[i]
		if !p.piece.source.load.wants(&f.Subject) {
			p.batch.Skipped++
			continue
		}
		if f.Node != nil {
			p.nodes = append(p.nodes, listedNode{*f, record.line})
			continue
		}
		if f.Event.At == 0 && !p.piece.source.stream {
			f.Event.Extra = &event.Extra{Token: p.piece.token(p.span)}
		}
		p.batch.Add(&f.Subject, &f.Event, f.Record, record.line)
	}
	return true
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
	if noted := p.piece.source.NotedLines; noted > 0 && line <= noted {
		return
	}
	if p.batch.Rejected++; len(p.batch.Rejections) < maxExplained {
		p.batch.Rejections = append(p.batch.Rejections, eventstore.Rejection{Line: line, Cause: cause})
	}
}

// Partial implements container.Sink.
func (p *parsed) Partial(why string) { p.piece.source.Partial(why) }
