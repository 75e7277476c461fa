// Package codec writes and reads compact binary values with one description of each, so that the two directions cannot drift apart.
//
// A description is a function that passes pointers to a value's parts to the functions here.
package codec

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"

	"tidemark/internal/grow"
)

// Codec is being either written or read.
type Codec struct {
	data []byte
	// read counts the bytes of data that have been read.
	read         int
	reading, bad bool
}

// ErrMalformed reports bytes that Encode did not write with the same description.
var ErrMalformed = errors.New("malformed stored value")

// Encode returns the value that describe describes.
func Encode(describe func(*Codec)) []byte { return Append(nil, describe) }

// Append is Encode at the end of dst.
func Append(dst []byte, describe func(*Codec)) []byte {
	c := Codec{data: dst}
	describe(&c)
	return c.data
}

// Decode fills the value that describe describes.
func Decode(data []byte, describe func(*Codec)) error {
	c := Codec{data: data, reading: true}
	describe(&c)
	if c.bad || c.More() {
		return ErrMalformed
	}
	return nil
}

// Reading reports whether values are being filled.
func (c *Codec) Reading() bool { return c.reading }

// Fail marks what is being read as malformed.
func (c *Codec) Fail() {
	c.SkipRest()
	c.bad = true
}

// Failed reports whether what has been read is malformed.
func (c *Codec) Failed() bool { return c.bad }

// More reports whether anything is left to read.
func (c *Codec) More() bool { return c.read < len(c.data) }

// SkipRest leaves all that follows unread.
func (c *Codec) SkipRest() { c.read = len(c.data) }

// Rest describes all that follows as bytes. When it reads, they are not copied.
func Rest[T ~[]byte](c *Codec, value *T) {
	if c.reading {
		*value = T(c.data[c.read:])
		c.SkipRest()
	} else {
		c.data = append(c.data, *value...)
	}
}

type integer interface {
	~int | ~int32 | ~int64 | ~uint8 | ~uint32 | ~uint64
}

// Int describes an integer, which takes less room the nearer it is to 0.
func Int[T integer](c *Codec, value *T) {
	if c.reading {
		*value = T(c.readInt())
	} else {
		c.writeInt(int64(*value))
	}
}

func (c *Codec) writeInt(n int64) {
	c.data = binary.AppendVarint(grow.Doubled(c.data, binary.MaxVarintLen64), n)
}

func (c *Codec) readInt() int64 {
	var zigzag uint64
	for i, b := range c.data[c.read:min(len(c.data), c.read+binary.MaxVarintLen64)] {
		zigzag |= uint64(b&0x7f) << (7 * i & 63)
		if b < 0x80 {
			c.read += i + 1
			return int64(zigzag>>1) ^ -int64(zigzag&1)
		}
	}
	c.Fail()
	return 0
}

// Delta describes an integer by its difference from base.
func Delta[T integer](c *Codec, value *T, base T) {
	if c.reading {
		*value = base + T(c.readInt())
	} else {
		c.writeInt(int64(*value - base))
	}
}

// Bool describes a boolean.
func Bool(c *Codec, value *bool) {
	var n int
	if *value {
		n = 1
	}
	Int(c, &n)
	if c.reading {
		*value = n != 0
	}
}

// Present describes whether something follows, and reports that.
func Present(c *Codec, present bool) bool {
	Bool(c, &present)
	return present
}

// Length describes the length of something whose elements take at least a byte each.
func (c *Codec) Length(n int) int {
	Int(c, &n)
	if c.reading && (n < 0 || n > len(c.data)-c.read) {
		c.Fail()
		return 0
	}
	return n
}

// Text describes a string.
func Text[T ~string](c *Codec, value *T) {
	n := c.Length(len(*value))
	if c.reading {
		*value = T(c.data[c.read : c.read+n])
		c.read += n
	} else {
		c.data = append(c.data, *value...)
	}
}

// Bytes describes some bytes. When it reads, they are not copied.
func Bytes(c *Codec, value *[]byte) {
	n := c.Length(len(*value))
	if c.reading {
		*value = c.data[c.read : c.read+n]
		c.read += n
	} else {
		c.data = append(c.data, *value...)
	}
}

// List describes a slice. describe gets each element with the one before it, or with the zero value.
// When it reads into an empty slice, it uses that one's room.
func List[S ~[]T, T any](c *Codec, list *S, describe func(element, previous *T)) {
	n := c.Length(len(*list))
	switch {
	case !c.reading || n == 0:
	case len(*list) == 0:
		*list = append(*list, make(S, n)...)
	default:
		*list = make(S, n)
	}
	previous := new(T)
	for i := range n {
		describe(&(*list)[i], previous)
		previous = &(*list)[i]
	}
}

// Rising describes integers that lie close together.
func Rising[T integer](c *Codec, list *[]T) {
	List(c, list, func(element, previous *T) { Delta(c, element, *previous) })
}

// Float describes a number, exactly.
func Float(c *Codec, value *float64) {
	// Reversed, the zeros at the end of a round number's mantissa take no room.
	reversed := bits.Reverse64(math.Float64bits(*value))
	Int(c, &reversed)
	if c.reading {
		*value = math.Float64frombits(bits.Reverse64(reversed))
	}
}
