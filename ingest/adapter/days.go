package adapter

import "tidemark/eventstore/event"

// days remembers the last few dates in UTC, since a log's times fall on few days, and working out a date is most of reading one.
type days [8]struct {
	text  [len("2006-01-02")]byte
	start event.Time
}

// utcClock reads what follows the date in 2006-01-02T15:04:05.000Z, in which T may be a space, and the fraction and Z left out.
func utcClock(text []byte) (clock event.Duration, ok bool) {
	const date, whole = len("2006-01-02"), len("2006-01-02T15:04:05")
	if len(text) < whole || text[date] != 'T' && text[date] != ' ' {
		return 0, false
	}
	// With its colons made zeros, the clock is eight digits, of which each pair is read at once.
	const colons, colonPlaces = (':'^'0')<<16 | (':'^'0')<<40, 0xff<<16 | 0xff<<40
	word := wordAt(text, date+1) ^ colons
	pairs := (word^zeros)*10 + (word^zeros)>>8
	hour, minute, second := pairs&0xff, pairs>>24&0xff, pairs>>48&0xff
	ok = notDigits(word)|(word^zeros)&colonPlaces == 0 && hour < 24 && minute < 60 && second < 60
	clock = event.Duration(hour*3600+minute*60+second) * event.Second

	fraction := text[whole:]
	if n := len(fraction); n > 0 && fraction[n-1] == 'Z' {
		fraction = fraction[:n-1]
	}
	if len(fraction) == 0 {
		return clock, ok
	}
	digits, digitsOK := smallNumber(fraction[1:])
	if !digitsOK || fraction[0] != '.' || len(fraction) == 1 {
		return 0, false
	}
	return clock + event.Duration(digits*nanosPerDigit[len(fraction)-2]/1000), ok
}

var nanosPerDigit = [...]int64{1e8, 1e7, 1e6, 1e5, 1e4, 1e3, 1e2, 1e1, 1}

func (d *days) within(text []byte) (event.Time, bool) {
	clock, ok := utcClock(text)
	if !ok {
		return 0, false
	}
	day := &d[int(text[9])%len(d)]
	return day.start.Add(clock), day.start != 0 && day.text == [len(day.text)]byte(text)
}

func (d *days) note(text []byte, t event.Time) {
	if clock, ok := utcClock(text); ok {
		day := &d[int(text[9])%len(d)]
		day.text, day.start = [len(day.text)]byte(text), t.Add(-clock)
	}
}
