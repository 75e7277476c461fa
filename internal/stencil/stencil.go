// Package stencil holds long texts that are nearly the same, such as the polls of a quiet pool, as the few bytes in which they differ.
package stencil

import (
	"math/rand/v2"

	"github.com/zeebo/xxh3"
)

// Stencil is a text with some blanks in it. It never changes.
type Stencil struct {
	// sum tells it from other stencils.
	sum xxh3.Uint128
	// blanks lie beside the sum, since most uses need nothing else.
	blanks [MaxBlanks]Blank
	count  int
	// text has zeros in the blanks.
	text []byte
}

// MaxBlanks is the most that a stencil can have.
const MaxBlanks = 4

// Blank is Width bytes of a text, from the index At on.
type Blank struct{ At, Width int32 }

// seed differs in every process, so that equal sums cannot be prepared. No sum is stored.
var seed = rand.Uint64()

// New returns the stencil of a text, whose memory it takes over.
func New(text []byte, blanks ...Blank) *Stencil {
	const odd = 0x9e3779b97f4a7c15
	ofBlanks := seed
	for _, b := range blanks {
		clear(text[b.At:][:b.Width])
		ofBlanks = (ofBlanks*odd+uint64(b.At))*odd + uint64(b.Width)
	}
	s := &Stencil{sum: xxh3.Hash128Seed(text, ofBlanks), count: len(blanks), text: text}
	copy(s.blanks[:], blanks)
	return s
}

// Blanks returns them in the order of the text.
func (s *Stencil) Blanks() []Blank { return s.blanks[:s.count] }

// Text is some bytes, of which a stencil may have most.
type Text struct {
	// Own is what fills the stencil's blanks, one after another. With no stencil, it is the whole text.
	Own     []byte
	Stencil *Stencil
}

// Plain returns a text without a stencil.
func Plain(whole []byte) Text { return Text{Own: whole} }

// Len returns the length of the whole text.
func (t Text) Len() int {
	if t.Stencil == nil {
		return len(t.Own)
	}
	return len(t.Stencil.text)
}

// SharesStencil reports whether two texts have equal stencils. The chance that it wrongly does is one in 2^128.
func (t Text) SharesStencil(other Text) bool {
	return t.Stencil != nil && other.Stencil != nil && (t.Stencil == other.Stencil || t.Stencil.sum == other.Stencil.sum)
}

// AppendTo appends the whole text to dst.
func (t Text) AppendTo(dst []byte) []byte {
	if t.Stencil == nil {
		return append(dst, t.Own...)
	}
	start := len(dst)
	dst = append(dst, t.Stencil.text...)
	own := t.Own
	for _, b := range t.Stencil.Blanks() {
		copy(dst[start:][b.At:], own[:b.Width])
		own = own[b.Width:]
	}
	return dst
}

// Whole returns the whole text. If that must be put together, it lasts until the next use of scratch.
func (t Text) Whole(scratch *[]byte) []byte {
	if t.Stencil == nil {
		return t.Own
	}
	*scratch = t.AppendTo((*scratch)[:0])
	return *scratch
}
