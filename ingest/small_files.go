package ingest

import (
	"bytes"
	"errors"
	"io"
	"os"
	"sync"

	"tidemark/ingest/container"
)

// maxSmallRecords bounds the bytes of a small file's records, which compression or a table's header can multiply.
const maxSmallRecords = 4 * pieceBytes

// fileBuffers each hold one small file at a time, until it is parsed.
var fileBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// parseSmallFiles parses those files of a group that make one piece each. It leaves the others,
// and any that it cannot read, for queueFiles to read in their turn.
func (l *Load) parseSmallFiles(group []*listedFile) ([]*listedFile, error) {
	buffer := fileBuffers.Get().(*bytes.Buffer)
	defer fileBuffers.Put(buffer)
	l.failOnPanic(func() {
		for _, f := range group {
			isSmall := f.err == nil && f.info.Mode().IsRegular() && f.likelySize() <= pieceBytes
			if isSmall && readSmallFile(f.Name, buffer) {
				l.parseSmallFile(f, buffer.Bytes())
			}
		}
	})
	return group, l.failure()
}

// readSmallFile reports whether the buffer has the whole file, which may have grown since it was listed.
func readSmallFile(path string, buffer *bytes.Buffer) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	buffer.Reset()
	size, err := buffer.ReadFrom(io.LimitReader(file, pieceBytes+1))
	return err == nil && size <= pieceBytes
}

func (l *Load) parseSmallFile(f *listedFile, content []byte) {
	s := l.newSource(input{Part: f.Part})
	pc := newPiece(s, s.given)
	pc.first = true
	sink := &smallFile{parser: newParser(pc, canWait)}
	config := s.containerConfig()
	if config.MaxBytes == 0 || config.MaxBytes > maxSmallRecords {
		config.MaxBytes = maxSmallRecords
	}
	err := container.ReadBytes(content, config, sink)
	sink.finish()
	if sink.size > maxSmallRecords || errors.Is(err, container.ErrTooLarge) {
		return
	}
	f.end = endOfInput(err, sink)
	f.parsed = sink.parser
	f.size = len(content)
}

// smallFile parses each record as the container finds it, so that one scan serves both.
// It is a container.ListSink and a container.Measurer.
type smallFile struct {
	*parser
	// size is the length of the records so far.
	size int
}

// Measure implements container.Measurer.
func (f *smallFile) Measure(data []byte) int { return f.reader.Measure(data) }

// Record implements container.Sink.
func (f *smallFile) Record(r container.Record) {
	f.size += len(r.JSON)
	if f.size <= maxSmallRecords {
		f.content.add(r.JSON)
		f.readOrSplit(r)
	}
}

// BeginList implements container.ListSink.
func (f *smallFile) BeginList(line int64) { f.addStep(&step{kind: listBegins, line: line}) }

// EndList implements container.ListSink.
func (f *smallFile) EndList(end container.ListEnd) { f.addStep(&step{kind: listEnds, end: end}) }
