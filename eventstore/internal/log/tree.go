package log

import (
	"golang.org/x/mod/sumdb/tlog"

	"tidemark/eventstore/internal/sqlite"
)

// Tree is a Merkle tree in memory, in tlog's order of stored hashes.
type Tree struct {
	leaves int64
	hashes []tlog.Hash
}

// Size returns the number of leaves.
func (t *Tree) Size() int64 { return t.leaves }

// ReadHashes implements tlog.HashReader.
func (t *Tree) ReadHashes(indexes []int64) ([]tlog.Hash, error) {
	hashes := make([]tlog.Hash, len(indexes))
	for i, index := range indexes {
		hashes[i] = t.hashes[index]
	}
	return hashes, nil
}

// Add appends the hash of an entry.
func (t *Tree) Add(leaf []byte) {
	var hash tlog.Hash
	copy(hash[:], leaf)
	added, _ := tlog.StoredHashesForRecordHash(t.leaves, hash, t) // ReadHashes cannot fail
	t.hashes = append(t.hashes, added...)
	t.leaves++
}

// Root returns the root of the first size leaves.
func (t *Tree) Root(size int64) tlog.Hash {
	root, _ := tlog.TreeHash(size, t) // ReadHashes cannot fail
	return root
}

// Subtree returns the hash of the nth run of 2^level rows, from the hashes that they were stored with.
// If one of them is missing, the error is a Damage.
func Subtree(db sqlite.Querier, level int, n int64) (tlog.Hash, error) {
	size := int64(1) << level
	first := n*size + 1
	headers, err := sqlite.QueryAll(db, func(e *Entry) []any { return []any{&e.Seq, &e.Hash} },
		"SELECT seq, hash FROM log WHERE seq >= ? AND seq < ? ORDER BY seq", first, first+size)
	if err != nil {
		return tlog.Hash{}, err
	}
	var t Tree
	for i := range size {
		if i >= int64(len(headers)) || headers[i].Seq != first+i {
			return tlog.Hash{}, damageAt(db, first+i, isMissing)
		}
		t.Add(headers[i].Hash)
	}
	return t.Root(size), nil
}
