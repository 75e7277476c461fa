package container

import (
	"bytes"
	"errors"
	"io"
	"sync"
)

var errTooLong = errors.New("the record is longer than the limit of 64 MiB")

// windowSize fits a core's cache, so the bytes are still there when they are scanned.
const windowSize = 256 << 10

// Memory is that of a window on an input.
type Memory [windowSize]byte

// memories spare a load from allocating and clearing as many bytes as it reads.
var memories = sync.Pool{New: func() any { return new(Memory) }}

func newMemory() *Memory { return memories.Get().(*Memory) }

// Release has the memory used again. Nothing may point into it any more.
func (m *Memory) Release() { memories.Put(m) }

// window is a sliding view of a stream, which can return to a mark.
type window struct {
	source io.Reader
	// err is why the source has no more: io.EOF at its end.
	err error

	// memory is nil if the whole input is in buf. Otherwise buf lies in it, unless a long record has outgrown it.
	memory *Memory
	buf    []byte
	pos    int
	line   int64
	// indent is how much white space precedes pos on its line, or -1 if anything else does.
	indent int

	// noList, if it is past pos, is how far the buffer is known to have no opening bracket.
	noList int

	// The bytes from mark on stay in the buffer while marked is true.
	marked     bool
	mark       int
	markLine   int64
	markIndent int
}

func (w *window) rest() []byte { return w.buf[w.pos:] }

// canRenew is false where renew would save no copying.
func (w *window) canRenew() bool { return w.memory != nil && len(w.rest()) < windowSize/2 }

// renew moves what is not read yet to new memory, and returns the old. What was read stays where it is. There must be no mark.
func (w *window) renew() *Memory {
	old := w.memory
	w.memory = newMemory()
	w.buf = w.memory[:copy(w.memory[:], w.rest())]
	w.pos = 0
	w.noList = 0
	return old
}

// listless returns where the next opening bracket is, or the end of the buffer. One search serves many lines.
func (w *window) listless() int {
	if w.noList <= w.pos {
		before, _, _ := bytes.Cut(w.rest(), []byte{'['})
		w.noList = w.pos + len(before)
	}
	return w.noList
}

func (w *window) setMark() {
	w.marked = true
	w.mark = w.pos
	w.markLine = w.line
	w.markIndent = w.indent
}

// advance moves past n bytes that do not end in white space.
func (w *window) advance(n int) {
	w.line += int64(bytes.Count(w.buf[w.pos:w.pos+n], []byte{'\n'}))
	w.pos += n
	w.indent = -1
}

// fill reads more. It returns w.err if there is no more, and errTooLong if what it must keep is at the limit.
func (w *window) fill() error {
	if w.err != nil {
		return w.err
	}
	from := w.pos
	if w.marked {
		from = w.mark
	}
	kept := len(w.buf) - from
	if kept > MaxRecord {
		return errTooLong
	}
	buf := w.buf[:0]
	if 2*kept > cap(buf) {
		buf = make([]byte, 0, 2*kept)
	}
	w.buf = append(buf, w.buf[from:]...)
	w.pos -= from
	w.mark -= from
	w.noList = 0

	// A long value is scanned again after each fill, so it must double each time. A short one
	// must not wait for more than has arrived.
	want := 1
	if kept > windowSize/4 {
		want = min(kept, MaxRecord+1-kept)
	}
	for got := 0; got < want && w.err == nil; {
		var n int
		n, w.err = w.source.Read(w.buf[len(w.buf):cap(w.buf)])
		w.buf = w.buf[:len(w.buf)+n]
		got += n
	}
	if len(w.buf) == kept {
		return w.err
	}
	return nil
}

// peek skips white space and returns the next byte.
func (w *window) peek() (byte, error) {
	for {
		for ; w.pos < len(w.buf); w.pos++ {
			c := w.buf[w.pos]
			switch c {
			case '\n':
				w.line++
				w.indent = 0
			case '\r':
				w.indent = 0
			case ' ', '\t':
				if w.indent >= 0 {
					w.indent++
				}
			default:
				return c, nil
			}
		}
		if err := w.fill(); err != nil {
			return 0, err
		}
	}
}

// skipLine moves to the end of the line. It gives up on a line longer than any record.
func (w *window) skipLine() error {
	for skipped := 0; skipped <= MaxRecord; {
		end := bytes.IndexByte(w.rest(), '\n')
		if end >= 0 {
			w.pos += end
			return nil
		}
		skipped += len(w.rest())
		w.pos = len(w.buf)
		if err := w.fill(); err != nil {
			return err
		}
	}
	return errTooLong
}
