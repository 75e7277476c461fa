// Package wire has the encodings that the log and the index share: numbers, subjects, compressed blocks and deltas.
package wire

import (
	"encoding/binary"
	"errors"

	"tidemark/eventstore/event"
)

// ErrMalformed reports bytes that this package did not write.
var ErrMalformed = errors.New("malformed data")

// AppendNumber appends n, which must not be negative, as a varint.
func AppendNumber[N int | int64](dst []byte, n N) []byte { return binary.AppendUvarint(dst, uint64(n)) }

// AppendSigned appends n as a zigzag varint.
func AppendSigned(dst []byte, n int64) []byte { return binary.AppendVarint(dst, n) }

// AppendSized appends s after its length.
func AppendSized[S ~string | ~[]byte](dst []byte, s S) []byte {
	return append(AppendNumber(dst, len(s)), s...)
}

// Reader reads what the append functions wrote. After a fault it gives zeros, and Err reports it.
type Reader struct {
	data   []byte
	at     int
	failed bool
}

// NewReader returns a reader of data.
func NewReader(data []byte) Reader { return Reader{data: data} }

// More reports whether any bytes are left.
func (r *Reader) More() bool { return r.at < len(r.data) }

// Fail marks the data as malformed.
func (r *Reader) Fail() {
	r.at = len(r.data)
	r.failed = true
}

// Err returns ErrMalformed after a fault.
func (r *Reader) Err() error {
	if r.failed {
		return ErrMalformed
	}
	return nil
}

// Number reads what AppendNumber wrote. It is never negative.
func (r *Reader) Number() (n int64) {
	for shift := 0; r.at < len(r.data) && shift < 63; shift += 7 {
		b := r.data[r.at]
		r.at++
		n |= int64(b&0x7f) << shift
		if b < 0x80 {
			return n
		}
	}
	r.Fail()
	return 0
}

// Signed reads what AppendSigned wrote.
func (r *Reader) Signed() int64 {
	n := r.Number()
	return n>>1 ^ -(n & 1)
}

// Take returns the next n bytes without copying them.
func (r *Reader) Take(n int64) []byte {
	rest := r.Rest()
	if n > int64(len(rest)) {
		r.Fail()
		return nil
	}
	r.at += int(n)
	return rest[:n:n]
}

// Sized reads what AppendSized wrote.
func (r *Reader) Sized() []byte { return r.Take(r.Number()) }

// Rest returns the bytes that are left.
func (r *Reader) Rest() []byte { return r.data[r.at:] }

// SubjectWriter writes subjects, and spells out each system and account only once.
type SubjectWriter struct {
	scopes map[scope]int
}

type scope struct {
	system  event.System
	account string
}

// Append appends s to dst.
func (w *SubjectWriter) Append(dst []byte, s *event.Subject) []byte {
	key := scope{s.System, s.Account}
	number := w.scopes[key]
	dst = AppendNumber(dst, number)
	if number == 0 {
		if w.scopes == nil {
			w.scopes = map[scope]int{}
		}
		w.scopes[key] = len(w.scopes) + 1
		dst = AppendSized(dst, s.System)
		dst = AppendSized(dst, s.Account)
	}
	return AppendSized(dst, s.Pool)
}

// SubjectReader reads what one SubjectWriter wrote.
type SubjectReader struct {
	scopes []scope
}

// Read returns the next subject of r.
func (s *SubjectReader) Read(r *Reader) event.Subject {
	number := r.Number()
	if number == 0 {
		s.scopes = append(s.scopes, scope{event.System(r.Sized()), string(r.Sized())})
		number = int64(len(s.scopes))
	}
	if number > int64(len(s.scopes)) {
		r.Fail()
		return event.Subject{}
	}
	scope := s.scopes[number-1]
	return event.Subject{System: scope.system, Account: scope.account, Pool: string(r.Sized())}
}
