package ingest

import (
	"slices"
	"sync"

	"tidemark/ingest/container"
)

// A piece is large enough to compress well, and small enough to stay in a core's cache.
const (
	pieceBytes   = 1 << 20
	pieceRecords = 16 << 10
	pieceBlocks  = 8
)

// contents are the records of a piece. They lie in blocks that it holds, or in its own copies.
type contents struct {
	spans  []span
	size   int
	blocks []*container.Block
	copies []byte
	marks  []mark
}

// mark is a step that lies between records: before the span of that index.
type mark struct {
	before int
	step   step
}

// span is a record with its context or, if it has no JSON, the fault of a part of the input that was not one.
type span struct {
	json []byte
	line int64
	text string
}

var contentsPool = sync.Pool{New: func() any { return new(contents) }}

func newContents() *contents { return contentsPool.Get().(*contents) }

func (c *contents) add(record container.Record) {
	switch {
	case record.Block == nil:
		record.JSON = c.copyOf(record.JSON)
	case len(c.blocks) == 0 || c.blocks[len(c.blocks)-1] != record.Block:
		record.Block.Hold()
		c.blocks = append(c.blocks, record.Block)
	}
	c.spans, c.size = append(c.spans, span{record.JSON, record.Line, record.Context}), c.size+len(record.JSON)
}

func (c *contents) copyOf(json []byte) []byte {
	from := len(c.copies)
	if from > pieceBytes/16 {
		c.copies = slices.Grow(c.copies, pieceBytes+pieceBytes/16-from) // one step, not many
	}
	c.copies = append(c.copies, json...)
	return c.copies[from:]
}

func (c *contents) addFault(line int64, cause string) {
	c.spans = append(c.spans, span{line: line, text: cause})
}

func (c *contents) addMark(s step) { c.marks = append(c.marks, mark{len(c.spans), s}) }

func (c *contents) full() bool {
	return c.size >= pieceBytes || len(c.spans)+len(c.marks) >= pieceRecords || len(c.blocks) >= pieceBlocks
}

func (c *contents) recycle() {
	for _, block := range c.blocks {
		block.Release()
	}
	clear(c.blocks)
	clear(c.spans)
	*c = contents{spans: c.spans[:0], blocks: c.blocks[:0], copies: c.copies[:0], marks: c.marks[:0]}
	contentsPool.Put(c)
}
