package event

import (
	"fmt"
	"time"
)

// Time is microseconds since 1970 in UTC. The zero Time is unknown.
type Time int64

// Forever is later than every event.
const Forever Time = 1 << 62

// Duration is a span in microseconds.
type Duration int64

// Common spans.
const (
	Millisecond Duration = 1000
	Second               = 1000 * Millisecond
	Minute               = 60 * Second
	Hour                 = 60 * Minute
	Day                  = 24 * Hour
	Week                 = 7 * Day
)

// TimeOf converts t. No event precedes 1970, so all earlier times become the first known one.
func TimeOf(t time.Time) Time { return Time(max(1, t.UnixMicro())) }

// Now returns the present time.
func Now() Time { return TimeOf(time.Now()) }

// UTC converts t.
func (t Time) UTC() time.Time { return time.UnixMicro(int64(t)).UTC() }

// Milli drops the digits that differ between the forms of one event.
func (t Time) Milli() int64 { return int64(t) / int64(Millisecond) }

// Truncate rounds t down to a multiple of step, counted from 1970.
func (t Time) Truncate(step Duration) Time { return t - t%Time(step) }

// WholeMilli returns t without the digits below the millisecond.
func (t Time) WholeMilli() Time { return t.Truncate(Millisecond) }

// Add returns t moved by d.
func (t Time) Add(d Duration) Time { return t + Time(d) }

// Sub returns the span from u to t.
func (t Time) Sub(u Time) Duration { return Duration(t - u) }

// AppendTo appends t in RFC 3339.
func (t Time) AppendTo(dst []byte) []byte { return t.UTC().AppendFormat(dst, time.RFC3339Nano) }

func (t Time) String() string { return string(t.AppendTo(nil)) }

// Milliseconds returns d in whole milliseconds, rounded down.
func (d Duration) Milliseconds() int64 { return int64(d / Millisecond) }

// String says d as people do, in its two largest units: "2m 32s".
func (d Duration) String() string {
	pair := func(large Duration, largeName string, small Duration, smallName string) string {
		rest := d % large / small
		if rest > 0 {
			return fmt.Sprintf("%d%s %d%s", int64(d/large), largeName, int64(rest), smallName)
		}
		return fmt.Sprintf("%d%s", int64(d/large), largeName)
	}
	switch {
	case d >= Day:
		return pair(Day, "d", Hour, "h")
	case d >= Hour:
		return pair(Hour, "h", Minute, "m")
	case d >= Minute:
		return pair(Minute, "m", Second, "s")
	case d >= Second || d == 0:
		return fmt.Sprintf("%ds", int64(d/Second))
	}
	return fmt.Sprintf("%dms", d.Milliseconds())
}
