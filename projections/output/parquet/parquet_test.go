package parquet_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/memory"
	"github.com/apache/arrow/go/v15/parquet/file"
	"github.com/apache/arrow/go/v15/parquet/metadata"
	"github.com/apache/arrow/go/v15/parquet/pqarrow"

	"tidemark/projections/output/parquet"
)

var schema = arrow.NewSchema([]arrow.Field{
	{Name: "text", Type: arrow.BinaryTypes.String, Nullable: true},
	{Name: "integer", Type: arrow.PrimitiveTypes.Int64, Nullable: true},
	{Name: "time", Type: arrow.FixedWidthTypes.Timestamp_us, Nullable: true},
	{Name: "number", Type: arrow.PrimitiveTypes.Float64, Nullable: true},
	{Name: "flag", Type: arrow.FixedWidthTypes.Boolean, Nullable: true},
	{Name: "list", Type: arrow.ListOf(arrow.PrimitiveTypes.Int64), Nullable: true},
}, nil)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// randomBatch draws how many nulls and distinct values each column has, so that a file's pages change their encoding.
func randomBatch(random *rand.Rand, rows int) arrow.Record {
	b := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	for _, column := range b.Fields() {
		nulls, distinct := oneOf(random, 0, 0, 0.3, 1), oneOf[int64](random, 1, 3, 3, 300, 5000, 1<<40)
		lowest, padding := oneOf[int64](random, 0, 0, 0, -2), strings.Repeat("é", oneOf(random, 0, 0, 0, 400))
		for range rows {
			n := lowest + random.Int64N(distinct)
			if random.Float64() < nulls {
				column.AppendNull()
				continue
			}
			switch column := column.(type) {
			case *array.StringBuilder:
				column.Append(strings.TrimPrefix(fmt.Sprint(n, padding), "0"))
			case *array.Int64Builder:
				column.Append(n)
			case *array.TimestampBuilder:
				column.Append(arrow.Timestamp(n))
			case *array.Float64Builder:
				column.Append(float64(n) / 3)
			case *array.BooleanBuilder:
				column.Append(n%2 == 0)
			case *array.ListBuilder:
				column.Append(true)
				for i := range n % 4 {
					column.ValueBuilder().(*array.Int64Builder).AppendValues([]int64{n + i}, []bool{random.IntN(4) > 0})
				}
			}
		}
	}
	return b.NewRecord()
}

func written(t *testing.T, batches []arrow.Record) *file.Reader {
	var out bytes.Buffer
	w, err := parquet.NewWriter(&out, schema)
	must(t, err)
	for _, batch := range batches {
		must(t, w.Write(batch))
	}
	must(t, w.Close())
	reader, err := file.NewParquetReader(bytes.NewReader(out.Bytes()))
	must(t, err)
	return reader
}

// cells spells a column's values, so that how they are cut into chunks does not count.
func cells(table arrow.Table, column int) (spelled []string) {
	for _, chunk := range table.Column(column).Data().Chunks() {
		for row := range chunk.Len() {
			spelled = append(spelled, fmt.Sprint(chunk.IsNull(row), chunk.ValueStr(row)))
		}
	}
	return spelled
}

func expectBatches(t *testing.T, reader *file.Reader, batches []arrow.Record) arrow.Table {
	t.Helper()
	arrows, err := pqarrow.NewFileReader(reader, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
	must(t, err)
	got, err := arrows.ReadTable(t.Context())
	must(t, err)
	want := array.NewTableFromRecords(schema, batches)
	if got.NumRows() != want.NumRows() {
		t.Fatalf("%d rows, want %d", got.NumRows(), want.NumRows())
	}
	for i, field := range schema.Fields() {
		if read := got.Schema().Field(i); read.Name != field.Name || read.Type.ID() != field.Type.ID() {
			t.Errorf("%s is read as %s", field, read)
		}
		wanted := cells(want, i)
		for row, cell := range cells(got, i) {
			if cell != wanted[row] {
				t.Fatalf("%s, row %d: %.40s, want %.40s", field.Name, row, cell, wanted[row])
			}
		}
	}
	return want
}

func TestArrowReadsWhatWasWritten(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			var batches []arrow.Record
			for range 1 + random.IntN(5) {
				batches = append(batches, randomBatch(random, oneOf(random, 0, 1, 7, 8, 9, 600, 2000)))
			}
			batches = append(batches, randomBatch(random, 1))
			reader := written(t, batches)
			expectStatistics(t, reader, expectBatches(t, reader, batches))
		})
	}
}

// Readers skip a row group by its statistics, so wrong ones would lose rows.
func expectStatistics(t *testing.T, reader *file.Reader, want arrow.Table) {
	for i := range 2 {
		chunk, err := reader.MetaData().RowGroup(0).ColumnChunk(i)
		must(t, err)
		statistics, err := chunk.Statistics()
		must(t, err)
		if nulls := want.Column(i).NullN(); statistics.NullCount() != int64(nulls) || statistics.HasMinMax() != (nulls < want.Column(i).Len()) {
			t.Errorf("column %d has %d nulls, and its statistics say %d and bounds %v", i, nulls, statistics.NullCount(), statistics.HasMinMax())
		}
		for _, values := range want.Column(i).Data().Chunks() {
			for row := range values.Len() {
				if values.IsValid(row) && !within(statistics, values, row) {
					t.Fatalf("%.40s lies outside the bounds of its column", values.ValueStr(row))
				}
			}
		}
	}
}

func within(statistics metadata.TypedStatistics, values arrow.Array, row int) bool {
	if bounds, isInteger := statistics.(*metadata.Int64Statistics); isInteger {
		n := values.(*array.Int64).Value(row)
		return bounds.Min() <= n && n <= bounds.Max()
	}
	bounds, text := statistics.(*metadata.ByteArrayStatistics), values.(*array.String).Value(row)
	return string(bounds.Min()) <= text && text <= string(bounds.Max())
}

func TestALongTableHasSeveralRowGroups(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var batches []arrow.Record
	for range 18 {
		batches = append(batches, randomBatch(random, 8<<10))
	}
	reader := written(t, batches)
	if expectBatches(t, reader, batches); reader.NumRowGroups() != 2 {
		t.Errorf("there are %d row groups", reader.NumRowGroups())
	}
}

func TestNoRowsMakeAFileWithItsColumns(t *testing.T) {
	if reader := written(t, nil); reader.NumRows() != 0 || reader.MetaData().Schema.NumColumns() != schema.NumFields() {
		t.Errorf("got %d rows of %s", reader.NumRows(), reader.MetaData().Schema)
	}
}
