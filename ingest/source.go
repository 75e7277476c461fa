package ingest

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/ingest/adapter"
	"tidemark/ingest/container"
)

// maxPieceAge is how long a record of a slow stream waits for others.
const maxPieceAge = 200 * time.Millisecond

// input describes one file, stream or message.
type input struct {
	Part
	// blocks says that reading can wait for ever.
	blocks bool
	// stream says that the input cannot be loaded again, and that it is being polled now.
	stream bool
}

// source cuts the records of one input into pieces. It is a container.ListSink.
type source struct {
	input
	load  *Load
	given adapter.Given
	// order is the date order that the pieces queued so far have shown.
	order atomic.Uint32

	mu            sync.Mutex
	current       *piece
	begun, closed bool
	// content hashes all records so far, unless the input is a stream.
	content contentHash

	// gathered belongs to the piece whose turn it is.
	gathered gathered
}

// ending is how an input ended.
type ending struct {
	// whole says that it was read to its end, or as far as it can ever be.
	whole bool
	// found says what the input was, if it is in no form that holds records.
	found  string
	places []eventstore.SourceOffset
}

func (l *Load) newSource(in input) *source {
	s := &source{input: in, load: l, given: l.given}
	s.gathered.lister = lister{source: s, accounts: map[event.System]string{}}
	s.given.At, s.given.NoTime = l.options.pollTime(in.Name, in.Modified, cmp.Or(l.given.At, in.Sent))
	if in.Salt != "" {
		s.content.add([]byte(in.Salt))
	}
	return s
}

// read returns an error only if the input could not be read. What is wrong in it is rejected.
func (l *Load) read(in input, r io.Reader) error {
	s := l.newSource(in)
	counted := &countingReader{load: l, reader: r}
	config := container.Config{Line: in.LinesBefore + 1, IsColumn: adapter.IsColumn, MaxBytes: l.MaxBytes}
	done := make(chan error, 1)
	readAll := func() { done <- container.Read(counted, config, s) }
	if in.blocks {
		go readAll() // it must not keep the load from stopping
	} else {
		readAll()
	}

	var err error
	select {
	case err = <-done:
	case <-l.ctx.Done():
		s.close(ending{})
		return context.Cause(l.ctx)
	}
	if counted.err != nil || errors.Is(err, container.ErrTooLarge) {
		s.close(ending{})
		return cmp.Or(counted.err, ErrTooLarge)
	}
	end := ending{whole: true}
	if unknown := (*container.UnknownError)(nil); errors.As(err, &unknown) {
		end.found = unknown.Found
	} else if fault := (*container.Fault)(nil); errors.As(err, &fault) {
		s.Reject(fault.Line, fault.Error()+"; the rest of the input is not read")
	}
	if in.Place != nil {
		end.places = []eventstore.SourceOffset{{Source: in.Key, Offset: in.Place()}}
	}
	s.close(end)
	return nil
}

// countingReader tells a failure to read from a fault in what was read, and stops with its load.
type countingReader struct {
	load   *Load
	reader io.Reader
	err    error
}

func (c *countingReader) Read(p []byte) (n int, err error) {
	if err = context.Cause(c.load.ctx); err == nil {
		n, err = c.reader.Read(p)
	}
	c.load.bytesRead.Add(int64(n))
	if err != nil && !errors.Is(err, io.EOF) {
		c.err = err
	}
	return n, err
}

// Record implements container.Sink.
func (s *source) Record(record container.Record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if pc := s.open(); pc != nil {
		pc.add(record)
		s.added(record.JSON)
	}
}

// Reject implements container.Sink.
func (s *source) Reject(line int64, cause string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if pc := s.open(); pc != nil {
		pc.addFault(line, cause)
		s.added(nil)
	}
}

func (s *source) added(json []byte) {
	if !s.stream {
		s.content.add(json)
	}
	if s.current.full() {
		s.cut(nil)
	}
}

// Partial implements container.Sink.
func (s *source) Partial(why string) {
	s.load.noteNotices(partialNotice(s.Name, why))
	s.mark(step{kind: fault})
}

// BeginList implements container.ListSink.
func (s *source) BeginList(line int64) { s.mark(step{kind: listBegins, line: line}) }

// EndList implements container.ListSink.
func (s *source) EndList(end container.ListEnd) { s.mark(step{kind: listEnds, end: end}) }

func (s *source) mark(between step) {
	s.mu.Lock()
	defer s.mu.Unlock()
	pc := s.open()
	if pc != nil {
		pc.addMark(between)
		s.added(nil)
	}
}

// open returns the piece that is being filled, or nil once the source is closed.
func (s *source) open() *piece {
	if s.current != nil || s.closed {
		return s.current
	}
	pc := newPiece(s)
	s.current, pc.content = pc, s.content
	pc.first = !s.begun
	s.begun = true
	if s.stream {
		if s.load.options.At == "" {
			pc.given.At = event.Now()
		}
		pc.timer = time.AfterFunc(maxPieceAge, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			if s.current == pc {
				s.cut(nil)
			}
		})
	}
	return pc
}

// cut publishes the current piece. end is set for the last.
func (s *source) cut(end *ending) {
	pc := s.current
	s.current, pc.end = nil, end
	if pc.timer != nil {
		pc.timer.Stop()
	}
	pc.previous, s.load.lastQueued = s.load.lastQueued, pc.queued
	s.load.pipeline.publish(pc)
}

func (s *source) close(end ending) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open()
	s.closed = true
	s.cut(&end)
}
