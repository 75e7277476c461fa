package output

import (
	"bytes"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/mattn/go-runewidth"

	"tidemark/eventstore/event"
	"tidemark/projections/table"
)

// terminal writes the brief columns for a person. It lays them out by the first rows, and
// widens them later where it must, so that it can write any number of rows.
type terminal struct {
	w      io.Writer
	fields []table.Field
	// held batches wait until there are enough rows to go by, or no more.
	held     []arrow.Record
	heldRows int64
	columns  []*terminalColumn
	buf      []byte
}

const layoutRows = 10_000

type terminalColumn struct {
	table.Field
	index, width int
	// accounts has the scope that each short name stands for, or "" if there are several.
	accounts map[string]string
	largest  int64
	// cells has the rows in hand, and widths how wide each shows.
	cells  []string
	widths []int
}

func newTerminal(w io.Writer, rows *table.Rows) (encoder, error) {
	return &terminal{w: w, fields: rows.Fields}, nil
}

func (t *terminal) write(record arrow.Record) error {
	record.Retain()
	if t.held, t.heldRows = append(t.held, record), t.heldRows+record.NumRows(); t.heldRows < layoutRows {
		return nil
	}
	return t.print(false)
}

func (t *terminal) close() error { return t.print(true) }

// print writes the held batches. If those are the whole table, the columns that say nothing are left out.
func (t *terminal) print(last bool) error {
	records, withHeader := t.held, t.columns == nil
	if t.held = nil; records == nil {
		return nil
	}
	for i := 0; i < len(t.fields) && withHeader; i++ {
		needs := func(r arrow.Record) bool {
			return r.Column(i).NullN() < r.Column(i).Len() && (t.fields[i].BriefIf == nil || t.fields[i].BriefIf(r))
		}
		if t.fields[i].Brief && (!last || slices.ContainsFunc(records, needs)) {
			t.addColumn(i)
		}
	}
	for _, c := range t.columns {
		if c.cells, c.widths = c.cells[:0], c.widths[:0]; withHeader {
			c.add(c.title())
		}
		c.addRows(records)
	}
	out := t.buf[:0]
	for row := 0; len(t.columns) > 0 && row < len(t.columns[0].cells); row++ {
		for _, c := range t.columns {
			padding := c.width - c.widths[row]
			if c.Kind == table.Integer || c.Kind == table.Millis || c.Kind == table.Number {
				out, padding = appendSpaces(out, padding), 0
			}
			out = appendSpaces(append(out, c.cells[row]...), padding+2)
		}
		out = append(bytes.TrimRight(out, " "), '\n')
	}
	t.buf = out
	_, err := t.w.Write(out)
	return err
}

func (t *terminal) addColumn(index int) {
	column := &terminalColumn{Field: t.fields[index], index: index, accounts: map[string]string{}}
	place := slices.IndexFunc(t.columns, func(c *terminalColumn) bool { return c.Name == column.Beside }) + 1
	if place == 0 {
		place = len(t.columns)
	}
	t.columns = slices.Insert(t.columns, place, column)
}

func appendSpaces(dst []byte, n int) []byte {
	for range n {
		dst = append(dst, ' ')
	}
	return dst
}

func (c *terminalColumn) title() string {
	title := strings.ToUpper(strings.ReplaceAll(strings.TrimSuffix(c.Name, "_ms"), "_", " "))
	if c.Kind == table.Timestamp {
		title += " (UTC)"
	}
	return title
}

func (c *terminalColumn) add(text string) {
	var width int
	if n := len(c.cells); n > 0 && c.cells[n-1] == text {
		width = c.widths[n-1]
	} else {
		width = runewidth.StringWidth(text)
	}
	c.cells, c.widths, c.width = append(c.cells, text), append(c.widths, width), max(c.width, width)
}

func (c *terminalColumn) addRows(records []arrow.Record) {
	each := func(visit func(column arrow.Array, row int)) {
		for _, record := range records {
			for row := range int(record.NumRows()) {
				visit(record.Column(c.index), row)
			}
		}
	}
	each(c.survey)
	each(func(column arrow.Array, row int) {
		if column.IsNull(row) {
			c.add("-")
		} else {
			c.add(c.spell(column, row))
		}
	})
}

// survey notes what the spelling of other rows depends on.
func (c *terminalColumn) survey(column arrow.Array, row int) {
	switch c.Kind {
	case table.Size:
		c.largest = max(c.largest, column.(*array.Int64).Value(row))
	case table.Account:
		scope := column.(*array.String).Value(row)
		if other, seen := c.accounts[lastPart(scope)]; seen && other != scope {
			c.accounts[lastPart(scope)] = ""
		} else {
			c.accounts[lastPart(scope)] = scope
		}
	}
}

func lastPart(scope string) string { return scope[strings.LastIndexByte(scope, '/')+1:] }

func (c *terminalColumn) spell(column arrow.Array, row int) string {
	switch c.Kind {
	case table.Millis:
		return (event.Duration(column.(*array.Int64).Value(row)) * event.Millisecond).String()
	case table.Size:
		const barWidth = 12
		size := column.(*array.Int64).Value(row)
		return runewidth.FillLeft(strconv.FormatInt(size, 10), len(strconv.FormatInt(c.largest, 10))) + " " +
			strings.Repeat("█", int((size*barWidth+c.largest-1)/max(1, c.largest))*int(min(size, 1)))
	case table.Number:
		return strconv.FormatFloat(column.(*array.Float64).Value(row), 'f', 2, 64)
	case table.Boolean:
		return map[bool]string{true: "yes", false: "no"}[column.(*array.Boolean).Value(row)]
	case table.Timestamp:
		t := event.Time(column.(*array.Timestamp).Value(row)).UTC()
		if c.Name == "day" || c.Name == "week" || c.Name == "month" {
			return t.Format("2006-01-02")
		}
		return t.Format("2006-01-02 15:04:05")
	case table.Positions:
		return string(appendList(nil, column.(*array.List), row, ',', ""))
	case table.Chart:
		lists := column.(*array.List)
		elements := lists.ListValues().(*array.Int64)
		first, end := lists.ValueOffsets(row)
		sizes := slices.Clone(elements.Int64Values()[first:end])
		for i := range sizes {
			if elements.IsNull(int(first) + i) {
				sizes[i] = -1
			}
		}
		return Sparkline(sizes)
	case table.Account:
		if short := lastPart(column.ValueStr(row)); c.accounts[short] != "" {
			return Printable(short)
		}
	}
	return Printable(column.ValueStr(row))
}

// Sparkline draws sizes, scaled to the largest. A negative one is unknown, and left blank.
func Sparkline(sizes []int64) string {
	bars := []rune("▁▂▃▄▅▆▇█")
	largest := slices.Max(append([]int64{1}, sizes...))
	line := make([]rune, len(sizes))
	for i, size := range sizes {
		if line[i] = ' '; size >= 0 {
			line[i] = bars[(size*int64(len(bars)-1)+largest-1)/largest]
		}
	}
	return string(line)
}

// Printable escapes what a terminal would act on instead of showing, so that users' text stays text.
func Printable(text string) string {
	hidden := func(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }
	if !strings.ContainsFunc(text, hidden) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if hidden(r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
