package adapter

import (
	"errors"
	"slices"
)

// The records of a log repeat the same keys in the same order, and reading those again would cost more
// than all else in a load. So a Reader remembers the orders of keys that it has met, as a tree.

// keyNode is a key, at one place in one order of keys.
type keyNode struct {
	// lead is the text from the end of the previous value to the start of this key's.
	// words has its first leadBytes, and masks says which of their bytes count.
	words, masks [leadBytes / 8]uint64
	lead         string
	// first is the first key that has followed this one, and sibling the next that has followed parent.
	first, sibling, parent *keyNode
	// inner begins the orders of keys in this key's value.
	inner *keyNode
	// layout describes an object that ends after this key. It is made when first needed.
	layout *layout
	keyInfo
}

const (
	// leadBytes holds the longest keys of Azure's logs.
	leadBytes = 32
	// maxBranches and maxKeyNodes bound the tree. Orders of keys beyond them are read, only slower.
	maxBranches = 16
	maxKeyNodes = 1 << 14
)

// layout finds the members of all objects with the same keys.
type layout struct {
	keys []*keyInfo
	// first has, for each field, the index plus one of the first member that may hold it.
	first [maxFields]uint16
	// others has the indexes of the rest, for the few fields that have more.
	others map[*field][]int
}

// learn reads the key that follows after's value. It returns false if data does not go on with one.
func (r *Reader) learn(after *keyNode, data []byte) bool {
	at := skipSpace(data, 0)
	if after.parent != nil {
		if at == len(data) || data[at] != ',' {
			return false
		}
		at = skipSpace(data, at+1)
	}
	length, _, err := r.skipValue(data[at:])
	r.decoder.ResetBytes(data[at:])
	key, keyErr := r.decoder.StrBytes()
	colon := skipSpace(data, at+length)
	if errors.Join(err, keyErr) != nil || colon == len(data) || data[colon] != ':' {
		return false
	}
	node := &keyNode{keyInfo: interned(r.keys, key, describeKey), lead: string(data[:skipSpace(data, colon+1)]), parent: after}
	var text, mask [leadBytes]byte
	for i := range copy(text[:], node.lead) {
		mask[i] = 0xff
	}
	for i := range node.words {
		node.words[i], node.masks[i] = wordAt(text[:], 8*i), wordAt(mask[:], 8*i)
	}

	link := &after.first
	for n := 1; *link != nil && n < maxBranches; n++ {
		link = &(*link).sibling
	}
	*link = node
	r.keyNodes++
	return true
}

func (n *keyNode) within() *keyNode {
	if n.inner == nil {
		n.inner = &keyNode{}
	}
	return n.inner
}

// ending returns the layout of an object whose last key is n.
func (n *keyNode) ending() *layout {
	if n.layout == nil {
		n.layout = newLayout(n)
	}
	return n.layout
}

func newLayout(last *keyNode) *layout {
	l := &layout{}
	for key := last; key.parent != nil; key = key.parent {
		l.keys = append(l.keys, &key.keyInfo)
	}
	slices.Reverse(l.keys)
	for rank, more := 0, true; more; rank++ {
		more = false
		for index, key := range l.keys {
			for _, use := range key.uses {
				switch f := use.field; {
				case use.rank != rank:
					more = more || use.rank > rank
				case l.first[f.number] == 0:
					l.first[f.number] = uint16(index + 1)
				case l.others == nil:
					l.others = map[*field][]int{f: {index}}
				default:
					l.others[f] = append(l.others[f], index)
				}
			}
		}
	}
	return l
}
