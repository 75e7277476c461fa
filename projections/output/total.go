package output

import (
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"

	"tidemark/projections/table"
)

// totals adds up the rows of a table. There is one total for each set of units, since those do not add up.
type totals struct {
	fields []table.Field
	rows   int64
	list   []*total
}

// total has a value for each field.
type total struct {
	units []string
	sums  []float64
	known []bool
}

func (t *totals) add(record arrow.Record) {
	if !slices.ContainsFunc(t.fields, func(f table.Field) bool { return f.InTotal == table.Summed }) {
		return
	}
	t.rows += record.NumRows()
	for row := range int(record.NumRows()) {
		sum := t.totalOf(record, row)
		for i := range t.fields {
			if t.fields[i].InTotal == table.Summed && record.Column(i).IsValid(row) {
				sum.sums[i] += record.Column(i).(*array.Float64).Value(row)
				sum.known[i] = true
			}
		}
	}
}

func (t *totals) totalOf(record arrow.Record, row int) *total {
	units := make([]string, len(t.fields))
	for i := range t.fields {
		if t.fields[i].InTotal == table.Unit && record.Column(i).IsValid(row) {
			units[i] = Printable(record.Column(i).ValueStr(row))
		}
	}
	for _, sum := range t.list {
		if slices.Equal(sum.units, units) {
			return sum
		}
	}
	for i := range units {
		units[i] = strings.Clone(units[i]) // the batch's memory serves another
	}
	sum := &total{units: units, sums: make([]float64, len(units)), known: make([]bool, len(units))}
	t.list = append(t.list, sum)
	return sum
}

// addTo ends a column with its totals, unless those would only repeat the rows.
func (t *totals) addTo(c *terminalColumn, isFirst bool) {
	if t.rows == int64(len(t.list)) {
		return
	}
	for _, sum := range t.list {
		if !slices.Contains(sum.known, true) {
			continue
		}
		switch {
		case sum.known[c.index]:
			c.add(strconv.FormatFloat(sum.sums[c.index], 'f', 2, 64))
		case isFirst && c.InTotal != table.Unit:
			c.add("Total")
		default:
			c.add(sum.units[c.index])
		}
	}
}
