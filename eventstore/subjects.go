package eventstore

import (
	"math/rand/v2"
	"strings"

	"github.com/zeebo/xxh3"

	"tidemark/eventstore/event"
)

// hashSeed differs in every process, so that collisions cannot be prepared. No hash with it is stored.
var hashSeed = rand.Uint64()

// subjectHash is long enough to stand for a subject. Comparing the texts too would
// follow pointers for every event, which in a fleet of many pools takes a tenth of a load.
type subjectHash = xxh3.Uint128

func hashOf(scope scopeID, pool string) subjectHash {
	hash := xxh3.HashString128Seed(pool, scope.Lo^hashSeed)
	hash.Hi ^= scope.Hi
	return hash
}

// subject is an event.Subject with what is worked out from it.
type subject struct {
	event.Subject
	scope scopeID
	// folded is a hash that is the same for all spellings of the pool's name.
	folded uint64
	shard  Shard
}

// identify returns the folded hash and the shard of a pool whose hashOf is hash.
func identify(scope scopeID, pool string, hash subjectHash) (folded uint64, shard Shard) {
	lower := strings.ToLower(pool)
	if lower != pool {
		hash = hashOf(scope, lower)
	}
	return hash.Lo, shardOfLower(lower)
}

// numbering numbers hashes from 0, in the order of their arrival. Every event passes through one,
// and a Go map would hash them again at each step, and again whenever it grows.
type numbering struct {
	hashes []subjectHash
	// slots is an open-addressed table of numbers plus one.
	slots []int32
}

func (n *numbering) of(hash subjectHash) (number int32, isNew bool) {
	if 4*len(n.hashes) >= len(n.slots) {
		n.grow()
	}
	for i, mask := hash.Lo, uint64(len(n.slots)-1); ; i++ {
		switch slot := &n.slots[i&mask]; {
		case *slot == 0:
			n.hashes = append(n.hashes, hash)
			*slot = int32(len(n.hashes))
			return *slot - 1, true
		case n.hashes[*slot-1] == hash:
			return *slot - 1, false
		}
	}
}

// touch reads what of would. Done for many hashes first, the cache misses overlap instead of following each other.
func (n *numbering) touch(hash subjectHash) (number int32, touched uint64) {
	number = max(n.slots[hash.Lo&uint64(len(n.slots)-1)]-1, 0)
	return number, n.hashes[number].Lo
}

func (n *numbering) grow() {
	hashes := n.hashes
	n.hashes, n.slots = hashes[:0], make([]int32, max(16, 4*len(n.slots)))
	for _, hash := range hashes {
		n.of(hash)
	}
}

func (n *numbering) reset() {
	clear(n.slots)
	n.hashes = n.hashes[:0]
}

// subjectTable numbers the subjects of one row of the log.
type subjectTable struct {
	numbering
	subjects []subject
}

// add returns the number of a subject whose scope has the given id.
func (t *subjectTable) add(s *event.Subject, scope scopeID) (number int32, isNew bool) {
	hash := hashOf(scope, s.Pool)
	if number, isNew = t.of(hash); isNew {
		t.subjects = append(t.subjects, subject{})
		added := &t.subjects[number]
		added.Subject, added.scope = *s, scope
		added.folded, added.shard = identify(scope, s.Pool, hash)
	}
	return number, isNew
}

func (t *subjectTable) reset() {
	t.numbering.reset()
	t.subjects = t.subjects[:0]
}

// appendTo writes the subjects, and spells each scope out only once. It uses scopes for that.
func (t *subjectTable) appendTo(dst []byte, scopes *numbering) []byte {
	scopes.reset()
	dst = appendNumber(dst, len(t.subjects))
	for i := range t.subjects {
		s := &t.subjects[i]
		if number, isNew := scopes.of(subjectHash(s.scope)); isNew {
			dst = appendSized(appendSized(appendNumber(dst, 0), s.System), s.Account)
		} else {
			dst = appendNumber(dst, number+1)
		}
		dst = appendSized(dst, s.Pool)
	}
	return dst
}

// read reverses appendTo.
func (t *subjectTable) read(c *cursor) {
	var firsts []int32 // the first subject of each scope
	for n := c.number(); n > 0 && c.more(); n-- {
		var s subject
		switch number := c.number(); {
		case number == 0:
			s.System, s.Account = event.System(c.sized()), string(c.sized())
			s.scope, firsts = scopeOf(&s.Subject).id(), append(firsts, int32(len(t.subjects)))
		case number <= int64(len(firsts)):
			s = t.subjects[firsts[number-1]]
		default:
			c.fail()
		}
		s.Pool = string(c.sized())
		if _, isNew := t.add(&s.Subject, s.scope); !isNew {
			c.fail()
		}
	}
}
