package record

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"strings"

	"tidemark/ingest/container"
)

// maxKeys is far above the 500 columns of a Log Analytics table.
const maxKeys = 4096

var (
	errTooManyKeys = fmt.Errorf("an object has more keys than the limit of %d", maxKeys)
	errWrapper     = errors.New("the object may be a wrapper around records")
)

type valueKind uint8

const (
	plainString valueKind = iota // it has no escapes, and its span is inside the quotes
	bareValue                    // a number or a boolean
	absentValue                  // null, or an empty string
	escapedString
	objectValue
	listValue
)

// member is where a value lies in its object's text, and what has been done with it.
type member struct {
	from, to int32
	// family and cleaned are indexes plus one into the Reader's lists of those names, or 0.
	family, cleaned int32
	kind            valueKind
	// read says that a form took the value. Of a snapshot, only such values are stored.
	read bool
	// inspected says that what a form did may depend on the value, other than through a binding.
	inspected bool
}

func skipSpace(data []byte, at int) int {
	for at < len(data) && isSpace(data[at]) {
		at++
	}
	return at
}

func isSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t') }

// scanWhole indexes text that is one object and nothing else.
func (r *Reader) scanWhole(text []byte, start *keyNode) (*Object, error) {
	text = text[skipSpace(text, 0):]
	if len(text) == 0 || text[0] != '{' {
		return nil, ErrMalformed
	}
	o, err := r.scan(text, start, 0)
	if err == nil && skipSpace(text, len(o.json)) < len(text) {
		return nil, ErrMalformed
	}
	return o, err
}

// scan indexes the object that data begins with, and the objects in it that a form may read.
// It accepts what encoding/json does. The commonest values are checked here, and the others by jx.
func (r *Reader) scan(data []byte, key *keyNode, depth int) (*Object, error) {
	if depth > container.MaxDepth {
		return nil, container.ErrTooDeep
	}
	o := r.newObject()
	at := len("{")
	for {
		key, at = o.scanSimpleMembers(data, key, at)
		next := key.follower(data[at:])
		if next == nil {
			end := skipSpace(data, at)
			if end < len(data) && data[end] == '}' {
				o.json = data[:end+1]
				o.layout = r.keys.layoutEndingWith(key)
				return o, nil
			}
			next = r.learnKey(key, data[at:])
			if next == nil {
				return nil, ErrMalformed
			}
		}
		key = next
		at = skipSpace(data, at+len(key.lead))
		if at == len(data) {
			return nil, ErrMalformed
		}
		if len(o.members) >= maxKeys {
			return nil, errTooManyKeys
		}

		rest := data[at:]
		o.members = append(o.members, member{})
		m := &o.members[len(o.members)-1]
		var length int
		first := rest[0]
		switch {
		case first == '"':
			length, m.kind = scanString(rest)
		case first == '{' && key.uses != nil:
			child, err := r.scan(rest, key.within(), depth+1)
			if err != nil {
				return nil, err
			}
			length = len(child.json)
			m.kind = objectValue
			m.family = r.addFamily(child)
		case first == '[' && key.mayWrap && r.measuring && depth == 0:
			return nil, errWrapper
		default:
			length = scanDigits(rest)
			m.kind = bareValue
			if length == 0 {
				length, m.kind = r.scanOther(rest)
			}
		}
		if length == 0 {
			return nil, ErrMalformed
		}
		m.from = int32(at)
		m.to = int32(at + length)
		if m.kind == plainString {
			m.from++
			m.to--
		}
		at += length
	}
}

// scanSimpleMembers adds members for as long as their keys are expected and their values are plain strings,
// digits or booleans. It returns the last key that it took, and where that key's value ends.
// It does most of a log's scanning, and calls nothing, so that its variables stay in registers.
func (o *Object) scanSimpleMembers(data []byte, key *keyNode, at int) (*keyNode, int) {
	members := o.members[:min(cap(o.members), maxKeys)]
	count := len(o.members)
	for count < len(members) && at+headSize+8 <= len(data) {
		next := key.firstFollower
		for next != nil && !next.head.begins((*[headSize]byte)(data[at:at+headSize])) {
			next = next.sibling
		}
		if next == nil || len(next.lead) > headSize {
			break
		}
		from := at + len(next.lead)
		word := binary.LittleEndian.Uint64(data[from : from+8])
		if byte(word) == '"' {
			to := skipPlainText(data, from+1)
			if to == from+1 || to == len(data) || data[to] != '"' {
				break
			}
			members[count] = member{from: int32(from + 1), to: int32(to), kind: plainString}
			at = to + 1
		} else {
			to := from + shortValueLength(word)
			if to == from || data[to] != ',' && data[to] != '}' {
				break
			}
			members[count] = member{from: int32(from), to: int32(to), kind: bareValue}
			at = to
		}
		key = next
		count++
	}
	o.members = members[:count]
	return key, at
}

