package container

import (
	"sync"
	"sync/atomic"
)

const (
	// blockSize fits a core's cache, so the bytes are still there when they are scanned.
	blockSize = 512 << 10
	// minLent is the least that a read must bring for its block to be worth holding. A pipe brings no more.
	minLent = 64 << 10
)

// Block is memory that input was read into. Holding it keeps the records in it valid, which saves copying them.
type Block struct {
	bytes   []byte
	holders atomic.Int32
}

var blockPool = sync.Pool{New: func() any { return &Block{bytes: make([]byte, 0, blockSize)} }}

func newBlock() *Block {
	b := blockPool.Get().(*Block)
	b.Hold()
	return b
}

// Hold may be called only while a Record with this block is being passed.
func (b *Block) Hold() { b.holders.Add(1) }

// Release undoes Hold. Leaving it out only makes work for the garbage collector.
func (b *Block) Release() {
	if b.holders.Add(-1) == 0 {
		blockPool.Put(b)
	}
}
