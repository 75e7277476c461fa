// Package table turns typed rows into Arrow record batches, from one declaration of each column.
package table

import (
	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/bitutil"
	"github.com/apache/arrow/go/v15/arrow/memory"

	"tidemark/eventstore/event"
)

// Kind is a column's type, as far as any output tells them apart.
type Kind uint8

// The kinds of column.
const (
	Text Kind = iota
	Account
	JSON // an object, as text where a format cannot nest it
	Integer
	Millis
	Size // an integer that the terminal also draws
	Number
	Boolean
	Timestamp
	Positions
	Chart // sizes over time
)

// Type returns the Arrow type of the kind.
func (k Kind) Type() arrow.DataType {
	switch k {
	case Integer, Millis, Size:
		return arrow.PrimitiveTypes.Int64
	case Number:
		return arrow.PrimitiveTypes.Float64
	case Boolean:
		return arrow.FixedWidthTypes.Boolean
	case Timestamp:
		return arrow.FixedWidthTypes.Timestamp_us
	case Positions, Chart:
		return arrow.ListOf(arrow.PrimitiveTypes.Int64)
	}
	return arrow.BinaryTypes.String
}

// Field describes a column. Every column may hold nulls.
type Field struct {
	Name, Doc string
	Kind      Kind
	// Brief columns are the ones that the terminal shows.
	Brief bool
	// Ranks, if set, is the order of the texts that the column can hold.
	Ranks []string
}

// Schema returns the Arrow schema of the fields.
func Schema(fields []Field) *arrow.Schema {
	described := make([]arrow.Field, len(fields))
	for i, f := range fields {
		described[i] = arrow.Field{Name: f.Name, Type: f.Kind.Type(), Nullable: true}
	}
	return arrow.NewSchema(described, nil)
}

// Column is a field, and how to get its values from rows of type R.
type Column[R any] struct {
	Field
	build func(rows []R) arrow.Array
	// time is set for a column of times.
	time func(*R) event.Time
}

// Shown marks the column as one that the terminal shows.
func (c Column[R]) Shown() Column[R] {
	c.Brief = true
	return c
}

// As gives the column another kind of the same Arrow type.
func (c Column[R]) As(kind Kind) Column[R] {
	c.Kind = kind
	return c
}

// Ranked gives the column's texts an order other than the alphabet's.
func (c Column[R]) Ranked(ranks []string) Column[R] {
	c.Ranks = ranks
	return c
}

// validity is a column's bitmap of values that are not null.
type validity struct {
	bits  []byte
	nulls int
}

func newValidity(rows int) validity {
	return validity{bits: make([]byte, bitutil.BytesForBits(int64(rows)))}
}

func (v *validity) set(row int, valid bool) {
	if valid {
		v.bits[row>>3] |= 1 << (row & 7)
	} else {
		v.nulls++
	}
}

// array wraps buffers that the garbage collector owns, so nothing needs releasing.
func (v *validity) array(kind Kind, rows int, buffers ...[]byte) arrow.Array {
	wrapped := []*memory.Buffer{memory.NewBufferBytes(v.bits)}
	for _, buffer := range buffers {
		wrapped = append(wrapped, memory.NewBufferBytes(buffer))
	}
	return array.MakeFromData(array.NewData(kind.Type(), rows, wrapped, nil, v.nulls, 0))
}

// Texts declares a column of strings, in which the empty one is null.
func Texts[R any](name, doc string, get func(*R) string) Column[R] {
	return Column[R]{Field: Field{Name: name, Doc: doc, Kind: Text}, build: func(rows []R) arrow.Array {
		valid, offsets := newValidity(len(rows)), make([]int32, len(rows)+1)
		size := 0
		for i := range rows {
			size += len(get(&rows[i]))
		}
		data := make([]byte, 0, size)
		for i := range rows {
			text := get(&rows[i])
			data = append(data, text...)
			offsets[i+1] = int32(len(data))
			valid.set(i, text != "")
		}
		return valid.array(Text, len(rows), arrow.Int32Traits.CastToBytes(offsets), data)
	}}
}

func fixed[R any, V int64 | float64](field Field, toBytes func([]V) []byte, get func(*R) (V, bool)) Column[R] {
	return Column[R]{Field: field, build: func(rows []R) arrow.Array {
		valid, values := newValidity(len(rows)), make([]V, len(rows))
		for i := range rows {
			value, ok := get(&rows[i])
			if valid.set(i, ok); ok {
				values[i] = value
			}
		}
		return valid.array(field.Kind, len(rows), toBytes(values))
	}}
}

// Integers declares a column of integers, which are null where get says false.
func Integers[R any](name, doc string, get func(*R) (int64, bool)) Column[R] {
	return fixed(Field{Name: name, Doc: doc, Kind: Integer}, arrow.Int64Traits.CastToBytes, get)
}

// Numbers declares a column of floating-point numbers, which are null where get says false.
func Numbers[R any](name, doc string, get func(*R) (float64, bool)) Column[R] {
	return fixed(Field{Name: name, Doc: doc, Kind: Number}, arrow.Float64Traits.CastToBytes, get)
}

// Totals declares a column of integers that is never null.
func Totals[R any](name, doc string, get func(*R) int64) Column[R] {
	return Integers(name, doc, func(r *R) (int64, bool) { return get(r), true })
}

// IDs declares a column of positions or other numbers that start at 1, in which 0 is null.
func IDs[R any](name, doc string, get func(*R) int64) Column[R] {
	return Integers(name, doc, func(r *R) (int64, bool) {
		id := get(r)
		return id, id != 0
	})
}

// Counts declares a column of counts.
func Counts[R any](name, doc string, get func(*R) event.Count) Column[R] {
	return Integers(name, doc, func(r *R) (int64, bool) {
		count := get(r)
		return count.Int(), count.Known()
	})
}

// Times declares a column of times, in which an unknown one and Forever are null.
func Times[R any](name, doc string, get func(*R) event.Time) Column[R] {
	column := fixed(Field{Name: name, Doc: doc, Kind: Timestamp}, arrow.Int64Traits.CastToBytes, func(r *R) (int64, bool) {
		t := get(r)
		return int64(t), t != 0 && t != event.Forever
	})
	column.time = get
	return column
}

// Flags declares a column of booleans.
func Flags[R any](name, doc string, get func(*R) event.Flag) Column[R] {
	return Column[R]{Field: Field{Name: name, Doc: doc, Kind: Boolean}, build: func(rows []R) arrow.Array {
		valid, values := newValidity(len(rows)), newValidity(len(rows))
		for i := range rows {
			flag := get(&rows[i])
			valid.set(i, flag != 0)
			values.set(i, flag == event.Yes)
		}
		return valid.array(Boolean, len(rows), values.bits)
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