// eachByte, times a byte, has that byte in all eight places of a word.
const eachByte = 0x0101010101010101

// shortValueLength returns the length of the boolean, or of the up to seven digits, that word begins with. Otherwise it returns 0.
func shortValueLength(word uint64) int {
	switch {
	case uint32(word) == 't'|'r'<<8|'u'<<16|'e'<<24:
		return len("true")
	case word<<24>>24 == 'f'|'a'<<8|'l'<<16|'s'<<24|'e'<<32:
		return len("false")
	case byte(word) == '0':
		return 1 // no digit may follow
	}
	notDigits := ((word ^ '0'*eachByte) + (0x80-10)*eachByte | word) & (0x80 * eachByte)
	return bits.TrailingZeros64(notDigits|1<<63) / 8
}

// skipPlainText moves past the ASCII that a string may hold unescaped, but stops where fewer than eight bytes are left.
func skipPlainText(data []byte, at int) int {
	for ; at+8 <= len(data); at += 8 {
		special := specialBytes(binary.LittleEndian.Uint64(data[at : at+8]))
		if special != 0 {
			return at + bits.TrailingZeros64(special)/8
		}
	}
	return at
}

// scanString returns the length of the string that data begins with, or 0 if it is malformed.
func scanString(data []byte) (length int, kind valueKind) {
	kind = plainString
	at := len(`"`)
	for {
		at = skipPlainText(data, at)
		switch {
		case at == len(data) || data[at] < ' ':
			return 0, kind
		case data[at] == '"' && at == 1:
			return len(`""`), absentValue
		case data[at] == '"':
			return at + 1, kind
		case data[at] == '\\':
			escape := scanEscape(data[at:])
			if escape == 0 {
				return 0, kind
			}
			at += escape
			kind = escapedString
		default:
			at++
		}
	}
}

// specialBytes tests eight bytes at once. It sets the top bit of the first that is a quote, a backslash,
// a control character or not ASCII, and of none before it.
func specialBytes(word uint64) uint64 {
	// With its second bit flipped, a quote (0x22) comes just after the control characters.
	quoteOrControl := (word ^ 0x02*eachByte) - 0x21*eachByte
	backslash := (word ^ '\\'*eachByte) - eachByte
	return (quoteOrControl | backslash | word) & (0x80 * eachByte)
}

// scanEscape returns the length of the escape that data begins with, or 0 if it is malformed.
func scanEscape(data []byte) int {
	const short, long = len(`\n`), len(`\u0000`)
	if len(data) >= short && strings.IndexByte(`"\/bfnrt`, data[1]) >= 0 {
		return short
	}
	if len(data) >= long && data[1] == 'u' && strings.Trim(string(data[2:long]), "0123456789abcdefABCDEF") == "" {
		return long
	}
	return 0
}

// scanDigits returns the length of the plain whole number that data begins with, or 0 for anything else.
func scanDigits(data []byte) int {
	length := 0
	for length < len(data) && isDigit(data[length]) {
		length++
	}
	if length == len(data) || data[length] == '.' || data[length]|0x20 == 'e' || length > 1 && data[0] == '0' {
		return 0
	}
	return length
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// scanOther returns the length of the value that data begins with, which is no string, or 0 if it is malformed.
func (r *Reader) scanOther(data []byte) (length int, kind valueKind) {
	switch {
	case hasPrefix(data, "true"):
		return len("true"), bareValue
	case hasPrefix(data, "false"):
		return len("false"), bareValue
	case hasPrefix(data, "null"):
		return len("null"), absentValue
	case data[0] == '{':
		kind = objectValue
	case data[0] == '[':
		kind = listValue
	default:
		kind = bareValue
	}
	r.decoder.ResetBytes(data)
	text, err := r.decoder.Raw()
	if err != nil {
		return 0, kind
	}
	return len(text), kind
}

func hasPrefix(data []byte, prefix string) bool {
	return len(data) >= len(prefix) && string(data[:len(prefix)]) == prefix
}
