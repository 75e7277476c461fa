package pricefile

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"tidemark/eventstore/event"
)

// period is the year, month or day that a cell names. For a time of day it is empty.
type period struct{ start, end time.Time }

// The layouts of a date. Only day-first locales write dots.
var (
	monthLayouts = []string{"2006-1", "2006/1", "1/2006", "1.2006", "1-2006", "Jan 2006", "January 2006", "Jan-2006"}
	dayLayouts   = []string{
		"2006-1-2", "2006/1/2", "2006.1.2", "20060102", "2.1.2006", "2.1.06", "2. 1. 2006",
		"2 Jan 2006", "2 January 2006", "2-Jan-2006", "2-Jan-06", "Jan 2 2006", "January 2 2006",
	}
	dayFirstLayouts   = []string{"2/1/2006", "2/1/06", "2-1-2006"}
	monthFirstLayouts = []string{"1/2/2006", "1/2/06", "1-2-2006"}
	clockLayouts      = []string{"15:04", "15:04:05", "3:04 PM", "3:04:05 PM", "3:04PM", "3:04:05PM"}

	// dateSyntax is an optional weekday, a date and an optional clock.
	dateSyntax = regexp.MustCompile(`^(?:(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]* )?(.*?)(?: (\d\d?:\d\d.*?)(?: UTC)?)?$`)
)

func splitDate(text string) (date, clock string) {
	match := dateSyntax.FindStringSubmatch(strings.ToUpper(strings.ReplaceAll(text, ",", "")))
	return match[1], match[2]
}

func parseAny(layouts []string, text string) (time.Time, bool) {
	for _, layout := range layouts {
		t, err := time.Parse(layout, text)
		if err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

// dateOrders are the orders of day and month that a file's dates show beyond doubt.
type dateOrders struct{ dayFirst, monthFirst bool }

func (o *dateOrders) note(text string) {
	date, _ := splitDate(text)
	_, dayFirst := parseAny(dayFirstLayouts, date)
	_, monthFirst := parseAny(monthFirstLayouts, date)
	o.dayFirst = o.dayFirst || dayFirst && !monthFirst
	o.monthFirst = o.monthFirst || monthFirst && !dayFirst
}

// parse reads a date as UTC, unless it has an offset.
func (o *dateOrders) parse(text string) (period, error) {
	date, clock := splitDate(text)
	if clock == "" {
		year, err := time.Parse("2006", date)
		if err == nil {
			return period{year, year.AddDate(1, 0, 0)}, nil
		}
		month, ok := parseAny(monthLayouts, date)
		if ok {
			return period{month, month.AddDate(0, 1, 0)}, nil
		}
	}
	day, err := o.parseDay(date)
	if err == nil && clock == "" {
		return period{day, day.AddDate(0, 0, 1)}, nil
	}
	instant, _, ok := event.ParseISO([]byte(strings.ToUpper(text)))
	if ok {
		return period{instant, instant}, nil
	}
	if err != nil {
		return period{}, err
	}
	timeOfDay, ok := parseAny(clockLayouts, clock)
	if !ok {
		return period{}, notADate(text)
	}
	instant = timeOfDay.AddDate(day.Year(), int(day.Month())-1, day.Day()-1)
	return period{instant, instant}, nil
}

func (o *dateOrders) parseDay(date string) (time.Time, error) {
	day, ok := parseAny(dayLayouts, date)
	if ok {
		return day, nil
	}
	dayFirst, isDayFirst := parseAny(dayFirstLayouts, date)
	monthFirst, isMonthFirst := parseAny(monthFirstLayouts, date)
	switch {
	case !isDayFirst && !isMonthFirst:
		return day, notADate(date)
	case !isMonthFirst || dayFirst.Equal(monthFirst):
		return dayFirst, nil
	case !isDayFirst:
		return monthFirst, nil
	case o.dayFirst == o.monthFirst:
		return day, fmt.Errorf("%q could be day-first or month-first, and the file does not settle it: write it as YYYY-MM-DD", date)
	case o.dayFirst:
		return dayFirst, nil
	}
	return monthFirst, nil
}

func notADate(text string) error { return fmt.Errorf("%.40q is not a date such as 2026-03-01", text) }
