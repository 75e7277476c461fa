package eventstore

import (
	"context"
	"errors"
	"fmt"

	"tidemark/eventstore/internal/index"
	"tidemark/eventstore/internal/log"
)

// ErrNotExtended reports a log that does not begin with the one that a checkpoint was made of.
var ErrNotExtended = errors.New("the log does not extend the checkpoint")

// Verify hashes every row of the log again, compares the index with what a rebuild would give, and
// returns the log's checkpoint. If earlier is not nil, the log must extend it. Verify repairs nothing.
// Its errors are Damages, ErrNotExtended and ErrIndexDamaged.
func (s *Store) Verify(ctx context.Context, earlier *Checkpoint) (Checkpoint, error) {
	indexErr := index.Check(s.reads)
	if errors.Is(indexErr, index.ErrVersion) {
		indexErr = s.Rebuild(ctx) // not damage: an upgrade
	}
	end, err := log.ReadHead(s.reads)
	if err != nil {
		return Checkpoint{}, err
	}

	var verifier index.Verifier
	err = log.Scan(ctx, s.reads, end, func(row *log.Row) error {
		verifier.Add(row)
		return nil
	})
	damages, isDamage := errors.AsType[Damages](err)
	if err != nil && !isDamage {
		return Checkpoint{}, err
	}
	indexErr = damages.Collect(indexErr)
	if err := s.recordDamage(damages.Err()); err != nil {
		return Checkpoint{}, err
	}
	if err := checkExtends(&verifier.Tree, end, earlier); err != nil {
		return Checkpoint{}, err
	}
	if indexErr == nil {
		indexErr = verifier.Compare(s.reads)
	}
	if err := errors.Join(indexErr, s.checkFile()); err != nil {
		return Checkpoint{}, err
	}
	return Checkpoint{end.Seq, verifier.Tree.Root(end.Seq), end.Position}, s.forgetDamage()
}

func checkExtends(tree *log.Tree, end log.Head, earlier *Checkpoint) error {
	switch {
	case earlier == nil:
	case earlier.Size > tree.Size():
		return fmt.Errorf("%w: it was cut short, to %d rows and position %d from %d rows and position %d",
			ErrNotExtended, tree.Size(), end.Position, earlier.Size, earlier.Position)
	case earlier.Root != tree.Root(earlier.Size):
		return fmt.Errorf("%w: something up to position %d was rewritten, or the checkpoint is of another store",
			ErrNotExtended, earlier.Position)
	}
	return nil
}

// checkFile has SQLite check its own structures, through which a sound row could still be missed.
func (s *Store) checkFile() error {
	var verdict string
	var strays int
	err := s.reads.QueryRow("SELECT *, (SELECT count(*) FROM log WHERE seq < 1) FROM pragma_integrity_check LIMIT 1").Scan(&verdict, &strays)
	switch {
	case err != nil:
		return fmt.Errorf("the store's file is damaged: %w", err)
	case verdict != "ok":
		return fmt.Errorf("the store's file is damaged: %s", verdict)
	case strays > 0:
		return &Damage{Positions: Range{1, 1}, Cause: "or an earlier one was put before the start of the log"}
	}
	return nil
}
