package output

import (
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

// terminal writes the brief columns for a person. It lays them out by the first batch, and
// widens them later where it must, so that it can write any number of rows.
type terminal struct {
	w      io.Writer
	fields []table.Field
	// first waits until it is known whether it is the only batch.
	first   arrow.Record
	columns []*terminalColumn
}

type terminalColumn struct {
	table.Field
	index, width int
	// accounts has the scope that each short name stands for, or "" if there are several.
	accounts map[string]string
	largest  int64
}

func newTerminal(w io.Writer, rows *table.Rows) (encoder, error) {
	return &terminal{w: w, fields: rows.Fields}, nil
}

func (t *terminal) write(record arrow.Record) error {
	if t.columns == nil && t.first == nil {
		t.first = record
		return nil
	}
	if err := t.begin(false); err != nil {
		return err
	}
	return t.print(record, false)
}

func (t *terminal) close() error { return t.begin(true) }

// begin writes the first batch. If that is all there is, its empty columns are left out.
func (t *terminal) begin(whole bool) error {
	first := t.first
	if t.first = nil; first == nil {
		return nil
	}
	for i, f := range t.fields {
		if column := first.Column(i); f.Brief && (!whole || column.NullN() < column.Len()) {
			t.columns = append(t.columns, &terminalColumn{Field: f, index: i, accounts: map[string]string{}})
		}
	}
	return t.print(first, true)
}

func (t *terminal) print(record arrow.Record, withHeader bool) error {
	cells := make([][]string, len(t.columns))
	for i, c := range t.columns {
		if withHeader {
			cells[i] = []string{c.title()}
		}
		cells[i] = c.appendCells(cells[i], record.Column(c.index))
		for _, text := range cells[i] {
			c.width = max(c.width, runewidth.StringWidth(text))
		}
	}
	var out strings.Builder
	for row := 0; len(cells) > 0 && row < len(cells[0]); row++ {
		var line strings.Builder
		for i, c := range t.columns {
			text := cells[i][row]
			padding := strings.Repeat(" ", c.width-runewidth.StringWidth(text))
			if c.Kind == table.Integer || c.Kind == table.Millis || c.Kind == table.Number {
				text, padding = padding, text
			}
			line.WriteString(text + padding + "  ")
		}
		out.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
	_, err := io.WriteString(t.w, out.String())
	return err
}

func (c *terminalColumn) title() string {
	title := strings.ToUpper(strings.ReplaceAll(strings.TrimSuffix(c.Name, "_ms"), "_", " "))
	if c.Kind == table.Timestamp {
		title += " (UTC)"
	}
	return title
}

func (c *terminalColumn) appendCells(cells []string, column arrow.Array) []string {
	for row := range column.Len() {
		if column.IsValid(row) {
			c.survey(column, row)
		}
	}
	for row := range column.Len() {
		text := "-"
		if column.IsValid(row) {
			text = c.spell(column, row)
		}
		cells = append(cells, text)
	}
	return cells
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
