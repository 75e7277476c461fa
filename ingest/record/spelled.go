package record

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"

	"tidemark/eventstore/event"
)

// DateOrder says how to read a date such as 3/4/2026. The zero value is unknown.
type DateOrder uint8

// The orders of day and month. Both together mean that a file has shown each.
const (
	DayFirst DateOrder = 1 << iota
	MonthFirst
)

// Settled reports whether the order is one or the other.
func (d DateOrder) Settled() bool { return d == DayFirst || d == MonthFirst }

// ErrDateOrder rejects a record for now. Once the order is settled, it can be read again.
var ErrDateOrder = errors.New("could be day-first or month-first, and nothing in the file settles it: " +
	"give --date-order dmy or --date-order mdy")

var errOtherOrder = errors.New("has day and month the other way round than the rest of the file or --date-order")

const (
	weekdayPattern = `(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?`
	datePattern    = `(\d{1,6}|[a-z]{3,9})([-/. ]) ?(\d{1,2}|[a-z]{3,9})[-/., ] ?(\d{1,6})\.?`
	clockPattern   = `(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)? ?(?:([ap])\.?m\.?)?`
	zonePattern    = ` ?(z|utc|gmt)? ?([+-]\d\d:?\d\d)?`
)

var (
	dotNetDate  = lazyRegexp(`^/date\((-?\d{1,18})(?:[+-]\d{4})?\)/$`)
	spelledTime = lazyRegexp(`^` + weekdayPattern + datePattern + `(?:t|,? (?:at )?)` + clockPattern + zonePattern + `$`)
)

// localClocks turn the clocks of some of .NET's cultures into clockPattern's.
var localClocks = []struct {
	pattern     func() *regexp.Regexp
	replacement string
}{
	{lazyRegexp(` (\d\d?)\.(\d\d)\.(\d\d)$`), " $1:$2:$3"},       // Danish, Finnish
	{lazyRegexp(` (\d\d?) h (\d\d) min (\d\d) s$`), " $1:$2:$3"}, // Canadian French
	{lazyRegexp(` (?:오전|上午) ?([\d:]+)$`), " $1 am"},              // Korean, Chinese
	{lazyRegexp(` (?:오후|下午) ?([\d:]+)$`), " $1 pm"},
}

// spelledGroups has the text of each group of spelledTime.
type spelledGroups [12]string

// timeShapes has where spelledTime's groups lie, by a text with 0 for each digit. The pattern treats all digits alike,
// and a file has few shapes, so this saves most of the time that a table with such times takes to load.
type timeShapes map[string][]int

// match also tries the local clocks.
func (s timeShapes) match(text string) (groups spelledGroups, ok bool) {
	bounds := s.boundsOf(text)
	if bounds == nil {
		for _, clock := range localClocks {
			text = clock.pattern().ReplaceAllString(text, clock.replacement)
		}
		bounds = s.boundsOf(text)
	}
	for i := range len(bounds) / 2 {
		start, end := bounds[2*i], bounds[2*i+1]
		if start >= 0 {
			groups[i] = text[start:end]
		}
	}
	return groups, bounds != nil
}

// boundsOf is spelledTime's FindStringSubmatchIndex.
func (s timeShapes) boundsOf(text string) []int {
	const maxShapes = 1024
	shape := append(make([]byte, 0, 64), text...)
	for i, c := range shape {
		if isDigit(c) {
			shape[i] = '0'
		}
	}
	bounds := s[string(shape)]
	if bounds == nil {
		bounds = spelledTime().FindStringSubmatchIndex(text)
		if bounds != nil && len(s) < maxShapes {
			s[string(shape)] = bounds
		}
	}
	return bounds
}

