package record

import (
	"bytes"
	"cmp"
	"fmt"
	"iter"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"tidemark/eventstore/event"
)

// scalar returns a field's value as text, whatever its JSON type, and marks it as read.
func (o *Object) scalar(f *Field) ([]byte, value) {
	// Nearly every value is in its field's first member, and needs no tidying.
	first := int(o.layout.first[f.number]) - 1
	if first >= 0 && !o.reader.isRow {
		m := &o.members[first]
		text := o.json[m.from:m.to]
		if m.kind <= bareValue && !isPadded(text) {
			m.read = true
			m.inspected = true
			o.reader.sawValue = true
			return text, value{o, first}
		}
	}
	return o.find(f).scalar(f)
}

func (v value) scalar(f *Field) ([]byte, value) {
	if v.absent() {
		return nil, v
	}
	m := v.member()
	if m.kind >= objectValue {
		v.object.reader.unreadablef(f, "%s is an object or a list, not a single value", f.name)
		return nil, value{}
	}
	m.read = true
	return trimmed(v.bytes()), v
}

// trimmed takes off the padding of fixed-width exports.
func trimmed(text []byte) []byte { return bytes.TrimSpace(bytes.TrimRight(text, "\x00")) }

// isPadded is false for a text that trimmed would surely leave as it is.
func isPadded(text []byte) bool {
	return len(text) == 0 || !isVisibleASCII(text[0]) || !isVisibleASCII(text[len(text)-1])
}

func isVisibleASCII(c byte) bool { return '!' <= c && c <= '~' }

// isBlank reports whether the scalar of a field that is not text is missing. There, a word for null can only mean null.
func isBlank(text []byte) bool { return len(text) == 0 || isNullWord(text) }

// Bytes reads a single value as text, which may not be valid UTF-8. It suits the key of a Cache.
func (o *Object) Bytes(f *Field) []byte {
	text, _ := o.scalar(f)
	return text
}

// Text reads a single value as text.
func (o *Object) Text(f *Field) string { return validText(o.Bytes(f)) }

func validText(text []byte) string {
	if utf8.Valid(text) {
		return string(text)
	}
	return strings.ToValidUTF8(string(text), "\ufffd")
}

// Word reads a field that names one of a set of things, in lower case.
func (o *Object) Word(f *Field) string {
	text, v := o.scalar(f)
	if v.absent() {
		return ""
	}
	return v.key().lower(text)
}

// Enum is Word for a field that may also hold an index into names.
func (o *Object) Enum(f *Field, names []string) string {
	word := o.Word(f)
	n, isNumber := smallNumber([]byte(word))
	if isNumber && word != "" && n < int64(len(names)) {
		return names[n]
	}
	return word
}

// OneOf is Enum for a state. A word that is not among names is unknown, with a warning.
func (o *Object) OneOf(f *Field, names []string) string {
	word := o.Enum(f, names)
	if word == "" || slices.Contains(names, word) {
		return word
	}
	if !isBlank(o.Bytes(f)) {
		o.reader.leftOut(f, fmt.Sprintf("%s is %s, which is no known state", f.name, Quote(o.Text(f))))
	}
	return ""
}

// Contains reports whether a field is a string that contains part, which is in lower case.
// It neither fails nor marks the field as read, so a form can match with it.
func (o *Object) Contains(f *Field, part string) bool {
	v := o.find(f)
	if v.absent() || !v.isString() || len(v.span()) < len(part) {
		return false
	}
	return strings.Contains(v.key().lower(v.bytes()), part)
}

// Is is Contains for the whole of the string.
func (o *Object) Is(f *Field, word string) bool {
	return o.Contains(f, word) && len(o.find(f).bytes()) == len(word)
}

var accounts = NewCache[string]()

// Account reads an account, in its normal form.
func (o *Object) Account(f *Field) string { return o.reader.account(o.Bytes(f)) }

func (r *Reader) account(text []byte) string {
	return accounts.Get(r.absent, text, func() string { return event.NormalAccount(validText(text)) })
}

// Flag reads a boolean.
func (o *Object) Flag(f *Field) event.Flag {
	text := o.Bytes(f)
	switch {
	case string(text) == "true":
		return event.Yes
	case string(text) == "false":
		return event.No
	case isBlank(text):
		return 0
	}
	switch o.Word(f) {
	case "true", "1", "yes":
		return event.Yes
	case "false", "0", "no":
		return event.No
	}
	o.reader.unreadablef(f, "%s is %s, not true or false", f.name, Quote(validText(text)))
	return 0
}

// Count reads a number of nodes, cores or replicas.
func (o *Object) Count(f *Field) event.Count {
	text, v := o.scalar(f)
	if isBlank(text) {
		return 0
	}
	return v.parseCount(text, f)
}

// RequiredCount is Count for a field without which the record means nothing.
func (o *Object) RequiredCount(f *Field) event.Count {
	count := o.Count(f)
	if count == 0 {
		o.reader.Failf("%s is missing", f.name)
	}
	return count
}

// Counts reads every single value as a count, and gives it with its NormalKey. It marks none as read.
func (o *Object) Counts() iter.Seq2[string, event.Count] {
	return func(yield func(string, event.Count) bool) {
		for i := range o.members {
			v := value{o, i}
			if v.member().kind == absentValue || !v.isScalar() {
				continue
			}
			if !yield(v.key().normal, v.parseCount(v.bytes(), nil)) {
				return
			}
		}
	}
}

// OrNone is for a count whose absence means that it has no value.
func OrNone(count event.Count) event.Count { return cmp.Or(count, event.None) }

// OrZero is for the counts that a service leaves out when they are 0.
func OrZero(count event.Count) event.Count { return max(count, event.CountOf(0)) }

// parseCount reads the value's text. A fault is reported under the field's name or, with no field, under the key.
func (v value) parseCount(text []byte, f *Field) event.Count {
	n, ok := smallNumber(text)
	if ok {
		return event.CountOf(n)
	}
	count, problem := parseSpelledCount(string(text), v.isString())
	switch {
	case problem == "":
	case f == nil:
		v.object.reader.Failf("%s %s", Quote(v.key().name), problem)
	default:
		v.object.reader.unreadablef(f, "%s %s", f.name, problem)
	}
	return count
}

// smallNumber reads up to nine digits, without the string that strconv would need.
func smallNumber(digits []byte) (n int64, ok bool) {
	for _, digit := range digits {
		if !isDigit(digit) {
			return 0, false
		}
		n = n*10 + int64(digit-'0')
	}
	return n, len(digits) <= 9
}

var (
	// 1,000 and 1.000 are a thousand in one locale and one in another.
	thousandOrOne = regexp.MustCompile(`^[1-9]\d{0,2}[.,]000$`)
	groupedDigits = regexp.MustCompile(`^[1-9]\d{0,2}([, '\x{a0}\x{202f}]\d{3})+$`)
	notDigit      = regexp.MustCompile(`\D`)
)

// parseSpelledCount reads a count as a spreadsheet or a data frame writes it.
func parseSpelledCount(text string, isString bool) (count event.Count, problem string) {
	if isString && thousandOrOne.MatchString(text) {
		return 0, "is " + Quote(text) + ", which could have a decimal mark or a thousands separator: save it without"
	}
	plain := strings.Replace(text, ",", ".", 1)
	if isString && groupedDigits.MatchString(text) {
		plain = notDigit.ReplaceAllString(text, "")
	}
	n, err := strconv.ParseFloat(plain, 64)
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
		return event.CountOf(int64(n)), ""
	}
	return 0, problem + ": " + Quote(text)
}
