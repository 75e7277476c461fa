package adapter

import (
	"bytes"
	"cmp"
	"math"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
	"unique"

	"github.com/zeebo/xxh3"

	"tidemark/eventstore/event"
)

// scalar returns a field's value as text, whatever its JSON type, and marks it as read.
func (o *object) scalar(f *field) ([]byte, value) {
	// Nearly every value is in its field's first member, and needs no tidying.
	if first := int(o.layout.first[f.number]) - 1; first >= 0 && !o.r.row {
		if m := &o.members[first]; m.kind <= bareValue {
			if text := o.json[m.from:m.to]; isTrimmed(text) {
				m.read = true
				return text, value{o, first}
			}
		}
	}
	return o.find(f).scalar(f)
}

func (v value) scalar(f *field) ([]byte, value) {
	if v.absent() {
		return nil, v
	}
	m := v.member()
	if m.kind >= objectValue {
		v.o.r.fail("%s is an object or a list, not a single value", f.name)
		return nil, value{}
	}
	m.read = true
	return trimmed(v.bytes()), v
}

// trimmed takes off the padding of fixed-width exports.
func trimmed(text []byte) []byte {
	if isTrimmed(text) {
		return text
	}
	return bytes.TrimSpace(bytes.TrimRight(text, "\x00"))
}

func isTrimmed(text []byte) bool { return text[0]-'!' <= '~'-'!' && text[len(text)-1]-'!' <= '~'-'!' }

// isBlank reports whether the scalar of a field that is not text is missing. There, a word for null can only mean null.
func isBlank(text []byte) bool { return len(text) == 0 || isNullWord(text) }

func (o *object) text(f *field) string {
	text, _ := o.scalar(f)
	if len(text) == 0 {
		return ""
	}
	return interned(o.r.texts, text, validText)
}

// name is text for a field with too many values to be worth remembering.
func (o *object) name(f *field) string {
	text, _ := o.scalar(f)
	if !utf8.Valid(text) {
		return validText(string(text))
	}
	// Many names share one allocation.
	const shared = 512
	names := &o.r.names
	if names.Cap()-names.Len() < len(text) {
		names.Reset()
		names.Grow(shared)
	}
	names.Write(text)
	return names.String()[names.Len()-len(text):]
}

func validText(text string) string { return strings.ToValidUTF8(text, "\ufffd") }

// word returns a field that names one of a set of things, in lower case.
func (o *object) word(f *field) string {
	text, v := o.scalar(f)
	if v.absent() {
		return ""
	}
	return v.key().lower(text)
}

// says reports whether a field is a string that contains part, which is in lower case.
// It neither fails nor marks the field as read, so a form can match with it.
func (o *object) says(f *field, part string) bool {
	v := o.find(f)
	return !v.absent() && v.isString() && strings.Contains(v.key().lower(v.bytes()), part)
}

// hashSeed differs in every process, so that collisions cannot be prepared.
var hashSeed = rand.Uint64()

// scope returns a field that holds an account, in its normal form.
func (o *object) scope(f *field) string {
	text, _ := o.scalar(f)
	// A fleet can have thousands, and comparing their long texts would wait for memory. The hash is long enough to stand for one.
	key := xxh3.Hash128Seed(text, hashSeed)
	scope, known := o.r.accounts[key]
	if !known {
		if len(o.r.accounts) >= maxInterned {
			clear(o.r.accounts)
		}
		// With one copy of each in the process, equal scopes compare by their address.
		scope = unique.Make(event.NormalAccount(validText(string(text))))
		if len(text) <= maxName {
			o.r.accounts[key] = scope
		}
	}
	return scope.Value()
}

func (o *object) flag(f *field) event.Flag {
	switch text, _ := o.scalar(f); {
	case string(text) == "true":
		return event.Yes
	case string(text) == "false":
		return event.No
	case isBlank(text):
		return 0
	}
	switch o.word(f) {
	case "true", "1", "yes":
		return event.Yes
	case "false", "0", "no":
		return event.No
	}
	o.r.fail("%s is %s, not true or false", f.name, quote(o.text(f)))
	return 0
}

