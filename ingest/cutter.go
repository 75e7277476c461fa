package ingest

import (
	"cmp"
	"errors"
	"io"
	"sync"
	"time"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/ingest/container"
)

// maxPieceAge is how long a record of a slow stream waits for others.
const maxPieceAge = 200 * time.Millisecond

// cutter cuts the records of one input into pieces. It is a container.ListSink and a container.LineSink.
type cutter struct {
	source *source

	mu      sync.Mutex
	current *piece
	// timer cuts a stream's current piece once it is maxPieceAge old.
	timer         *time.Timer
	begun, closed bool
	// content hashes all records so far, unless the input is a stream.
	content contentHash
}

func (l *Load) newCutter(in input) *cutter {
	c := &cutter{source: l.newSource(in)}
	c.content.add([]byte(in.Salt))
	return c
}

// read returns an error only if the input could not be read. What is wrong in it is rejected.
func (l *Load) read(in input, r io.Reader) error {
	c := l.newCutter(in)
	counted := &countingReader{load: l, reader: r}
	done := make(chan error, 1)
	readAll := func() { done <- container.Read(counted, c.source.containerConfig(), c) }
	if in.blocks {
		go l.failOnPanic(readAll) // it must not keep the load from stopping
	} else {
		readAll()
	}

	var err error
	select {
	case err = <-done:
	case <-l.ctx.Done():
		c.close(ending{})
		return l.Err()
	}
	if counted.err != nil || errors.Is(err, container.ErrTooLarge) {
		c.close(ending{})
		return cmp.Or(counted.err, ErrTooLarge)
	}
	end := endOfInput(err, c)
	if in.Offset != nil {
		end.offsets = []eventstore.SourceOffset{{Source: in.Key, Offset: in.Offset()}}
	}
	c.close(end)
	return nil
}

// countingReader tells a failure to read from a fault in what was read, and stops with its load.
type countingReader struct {
	load   *Load
	reader io.Reader
	err    error
}

func (c *countingReader) Read(p []byte) (n int, err error) {
	err = c.load.Err()
	if err == nil {
		n, err = c.reader.Read(p)
	}
	c.load.bytesRead.Add(int64(n))
	if err != nil && !errors.Is(err, io.EOF) {
		c.err = err
	}
	return n, err
}

// Record implements container.Sink.
func (c *cutter) Record(r container.Record) {
	c.add(func(pc *piece) {
		pc.addRecord(r)
		c.hash(r)
	})
}

// Lines implements container.LineSink.
func (c *cutter) Lines(lines container.Lines, memory *container.Memory) {
	c.add(func(pc *piece) {
		pc.windows = append(pc.windows, memory)
		for r := range lines.All() {
			pc.addLasting(r)
			c.hash(r)
		}
	})
}

func (c *cutter) hash(r container.Record) {
	if !c.source.stream {
		c.content.add(r.JSON)
	}
}

// Reject implements container.Sink.
func (c *cutter) Reject(line int64, cause string) {
	c.add(func(pc *piece) { pc.addFault(line, cause) })
}

// Partial implements container.Sink.
func (c *cutter) Partial(why string) {
	c.source.load.notePartial(partialNotice(c.source.Name, why))
	c.mark(step{kind: fault})
}

// BeginList implements container.ListSink.
func (c *cutter) BeginList(line int64) { c.mark(step{kind: listBegins, line: line}) }

// EndList implements container.ListSink.
func (c *cutter) EndList(end container.ListEnd) { c.mark(step{kind: listEnds, end: &end}) }

func (c *cutter) mark(between step) {
	c.add(func(pc *piece) { pc.addMark(between) })
}

// add changes the current piece, and cuts it if it is then full. It does nothing once the cutter is closed.
func (c *cutter) add(change func(*piece)) {
	if c.source.blocks { // only then is the input read on a goroutine of its own
		c.mu.Lock()
		defer c.mu.Unlock()
	}
	if c.closed {
		return
	}
	if c.current == nil {
		c.beginPiece()
	}
	change(c.current)
	if c.current.full() {
		c.cut(nil)
	}
}

func (c *cutter) beginPiece() {
	pc := newPiece(c.source, c.source.given)
	pc.content = c.content
	pc.first = !c.begun
	c.current = pc
	c.begun = true
	if !c.source.stream {
		return
	}
	if c.source.load.options.At == "" {
		pc.given.At = event.Now()
	}
	c.timer = time.AfterFunc(maxPieceAge, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.current == pc {
			c.cut(nil)
		}
	})
}

// cut submits the current piece. end is set for the last.
func (c *cutter) cut(end *ending) {
	if c.timer != nil {
		c.timer.Stop()
	}
	c.source.load.submit(c.current, end)
	c.current = nil
}

func (c *cutter) close(end ending) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.current == nil {
		c.beginPiece()
	}
	c.closed = true
	c.cut(&end)
}
