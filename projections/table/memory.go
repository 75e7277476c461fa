package table

import (
	"math/bits"
	"sync"

	"github.com/apache/arrow/go/v15/arrow/memory"
)

// reused is an Arrow allocator that hands the memory of released batches to the next, while it is still in a cache.
// What is never released is left to the garbage collector. The memory is not cleared, so every byte must be written.
type reused struct{}

// spare has buffers by the logarithm of their capacity.
var spare [bits.UintSize]sync.Pool

func (reused) Allocate(size int) []byte {
	class := bits.Len(uint(max(size, 1) - 1))
	buffer, found := spare[class].Get().(*[]byte)
	if found {
		return (*buffer)[:size]
	}
	return make([]byte, size, 1<<class)
}

func (r reused) Reallocate(size int, old []byte) []byte {
	buffer := r.Allocate(size)
	copy(buffer, old)
	r.Free(old)
	return buffer
}

func (reused) Free(buffer []byte) {
	if cap(buffer) > 0 {
		spare[bits.Len(uint(cap(buffer)))-1].Put(&buffer)
	}
}

func newBuffer(size int) *memory.Buffer {
	buffer := memory.NewResizableBuffer(reused{})
	buffer.Resize(size)
	return buffer
}
