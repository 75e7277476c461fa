package lake

import (
	"maps"
	"slices"
	"time"

	"tidemark/eventstore/event"
	"tidemark/projections"
	"tidemark/projections/coverage"
)

// A month is named by its start. The rows with no time are in the month undated, and so is the empty file of a table
// with no rows, from which readers learn its columns.
const undated event.Time = 0

const (
	monthFormat = "2006-01"
	// Hive's own name for null would leave pyarrow no type for the month.
	undatedName = "none"
)

func monthName(month event.Time) string {
	if month == undated {
		return undatedName
	}
	return month.UTC().Format(monthFormat)
}

// parseMonth is the inverse of monthName.
func parseMonth(name string) event.Time {
	start, err := time.Parse(monthFormat, name)
	if err != nil {
		return undated
	}
	return event.TimeOf(start)
}

// monthFinder gives the months of times. Rows come in runs of one month, so it remembers the last.
type monthFinder struct {
	last coverage.Span
}

func (f *monthFinder) monthOf(t event.Time) event.Time {
	if t == 0 {
		return undated
	}
	if t < f.last.Since || t >= f.last.Until {
		f.last = coverage.MonthOf(t)
	}
	return f.last.Since
}

// monthSet is some months or, if it is nil, all.
type monthSet map[event.Time]bool

func (s monthSet) has(month event.Time) bool { return s == nil || s[month] }

// windows returns one window for each run of the months. Only the open window has undated rows.
// A window that reaches past now is left open, since questions would cut it there, and a poll may be dated a little ahead.
func (s monthSet) windows(now event.Time) []projections.Window {
	if s.has(undated) {
		return []projections.Window{{}}
	}
	var windows []projections.Window
	for _, month := range slices.Sorted(maps.Keys(s)) {
		if len(windows) == 0 || windows[len(windows)-1].To != month {
			windows = append(windows, projections.Window{From: month})
		}
		last := &windows[len(windows)-1]
		last.To = coverage.MonthOf(month).Until
		if last.To > now {
			last.To = 0
			break
		}
	}
	return windows
}
