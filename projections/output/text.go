package output

import (
	"context"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/bitutil"
	"github.com/go-faster/jx"

	"tidemark/eventstore/event"
	"tidemark/internal/inorder"
	"tidemark/projections/table"
)

// dialect is how a line-by-line format spells things.
type dialect struct {
	header string
	// The first row opens with firstRow, and the others with nextRow.
	firstRow, nextRow, rowEnd string
	// end follows the last row. Without rows, empty stands in its place.
	end, empty string
	null       string
	// label returns what precedes a column's value.
	label func(column int, name string) string
	text  func(dst []byte, text string) []byte
	// nests says that objects and lists are written as JSON values, and that times need quotes.
	nests bool
}

// lines writes JSON, JSON Lines and CSV.
type lines struct {
	dialect
	w       io.Writer
	fields  []table.Field
	labels  []string
	started bool
	// rowBytes is a little more than the rows have lately taken.
	rowBytes atomic.Int64
}

func newLines(w io.Writer, rows *table.Rows, d dialect) (encoder, error) {
	l := &lines{dialect: d, w: w, fields: rows.Fields}
	for i, f := range rows.Fields {
		l.labels = append(l.labels, d.label(i, f.Name))
	}
	_, err := io.WriteString(w, d.header)
	return l, err
}

func jsonLabel(column int, name string) string { return commaBefore(column) + `"` + name + `":` }

func commaBefore(column int) string {
	if column == 0 {
		return ""
	}
	return ","
}

func appendJSONText(dst []byte, text string) []byte {
	w := jx.Writer{Buf: dst}
	w.Str(text)
	return w.Buf
}

func newJSONArray(w io.Writer, rows *table.Rows) (encoder, error) {
	return newLines(w, rows, dialect{
		firstRow: "[\n{", nextRow: ",\n{", rowEnd: "}", end: "\n]\n", empty: "[]\n",
		null: "null", nests: true, label: jsonLabel, text: appendJSONText,
	})
}

func newJSONLines(w io.Writer, rows *table.Rows) (encoder, error) {
	return newLines(w, rows, dialect{
		firstRow: "{", nextRow: "{", rowEnd: "}\n",
		null: "null", nests: true, label: jsonLabel, text: appendJSONText,
	})
}

func newCSV(w io.Writer, rows *table.Rows) (encoder, error) {
	names := make([]string, len(rows.Fields))
	for i, f := range rows.Fields {
		names[i] = f.Name
	}
	return newLines(w, rows, dialect{
		header: strings.Join(names, ",") + "\n", rowEnd: "\n", text: appendCSVText,
		label: func(column int, _ string) string { return commaBefore(column) },
	})
}

// appendCSVText puts an apostrophe before text that a spreadsheet would run as a formula.
func appendCSVText(dst []byte, text string) []byte {
	start := strings.TrimLeft(text, " ")
	if start != "" && strings.ContainsAny(start[:1], "=+-@\t\r") {
		text = "'" + text
	}
	// Spreadsheets of many locales split at semicolons.
	if !strings.ContainsAny(text, ",\"\r\n;\t") {
		return append(dst, text...)
	}
	dst = append(slices.Grow(dst, 2*len(text)+2), '"')
	for i := range len(text) {
		dst = append(dst, text[i])
		if text[i] == '"' {
			dst = append(dst, '"')
		}
	}
	return append(dst, '"')
}

// cell appends the value of one column in a row, which is not null.
type cell func(dst []byte, row int) []byte

