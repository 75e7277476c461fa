package record

import (
	"regexp"
	"strconv"
	"strings"

	"tidemark/eventstore/event"
)

var (
	isoDuration   = regexp.MustCompile(`^p(?:(\d+)d)?(?:t(?:(\d+)h)?(?:(\d+)m)?(?:(\d+(?:\.\d+)?)s)?)?$`)
	clockDuration = regexp.MustCompile(`^(?:(\d+)(?:\.| days?, ))?(\d+):(\d\d):(\d\d(?:\.\d+)?)$`)
	durations     = NewCache[event.Duration]()
)

// notSpelled stands for a text that is neither an isoDuration nor a clockDuration.
const notSpelled event.Duration = -1

// longestDuration stands for any that is longer, such as .NET's "never".
const longestDuration = 36500 * event.Day

// Duration reads PT15M, 0:15:00, a .NET TimeSpan as an object, or a bare number of the given unit.
func (o *Object) Duration(f *Field, unit event.Duration) event.Duration {
	v := o.find(f)
	if v.absent() {
		return 0
	}
	if !v.isScalar() && o.Child(f).Has(fTicks) {
		return o.Child(f).timeSpan(f)
	}
	text, v := v.scalar(f)
	if isBlank(text) {
		return 0
	}
	duration := durations.Get(o, text, func() event.Duration { return parseDuration(string(text)) })
	switch {
	case duration != notSpelled:
		return duration
	case isDigit(text[0]):
		return event.Duration(v.parseCount(text, f).Int()) * unit
	}
	o.reader.unreadablef(f, "%s is not a duration: %s", f.name, Quote(validText(text)))
	return 0
}

var fTicks = Optional("Ticks")

// timeSpan reads the object that PowerShell's ConvertTo-Json writes for the duration in a field.
func (o *Object) timeSpan(f *Field) event.Duration {
	const ticksPerMillisecond = 10_000
	ticks, err := strconv.ParseUint(o.Text(fTicks), 10, 64)
	if err != nil {
		o.reader.unreadablef(f, "%s is not a duration: its Ticks are %s", f.name, Quote(o.Text(fTicks)))
		return 0
	}
	return min(event.Duration(ticks/ticksPerMillisecond)*event.Millisecond, longestDuration)
}

func parseDuration(text string) event.Duration {
	text = strings.ToLower(text)
	match := isoDuration.FindStringSubmatch(text)
	if match == nil {
		match = clockDuration.FindStringSubmatch(text)
	}
	if match == nil || strings.Join(match[1:], "") == "" {
		return notSpelled
	}
	var total float64
	for i, unit := range []event.Duration{event.Day, event.Hour, event.Minute, event.Second} {
		n, _ := strconv.ParseFloat(match[i+1], 64) // a part that is left out is 0
		total += n * float64(unit)
	}
	return event.Duration(min(total, float64(longestDuration)))
}
