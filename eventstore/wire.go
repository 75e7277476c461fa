package eventstore

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/minio/minlz"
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

// cursor reads what the append functions wrote. After a fault it gives zeros, and bad says so.
type cursor struct {
	data []byte
	at   int
	bad  bool
}

func (c *cursor) more() bool { return c.at < len(c.data) }

func (c *cursor) fail() { c.at, c.bad = len(c.data), true }

func (c *cursor) number() (n int64) {
	for at, shift := c.at, 0; at < len(c.data) && shift < 63; at, shift = at+1, shift+7 {
		if n |= int64(c.data[at]&0x7f) << shift; c.data[at] < 0x80 {
			c.at = at + 1
			return n
		}
	}
	c.fail()
	return 0
}

func (c *cursor) take(n int64) []byte {
	rest := c.data[c.at:]
	if n > int64(len(rest)) {
		c.fail()
		return nil
	}
	c.at += int(n)
	return rest[:n]
}

func (c *cursor) sized() []byte { return c.take(c.number()) }

func (c *cursor) scopeID() (id scopeID) {
	if raw := c.take(scopeIDBytes); raw != nil {
		id.Hi, id.Lo = binary.LittleEndian.Uint64(raw), binary.LittleEndian.Uint64(raw[8:])
	}
	return id
}

// appendSigned and signed use zigzag encoding.
func appendSigned(dst []byte, n int64) []byte { return binary.AppendVarint(dst, n) }

func (c *cursor) signed() int64 {
	n := c.number()
	return n>>1 ^ -(n & 1)
}
