package table

import (
	"encoding/binary"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/bitutil"
	"github.com/apache/arrow/go/v15/arrow/memory"

	"tidemark/eventstore/event"
)

// flags has a byte for each row, which is 0 or 1.
type flags []byte

// newFlags leaves room for bitmap to fill the last eight up.
func newFlags(rows int) flags { return make(flags, rows, rows+7) }

func oneIf(condition bool) byte {
	if condition {
		return 1
	}
	return 0
}

// bitmap packs the flags as Arrow does.
func (f flags) bitmap() *memory.Buffer {
	const gather = 0x0102040810204080 // moves the lowest bit of each of eight bytes into the top byte
	buffer := newBuffer((len(f) + 7) / 8)
	bitmap := buffer.Bytes()
	padded := f[:8*len(bitmap)]
	for i := range bitmap {
		bitmap[i] = byte(binary.LittleEndian.Uint64(padded[8*i:]) * gather >> 56)
	}
	return buffer
}

// newArray takes over the buffers of values. valid is 0 for the rows that are null.
func newArray(kind Kind, valid flags, values ...*memory.Buffer) arrow.Array {
	validity := valid.bitmap()
	buffers := append([]*memory.Buffer{validity}, values...)
	nulls := len(valid) - bitutil.CountSetBits(validity.Bytes(), 0, len(valid))
	data := array.NewData(kind.Type(), len(valid), buffers, nil, nulls, 0)
	defer data.Release()
	for _, buffer := range buffers {
		buffer.Release()
	}
	return array.MakeFromData(data)
}

// Texts declares a column of strings, in which the empty one is null.
func Texts[R any](name, doc string, get func(*R) string) Column[R] {
	return Column[R]{Field: Field{Name: name, Doc: doc, Kind: Text}, build: func(rows []R) arrow.Array {
		valid := newFlags(len(rows))
		offsetBuffer := newBuffer(arrow.Int32Traits.BytesRequired(len(rows) + 1))
		offsets := arrow.GetData[int32](offsetBuffer.Bytes())
		dataBuffer := newBuffer(16 * len(rows))
		data := dataBuffer.Bytes()
		size := 0
		for i := range rows {
			text := get(&rows[i])
			if size+len(text) > len(data) {
				dataBuffer.Resize(2 * (size + len(text)))
				data = dataBuffer.Bytes()
			}
			offsets[i] = int32(size)
			valid[i] = oneIf(text != "")
			size += copy(data[size:], text)
		}
		offsets[len(rows)] = int32(size)
		dataBuffer.ResizeNoShrink(size)
		return newArray(Text, valid, offsetBuffer, dataBuffer)
	}}
}

// fixed declares a column of eight-byte values, which are null where get says false.
func fixed[R any, V int64 | float64](field Field, get func(*R) (V, bool)) Column[R] {
	return Column[R]{Field: field, build: func(rows []R) arrow.Array {
		valid := newFlags(len(rows))
		buffer := newBuffer(8 * len(rows))
		values := arrow.GetData[V](buffer.Bytes())
		for i := range rows {
			value, known := get(&rows[i])
			if !known {
				value = 0
			}
			values[i] = value
			valid[i] = oneIf(known)
		}
		return newArray(field.Kind, valid, buffer)
	}}
}

// coded declares a column of integers, for which get gives codes. The codes 0 and none are null, and any other is its value plus offset.
func coded[R any, V ~int64 | ~uint32](field Field, get func(*R) V, none V, offset int64) Column[R] {
	return Column[R]{Field: field, build: func(rows []R) arrow.Array {
		buffer := newBuffer(8 * len(rows))
		codes := arrow.GetData[int64](buffer.Bytes())[:len(rows)]
		for i := range rows {
			codes[i] = int64(get(&rows[i]))
		}
		return newArray(field.Kind, decode(codes, int64(none), offset), buffer)
	}}
}

// decode turns codes into their values, and returns which are not null.
func decode(codes []int64, none, offset int64) flags {
	valid := newFlags(len(codes))
	for i, code := range codes {
		known := oneIf(code != 0) & oneIf(code != none)
		valid[i] = known
		codes[i] = (code - offset) * int64(known)
	}
	return valid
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
		valid := newFlags(len(rows))
		values := newFlags(len(rows))
		for i := range rows {
			flag := get(&rows[i])
			valid[i] = oneIf(flag != 0)
			values[i] = oneIf(flag == event.Yes)
		}
		return newArray(Boolean, valid, values.bitmap())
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
