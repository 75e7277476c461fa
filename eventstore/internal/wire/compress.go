package wire

import (
	"encoding/binary"
	"slices"

	"github.com/minio/minlz"
)

const (
	// blockBytes stays within MinLZ's largest block.
	blockBytes = 4 << 20
	// minEntropyCoded is the size from which a block's own Huffman tables pay off.
	minEntropyCoded = 16 << 10
	// lengthBytes is the size of the length before each block.
	lengthBytes = 4
)

// Compress appends data to dst as MinLZ blocks, each after its length.
func Compress(dst, data []byte) []byte {
	for block := range slices.Chunk(data, blockBytes) {
		level := minlz.LevelSuperFastSIMD
		if len(block) < minEntropyCoded {
			level = minlz.LevelFastest
		}
		start := len(dst)
		dst = append(dst, make([]byte, lengthBytes)...)
		dst, _ = minlz.AppendEncoded(dst, block, level) // fails only for a larger block
		binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start-lengthBytes))
	}
	return dst
}

// Decompress reverses Compress.
func Decompress(packed []byte) (data []byte, err error) {
	r := NewReader(packed)
	for r.More() {
		length := r.Take(lengthBytes)
		if length == nil {
			break
		}
		block := r.Take(int64(binary.LittleEndian.Uint32(length)))
		data, err = minlz.AppendDecoded(data, block)
		if err != nil {
			return nil, ErrMalformed
		}
	}
	return data, r.Err()
}
