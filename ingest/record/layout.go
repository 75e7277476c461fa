package record

import (
	"slices"
)

// keyTree has the orders of keys that a Reader has met. Records repeat the same keys in the same order,
// so a key is recognised by one comparison, and what it means is worked out once.
type keyTree struct {
	// records begins the orders of keys in records, and listed those in the lists inside them.
	records, listed keyNode
	// size is about the bytes that the tree takes.
	size int
}

const (
	// maxKeyTreeSize is where the tree is dropped, and maxFollowers where a key forgets one of its followers.
	// Records with more orders of keys are still read, only slower.
	maxKeyTreeSize = 8 << 20
	maxFollowers   = 16
	// keyNodeSize and layoutSize are rough, in bytes.
	keyNodeSize = 256
	layoutSize  = 2*maxFields + 128
)

// keyNode is a key at one place in one order of keys, or the start of an object.
type keyNode struct {
	// lead is the text from the end of the previous value to the start of this key's.
	lead string
	// followers are the keys that have come next.
	followers []*keyNode
	// isCompact says that lead is a comma and the key as it is stored.
	isCompact bool
	keyInfo
	// previous is nil at the start of an object.
	previous *keyNode
	// inner begins the orders of keys in this key's value.
	inner *keyNode
	// layout describes an object that ends after this key. It is made when first needed.
	layout *layout
}

// follower returns the known key that data begins with, if any.
func (n *keyNode) follower(data []byte) *keyNode {
	for _, next := range n.followers {
		if hasPrefix(data, next.lead) {
			return next
		}
	}
	return nil
}

// learnKey reads the key that follows previous's value. It returns nil if data does not go on with one.
func (r *Reader) learnKey(previous *keyNode, data []byte) *keyNode {
	at := skipSpace(data, 0)
	if previous.previous != nil {
		if !hasPrefix(data[at:], ",") {
			return nil
		}
		at = skipSpace(data, at+1)
	}
	if !hasPrefix(data[at:], `"`) {
		return nil
	}
	length, _ := scanString(data[at:])
	colon := skipSpace(data, at+length)
	if length == 0 || !hasPrefix(data[colon:], ":") {
		return nil
	}
	quoted := data[at : at+length]
	node := &keyNode{
		lead:     string(data[:skipSpace(data, colon+1)]),
		keyInfo:  keyInfos.Get(r.absent, quoted, func() keyInfo { return describeKey(string(unescape(quoted))) }),
		previous: previous,
	}
	node.isCompact = node.lead == ","+node.stored
	previous.followers = append(previous.followers[:min(len(previous.followers), maxFollowers-1)], node)
	r.keys.size += keyNodeSize + len(node.lead)
	return node
}

var keyInfos = NewCache[keyInfo]()

func (n *keyNode) within() *keyNode {
	if n.inner == nil {
		n.inner = &keyNode{}
	}
	return n.inner
}

// layout finds the members of all objects with the same keys.
type layout struct {
	keys []*keyNode
	// first has, for each field, the index plus one of the first member that may hold it.
	first [maxFields]uint16
	// others has the indexes of the rest, for the few fields that have more.
	others map[*Field][]int
	// ruledOut says, for each of the Reader's forms, that it matches no record with these keys.
	ruledOut []bool
}

func (t *keyTree) layoutEndingWith(last *keyNode) *layout {
	if last.layout == nil {
		last.layout = newLayout(last)
		t.size += layoutSize + 8*len(last.layout.keys)
	}
	return last.layout
}

func newLayout(last *keyNode) *layout {
	l := &layout{}
	for key := last; key.previous != nil; key = key.previous {
		l.keys = append(l.keys, key)
	}
	slices.Reverse(l.keys)
	for rank := range maxFieldNames {
		for index, key := range l.keys {
			for _, use := range key.uses {
				if use.rank == rank {
					l.add(use.field, index)
				}
			}
		}
	}
	return l
}

func (l *layout) add(f *Field, index int) {
	if l.first[f.number] == 0 {
		l.first[f.number] = uint16(index + 1)
		return
	}
	if l.others == nil {
		l.others = map[*Field][]int{}
	}
	l.others[f] = append(l.others[f], index)
}
