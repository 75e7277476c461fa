package ingest

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/ingest/adapter"
	"tidemark/ingest/container"
)

// A piece is large enough to compress well, and small enough to stay in a core's cache.
const (
	pieceBytes   = 1 << 20
	pieceRecords = 16 << 10
)

// piece is a run of records from one source, which becomes one batch.
type piece struct {
	source *source
	given  adapter.Given
	*contents
	timer *time.Timer
	// content has hashed the first hashed bytes of data, and all of the file's records before them.
	content *xxh3.Hasher
	hashed  int
	end     *ending

	// queued is closed once this piece is queued for the log, which it may be after previous is closed.
	previous, queued chan struct{}
}

type contents struct {
	data  []byte
	spans []span
}

// span is a record in data or, if it has a fault, a part of the input that was not one.
type span struct {
	from, to       int
	line           int64
	context, fault string
}

var (
	contentsPool = sync.Pool{New: func() any { return new(contents) }}
	readerPool   = sync.Pool{New: func() any { return adapter.NewReader() }}
)

func newPiece(s *source) *piece {
	return &piece{source: s, given: s.given, contents: contentsPool.Get().(*contents), queued: make(chan struct{})}
}

func (pc *piece) add(record container.Record) {
	from := len(pc.data)
	if from > pieceBytes/16 {
		pc.data = slices.Grow(pc.data, pieceBytes+pieceBytes/16-from) // one step, not many
	}
	pc.data = append(pc.data, record.JSON...)
	pc.spans = append(pc.spans, span{from: from, to: len(pc.data), line: record.Line, context: record.Context})
}

func (pc *piece) full() bool { return len(pc.data) >= pieceBytes || len(pc.spans) >= pieceRecords }

// token identifies the file's content up to the end of a span. Spans must be asked for in order.
func (pc *piece) token(s span) string {
	if pc.content == nil {
		pc.content = xxh3.New()
	}
	_, _ = pc.content.Write(pc.data[pc.hashed:s.to]) // hashing cannot fail
	pc.hashed = s.to
	sum := pc.content.Sum128().Bytes()
	return string(sum[:])
}

// parsed is what a piece gave. It is a container.Sink, for a line that proves to hold several records.
type parsed struct {
	piece  *piece
	span   span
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

// parse reads the piece's records, and gives up its contents.
func (pc *piece) parse() *parsed { return pc.parseInto(&parsed{waiting: newPiece(pc.source)}) }

func (pc *piece) parseInto(p *parsed) *parsed {
	p.piece, p.reader, p.batch = pc, readerPool.Get().(*adapter.Reader), eventstore.NewBatch(pc.source.Name)
	p.reader.Evidence = 0
	if pc.given.Order == 0 {
		pc.given.Order = adapter.DateOrder(pc.source.order.Load())
	}
	for _, p.span = range pc.spans {
		record := container.Record{JSON: pc.data[p.span.from:p.span.to], Line: p.span.line, Context: p.span.context}
		if p.span.fault != "" {
			p.Reject(record.Line, p.span.fault)
		} else if !p.read(record) {
			if err := container.Split(record.JSON, record.Line, p); err != nil {
				p.Reject(record.Line, err.Error())
			}
		}
	}
	p.evidence = p.reader.Evidence
	if len(pc.data) <= 2*pieceBytes { // larger ones would keep their memory
		readerPool.Put(p.reader)
		pc.recycle()
	}
	pc.contents = nil
	return p
}

func (c *contents) recycle() {
	clear(c.spans)
	c.data, c.spans = c.data[:0], c.spans[:0]
	contentsPool.Put(c)
}

// read adds a record's events to the batch. It returns false if the record is not one JSON value.
func (p *parsed) read(record container.Record) bool {
	given := &p.piece.given
	given.Context = record.Context
	found, err := p.reader.Read(record.JSON, given)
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
		p.waiting.add(record)
		found = nil
	default:
		p.Reject(record.Line, err.Error())
	}
	p.recognised = true
	for i := range found {
		f := &found[i]
		if !p.piece.source.load.wants(f.Subject) {
			p.batch.Skipped++
			continue
		}
		if f.Node != nil {
			p.nodes = append(p.nodes, listedNode{*f, record.Line})
			continue
		}
		if f.Event.At == 0 && !p.piece.source.stream {
			f.Event.Extra = &event.Extra{Token: p.piece.token(p.span)}
		}
		p.batch.Add(f.Subject, &f.Event, f.Record, record.Line)
	}
	return true
}

// Record implements container.Sink.
func (p *parsed) Record(record container.Record) {
	if !p.read(record) {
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