var (
	// 1,000 and 1.000 are a thousand in one locale and one in another.
	thousandOrOne = regexp.MustCompile(`^[1-9]\d{0,2}[.,]000$`)
	groupedDigits = regexp.MustCompile(`^[1-9]\d{0,2}([, '\x{a0}\x{202f}]\d{3})+$`)
	notDigit      = regexp.MustCompile(`\D`)
)

func (o *object) count(f *field) event.Count {
	text, v := o.scalar(f)
	if isBlank(text) {
		return 0
	}
	return o.parseCount(f.name, text, v.isString())
}

func (o *object) parseCount(name string, text []byte, quoted bool) event.Count {
	if n, ok := smallNumber(text); ok {
		return event.CountOf(n)
	}
	return o.parseSpelledCount(name, text, quoted)
}

func (o *object) parseSpelledCount(name string, text []byte, quoted bool) event.Count {
	spelled := string(text)
	if quoted {
		if thousandOrOne.MatchString(spelled) {
			o.r.fail("%s is %s, which could have a decimal mark or a thousands separator: save it without", name, quote(spelled))
		} else if groupedDigits.MatchString(spelled) {
			spelled = notDigit.ReplaceAllString(spelled, "")
		}
	}
	n, err := strconv.ParseFloat(strings.Replace(spelled, ",", ".", 1), 64)
	var problem string
	switch {
	case err != nil || math.IsNaN(n):
		problem = "is not a number"
	case n < 0:
		problem = "is negative"
	case n != math.Trunc(n):
		problem = "is not a whole number"
	case n > event.MaxCount:
		problem = "is too large for a count"
	default:
		return event.CountOf(int64(n))
	}
	o.r.fail("%s %s: %s", name, problem, quote(string(text)))
	return 0
}

// smallNumber reads up to nine digits, without the string that strconv would need.
func smallNumber(digits []byte) (n int64, ok bool) {
	for _, digit := range digits {
		if digit-'0' > 9 {
			return 0, false
		}
		n = n*10 + int64(digit-'0')
	}
	return n, len(digits) <= 9
}

// requiredCount is count for a field without which the record means nothing.
func (o *object) requiredCount(f *field) event.Count {
	count := o.count(f)
	if count == 0 {
		o.r.fail("%s is missing", f.name)
	}
	return count
}

// orNone is for a count whose absence means that it has no value.
func orNone(count event.Count) event.Count { return cmp.Or(count, event.None) }

// orZero is for the counts that a service leaves out when they are 0.
func orZero(count event.Count) event.Count { return max(count, event.CountOf(0)) }

var (
	isoSpan   = regexp.MustCompile(`^p(?:(\d+)d)?(?:t(?:(\d+)h)?(?:(\d+)m)?(?:(\d+(?:\.\d+)?)s)?)?$`)
	clockSpan = regexp.MustCompile(`^(?:(\d+)(?:\.| days?, ))?(\d+):(\d\d):(\d\d(?:\.\d+)?)$`)
)

// span reads PT15M, 0:15:00, or a bare number of the given unit.
func (o *object) span(f *field, unit event.Duration) event.Duration {
	text, v := o.scalar(f)
	if isBlank(text) {
		return 0
	}
	spelled := strings.ToLower(string(text))
	match := isoSpan.FindStringSubmatch(spelled)
	if match == nil {
		match = clockSpan.FindStringSubmatch(spelled)
	}
	if match == nil {
		return event.Duration(o.parseCount(f.name, text, v.isString()).Int()) * unit
	}
	var total float64
	for i, unit := range []event.Duration{event.Day, event.Hour, event.Minute, event.Second} {
		n, _ := strconv.ParseFloat(match[i+1], 64) // a part that is left out is 0
		total += n * float64(unit)
	}
	const century = 36500 * event.Day // .NET's "never" is far longer
	return event.Duration(min(total, float64(century)))
}
