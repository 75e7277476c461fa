package adapter

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"

	"tidemark/ingest/container"
)

// maxKeys is far above the 500 columns of a Log Analytics table.
const maxKeys = 4096

var errTooManyKeys = fmt.Errorf("an object has more keys than the limit of %d", maxKeys)

type valueKind uint8

const (
	plainString valueKind = iota // its span is inside the quotes
	bareValue                    // a number or a boolean
	absentValue                  // null, or an empty string
	escapedString
	objectValue
	listValue
)

// member is where a value lies in its object's text.
type member struct {
	from, to int32
	// children is the index plus one, in the Reader's list, of the objects that were opened in it.
	children int32
	kind     valueKind
	// read says that a form took the value, which is all that is stored of a snapshot.
	read bool
	// cleaner is set for free text, which is stored only in its cleaned form.
	cleaner cleaner
}

func skipSpace(data []byte, at int) int {
	for at < len(data) && data[at] <= ' ' && (data[at] == ' ' || data[at] == '\n' || data[at] == '\r' || data[at] == '\t') {
		at++
	}
	return at
}

// scanWhole indexes text that is one object and nothing else.
func (r *Reader) scanWhole(text []byte, start *keyNode) (*object, error) {
	// Whole words are read, also past the end, where nothing that they hold counts.
	text = slices.Grow(text[skipSpace(text, 0):], leadBytes)
	if len(text) == 0 || text[0] != '{' {
		return nil, ErrMalformed
	}
	o, err := r.scan(text, start, nextEscape(text, 0), 0)
	if err == nil && skipSpace(text, len(o.json)) < len(text) {
		err = ErrMalformed
	}
	return o, err
}

// nextEscape returns where the first backslash from at on is, or the end.
func nextEscape(data []byte, at int) int {
	if i := bytes.IndexByte(data[at:], '\\'); i >= 0 {
		return at + i
	}
	return len(data)
}

// scan indexes the object that data begins with, which has no backslash before escape.
// jx reads every new key, and every value that stride does not take.
func (r *Reader) scan(data []byte, node *keyNode, escape, depth int) (*object, error) {
	if depth > container.MaxDepth {
		return nil, container.ErrTooDeep
	}
	o := r.newObject()
	for at := 1; ; {
		var atValue bool
		if at > escape {
			escape = nextEscape(data, at)
		}
		if node, at, atValue = o.stride(data, node, at, escape); len(o.members) > maxKeys {
			return nil, errTooManyKeys
		}
		from := skipSpace(data, at)
		switch {
		case from == len(data):
			return nil, ErrMalformed
		case !atValue && data[from] == '}':
			o.json, o.layout = data[:from+1], node.ending()
			return o, nil
		case !atValue:
			if len(o.members) == cap(o.members) {
				o.members = slices.Grow(o.members, 1)
			} else if !r.learn(node, data[at:]) {
				return nil, ErrMalformed
			}
			continue
		}

		m := member{kind: objectValue}
		var length int
		if data[from] == '{' && node.uses != nil {
			child, err := r.scan(data[from:], node.within(), escape-from, depth+1)
			if err != nil {
				return nil, err
			}
			m.children, length = r.adopt(child), len(child.json)
		} else {
			var err error
			if length, m.kind, err = r.skipValue(data[from:]); err != nil {
				return nil, err
			}
		}
		m.from, m.to, at = int32(from), int32(from+length), from+length
		o.members = append(o.members, m)
	}
}

// Each of these has the same byte in all eight places of a word.
const (
	ones   = 0x0101010101010101
	tops   = 0x80 * ones
	quotes = '"' * ones
	zeros  = '0' * ones
)

func wordAt(data []byte, at int) uint64 { return binary.LittleEndian.Uint64(data[at : at+8]) }

// findQuotes has the top bit set in the first byte of word that is a quote, and in none before it.
func findQuotes(word uint64) uint64 { return ((word ^ quotes) - ones) &^ word & tops }

// notDigits has the top bit set in the first byte of word that is not a digit, and in none before it.
func notDigits(word uint64) uint64 { return ((word ^ zeros) + (0x80-10)*ones | word) & tops }

// stride adds members for as long as their keys are expected, their values are plain strings, digits or booleans,
// and there is room. It returns the last key that it passed, where it stopped, and whether that key's value is there.
// It is most of a load's parsing, and calls nothing, so that its variables stay in registers.
func (o *object) stride(data []byte, node *keyNode, at, escape int) (last *keyNode, stop int, atValue bool) {
	members, n := o.members[:cap(o.members)], len(o.members)
	for ; n < len(members); n++ {
		next, text := node.first, (*[leadBytes]byte)(data[at : at+leadBytes])[:]
		for ; next != nil; next = next.sibling {
			w, m := &next.words, &next.masks
			if (wordAt(text, 0)^w[0])&m[0]|(wordAt(text, 8)^w[1])&m[1]|(wordAt(text, 16)^w[2])&m[2]|(wordAt(text, 24)^w[3])&m[3] == 0 &&
				at+len(next.lead) <= len(data) && (len(next.lead) <= leadBytes || startsWith(data[at:], next.lead)) {
				break
			}
		}
		if next == nil {
			break
		}
		node, at = next, at+len(next.lead)
		word := wordAt(data, at)
		if byte(word) <= ' ' {
			at = skipSpace(data, at)
			word = wordAt(data, at)
		}

		if byte(word) == '"' {
			if escape < at { // it was in a key
				for escape = at; escape < len(data) && data[escape] != '\\'; {
					escape++
				}
			}
			to := at + 1
			for ; to < escape; to += 16 {
				pair := (*[16]byte)(data[to : to+16])[:]
				if low := findQuotes(wordAt(pair, 0)); low != 0 {
					to += bits.TrailingZeros64(low) / 8
					break
				}
				if high := findQuotes(wordAt(pair, 8)); high != 0 {
					to += 8 + bits.TrailingZeros64(high)/8
					break
				}
			}
			if atValue = to >= escape || to == at+1; atValue {
				break
			}
			members[n], at = member{from: int32(at + 1), to: int32(to), kind: plainString}, to+1
			continue
		}
		to := at + bits.TrailingZeros64(notDigits(word))/8
		switch {
		case to > at:
		case uint32(word) == 't'|'r'<<8|'u'<<16|'e'<<24:
			to += len("true")
		case word<<24 == ('f'|'a'<<8|'l'<<16|'s'<<24|'e'<<32)<<24:
			to += len("false")
		}
		if atValue = to == at || to >= len(data) || data[to] != ',' && data[to] != '}'; atValue {
			break
		}
		members[n], at = member{from: int32(at), to: int32(to), kind: bareValue}, to
	}
	o.members = o.members[:n]
	return node, at, atValue
}

// startsWith is bytes.HasPrefix without a call, for what follows leadBytes.
func startsWith(data []byte, lead string) bool {
	for i := leadBytes; i < len(lead); i++ {
		if data[i] != lead[i] {
			return false
		}
	}
	return true
}

func (r *Reader) skipValue(data []byte) (length int, kind valueKind, err error) {
	r.decoder.ResetBytes(data)
	value, err := r.decoder.Raw()
	switch {
	case err != nil:
		return 0, 0, ErrMalformed
	case string(value) == "null" || string(value) == `""`:
		kind = absentValue
	case value[0] == '"':
		kind = escapedString
	case value[0] == '{':
		kind = objectValue
	case value[0] == '[':
		kind = listValue
	default:
		kind = bareValue
	}
	return len(value), kind, nil
}
