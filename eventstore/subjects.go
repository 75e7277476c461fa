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

func hashOf(s *event.Subject) subjectHash {
	scope := xxh3.HashString128Seed(s.Account, xxh3.HashStringSeed(string(s.System), hashSeed))
	hash := xxh3.HashString128Seed(s.Pool, scope.Lo)
	hash.Hi ^= scope.Hi
	return hash
}

// identify returns a hash that is the same for all spellings of a subject, and its shard.
func identify(s *event.Subject, hash subjectHash) (folded uint64, shard Shard) {
	if lower := strings.ToLower(s.Pool); lower != s.Pool {
		s = &event.Subject{System: s.System, Account: s.Account, Pool: lower}
		hash = hashOf(s)
	}
	return hash.Lo, shardOfLower(s.Pool)
}

// subjectTable numbers subjects from 0, in the order of their arrival. Every event passes through one,
// and a Go map would hash its long scope again at each step, and again whenever it grows.
type subjectTable struct {
	subjects []event.Subject
	hashes   []subjectHash
	// slots is an open-addressed table of numbers plus one.
	slots []int32
}

// add returns the number of a subject with the given hashOf.
func (t *subjectTable) add(s *event.Subject, hash subjectHash) (id int32, isNew bool) {
	if 2*len(t.subjects) >= len(t.slots) {
		t.slots = make([]int32, max(16, 4*len(t.slots)))
		for id, hash := range t.hashes {
			*t.free(hash) = int32(id + 1)
		}
	}
	mask := uint64(len(t.slots) - 1)
	for i := hash.Lo & mask; t.slots[i] != 0; i = (i + 1) & mask {
		if id := t.slots[i] - 1; t.hashes[id] == hash {
			return id, false
		}
	}
	t.subjects, t.hashes = append(t.subjects, *s), append(t.hashes, hash)
	*t.free(hash) = int32(len(t.subjects))
	return int32(len(t.subjects) - 1), true
}

func (t *subjectTable) free(hash subjectHash) *int32 {
	i, mask := hash.Lo, uint64(len(t.slots)-1)
	for t.slots[i&mask] != 0 {
		i++
	}
	return &t.slots[i&mask]
}

func (t *subjectTable) reset() {
	clear(t.slots)
	clear(t.subjects)
	t.subjects, t.hashes = t.subjects[:0], t.hashes[:0]
}

// subjectWriter writes a list of subjects. Scopes are long and shared, so each is spelled out once.
type subjectWriter struct {
	scopes subjectTable
}

func (w *subjectWriter) append(dst []byte, s *event.Subject) []byte {
	scope := event.Subject{System: s.System, Account: s.Account}
	if id, isNew := w.scopes.add(&scope, hashOf(&scope)); isNew {
		dst = appendSized(appendSized(appendNumber(dst, 0), s.System), s.Account)
	} else {
		dst = appendNumber(dst, id+1)
	}
	return appendSized(dst, s.Pool)
}
