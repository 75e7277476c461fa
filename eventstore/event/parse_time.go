package event

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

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
	t, _, ok := ParseISO([]byte(text))
	if ok {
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
