package output

import (
	"io"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/go-faster/jx"

	"tidemark/eventstore/event"
	"tidemark/projections/table"
)

// dialect is how a line-by-line format spells things.
type dialect struct {
	// Rows are opened by rowStart, then by between; end follows the last, or empty stands for none.
	header, firstRow, nextRow, rowEnd, end, empty string
	null                                          string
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
	buf     []byte
}

func newLines(w io.Writer, rows *table.Rows, d dialect) (encoder, error) {
	l := &lines{dialect: d, w: w, fields: rows.Fields}
	for i, f := range rows.Fields {
		l.labels = append(l.labels, d.label(i, f.Name))
	}
	_, err := io.WriteString(w, d.header)
	return l, err
}

func jsonDialect(firstRow, nextRow, rowEnd, end, empty string) dialect {
	return dialect{
		firstRow: firstRow, nextRow: nextRow, rowEnd: rowEnd, end: end, empty: empty, null: "null", nests: true,
		label: func(column int, name string) string { return strings.Repeat(",", min(column, 1)) + `"` + name + `":` },
		text: func(dst []byte, text string) []byte {
			w := jx.Writer{Buf: dst}
			w.Str(text)
			return w.Buf
		},
	}
}

func newJSONArray(w io.Writer, rows *table.Rows) (encoder, error) {
	return newLines(w, rows, jsonDialect("[\n{", ",\n{", "}", "\n]\n", "[]\n"))
}

func newJSONLines(w io.Writer, rows *table.Rows) (encoder, error) {
	return newLines(w, rows, jsonDialect("{", "{", "}\n", "", ""))
}

func newCSV(w io.Writer, rows *table.Rows) (encoder, error) {
	names := make([]string, len(rows.Fields))
	for i, f := range rows.Fields {
		names[i] = f.Name
	}
	return newLines(w, rows, dialect{
		header: strings.Join(names, ",") + "\n", rowEnd: "\n", text: appendCSVText,
		label: func(column int, _ string) string { return strings.Repeat(",", min(column, 1)) },
	})
}

// appendCSVText puts an apostrophe before text that a spreadsheet would run as a formula.
func appendCSVText(dst []byte, text string) []byte {
	if strings.IndexAny(strings.TrimLeft(text, " "), "=+-@\t\r") == 0 {
		text = "'" + text
	}
	// Spreadsheets of many locales split at semicolons.
	if !strings.ContainsAny(text, ",\"\r\n;\t") {
		return append(dst, text...)
	}
	return append(append(append(dst, '"'), strings.ReplaceAll(text, `"`, `""`)...), '"')
}

// cell appends the value of one column in a row, which is not null.
type cell func(dst []byte, row int) []byte

func (l *lines) cellOf(kind table.Kind, column arrow.Array) cell {
	switch values := column.(type) {
	case *array.Int64:
		return func(dst []byte, row int) []byte { return strconv.AppendInt(dst, values.Value(row), 10) }
	case *array.Float64:
		return func(dst []byte, row int) []byte { return strconv.AppendFloat(dst, values.Value(row), 'f', -1, 64) }
	case *array.Boolean:
		return func(dst []byte, row int) []byte { return strconv.AppendBool(dst, values.Value(row)) }
	case *array.Timestamp:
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
	if kind == table.JSON && l.nests {
		return func(dst []byte, row int) []byte { return append(dst, texts.Value(row)...) }
	}
	// Neighbouring rows mostly have the same text, which is then escaped once.
	var last string
	var escaped []byte
	return func(dst []byte, row int) []byte {
		if text := texts.Value(row); text != last {
			last, escaped = text, l.text(escaped[:0], text)
		}
		return append(dst, escaped...)
	}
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

func (l *lines) write(record arrow.Record) error {
	columns := record.Columns()
	cells := make([]cell, len(columns))
	for i, column := range columns {
		cells[i] = l.cellOf(l.fields[i].Kind, column)
	}
	buf := l.buf[:0]
	for row := range int(record.NumRows()) {
		if l.started {
			buf = append(buf, l.nextRow...)
		} else {
			buf, l.started = append(buf, l.firstRow...), true
		}
		for i, column := range columns {
			if buf = append(buf, l.labels[i]...); column.IsNull(row) {
				buf = append(buf, l.null...)
			} else {
				buf = cells[i](buf, row)
			}
		}
		buf = append(buf, l.rowEnd...)
	}
	l.buf = buf
	_, err := l.w.Write(buf)
	return err
}

func (l *lines) close() error {
	end := l.empty
	if l.started {
		end = l.end
	}
	_, err := io.WriteString(l.w, end)
	return err
}
