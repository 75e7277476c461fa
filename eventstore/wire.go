package eventstore

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/minio/minlz"

	"tidemark/eventstore/event"
)

var errMalformed = errors.New("malformed data")

const (
	// compressBlock stays within MinLZ's largest block.
	compressBlock = 4 << 20
	// minEntropyCoded is the size from which a block's own Huffman tables pay off.
	minEntropyCoded = 16 << 10
)

// compress appends data to dst as MinLZ blocks, each after its length.
func compress(dst, data []byte) []byte {
	for block := range slices.Chunk(data, compressBlock) {
		start, level := len(dst), minlz.LevelSuperFastSIMD
		if len(block) < minEntropyCoded {
			level = minlz.LevelSuperFast
		}
		dst, _ = minlz.AppendEncoded(append(dst, 0, 0, 0, 0), block, level) // fails only for a larger block
		binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
	}
	return dst
}

func decompress(packed []byte) (data []byte, err error) {
	for len(packed) > 0 {
		if len(packed) < 4 || int(binary.LittleEndian.Uint32(packed)) > len(packed)-4 {
			return nil, errMalformed
		}
		end := 4 + int(binary.LittleEndian.Uint32(packed))
		if data, err = minlz.AppendDecoded(data, packed[4:end]); err != nil {
			return nil, err
		}
		packed = packed[end:]
	}
	return data, nil
}

func appendNumber[N int | int32 | int64](dst []byte, n N) []byte {
	return binary.AppendUvarint(dst, uint64(n))
}

func appendSized[S ~string | ~[]byte](dst []byte, s S) []byte {
	return append(appendNumber(dst, len(s)), s...)
}

// cursor reads what the append functions wrote. After a fault it gives zeros, and err says so.
type cursor[S string | []byte] struct {
	rest   S
	err    error
	scopes []event.Subject
}

func (c *cursor[S]) more() bool { return len(c.rest) > 0 }

func (c *cursor[S]) fail() {
	c.rest, c.err = c.rest[:0], errMalformed
}

func (c *cursor[S]) number() int64 {
	var n int64
	for i := 0; i < min(len(c.rest), binary.MaxVarintLen64-1); i++ {
		b := c.rest[i]
		n |= int64(b&0x7f) << (7 * i)
		if b < 0x80 {
			c.rest = c.rest[i+1:]
			return n
		}
	}
	c.fail()
	return 0
}

func (c *cursor[S]) take(n int64) S {
	if n > int64(len(c.rest)) {
		c.fail()
		return c.rest
	}
	taken := c.rest[:n]
	c.rest = c.rest[n:]
	return taken
}

func (c *cursor[S]) sized() S { return c.take(c.number()) }

func (c *cursor[S]) subject() (s event.Subject) {
	switch number := c.number(); {
	case number == 0:
		s = event.Subject{System: event.System(c.sized()), Account: string(c.sized())}
		c.scopes = append(c.scopes, s)
	case number <= int64(len(c.scopes)):
		s = c.scopes[number-1]
	default:
		c.fail()
	}
	s.Pool = string(c.sized())
	return s
}

// appendSigned and signed use zigzag encoding.
func appendSigned(dst []byte, n int64) []byte { return binary.AppendVarint(dst, n) }

func (c *cursor[S]) signed() int64 {
	n := c.number()
	return n>>1 ^ -(n & 1)
}
