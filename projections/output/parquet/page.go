package parquet

import (
	"encoding/binary"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/bitutil"
)

// page is a data page that is being made: its levels, and then its values that are not null.
type page struct {
	body []byte
	// count is the number of levels, and present that of values.
	count, present int
	// indexed says that the values are indexes of the chunk's dictionary.
	indexed bool

	compressed []byte
	words      []int64
	indexes    []uint16
}

// Levels and indexes come in runs. One repeats a value, and the other packs groups of eight.
func appendRepeat(dst []byte, n int, value byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(n)<<1), value)
}

func appendPackedHeader(dst []byte, n int) []byte {
	return binary.AppendUvarint(dst, uint64(n+7)/8<<1|1)
}

func (p *page) appendLevels(runs []byte) {
	p.body = append(binary.LittleEndian.AppendUint32(p.body, uint32(len(runs))), runs...)
}

// begin starts the page with the levels of a column, which must not be a slice of a longer one.
func (p *page) begin(column arrow.Array) {
	p.body = p.body[:0]
	p.indexed = false
	p.count = column.Len()
	p.present = column.Len() - column.NullN()
	lists, isList := column.(*array.List)
	switch {
	case isList:
		p.appendListLevels(lists)
	case p.present == 0:
		p.appendLevels(appendRepeat(nil, p.count, 0))
	case p.present == p.count:
		p.appendLevels(appendRepeat(nil, p.count, 1))
	default: // Arrow's bitmap is packed as levels are
		p.appendLevels(append(appendPackedHeader(nil, p.count), column.NullBitmapBytes()[:(p.count+7)/8]...))
	}
}

// The definition levels of a list's entries.
const (
	nullList = iota
	emptyList
	nullElement
	element
)

func (p *page) appendListLevels(lists *array.List) {
	var repetitions, definitions []byte
	elements := lists.ListValues()
	p.count = 0
	p.present = elements.Len() - elements.NullN()
	for row := range lists.Len() {
		from, to := lists.ValueOffsets(row)
		repetitions = appendRepeat(repetitions, 1, 0)
		if to-from > 1 {
			repetitions = appendRepeat(repetitions, int(to-from-1), 1)
		}
		p.count += max(1, int(to-from))
		switch {
		case lists.IsNull(row):
			definitions = appendRepeat(definitions, 1, nullList)
		case from == to:
			definitions = appendRepeat(definitions, 1, emptyList)
		}
		for i := int(from); i < int(to); i++ {
			if elements.IsNull(i) {
				definitions = appendRepeat(definitions, 1, nullElement)
			} else {
				definitions = appendRepeat(definitions, 1, element)
			}
		}
	}
	p.appendLevels(repetitions)
	p.appendLevels(definitions)
}

// presentWords returns the bits of those values of a column of eight-byte values that are not null. It may use the memory of p.
func presentWords(column arrow.Array, p *page) []int64 {
	if column.NullN() == column.Len() {
		return nil
	}
	words := arrow.Int64Traits.CastFromBytes(column.Data().Buffers()[1].Bytes())[:column.Len()]
	if column.NullN() == 0 {
		return words
	}
	p.words = slices.Grow(p.words[:0], len(words))
	present := p.words[:len(words)]
	valid := column.NullBitmapBytes()
	n := 0
	for i, word := range words {
		present[n] = word
		n += int(valid[uint(i)/8] >> (uint(i) % 8) & 1)
	}
	return present[:n]
}

func (p *page) appendWords(words []int64) {
	p.body = append(p.body, arrow.Int64Traits.CastToBytes(words)...)
}

func (p *page) appendBooleans(values *array.Boolean) {
	packed := make([]byte, (p.present+7)/8)
	n := 0
	for row := range values.Len() {
		if values.IsValid(row) {
			bitutil.SetBitTo(packed, n, values.Value(row))
			n++
		}
	}
	p.body = append(p.body, packed...)
}

func appendText(dst []byte, text string) []byte {
	return append(binary.LittleEndian.AppendUint32(dst, uint32(len(text))), text...)
}

// appendIndexes packs each index into whole bytes. Compression then takes out the long runs.
func (p *page) appendIndexes(entries int) {
	p.indexed = true
	width := 1
	if entries > 1<<8 {
		width = 2
	}
	p.body = append(p.body, byte(8*width))
	if len(p.indexes) == 0 {
		return
	}
	p.body = appendPackedHeader(p.body, len(p.indexes))
	from := len(p.body)
	p.body = append(p.body, make([]byte, (len(p.indexes)+7)/8*8*width)...)
	packed := p.body[from:]
	if width == 2 {
		copy(packed, arrow.Uint16Traits.CastToBytes(p.indexes))
		return
	}
	for i, index := range p.indexes {
		packed[i] = byte(index)
	}
}
