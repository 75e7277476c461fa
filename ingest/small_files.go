package ingest

import (
	"bytes"
	"errors"
	"io"
	"os"
	"sync"
	"syscall"

	"tidemark/ingest/container"
	"tidemark/ingest/record"
)

// maxSmallRecords bounds the bytes of the records in a group of small files. Compression or a table's header can multiply them.
const maxSmallRecords = 4 * pieceBytes

// fileBuffers each hold one small file at a time, until it is parsed.
var fileBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// parseSmallFiles parses those files of a group that make one piece each. It leaves the others,
// and any that it cannot read, for queueFiles to read in their turn.
func (l *Load) parseSmallFiles(group []*listedFile) ([]*listedFile, error) {
	buffer := fileBuffers.Get().(*bytes.Buffer)
	defer fileBuffers.Put(buffer)
	l.failOnPanic(func() {
		reader := l.pipeline.takeReader() // one for all, since each poll is most like the one before
		room := maxSmallRecords
		for _, f := range group {
			isSmall := f.unchanged == nil && f.listing.Regular && f.likelySize() <= pieceBytes
			if isSmall && room > 0 && readSmallFile(f.Name, buffer) {
				room = l.parseSmallFile(f, buffer.Bytes(), reader, room)
			}
		}
		l.pipeline.returnReader(reader)
	})
	return group, l.failure()
}

// readSmallFile reports whether the buffer has the whole file, which may have grown since it was listed.
func readSmallFile(path string, buffer *bytes.Buffer) bool {
	// The flag spares four system calls, and a pipe that has taken the file's place cannot hold up the load.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	buffer.Reset()
	size, err := buffer.ReadFrom(io.LimitReader(file, pieceBytes+1))
	return err == nil && size <= pieceBytes
}

// parseSmallFile leaves the file unparsed if its records take more than room bytes. It returns the room that is left.
func (l *Load) parseSmallFile(f *listedFile, content []byte, reader *record.Reader, room int) int {
	s := l.newSource(input{Part: f.Part})
	pc := newPiece(s, s.given)
	pc.first = true
	sink := &smallFile{parser: newParser(pc, reader, canWait), room: room}
	config := s.containerConfig()
	if config.MaxBytes == 0 || config.MaxBytes > maxSmallRecords {
		config.MaxBytes = maxSmallRecords
	}
	err := container.ReadBytes(content, config, sink)
	sink.finish()
	if sink.room < 0 || errors.Is(err, container.ErrTooLarge) {
		return 0
	}
	f.end = endOfInput(err, sink)
	f.parsed = sink.parser
	f.size = len(content)
	return sink.room
}

// smallFile parses each record as the container finds it, so that one scan serves both.
// It is a container.ListSink and a container.Measurer.
type smallFile struct {
	*parser
	// room is how many more bytes its records may take. Once it is negative, the rest of the file is ignored.
	room int
}

// spend takes the room for a record or a step, and reports whether there was enough.
func (f *smallFile) spend(bytes int) bool {
	const overhead = maxSmallRecords / pieceItems
	f.room -= bytes + overhead
	return f.room >= 0
}

// Measure implements container.Measurer.
func (f *smallFile) Measure(data []byte) int { return f.reader.Measure(data) }

// Record implements container.Sink.
func (f *smallFile) Record(r container.Record) {
	if f.spend(len(r.JSON)) {
		f.content.add(r.JSON)
		f.readOrSplit(r)
	}
}

// BeginList implements container.ListSink.
func (f *smallFile) BeginList(line int64) {
	if f.spend(0) {
		f.addStep(&step{kind: listBegins, line: line})
	}
}

// EndList implements container.ListSink.
func (f *smallFile) EndList(end container.ListEnd) {
	if f.spend(0) {
		f.addStep(&step{kind: listEnds, end: &end})
	}
}
