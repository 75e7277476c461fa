package eventstore

import (
	"errors"
	"fmt"

	"golang.org/x/mod/sumdb/tlog"

	"tidemark/eventstore/internal/index"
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
	_, err = fmt.Sscanf(text, checkpointText, &c.Size, &root, &c.Position)
	if err != nil || c.Size < 0 {
		return c, ErrNotACheckpoint
	}
	c.Root, err = tlog.ParseHash(root)
	if err != nil {
		return c, ErrNotACheckpoint
	}
	return c, nil
}

// Checkpoint returns the head of the view's tree, from stored hashes. Only Verify shows that the rows still match those.
func (v *View) Checkpoint() (Checkpoint, error) {
	root, err := readIndex(v.store, func() (tlog.Hash, error) { return index.Root(v.store.reads, v.Rows()) })
	return Checkpoint{v.Rows(), root, v.Position()}, v.store.recordDamage(err)
}
