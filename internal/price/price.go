// Package price reads a list of hourly prices, as a spreadsheet saves it, and finds the one for a node.
package price

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"strconv"
	"strings"

	"tidemark/eventstore/event"
	"tidemark/ingest/container"
)

// List is the rows of a price file.
type List []rule

type rule struct {
	// The patterns are in lower case. An empty one, like an unknown priority, matches everything.
	vmSize, pool string
	// either matches the VM size or the pool, for a file that has one column for both.
	either   string
	priority event.Priority

	text  string
	price float64
	line  int64
}

// Hourly returns the price of one node for an hour. The most specific row wins: one that names the pool
// over one that names the VM size, a name over a glob, a priority over none; and then the first.
func (l List) Hourly(pool, vmSize string, priority event.Priority) (price float64, known bool) {
	pool, vmSize = strings.ToLower(pool), strings.ToLower(vmSize)
	best := -1
	for _, r := range l {
		byPool, bySize := fit(r.pool, pool), fit(r.vmSize, vmSize)
		if r.either != "" {
			if byPool, bySize = fit(r.either, pool), fit(r.either, vmSize); max(byPool, bySize) >= 0 {
				byPool, bySize = max(0, byPool), max(0, bySize)
			}
		}
		if byPool < 0 || bySize < 0 || r.priority != 0 && r.priority != priority {
			continue
		}
		if score := (byPool*3+bySize)*2 + int(min(r.priority, 1)); score > best {
			best, price = score, r.price
		}
	}
	return price, best >= 0
}

// fit says how closely a pattern matches a name: -1 not at all, 0 as it matches everything, 1 as a glob, 2 exactly.
func fit(pattern, name string) int {
	switch matched, _ := path.Match(pattern, name); {
	case pattern == "" || pattern == "*":
		return 0
	case pattern == name:
		return 2
	case matched && name != "":
		return 1
	}
	return -1
}

// The columns, told by words in their names. The first that matches counts.
var (
	priceColumn    = regexp.MustCompile(`price|cost|rate|hour|usd|eur`)
	priorityColumn = regexp.MustCompile(`priority|tier`)
	sizeColumn     = regexp.MustCompile(`vm|size|sku|machine|instance`)
	poolColumn     = regexp.MustCompile(`pool`)
	eitherColumn   = regexp.MustCompile(`^(match|pattern|name|key)$`)
)

func isColumn(name string) bool {
	name = strings.ToLower(strings.TrimSpace(name))
	for _, column := range []*regexp.Regexp{priceColumn, priorityColumn, sizeColumn, poolColumn, eitherColumn} {
		if len(name) <= maxColumnName && column.MatchString(name) {
			return true
		}
	}
	return false
}

// maxColumnName tells a column's name from a sentence in a title.
const maxColumnName = 32

// reader is a container.Sink.
type reader struct {
	list List
	err  error
}

// Read reads a price file. Any fault fails it, since a row left out would make a wrong cost.
func Read(file io.Reader) (List, error) {
	var r reader
	err := container.Read(file, container.Config{Line: 1, IsColumn: isColumn}, &r)
	if unknown := (*container.UnknownError)(nil); errors.As(err, &unknown) || err == nil && r.err == nil && r.list == nil {
		return nil, errors.New("it holds no prices: it needs a header such as vm_size,pool,priority,price, and rows below that")
	}
	if err := errors.Join(err, r.err); err != nil {
		return nil, err
	}
	return r.list, r.list.readPrices()
}

func (r *reader) Partial(string) {}

func (r *reader) Reject(line int64, cause string) {
	if r.err == nil {
		r.err = fmt.Errorf("line %d: %s", line, cause)
	}
}

