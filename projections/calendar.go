package projections

import (
	"cmp"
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
	return origin + (t - origin).Truncate(step)
}

// bucketOf returns the step that t lies in.
func bucketOf(t event.Time, step event.Duration) coverage.Span {
	since := floor(t, step)
	return coverage.Span{Since: since, Until: since.Add(step)}
}

// In the functions below, a nil zone is UTC.

func monthIn(t event.Time, zone *time.Location) coverage.Span {
	zone = cmp.Or(zone, time.UTC)
	year, month, _ := t.UTC().In(zone).Date()
	return coverage.Span{Since: midnight(year, month, 1, zone), Until: midnight(year, month+1, 1, zone)}
}

func weekIn(t event.Time, zone *time.Location) coverage.Span {
	if zone == nil {
		return bucketOf(t, event.Week)
	}
	local := t.UTC().In(zone)
	year, month, day := local.Date()
	monday := day - int(local.Weekday()+6)%7
	return coverage.Span{Since: midnight(year, month, monday, zone), Until: midnight(year, month, monday+7, zone)}
}

func dayIn(t event.Time, zone *time.Location) coverage.Span {
	if zone == nil {
		return bucketOf(t, event.Day)
	}
	year, month, day := t.UTC().In(zone).Date()
	return coverage.Span{Since: midnight(year, month, day, zone), Until: midnight(year, month, day+1, zone)}
}

func midnight(year int, month time.Month, day int, zone *time.Location) event.Time {
	return WhenClocksShow(time.Date(year, month, day, 0, 0, 0, 0, time.UTC), zone)
}

// WhenClocksShow returns the first moment at which a zone's clocks have reached a time, which is given as if in UTC.
// Some zones skip midnight or have it twice, and time.Date does not say which side it then takes.
func WhenClocksShow(wall time.Time, zone *time.Location) event.Time {
	for t := wall.Add(-24 * time.Hour).In(zone); ; {
		_, offset := t.Zone()
		_, nextChange := t.ZoneBounds()
		reached := wall.Add(-time.Duration(offset) * time.Second)
		if nextChange.IsZero() || reached.Before(nextChange) {
			return max(event.TimeOf(reached), event.TimeOf(t))
		}
		t = nextChange
	}
}
