package record

import (
	"encoding/binary"
	"slices"
	"strings"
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
	keyNodeSize = 512
	layoutSize  = 2*maxFields + 128
)

// keyNode is a key at one place in one order of keys, or the start of an object.
type keyNode struct {
	// lead is the text from the end of the previous value to the start of this key's.
	lead string
	// head is the start of lead.
	head leadHead
	// firstFollower is the first key that has come next, and sibling another that has come in this one's place.
	firstFollower, sibling *keyNode
	// isCompact says that lead is a comma and the key as it is stored.
	isCompact bool
	keyInfo
	// previous is nil at the start of an object.
	previous *keyNode
	// inner begins the orders of keys in this key's value.
	inner *keyNode
	// layout describes an object that ends after this key. It is made when first needed.
	layout *layout
	// words has a few of this key's values.
	words []word
	// lastDate is that of the last time under this key.
	lastDate date
}

type word struct {
	spelled, lower string
}

// lower returns a value in lower case. Most keys take only a few, which a short search finds faster than a Cache.
func (n *keyNode) lower(text []byte) string {
	const maxWords = 8
	for i := range n.words {
		if n.words[i].spelled == string(text) {
			return n.words[i].lower
		}
	}
	spelled := string(text)
	lower := strings.ToLower(spelled)
	if len(text) <= maxName {
		n.words = append(n.words[:min(len(n.words), maxWords-1)], word{spelled, lower})
	}
	return lower
}

// headSize holds the longest keys of Azure's logs.
const headSize = 32

// leadHead is up to headSize bytes in a form that is compared without a call or a loop.
type leadHead struct {
	// masks say which bytes of words count.
	words, masks [headSize / 8]uint64
}

func headOf(lead string) (head leadHead) {
	for i, c := range []byte(lead[:min(len(lead), headSize)]) {
		head.words[i/8] |= uint64(c) << (i % 8 * 8)
		head.masks[i/8] |= 0xff << (i % 8 * 8)
	}
	return head
}

func (h *leadHead) begins(text *[headSize]byte) bool {
	return (binary.LittleEndian.Uint64(text[0:])^h.words[0])&h.masks[0]|
		(binary.LittleEndian.Uint64(text[8:])^h.words[1])&h.masks[1]|
		(binary.LittleEndian.Uint64(text[16:])^h.words[2])&h.masks[2]|
		(binary.LittleEndian.Uint64(text[24:])^h.words[3])&h.masks[3] == 0
}

// follower returns the known key that data begins with, if any.
func (n *keyNode) follower(data []byte) *keyNode {
	next := n.firstFollower
	for next != nil && !hasPrefix(data, next.lead) {
		next = next.sibling
	}
	return next
}

// addFollower replaces the last follower if there are maxFollowers.
func (n *keyNode) addFollower(next *keyNode) {
	link := &n.firstFollower
	for count := 1; *link != nil && count < maxFollowers; count++ {
		link = &(*link).sibling
	}
	*link = next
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
	node.head = headOf(node.lead)
	previous.addFollower(node)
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
