// Package ingest reads records from files, streams and live sources into the store.
//
// An input is cut into pieces, and a small file is one piece. Pieces are parsed in parallel, and enter the log
// in the order of the input. A load counts a piece, and can finish, only once that piece is committed.
package ingest

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"tidemark/eventstore"
	"tidemark/ingest/record"
	"tidemark/ingest/system"
)

// Pipeline carries pieces from any number of loads to one store.
type Pipeline struct {
	// Version names the program. A file that another version has loaded is read again, since it may give more now.
	Version string

	store *eventstore.Store
	// room bounds the pieces that are cut but not yet queued for the log. More would only push each other out of the cache.
	room chan struct{}
	// readers are kept for what they remember of recent records.
	readers sync.Pool

	// Totals count what all its loads have done.
	Totals struct {
		Accepted, Duplicates, Skipped, Rejected atomic.Int64
	}
}

// NewPipeline returns a pipeline into the store. Its loads must finish before the store is closed.
func NewPipeline(store *eventstore.Store) *Pipeline {
	p := &Pipeline{store: store, room: make(chan struct{}, runtime.GOMAXPROCS(0)+1)}
	p.readers.New = func() any { return system.NewReader() }
	return p
}

func (p *Pipeline) takeReader() *record.Reader { return p.readers.Get().(*record.Reader) }

// returnReader drops a reader that has read a huge record, since it would keep the memory which that took.
func (p *Pipeline) returnReader(reader *record.Reader) {
	if reader.Longest <= pieceBytes {
		p.readers.Put(reader)
	}
}

// submit has a piece parsed on a goroutine of its own, and queued for the log after all that were submitted before.
func (l *Load) submit(pc *piece, end *ending) {
	previous := l.lastQueued
	queued := make(chan struct{})
	l.lastQueued = queued
	l.pipeline.room <- struct{}{}
	go func() {
		var p *parser
		l.failOnPanic(func() { p = pc.parse(canWait) })
		<-previous
		l.queue(p, end)
		close(queued)
		<-l.pipeline.room
	}()
}

// queue hands a parsed piece to the log. Nothing is queued after a failure, so what is stored is a prefix of the input.
func (l *Load) queue(p *parser, end *ending) {
	if l.failure() == nil {
		l.failOnPanic(func() { p.source.queue(p, end) })
	}
}

// append queues a batch for the log, and counts its events once they are committed.
func (l *Load) append(batch *eventstore.Batch) {
	l.countRefused(batch)
	run := l.runs.noteBatch(batch)
	receipt := l.pipeline.store.Append(l.writer, batch)
	l.uncommitted.Go(func() {
		stored, err := receipt.Wait()
		if err != nil {
			l.fail(err)
			return
		}
		l.countStored(&stored)
		l.runs.noteStored(run, &stored)
	})
}

// PanicError is a bug that one of a load's workers ran into. It may quote the input.
type PanicError struct {
	Value string
	Stack []byte
}

func (e *PanicError) Error() string {
	return fmt.Sprintf("internal error while loading: %s\n\n%s", e.Value, e.Stack)
}

// failOnPanic runs work, and makes a panic in it the load's error. One input must not end a server.
func (l *Load) failOnPanic(work func()) {
	defer func() {
		cause := recover()
		if cause != nil {
			l.fail(&PanicError{Value: fmt.Sprint(cause), Stack: debug.Stack()})
		}
	}()
	work()
}
