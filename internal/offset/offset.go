// Package offset tells Arrow's file writers where they are in an output that cannot seek.
package offset

import (
	"errors"
	"io"
)

// Writer counts what passes through it.
type Writer struct {
	io.Writer
	written int64
}

func (w *Writer) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	w.written += int64(n)
	return n, err
}

// Tell returns the number of bytes written.
func (w *Writer) Tell() int64 { return w.written }

// Seek answers only the seek that asks where it is.
func (w *Writer) Seek(offset int64, whence int) (int64, error) {
	if offset != 0 || whence != io.SeekCurrent {
		return 0, errors.ErrUnsupported
	}
	return w.written, nil
}
