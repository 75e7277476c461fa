package projections

import (
	"time"

	"tidemark/eventstore/event"
	"tidemark/projections/coverage"
)

// floor returns the start of the step that t lies in. Steps count from a Monday's midnight in UTC.
func floor(t event.Time, step event.Duration) event.Time {
	var origin event.Time
	if step%event.Week == 0 {
		origin = event.Time(-3 * event.Day) // 1970 began on a Thursday
	}
	return t - (t-origin)%event.Time(step)
}

// bucketOf returns the step that t lies in.
func bucketOf(t event.Time, step event.Duration) coverage.Span {
	since := floor(t, step)
	return coverage.Span{Since: since, Until: since.Add(step)}
}

// MonthOf returns the month, in UTC, that t lies in.
func MonthOf(t event.Time) coverage.Span {
	year, month, _ := t.UTC().Date()
	first := time.Date(year, month, 1, 0, 0, 0, 0, time.UTC)
	return coverage.Span{Since: event.TimeOf(first), Until: event.TimeOf(first.AddDate(0, 1, 0))}
}