// parseSpelled reads a time as the portal, a spreadsheet or .NET writes it.
func (r *Reader) parseSpelled(text string, near event.Time, order DateOrder) (t time.Time, zoned bool, err error) {
	text = strings.Join(strings.Fields(strings.ToLower(text)), " ")
	dotNet := dotNetDate().FindStringSubmatch(text)
	if dotNet != nil {
		return time.UnixMilli(int64(number(dotNet[1]))), true, nil
	}
	match, ok := r.shapes.match(text)
	if !ok {
		return t, false, errUnreadable
	}
	first, separator := match[1], match[2]
	second, third := match[3], match[4]
	zone, offset := match[10], match[11]
	clock, clockOK := clockOf(match[5], match[6], match[7], match[8], match[9], offset)
	on := func(year, month, day string) (time.Time, bool) {
		date, dateOK := dateOf(year, month, day)
		return date.Add(clock), clockOK && dateOK
	}

	dayFirst, dayFirstOK := on(third, second, first)
	monthFirst, monthFirstOK := on(third, first, second)
	if len(first) >= 4 && number(first) > 0 {
		dayFirst, dayFirstOK = on(first, second, third)
	}
	// Only day-first locales write dots, and a month's name leaves no doubt. Neither says how the file's other dates are written.
	isEvidence := number(first) > 0 && number(second) > 0 && len(first) <= 2
	if separator == "." && dayFirstOK {
		monthFirstOK = false
		isEvidence = false
	}
	if dayFirstOK && monthFirstOK && near != 0 {
		isNear := func(t time.Time) bool { return t.Sub(near.UTC()).Abs() < 24*time.Hour }
		if isNear(dayFirst) != isNear(monthFirst) {
			dayFirstOK = isNear(dayFirst)
			monthFirstOK = isNear(monthFirst)
		}
	}

	switch {
	case !dayFirstOK && !monthFirstOK:
		return t, false, errUnreadable
	case dayFirstOK && monthFirstOK && !dayFirst.Equal(monthFirst) && !order.Settled():
		return t, false, ErrDateOrder
	case dayFirstOK != monthFirstOK:
		shown := MonthFirst
		if dayFirstOK {
			shown = DayFirst
		}
		if isEvidence && order.Settled() && order != shown {
			return t, false, errOtherOrder
		}
		if isEvidence {
			r.Evidence |= shown
		}
		order = shown
	}
	zoned = zone != "" || offset != ""
	if order == MonthFirst {
		return monthFirst, zoned, nil
	}
	return dayFirst, zoned, nil
}

// number returns 0 for anything but a whole number.
func number(digits string) int {
	if digits == "" {
		return 0 // Atoi would allocate an error
	}
	n, _ := strconv.Atoi(digits)
	return n
}

func dateOf(yearText, monthText, dayText string) (time.Time, bool) {
	year := number(yearText)
	if len(yearText) == 2 {
		year += 2000
	}
	month := time.Month(number(monthText))
	for m := time.January; month == 0 && m <= time.December; m++ {
		if strings.HasPrefix(strings.ToLower(m.String()), monthText) {
			month = m
		}
	}
	day := number(dayText)
	date := time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
	return date, date.Month() == month && date.Day() == day
}

// clockOf returns the time of day in UTC, which an offset can move out of the day. half is "a", "p" or empty.
func clockOf(hourText, minute, second, fraction, half, offset string) (time.Duration, bool) {
	hour := number(hourText)
	ok := hour < 24 && number(minute) < 60 && number(second) < 60 && (half == "" || hour >= 1 && hour <= 12)
	if half != "" {
		hour %= 12
	}
	if half == "p" {
		hour += 12
	}
	east := number(strings.Replace(offset, ":", "", 1))
	const furthestZone = 1800 // as ±hhmm
	ok = ok && max(east, -east) <= furthestZone && max(east, -east)%100 < 60
	minutes := hour*60 + number(minute) - east/100*60 - east%100
	nanos := number((fraction + "000000000")[:9])
	return time.Duration(minutes)*time.Minute + time.Duration(number(second))*time.Second + time.Duration(nanos), ok
}
