package container

import (
	"bytes"
	"errors"
	"io"
)

var errTooLong = errors.New("the record is longer than the limit of 64 MiB")

// window is a sliding view of a stream, which can return to a mark.
type window struct {
	source io.Reader
	// err is why the source has no more: io.EOF at its end.
	err error

	// block is the memory of buf, unless that is too long for one. lent is block, if it is full enough to be worth holding.
	block, lent *Block
	buf         []byte
	pos         int
	line        int64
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

func newWindow(source io.Reader, line int64) window {
	block := newBlock()
	return window{source: source, block: block, buf: block.bytes, line: line}
}

func (w *window) close() {
	if w.block != nil {
		w.block.Release()
	}
}

func (w *window) rest() []byte { return w.buf[w.pos:] }

// listless returns where the next opening bracket is, or the end of the buffer. One search serves many lines.
func (w *window) listless() int {
	if w.noList <= w.pos {
		before, _, _ := bytes.Cut(w.rest(), []byte{'['})
		w.noList = w.pos + len(before)
	}
	return w.noList
}

func (w *window) setMark() {
	w.marked, w.mark, w.markLine, w.markIndent = true, w.pos, w.line, w.indent
}

// advance moves past n bytes that do not end in white space.
func (w *window) advance(n int) {
	w.line += int64(bytes.Count(w.buf[w.pos:w.pos+n], []byte{'\n'}))
	w.pos, w.indent = w.pos+n, -1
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
	buf, left := w.buf[:0], w.block
	switch {
	case 2*kept > cap(buf):
		w.block, buf = nil, make([]byte, 0, 2*kept)
	case w.lent != nil:
		w.block = newBlock()
		buf = w.block.bytes
	}
	w.buf, w.pos, w.mark, w.lent, w.noList = append(buf, w.buf[from:]...), w.pos-from, w.mark-from, nil, 0
	if left != w.block {
		left.Release()
	}

	// A long value is scanned again after each fill, so it must double each time. A short one
	// must not wait for more than has arrived.
	want := 1
	if kept > blockSize/8 {
		want = min(kept, MaxRecord+1-kept)
	}
	for got := 0; got < want && w.err == nil; {
		var n int
		n, w.err = w.source.Read(w.buf[len(w.buf):cap(w.buf)])
		w.buf, got = w.buf[:len(w.buf)+n], got+n
	}
	if len(w.buf) == kept {
		return w.err
	}
	if len(w.buf)-kept > minLent {
		w.lent = w.block
	}
	return nil
}

// peek skips white space and returns the next byte.
func (w *window) peek() (byte, error) {
	for {
		for ; w.pos < len(w.buf); w.pos++ {
			switch c := w.buf[w.pos]; c {
			case '\n':
				w.line, w.indent = w.line+1, 0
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
		if i := bytes.IndexByte(w.rest(), '\n'); i >= 0 {
			w.pos += i
			return nil
		}
		skipped, w.pos = skipped+len(w.rest()), len(w.buf)
		if err := w.fill(); err != nil {
			return err
		}
	}
	return errTooLong
}
