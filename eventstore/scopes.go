package eventstore

import (
	"cmp"
	"database/sql"
	"encoding/binary"
	"fmt"
	"sync"

	"github.com/zeebo/xxh3"

	"tidemark/eventstore/event"
)

// scope is a subject without its pool. Scopes are long and shared, so the index spells each out once.
type scope struct {
	system  event.System
	account string
}

func scopeOf(s *event.Subject) scope { return scope{s.System, s.Account} }

// scopeID stands for a scope. It is a hash, so writers need not agree on numbers, and no rebuild changes it.
type scopeID xxh3.Uint128

const scopeIDBytes = 16

func (s scope) id() scopeID {
	return scopeID(xxh3.HashString128Seed(s.account, xxh3.HashString(string(s.system))))
}

func (id scopeID) appendTo(dst []byte) []byte {
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(dst, id.Hi), id.Lo)
}

func insertScope(tx *sql.Tx, id scopeID, s scope) error {
	_, err := tx.Exec("INSERT OR IGNORE INTO scopes VALUES (?, ?, ?)", id.appendTo(nil), string(s.system), s.account)
	return err
}

// scopeNames keeps the scopes that have been read from the index.
type scopeNames struct {
	mu   sync.RWMutex
	byID map[scopeID]scope
	// misses counts those that were read one by one since all were.
	misses int
}

// of returns the scope with an id, or ErrIndexDamaged if the index lacks it.
func (n *scopeNames) of(db querier, id scopeID) (s scope, err error) {
	n.mu.RLock()
	s, known := n.byID[id]
	n.mu.RUnlock()
	if known {
		return s, nil
	}

	n.mu.Lock()
	defer n.mu.Unlock()
	// One shard has fewer scopes than this. Past it, the question is about many, and one pass is cheaper.
	const few = 256
	if n.misses++; n.misses > few+len(n.byID)/8 {
		n.misses, err = 0, n.read(db, "true")
	} else {
		err = n.read(db, "id = ?", id.appendTo(nil))
	}
	if s, known = n.byID[id]; !known {
		return s, cmp.Or(err, ErrIndexDamaged)
	}
	return s, nil
}

// read keeps the scopes that match a condition. It works out their ids anew, so a damaged row is as good as missing.
func (n *scopeNames) read(db querier, where string, args ...any) error {
	scopes, err := queryAll(db, func(s *scope) []any { return []any{(*string)(&s.system), &s.account} },
		"SELECT system, account FROM scopes WHERE "+where, args...)
	if unreadable(err) {
		return fmt.Errorf("%w: %w", ErrIndexDamaged, err)
	}
	if n.byID == nil {
		n.byID = map[scopeID]scope{}
	}
	for _, s := range scopes {
		n.byID[s.id()] = s
	}
	return err
}
