package tables

import (
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
)

// This file has the tests by which the terminal shows a column only where some row of a batch needs it.

// columnOf returns the named column of a batch, whose type must be A.
func columnOf[A arrow.Array](record arrow.Record, name string) A {
	return record.Column(record.Schema().FieldIndices(name)[0]).(A)
}

// hasNullIn returns a test of whether a row has no value in a column.
func hasNullIn(name string) func(arrow.Record) bool {
	return func(record arrow.Record) bool { return columnOf[arrow.Array](record, name).NullN() > 0 }
}

// hasNumberAboveZero returns a test of whether a row has one in a column of floating-point numbers.
func hasNumberAboveZero(name string) func(arrow.Record) bool {
	return func(record arrow.Record) bool {
		return slices.ContainsFunc(columnOf[*array.Float64](record, name).Float64Values(), func(value float64) bool { return value > 0 })
	}
}

// hasIntegerAboveZero is hasNumberAboveZero for a column of integers.
func hasIntegerAboveZero(name string) func(arrow.Record) bool {
	return func(record arrow.Record) bool {
		return slices.ContainsFunc(columnOf[*array.Int64](record, name).Int64Values(), func(value int64) bool { return value > 0 })
	}
}