func (l *lines) cellOf(field *table.Field, column arrow.Array) cell {
	switch values := column.(type) {
	case *array.Int64:
		return func(dst []byte, row int) []byte { return appendInteger(dst, values.Value(row)) }
	case *array.Float64:
		return func(dst []byte, row int) []byte { return strconv.AppendFloat(dst, values.Value(row), 'f', -1, 64) }
	case *array.Boolean:
		return func(dst []byte, row int) []byte { return strconv.AppendBool(dst, values.Value(row)) }
	case *array.Timestamp:
		if field.Zone != nil {
			return func(dst []byte, row int) []byte {
				return l.text(dst, event.Time(values.Value(row)).UTC().In(field.Zone).Format(time.RFC3339))
			}
		}
		if l.nests {
			return func(dst []byte, row int) []byte {
				return append(event.Time(values.Value(row)).AppendTo(append(dst, '"')), '"')
			}
		}
		return func(dst []byte, row int) []byte { return event.Time(values.Value(row)).AppendTo(dst) }
	case *array.List:
		if l.nests {
			return func(dst []byte, row int) []byte {
				return append(appendList(append(dst, '['), values, row, ',', "null"), ']')
			}
		}
		return func(dst []byte, row int) []byte { return appendList(dst, values, row, ' ', "?") }
	}
	texts := column.(*array.String)
	if field.Kind == table.JSON && l.nests {
		return func(dst []byte, row int) []byte { return append(dst, texts.Value(row)...) }
	}
	// Most columns repeat a few texts, which are then escaped once. Their length and last byte tell them apart.
	var recent [16]struct {
		text    string
		escaped []byte
	}
	return func(dst []byte, row int) []byte {
		text := texts.Value(row) // an empty one would be null
		slot := &recent[(len(text)+int(text[len(text)-1]))%len(recent)]
		if slot.text != text {
			slot.text = text
			slot.escaped = l.text(slot.escaped[:0], text)
		}
		return append(dst, slot.escaped...)
	}
}

// appendInteger spares the counts of nodes, which are most of all cells, a call and a copy.
func appendInteger(dst []byte, n int64) []byte {
	switch {
	case uint64(n) < 10:
		return append(dst, '0'+byte(n))
	case uint64(n) < 100:
		return append(dst, '0'+byte(n/10), '0'+byte(n%10))
	}
	return strconv.AppendInt(dst, n, 10)
}

func appendList(dst []byte, lists *array.List, row int, separator byte, null string) []byte {
	elements := lists.ListValues().(*array.Int64)
	first, end := lists.ValueOffsets(row)
	for i := int(first); i < int(end); i++ {
		if i > int(first) {
			dst = append(dst, separator)
		}
		if elements.IsNull(i) {
			dst = append(dst, null...)
		} else {
			dst = strconv.AppendInt(dst, elements.Value(i), 10)
		}
	}
	return dst
}

// runRows is how many rows are spelled at a time.
const runRows = 1024

func (l *lines) Write(record arrow.Record) error {
	rows := int(record.NumRows())
	var starts []int
	for from := 0; from < rows; from += runRows {
		starts = append(starts, from)
	}
	started := l.started
	l.started = started || rows > 0
	spell := func(from int) ([]byte, error) {
		to := min(from+runRows, rows)
		text := make([]byte, 0, int64(to-from)*l.rowBytes.Load())
		text = l.appendRows(text, record, from, to, started || from > 0)
		l.rowBytes.Store(int64(len(text)/(to-from)) * 9 / 8)
		return text, nil
	}
	return inorder.Map(context.Background(), slices.Values(starts), spell, func(text []byte) error {
		_, err := l.w.Write(text)
		return err
	})
}

func (l *lines) appendRows(dst []byte, record arrow.Record, from, to int, started bool) []byte {
	type column struct {
		label string
		valid []byte
		cell  cell
	}
	columns := make([]column, record.NumCols())
	for i, values := range record.Columns() {
		columns[i] = column{l.labels[i], values.NullBitmapBytes(), l.cellOf(&l.fields[i], values)}
	}
	for row := from; row < to; row++ {
		if started {
			dst = append(dst, l.nextRow...)
		} else {
			dst = append(dst, l.firstRow...)
			started = true
		}
		for i := range columns {
			c := &columns[i]
			if len(c.label) == 1 {
				dst = append(dst, c.label[0]) // far quicker than a copy
			} else {
				dst = append(dst, c.label...)
			}
			if c.valid == nil || bitutil.BitIsSet(c.valid, row) {
				dst = c.cell(dst, row)
			} else if l.null != "" {
				dst = append(dst, l.null...)
			}
		}
		dst = append(dst, l.rowEnd...)
	}
	return dst
}

func (l *lines) Close() error {
	end := l.empty
	if l.started {
		end = l.end
	}
	_, err := io.WriteString(l.w, end)
	return err
}