func (r *reader) Record(record container.Record) {
	var cells map[string]string
	if json.Unmarshal(record.JSON, &cells) != nil {
		r.Reject(record.Line, "it is not a row of a table")
		return
	}
	row := rule{line: record.Line}
	var priority string
	for name, cell := range cells {
		var field *string
		switch name = strings.ToLower(name); {
		case priceColumn.MatchString(name):
			field = &row.text
		case priorityColumn.MatchString(name):
			field = &priority
		case eitherColumn.MatchString(name) || sizeColumn.MatchString(name) && poolColumn.MatchString(name):
			field = &row.either
		case sizeColumn.MatchString(name):
			field = &row.vmSize
		case poolColumn.MatchString(name):
			field = &row.pool
		default:
			continue
		}
		if *field != "" {
			r.Reject(record.Line, "two columns could hold the same thing: keep one each for vm_size, pool, priority and price")
		}
		*field = strings.ToLower(cell)
	}
	switch strings.NewReplacer(" ", "", "-", "", "_", "").Replace(priority) {
	case "", "*", "any", "all":
	case "dedicated", "regular", "ondemand", "standard":
		row.priority = event.Dedicated
	case "spot", "lowpriority", "low":
		row.priority = event.Spot
	default:
		r.Reject(record.Line, fmt.Sprintf("the priority %.40q is neither dedicated nor spot", priority))
	}
	switch {
	case row.text == "": // a note, or a size whose price is not known: its hours stay unpriced
	case row.vmSize+row.pool+row.either == "":
		r.Reject(record.Line, "the price is for no VM size or pool; write * for all")
	default:
		r.list = append(r.list, row)
	}
}

var (
	// amount allows a currency on either side, and a unit of an hour after it.
	amount = regexp.MustCompile(`^(?:[a-z]{0,3}\p{Sc}?) ?([\d.,' ]*\d(?:e-?\d+)?) ?(?:\p{Sc}|[a-z]{3})?(?: ?(?:/|per ) ?h(?:ou)?r?)?$`)
	// doubtful has one mark, which could be a decimal one or a thousands separator.
	doubtful = regexp.MustCompile(`^[1-9]\d{0,2}[.,]\d{3}$`)
)

// readPrices turns the texts into numbers. The decimal mark is the one that the file as a whole shows.
func (l List) readPrices() error {
	digits, marks := make([]string, len(l)), map[byte]bool{}
	for i, r := range l {
		match := amount.FindStringSubmatch(strings.Join(strings.Fields(r.text), " "))
		if match == nil {
			return fmt.Errorf("line %d: %.40q is not a price", r.line, r.text)
		}
		digits[i] = strings.NewReplacer(" ", "", "'", "").Replace(match[1])
		if last := strings.LastIndexAny(digits[i], ".,"); last >= 0 && !doubtful.MatchString(digits[i]) {
			marks[digits[i][last]] = true
		}
	}
	seen := map[rule]*rule{}
	for i := range l {
		r := &l[i]
		if doubtful.MatchString(digits[i]) && (marks[','] && marks['.'] || len(marks) == 0 && strings.Contains(digits[i], ",")) {
			return fmt.Errorf("line %d: %q could have a decimal mark or a thousands separator: write it with another number of decimals", r.line, r.text)
		}
		number := strings.ReplaceAll(digits[i], ",", "")
		if last := strings.LastIndexAny(digits[i], ".,"); last >= 0 && marks[','] && (digits[i][last] == ',' || doubtful.MatchString(digits[i])) {
			number = strings.NewReplacer(".", "", ",", ".").Replace(digits[i])
		}
		var err error
		if r.price, err = strconv.ParseFloat(number, 64); err != nil || r.price > maxPrice {
			return fmt.Errorf("line %d: %.40q is not a price", r.line, r.text)
		}
		key := rule{vmSize: r.vmSize, pool: r.pool, either: r.either, priority: r.priority}
		if other := seen[key]; other != nil && other.price != r.price {
			return fmt.Errorf("lines %d and %d give different prices for the same nodes", other.line, r.line)
		}
		seen[key] = r
	}
	return nil
}

// maxPrice keeps every sum finite.
const maxPrice = 1e12
