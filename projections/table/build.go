package table

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/bitutil"
	"github.com/apache/arrow/go/v15/arrow/memory"

	"tidemark/eventstore/event"
)

// bitmapOf packs flags, which are each 0 or 1.
func bitmapOf(flags []byte) *memory.Buffer {
	buffer := newBuffer((len(flags) + 7) / 8)
	bitmap := buffer.Bytes()
	flags = append(flags, make([]byte, 8*len(bitmap)-len(flags))...)
	for i := range bitmap {
		const gather = 0x0102040810204080 // moves the lowest bit of each byte into the top byte
		bitmap[i] = byte(binary.LittleEndian.Uint64(flags[8*i:]) * gather >> 56)
	}
	return buffer
}

// scratch is what building a column needs besides the column.
type scratch struct {
	// valid has a 1 for each row that is not null.
	valid []byte
	texts []string
}

var spareScratch = sync.Pool{New: func() any { return new(scratch) }}

func newScratch(rows int) *scratch {
	s := spareScratch.Get().(*scratch)
	s.valid = slices.Grow(s.valid[:0], rows+7)[:rows]
	return s
}

func oneIf(condition bool) byte {
	if condition {
		return 1
	}
	return 0
}

// array takes over the buffers of values, and gives up the scratch.
func (s *scratch) array(kind Kind, values ...*memory.Buffer) arrow.Array {
	defer spareScratch.Put(s)
	rows, buffers := len(s.valid), append([]*memory.Buffer{bitmapOf(s.valid)}, values...)
	data := array.NewData(kind.Type(), rows, buffers, nil, rows-bitutil.CountSetBits(buffers[0].Bytes(), 0, rows), 0)
	defer data.Release()
	for _, buffer := range buffers {
		buffer.Release()
	}
	return array.MakeFromData(data)
}

// Texts declares a column of strings, in which the empty one is null.
func Texts[R any](name, doc string, get func(*R) string) Column[R] {
	return Column[R]{Field: Field{Name: name, Doc: doc, Kind: Text}, build: func(rows []R) arrow.Array {
		s := newScratch(len(rows))
		s.texts = slices.Grow(s.texts[:0], len(rows))[:len(rows)]
		for i := range rows {
			s.texts[i] = get(&rows[i])
		}
		return s.textArray()
	}}
}

func (s *scratch) textArray() arrow.Array {
	texts, valid := s.texts, s.valid[:len(s.texts)]
	offsetBuffer := newBuffer(arrow.Int32Traits.BytesRequired(len(texts) + 1))
	offsets, size := arrow.GetData[int32](offsetBuffer.Bytes()), 0
	for i, text := range texts {
		offsets[i], valid[i], size = int32(size), oneIf(text != ""), size+len(text)
	}
	offsets[len(texts)] = int32(size)
	dataBuffer := newBuffer(size)
	if data := dataBuffer.Bytes(); size > 0 {
		for i, text := range texts {
			copy(data[offsets[i]:], text)
		}
	}
	clear(texts)
	return s.array(Text, offsetBuffer, dataBuffer)
}

func fixed[R any, V int64 | float64](field Field, get func(*R) (V, bool)) Column[R] {
	return Column[R]{Field: field, build: func(rows []R) arrow.Array {
		s, buffer := newScratch(len(rows)), newBuffer(8*len(rows))
		values := arrow.GetData[V](buffer.Bytes())
		for i := range rows {
			if value, ok := get(&rows[i]); ok {
				values[i], s.valid[i] = value, 1
			} else {
				values[i], s.valid[i] = 0, 0
			}
		}
		return s.array(field.Kind, buffer)
	}}
}

// coded is fixed for integers that are null if they are 0 or none, and else offset more than their value.
func coded[R any, V ~int64 | ~uint32](field Field, get func(*R) V, none V, offset int64) Column[R] {
	return Column[R]{Field: field, build: func(rows []R) arrow.Array {
		buffer := newBuffer(8 * len(rows))
		codes := arrow.GetData[int64](buffer.Bytes())[:len(rows)]
		for i := range rows {
			codes[i] = int64(get(&rows[i]))
		}
		s := newScratch(len(rows))
		s.decode(codes, int64(none), offset)
		return s.array(field.Kind, buffer)
	}}
}

func (s *scratch) decode(codes []int64, none, offset int64) {
	valid := s.valid[:len(codes)]
	for i, code := range codes {
		ok := oneIf(code != 0) & oneIf(code != none)
		codes[i], valid[i] = (code-offset)*int64(ok), ok
	}
}

// Integers declares a column of integers, which are null where get says false.
func Integers[R any](name, doc string, get func(*R) (int64, bool)) Column[R] {
	return fixed(Field{Name: name, Doc: doc, Kind: Integer}, get)
}

// Numbers declares a column of floating-point numbers, which are null where get says false.
func Numbers[R any](name, doc string, get func(*R) (float64, bool)) Column[R] {
	return fixed(Field{Name: name, Doc: doc, Kind: Number}, get)
}

// Totals declares a column of integers that is never null.
func Totals[R any](name, doc string, get func(*R) int64) Column[R] {
	return Integers(name, doc, func(r *R) (int64, bool) { return get(r), true })
}

// IDs declares a column of positions or other numbers that start at 1, in which 0 is null.
func IDs[R any](name, doc string, get func(*R) int64) Column[R] {
	return coded(Field{Name: name, Doc: doc, Kind: Integer}, get, 0, 0)
}

// Counts declares a column of counts.
func Counts[R any](name, doc string, get func(*R) event.Count) Column[R] {
	return coded(Field{Name: name, Doc: doc, Kind: Integer}, get, event.None, int64(event.CountOf(0)))
}

// Times declares a column of times, in which an unknown one and Forever are null.
func Times[R any](name, doc string, get func(*R) event.Time) Column[R] {
	column := coded(Field{Name: name, Doc: doc, Kind: Timestamp}, get, event.Forever, 0)
	column.time = get
	return column
}

// Flags declares a column of booleans.
func Flags[R any](name, doc string, get func(*R) event.Flag) Column[R] {
	return Column[R]{Field: Field{Name: name, Doc: doc, Kind: Boolean}, build: func(rows []R) arrow.Array {
		s, values := newScratch(len(rows)), make([]byte, len(rows))
		for i := range rows {
			flag := get(&rows[i])
			s.valid[i], values[i] = oneIf(flag != 0), oneIf(flag == event.Yes)
		}
		return s.array(Boolean, bitmapOf(values))
	}}
}

// Lists declares a column of lists of integers, in which a negative element is null.
func Lists[R any](name, doc string, kind Kind, get func(*R) []int64) Column[R] {
	return Column[R]{Field: Field{Name: name, Doc: doc, Kind: kind}, build: func(rows []R) arrow.Array {
		lists := array.NewListBuilder(memory.DefaultAllocator, arrow.PrimitiveTypes.Int64)
		elements := lists.ValueBuilder().(*array.Int64Builder)
		for i := range rows {
			lists.Append(true)
			for _, n := range get(&rows[i]) {
				if n < 0 {
					elements.AppendNull()
				} else {
					elements.Append(n)
				}
			}
		}
		return lists.NewArray()
	}}
}
