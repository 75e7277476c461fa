package eventstore

import (
	"errors"
	"fmt"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"tidemark/eventstore/internal/index"
	"tidemark/eventstore/internal/log"
)

// Proof shows, with no store at hand, that a log of Size rows has an event at Position.
type Proof struct {
	Position int64 `json:"position"`
	Size     int64 `json:"size"`
	// Row is the whole row that holds the event, and KeyRow the one that it rests on, if any.
	Row    ProvenRow  `json:"row"`
	KeyRow *ProvenRow `json:"key_row,omitempty"`
	// Removal is the log's last, if one of the two was rewritten. Rewritten is the number of rows that it vouches for.
	Removal   *ProvenRow `json:"removal,omitempty"`
	Rewritten int64      `json:"rewritten,omitempty"`
}

// ProvenRow is a row of the log with its inclusion proof.
type ProvenRow struct {
	// Leaf is the row, as log.Entry.Marshal writes it.
	Leaf []byte `json:"leaf"`
	// Path leads to the checkpoint's root or, if Rewritten is set, from that place among the rewritten rows to the removal's.
	Path      tlog.RecordProof `json:"path"`
	Rewritten *int64           `json:"rewritten,omitempty"`
}

// ErrNotProven reports a proof that does not lead to the checkpoint.
var ErrNotProven = errors.New("the proof does not hold")

// Prove returns the proof of the event at a position, against a checkpoint that the view extends.
func (v *View) Prove(position int64, checkpoint Checkpoint) (*Proof, error) {
	if position > v.Position() {
		return nil, fmt.Errorf("%w: it ends at %d", ErrFuturePosition, v.Position())
	}
	if checkpoint.Size > v.Rows() {
		return nil, ErrNotExtended
	}
	_, at, err := v.search(func(h log.Head) bool { return h.Position >= position })
	if err != nil {
		return nil, err
	}
	if at.Seq > checkpoint.Size {
		return nil, fmt.Errorf("the checkpoint is from before position %d", position)
	}
	proof := &Proof{Position: position, Size: checkpoint.Size}
	row, err := v.proveRow(proof, at.Seq, &proof.Row)
	if err != nil {
		return nil, err
	}
	note, err := row.ReadNote()
	if err == nil && note.Base != 0 {
		proof.KeyRow = new(ProvenRow)
		_, err = v.proveRow(proof, note.Base, proof.KeyRow)
	}
	if err != nil {
		return nil, err
	}
	_, _, err = proof.Check(checkpoint)
	if errors.Is(err, ErrNotProven) {
		return nil, ErrNotExtended
	}
	return proof, err
}

func (v *View) proveRow(proof *Proof, seq int64, proven *ProvenRow) (*log.Entry, error) {
	reads := v.store.reads
	e, err := log.ReadEntry(reads, seq)
	if err != nil {
		return nil, v.store.recordDamage(err)
	}
	proven.Leaf = e.Marshal()
	if !e.IsRewritten() {
		proven.Path, err = readIndex(v.store, func() (tlog.RecordProof, error) { return index.ProveRow(reads, proof.Size, seq) })
		return e, err
	}
	if v.lastRemoval > proof.Size || v.lastRemoval <= seq {
		return nil, errors.New("the event's row was rewritten by an erasure or a pruning, so it takes a checkpoint from after the last of those")
	}
	tree, rows, err := log.RewrittenTree(reads)
	if err != nil {
		return nil, err
	}
	proof.Rewritten = tree.Size()
	proven.Rewritten = new(int64(slices.Index(rows, seq)))
	proven.Path, err = tlog.ProveRecord(tree.Size(), *proven.Rewritten, tree)
	if err != nil {
		return nil, err
	}
	proof.Removal = new(ProvenRow)
	_, err = v.proveRow(proof, v.lastRemoval, proof.Removal)
	return e, err
}

// Check returns the event that the proof shows to be in the checkpoint's log, and the number of other events that it reveals.
func (p *Proof) Check(checkpoint Checkpoint) (proven Logged, others int, err error) {
	if p.Size != checkpoint.Size {
		return proven, 0, fmt.Errorf("%w: it was made for a checkpoint of %d rows, and this one has %d", ErrNotProven, p.Size, checkpoint.Size)
	}
	row, note, err := p.checkRow(&p.Row, checkpoint)
	if err != nil {
		return proven, 0, err
	}
	var base []log.Event
	if note.Base != 0 {
		key, _, err := p.checkRow(p.KeyRow, checkpoint)
		if err != nil || key.Seq != note.Base || p.KeyRow.Rewritten != nil && p.Row.Rewritten == nil {
			return proven, 0, fmt.Errorf("%w: it lacks the row that the event's rests on", ErrNotProven)
		}
		base, err = key.Unpack(nil, WithText)
		if err != nil {
			return proven, 0, err
		}
	}
	events, err := row.Unpack(base, WithText)
	if err != nil {
		return proven, 0, err
	}
	records, err := recordsOf(&log.Row{Entry: *row, Events: events}, WithText, p.Position, nil, func(r *Record) bool {
		return r.Position == p.Position
	})
	if err != nil {
		return proven, 0, err
	}
	if len(records) == 0 {
		return proven, 0, fmt.Errorf("position %d has no event: it was erased or pruned, or is not in that row", p.Position)
	}
	revealed := slices.DeleteFunc(slices.Concat(events, base), func(e log.Event) bool { return e.IsRemoved() })
	return loggedOf(&records[0]), max(0, len(revealed)-1), nil
}

// checkRow reads a row only once its hash is shown to be under the checkpoint's root.
func (p *Proof) checkRow(proven *ProvenRow, checkpoint Checkpoint) (*log.Entry, log.Note, error) {
	if proven == nil {
		return nil, log.Note{}, ErrNotProven
	}
	e, leaf := log.Unmarshal(proven.Leaf)
	tree := tlog.Tree{N: checkpoint.Size, Hash: checkpoint.Root}
	place := e.Seq - 1
	if proven.Rewritten != nil {
		if proven == p.Removal {
			return nil, log.Note{}, ErrNotProven
		}
		removal, note, err := p.checkRow(p.Removal, checkpoint)
		if err != nil || removal.Kind != log.Removal || note.Removal == nil {
			return nil, log.Note{}, ErrNotProven
		}
		tree = tlog.Tree{N: p.Rewritten, Hash: note.Removal.Rewritten}
		place = *proven.Rewritten
	}
	if tlog.CheckRecord(proven.Path, tree.N, tree.Hash, place, leaf) != nil {
		return nil, log.Note{}, fmt.Errorf("%w: it was altered, or the checkpoint is of another log", ErrNotProven)
	}
	note, err := e.ReadNote()
	return e, note, err
}
