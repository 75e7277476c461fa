package eventstore

import (
	"errors"
	"fmt"

	"golang.org/x/mod/sumdb/tlog"
)

// Checkpoint commits to the whole log up to some row.
type Checkpoint struct {
	// Size is the number of rows, which are the leaves of the tree.
	Size     int64     `json:"size"`
	Root     tlog.Hash `json:"root"`
	Position int64     `json:"position"`
}

// checkpointText is the form of a signed note: an origin, the size, the root, and one line of extension.
const checkpointText = "tidemark log\n%d\n%s\nposition %d\n"

func (c Checkpoint) String() string { return fmt.Sprintf(checkpointText, c.Size, c.Root, c.Position) }

// ErrNotACheckpoint reports text that Checkpoint.String did not write.
var ErrNotACheckpoint = errors.New("it is not a checkpoint")

// ParseCheckpoint reads what Checkpoint.String wrote.
func ParseCheckpoint(text string) (c Checkpoint, err error) {
	var root string
	if _, err := fmt.Sscanf(text, checkpointText, &c.Size, &root, &c.Position); err != nil || c.Size < 0 {
		return c, ErrNotACheckpoint
	}
	if c.Root, err = tlog.ParseHash(root); err != nil {
		return c, ErrNotACheckpoint
	}
	return c, nil
}

// tree is a Merkle tree in memory, in tlog's order of stored hashes.
type tree struct {
	leaves int64
	hashes []tlog.Hash
}

// ReadHashes implements tlog.HashReader.
func (t *tree) ReadHashes(indexes []int64) ([]tlog.Hash, error) {
	hashes := make([]tlog.Hash, len(indexes))
	for i, index := range indexes {
		hashes[i] = t.hashes[index]
	}
	return hashes, nil
}

func (t *tree) add(leaf []byte) {
	var hash tlog.Hash
	copy(hash[:], leaf)
	added, _ := tlog.StoredHashesForRecordHash(t.leaves, hash, t) // ReadHashes cannot fail
	t.leaves, t.hashes = t.leaves+1, append(t.hashes, added...)
}

// root returns the root of the first size leaves.
func (t *tree) root(size int64) tlog.Hash {
	root, _ := tlog.TreeHash(size, t) // ReadHashes cannot fail
	return root
}

// Checkpoint returns the head of the view's tree, from the hashes that the rows were stored with.
// Only Verify shows that the rows still match those.
func (v *View) Checkpoint() (Checkpoint, error) {
	var t tree
	err := v.eachHeader(func(e *entry) error {
		if e.seq != t.leaves+1 {
			return v.store.damageAt(t.leaves+1, "is missing")
		}
		t.add(e.hash)
		return nil
	})
	return Checkpoint{t.leaves, t.root(t.leaves), v.head.position}, v.store.recordDamage(err)
}

// eachHeader visits the view's rows without their events, a few per read.
func (v *View) eachHeader(visit func(*entry) error) error {
	const page = 4096
	for after := int64(0); after < v.head.seq; {
		rows, err := queryAll(v.store.reads, (*entry).headerFields,
			"SELECT "+headerColumns+" FROM log WHERE seq > ? AND seq <= ? ORDER BY seq LIMIT ?", after, v.head.seq, page)
		if err != nil || len(rows) == 0 {
			return err
		}
		for i := range rows {
			if err := visit(&rows[i]); err != nil {
				return err
			}
			after = rows[i].seq
		}
	}
	return nil
}
