package output

import (
	"bytes"
	"cmp"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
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
	totals   totals
}

const layoutRows = 10_000

type terminalColumn struct {
	table.Field
	index, width int
	accounts     accountNames
	largest      int64
	// cells has the rows in hand, and widths how wide each shows.
	cells  []string
	widths []int
}

func newTerminal(w io.Writer, rows *table.Rows) (encoder, error) {
	return &terminal{w: w, fields: rows.Fields, totals: totals{fields: rows.Fields}}, nil
}

func (t *terminal) Write(record arrow.Record) error {
	record.Retain()
	t.totals.add(record)
	t.held = append(t.held, record)
	t.heldRows += record.NumRows()
	if t.heldRows < layoutRows {
		return nil
	}
	return t.print(false)
}

func (t *terminal) Close() error { return t.print(true) }

// print writes the held batches. If those are the whole table, the columns that say nothing are left out.
func (t *terminal) print(last bool) error {
	records := t.held
	t.held = nil
	if records == nil && t.columns == nil {
		return nil
	}
	withHeader := t.columns == nil
	if withHeader {
		t.chooseColumns(records, last)
	}
	if t.columns == nil {
		return nil
	}
	for i, c := range t.columns {
		c.cells = c.cells[:0]
		c.widths = c.widths[:0]
		if withHeader {
			c.add(c.title())
		}
		c.addRows(records)
		if last {
			t.totals.addTo(c, i == 0)
		}
	}
	var out []byte
	for row := range t.columns[0].cells {
		for _, c := range t.columns {
			out = c.appendCell(out, row)
		}
		out = append(bytes.TrimRight(out, " "), '\n')
	}
	_, err := t.w.Write(out)
	return err
}

func (t *terminal) chooseColumns(records []arrow.Record, whole bool) {
	for i, field := range t.fields {
		needsField := func(r arrow.Record) bool {
			hasValues := r.Column(i).NullN() < r.Column(i).Len()
			return hasValues && (field.BriefIf == nil || field.BriefIf(r))
		}
		if field.Brief && (!whole || slices.ContainsFunc(records, needsField)) {
			t.addColumn(i)
		}
	}
}

// appendCell aligns numbers to the right, and all else to the left.
func (c *terminalColumn) appendCell(dst []byte, row int) []byte {
	const gap = 2
	padding := c.width - c.widths[row]
	if c.Kind == table.Integer || c.Kind == table.Millis || c.Kind == table.Number {
		dst = appendSpaces(dst, padding)
		padding = 0
	}
	dst = append(dst, c.cells[row]...)
	return appendSpaces(dst, padding+gap)
}

func (t *terminal) addColumn(index int) {
	column := &terminalColumn{Field: t.fields[index], index: index, accounts: newAccountNames()}
	column.Zone = cmp.Or(column.Zone, time.UTC)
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
	if c.Kind == table.Timestamp || c.Kind == table.Date {
		title += " (" + c.Zone.String() + ")"
	}
	return title
}

func (c *terminalColumn) add(text string) {
	var width int
	n := len(c.cells)
	if n > 0 && c.cells[n-1] == text {
		width = c.widths[n-1]
	} else {
		width = runewidth.StringWidth(text)
	}
	c.cells = append(c.cells, text)
	c.widths = append(c.widths, width)
	c.width = max(c.width, width)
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
		c.accounts.add(column.(*array.String).Value(row))
	}
}

func (c *terminalColumn) spell(column arrow.Array, row int) string {
	switch c.Kind {
	case table.Millis:
		return (event.Duration(column.(*array.Int64).Value(row)) * event.Millisecond).String()
	case table.Size:
		return sizeWithBar(column.(*array.Int64).Value(row), c.largest)
	case table.Number:
		if c.Percent {
			return strconv.FormatFloat(100*column.(*array.Float64).Value(row), 'f', 1, 64) + "%"
		}
		decimals := 2
		if c.Unrounded {
			decimals = -1
		}
		return strconv.FormatFloat(column.(*array.Float64).Value(row), 'f', decimals, 64)
	case table.Boolean:
		if column.(*array.Boolean).Value(row) {
			return "yes"
		}
		return "no"
	case table.Timestamp:
		return event.Time(column.(*array.Timestamp).Value(row)).UTC().Format(time.DateTime)
	case table.Date:
		return event.Time(column.(*array.Timestamp).Value(row)).UTC().In(c.Zone).Format(time.DateOnly)
	case table.Positions:
		return string(appendList(nil, column.(*array.List), row, ',', ""))
	case table.Chart:
		return Sparkline(table.ListAt(column.(*array.List), row))
	case table.Account:
		return Printable(c.accounts.of(column.ValueStr(row)))
	}
	return Printable(column.ValueStr(row))
}

// sizeWithBar draws a size in proportion to the largest. Any size above 0 gets some bar.
func sizeWithBar(size, largest int64) string {
	const barWidth = 12
	digits := runewidth.FillLeft(strconv.FormatInt(size, 10), len(strconv.FormatInt(largest, 10)))
	if size <= 0 {
		return digits + " "
	}
	return digits + " " + strings.Repeat("█", int((size*barWidth+largest-1)/largest))
}

// Sparkline draws sizes, scaled to the largest. A negative one is unknown, and left blank.
func Sparkline(sizes []int64) string {
	bars := []rune("▁▂▃▄▅▆▇█")
	largest := slices.Max(append([]int64{1}, sizes...))
	line := make([]rune, len(sizes))
	for i, size := range sizes {
		line[i] = ' '
		if size >= 0 {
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
