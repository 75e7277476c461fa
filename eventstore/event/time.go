package event

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"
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

// isoLayouts are the forms of ISO 8601 beyond RFC 3339. Go accepts a fraction after any seconds.
var isoLayouts = []string{
	"2006-01-02T15:04:05Z07:00", "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07", "2006-01-02T15:04:05",
	"2006-01-02T15:04Z07:00", "2006-01-02T15:04", "2006-01-02",
	"20060102T150405Z0700", "20060102T150405", "20060102T1504Z0700", "20060102T1504",
}

// ParseISO reads an ISO 8601 time, which may have a space for its T. A time with no offset
// is read as UTC, and zoned says whether it had one.
func ParseISO(text []byte) (t time.Time, zoned, ok bool) {
	const dateLen, minuteLen = len("2006-01-02"), len("2006-01-02T15:04")
	var buf [48]byte
	if len(text) < dateLen || len(text) >= len(buf) {
		return t, false, false
	}
	if len(bytes.TrimLeft(text[:len("2006")], "0123456789 ")) > 0 {
		return t, false, false // every layout begins with the year, and trying each is slow
	}
	text = append(buf[:0], text...)
	if len(text) > dateLen && text[dateLen] == ' ' {
		text[dateLen] = 'T'
	}
	for i := len(text) - 1; i >= min(minuteLen, len(text)-1) && !zoned; i-- {
		zoned = text[i] == 'Z' || text[i] == '+' || text[i] == '-'
	}
	rfc3339 := text
	if !zoned {
		rfc3339 = append(rfc3339, 'Z')
	}
	if len(text) > minuteLen && t.UnmarshalText(rfc3339) == nil {
		return t, zoned, true
	}
	spelled := strings.ReplaceAll(strings.Replace(strings.ToUpper(string(text)), "UTC", "Z", 1), " ", "")
	for _, layout := range isoLayouts {
		t, err := time.Parse(layout, spelled)
		if err == nil {
			return t, strings.Contains(layout, "Z"), true
		}
	}
	return t, false, false
}

var (
	spanSyntax = regexp.MustCompile(`^(?:\d+(?:\.\d+)?(?:ms|[smhdw]))+$`)
	spanPart   = regexp.MustCompile(`([\d.]+)([a-z]+)`)
	spanUnits  = map[string]Duration{"ms": Millisecond, "s": Second, "m": Minute, "h": Hour, "d": Day, "w": Week}
)

// maxSpan keeps sums of times and spans from overflowing.
const maxSpan = 10_000 * 366 * Day

// ParseDuration reads a span as a person types it: 90s, 1h30m, 7d, 2w.
func ParseDuration(text string) (Duration, error) {
	if !spanSyntax.MatchString(text) {
		return 0, fmt.Errorf("%q is not a duration such as 90s, 15m, 1h30m or 7d", text)
	}
	var total float64
	for _, part := range spanPart.FindAllStringSubmatch(text, -1) {
		n, _ := strconv.ParseFloat(part[1], 64) // the syntax is checked, and overflow gives +Inf
		total += n * float64(spanUnits[part[2]])
	}
	return Duration(min(total, float64(maxSpan))), nil
}

// ParseTime reads a time as a person types it: RFC 3339, a date, a month, "now", or a span before now.
// A date or a month stands for its start.
func ParseTime(text string, now Time) (Time, error) {
	if strings.EqualFold(text, "now") {
		return now, nil
	}
	if t, _, ok := ParseISO([]byte(text)); ok {
		return TimeOf(t), nil
	}
	month, err := time.Parse("2006-01", text)
	if err == nil {
		return TimeOf(month), nil
	}
	ago, err := ParseDuration(strings.TrimPrefix(text, "-"))
	if err == nil {
		return max(1, now.Add(-ago)), nil
	}
	return 0, fmt.Errorf("%q is not a time such as 2026-03-01T03:10:00Z, 2026-03-01, 2026-03, 7d (ago) or now", text)
}
