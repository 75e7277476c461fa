package adapter

import (
	"bytes"
	"errors"
	"fmt"
)

// The records of a log repeat the same keys in the same order, and reading those again would cost more
// than all else in a load. So a Reader remembers the orders of keys that it has met, as a tree, and
// steps over a key that it expects with one comparison. jx reads every new key, and every value
// but plain strings, digits and booleans.

// keyNode is a key, at one place in one order of keys.
type keyNode struct {
	keyInfo
	// lead is the text from the end of the previous value through this key's colon.
	lead   string
	parent *keyNode
	next   []*keyNode
	// inner begins the orders of keys in this key's value.
	inner *keyNode
	// layout describes an object that ends after this key. It is made when first needed.
	layout *layout
}

// layout finds the members of all objects with the same keys.
type layout struct {
	keys []*keyInfo
	// slots has, for each name, the index plus one of its first member, and twins that of each member's next namesake.
	slots [1 << 8]uint16
	twins []uint16
}

const (
	// maxKeys is far above the 500 columns of a Log Analytics table.
	maxKeys = 4096
	// maxBranches and maxKeyNodes bound the tree. Orders of keys beyond them are read, only slower.
	maxBranches = 16
	maxKeyNodes = 1 << 14
	maxDepth    = 300
)

var (
	errTooManyKeys = fmt.Errorf("an object has more keys than the limit of %d", maxKeys)
	errTooDeep     = fmt.Errorf("the JSON is nested deeper than the limit of %d levels", maxDepth)
)

type valueKind uint8

const (
	absentValue valueKind = iota // null, or an empty string
	plainString                  // its span is inside the quotes
	escapedString
	bareValue // a number or a boolean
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
}

func skipSpace(data []byte, at int) int {
	for at < len(data) && data[at] <= ' ' && (data[at] == ' ' || data[at] == '\n' || data[at] == '\r' || data[at] == '\t') {
		at++
	}
	return at
}

// scanWhole indexes text that is one object and nothing else.
func (r *Reader) scanWhole(text []byte, start *keyNode) (*object, error) {
	text = text[skipSpace(text, 0):]
	if len(text) == 0 || text[0] != '{' {
		return nil, ErrMalformed
	}
	o, err := r.scan(text, start, bytes.IndexByte(text, '\\') >= 0, 0)
	if err == nil && skipSpace(text, len(o.json)) < len(text) {
		err = ErrMalformed
	}
	return o, err
}

// scan indexes the object that data begins with. escapes says whether data has any backslash.
func (r *Reader) scan(data []byte, node *keyNode, escapes bool, depth int) (*object, error) {
	if depth > maxDepth {
		return nil, errTooDeep
	}
	o := r.newObject()
	members, at := o.members, 1
	for {
		next := node.follow(data[at:])
		if next == nil {
			if end := skipSpace(data, at); end < len(data) && data[end] == '}' {
				o.json, o.members, o.layout = data[:end+1], members, node.ending()
				return o, nil
			}
			if next = r.learn(node, data[at:]); next == nil {
				return nil, ErrMalformed
			}
		}
		node, at = next, skipSpace(data, at+len(next.lead))
		if len(members) == maxKeys {
			return nil, errTooManyKeys
		} else if at == len(data) {
			return nil, ErrMalformed
		}

		members = append(members, member{})
		m := &members[len(members)-1] // filled in place, which is measurably faster than a copy
		from := at
		m.kind = bareValue
		switch rest := data[at:]; {
		case rest[0] == '"':
			if n := bytes.IndexByte(rest[1:], '"'); n > 0 && (!escapes || bytes.IndexByte(rest[:n+1], '\\') < 0) {
				m.from, m.to, m.kind, at = int32(at+1), int32(at+1+n), plainString, at+n+2
				continue
			}
		case rest[0] == '{' && node.id != 0:
			child, err := r.scan(rest, node.within(), escapes, depth+1)
			if err != nil {
				return nil, err
			}
			m.kind, m.children, at = objectValue, r.adopt(child), at+len(child.json)
		default:
			at += plainLength(rest)
		}
		if at == from {
			n, kind, err := r.skipValue(data[at:])
			if err != nil {
				return nil, err
			}
			m.kind, at = kind, at+n
		}
		m.from, m.to = int32(from), int32(at)
	}
}

// plainLength returns the length of the digits or the boolean that data begins with, if a member ends after them.
func plainLength(data []byte) (n int) {
	for n < len(data) && data[n]-'0' <= 9 {
		n++
	}
	if n == 0 && len(data) > len("false") {
		if string(data[:4]) == "true" {
			n = 4
		} else if string(data[:5]) == "false" {
			n = 5
		}
	}
	if n == len(data) || data[n] != ',' && data[n] != '}' {
		return 0
	}
	return n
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

func (n *keyNode) follow(data []byte) *keyNode {
	for _, next := range n.next {
		if len(data) >= len(next.lead) && string(data[:len(next.lead)]) == next.lead {
			return next
		}
	}
	return nil
}

// learn reads the key that follows after's value. It returns nil if data does not go on with one.
func (r *Reader) learn(after *keyNode, data []byte) *keyNode {
	at := skipSpace(data, 0)
	if after.parent != nil {
		if at == len(data) || data[at] != ',' {
			return nil
		}
		at = skipSpace(data, at+1)
	}
	length, _, err := r.skipValue(data[at:])
	r.decoder.ResetBytes(data[at:])
	key, keyErr := r.decoder.StrBytes()
	colon := skipSpace(data, at+length)
	if errors.Join(err, keyErr) != nil || colon == len(data) || data[colon] != ':' {
		return nil
	}
	node := &keyNode{keyInfo: interned(r.keys, key, describeKey), lead: string(data[:colon+1]), parent: after}
	after.next = append(after.next[:min(len(after.next), maxBranches-1)], node)
	r.keyNodes++
	return node
}

func (n *keyNode) within() *keyNode {
	if n.inner == nil {
		n.inner = &keyNode{}
	}
	return n.inner
}

func (n *keyNode) ending() *layout {
	if n.layout != nil {
		return n.layout
	}
	size := 0
	for key := n; key.parent != nil; key = key.parent {
		size++
	}
	l := &layout{keys: make([]*keyInfo, size), twins: make([]uint16, size)}
	for key := n; key.parent != nil; key = key.parent {
		size--
		if l.keys[size] = &key.keyInfo; key.id != 0 {
			l.twins[size], l.slots[key.id] = l.slots[key.id], uint16(size+1)
		}
	}
	n.layout = l
	return l
}
