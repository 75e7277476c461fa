package adapter

import (
	"errors"
	"fmt"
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
var ErrDateOrder = errors.New("could be day-first or month-first, and nothing in the file settles it: give --date-order dmy or --date-order mdy")

var errUnreadable = errors.New("is not a readable time")

// Earlier times are placeholders, such as .NET's year 1, and later ones cannot be written in RFC 3339.
var (
	firstTime = time.Date(1971, 1, 1, 0, 0, 0, 0, time.UTC)
	lastTime  = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)
)

func (o *object) time(f *field) event.Time {
	t, err := o.tryTime(f, 0)
	o.r.keep(err)
	return t
}

// optionalTime reads a time that a record can do without. One that is unreadable or in doubt is unknown.
// The order of other dates is not used, since how many of them have been read differs from load to load.
func (o *object) optionalTime(f *field) event.Time {
	r := o.r
	err, evidence, order := r.err, r.Evidence, r.given.Order
	r.given.Order = r.given.StatedOrder
	t, _ := o.tryTime(f, 0)
	r.err, r.Evidence, r.given.Order = err, evidence, order
	if r.given.isFuture(t) {
		return 0
	}
	return t
}

func (r *Reader) keep(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (o *object) requiredTime(f *field) event.Time {
	t := o.time(f)
	if t == 0 {
		o.r.fail("%s is missing", f.name)
	}
	return t
}

// tryTime reads a time. If near is known, the time is within a day of it, which can settle a date's order.
func (o *object) tryTime(f *field, near event.Time) (event.Time, error) {
	text, v := o.scalar(f)
	if isBlank(text) {
		return 0, nil
	}
	if t, ok := o.r.days.within(text); ok && !v.key().local {
		return t, nil
	}
	return v.parseTime(f, text, near)
}

func (v value) parseTime(f *field, text []byte, near event.Time) (event.Time, error) {
	o := v.o
	t, zoned, ok := event.ParseISO(text)
	var err error
	if !ok {
		t, zoned, err = o.r.parseSpelled(string(text), near)
	}
	if err == nil && !zoned && v.key().local {
		t, err = inZone(t, o.r.given.Zone)
	}
	if err == nil && (t.Before(firstTime) || t.After(lastTime)) {
		err = errUnreadable
	}
	if err != nil {
		return 0, fmt.Errorf("%s %s %w", f.name, quote(string(text)), err)
	}
	if ok && !v.key().local {
		o.r.days.note(text, event.TimeOf(t))
	}
	return event.TimeOf(t), nil
}

// inZone reads the clock of t, which is in UTC, as a clock in zone.
func inZone(t time.Time, zone *time.Location) (time.Time, error) {
	if zone == nil {
		return t, errors.New("is a local time with no offset: name its zone with --timezone, such as Europe/Berlin or +02:00")
	}
	var found time.Time
	for _, around := range []time.Duration{-24 * time.Hour, 24 * time.Hour} {
		_, offset := t.Add(around).In(zone).Zone()
		candidate := t.Add(-time.Duration(offset) * time.Second)
		if _, actual := candidate.In(zone).Zone(); actual != offset {
			continue
		}
		if !found.IsZero() && !found.Equal(candidate) {
			return t, fmt.Errorf("came twice in %s, as the clocks went back: export the table in UTC", zone)
		}
		found = candidate
	}
	if found.IsZero() {
		return t, fmt.Errorf("never came in %s, as the clocks went forward: check --timezone", zone)
	}
	return found, nil
}

var (
	dotNetDate = regexp.MustCompile(`^/date\((\d{1,15})(?:[+-]\d{4})?\)/$`)
	// spelledTime is an optional weekday, three parts of a date, a clock, and an optional offset.
	spelledTime = regexp.MustCompile(`^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(\d{1,4}|[a-z]{3,9})([-/. ]) ?(\d{1,2}|[a-z]{3,9})[-/., ] ?(\d{1,4})\.?` +
		`(?:t|,? (?:at )?)(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)? ?(?:([ap])\.?m\.?)? ?(z|utc|gmt)? ?([+-]\d\d:?\d\d)?$`)
)

// parseSpelled reads a time as the portal, a spreadsheet or .NET writes it.
func (r *Reader) parseSpelled(text string, near event.Time) (t time.Time, zoned bool, err error) {
	text = strings.Join(strings.Fields(strings.ToLower(text)), " ")
	if match := dotNetDate.FindStringSubmatch(text); match != nil {
		return time.UnixMilli(int64(number(match[1]))), true, nil
	}
	match := spelledTime.FindStringSubmatch(text)
	if match == nil {
		return t, false, errUnreadable
	}
	first, separator, second, third := match[1], match[2], match[3], match[4]
	clock, ok := clockOf(match[5], match[6], match[7], match[8], match[9], match[11])
	zoned = match[10] != "" || match[11] != ""
	on := func(year, month, day string) (time.Time, bool) {
		date, valid := dateOf(year, month, day)
		return date.Add(clock), ok && valid
	}

	dayFirst, dayFirstOK := on(third, second, first)
	monthFirst, monthFirstOK := on(third, first, second)
	if len(first) == 4 && number(first) > 0 {
		dayFirst, dayFirstOK = on(first, second, third)
	}
	// Only day-first locales write dots, and a month's name leaves no doubt.
	numeric := number(first) > 0 && number(second) > 0 && len(first) <= 2
	if separator == "." && dayFirstOK {
		monthFirstOK, numeric = false, false
	}
	if dayFirstOK && monthFirstOK && near != 0 {
		isNear := func(t time.Time) bool { return t.Sub(near.UTC()).Abs() < 24*time.Hour }
		if isNear(dayFirst) != isNear(monthFirst) {
			dayFirstOK, monthFirstOK = isNear(dayFirst), isNear(monthFirst)
		}
	}

	order := r.given.Order
	switch {
	case !dayFirstOK && !monthFirstOK:
		return t, false, errUnreadable
	case dayFirstOK && monthFirstOK && !dayFirst.Equal(monthFirst) && !order.Settled():
		return t, false, ErrDateOrder
	case dayFirstOK != monthFirstOK:
		shown := map[bool]DateOrder{true: DayFirst, false: MonthFirst}[dayFirstOK]
		if numeric && order.Settled() && order != shown {
			return t, false, errors.New("has day and month the other way round than the rest of the file or --date-order")
		}
		if order = shown; numeric {
			r.Evidence |= shown
		}
	}
	if order == MonthFirst {
		return monthFirst, zoned, nil
	}
	return dayFirst, zoned, nil
}

// number returns 0 for anything but digits.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

func dateOf(yearText, monthText, dayText string) (time.Time, bool) {
	year, month, day := number(yearText), time.Month(number(monthText)), number(dayText)
	if len(yearText) == 2 {
		year += 2000
	}
	for m := time.January; month == 0 && m <= time.December; m++ {
		if strings.HasPrefix(strings.ToLower(m.String()), monthText) {
			month = m
		}
	}
	date := time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
	return date, date.Month() == month && date.Day() == day
}

// clockOf returns the time of day in UTC, which an offset can move out of the day.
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
	minutes := hour*60 + number(minute) - east/100*60 - east%100
	return time.Duration(minutes)*time.Minute + time.Duration(number(second))*time.Second + time.Duration(number((fraction + "000000000")[:9])), ok
}
