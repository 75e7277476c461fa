package eventstore

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"tidemark/eventstore/internal/index"
	"tidemark/eventstore/internal/log"
)

// ErrNotExtended reports a log that does not begin with the one that a checkpoint was made of.
var ErrNotExtended = errors.New("the log does not extend the checkpoint")

// Verify hashes every row of the log again, compares the index with what a rebuild would give, and
// returns the log's checkpoint. If earlier is not nil, the log must extend it. Verify repairs nothing,
// but it finishes a removal that was cut short.
// Its errors are Damages, ErrNotExtended, ErrIndexDamaged and ErrNotScrubbed.
func (s *Store) Verify(ctx context.Context, earlier *Checkpoint) (Checkpoint, error) {
	for {
		lastRemoval := log.StoredSummary(s.reads).LastRemoval
		now, err := s.verify(ctx, earlier)
		if err != nil && log.StoredSummary(s.reads).LastRemoval > lastRemoval {
			continue // rows were rewritten while they were read
		}
		if err == nil && s.isUnscrubbed() {
			err = s.exclusively(ctx, s.scrub)
		}
		return now, err
	}
}

func (s *Store) verify(ctx context.Context, earlier *Checkpoint) (Checkpoint, error) {
	indexErr := index.Check(s.reads)
	if errors.Is(indexErr, index.ErrVersion) {
		indexErr = s.Rebuild(ctx) // not damage: an upgrade
	}
	stored := log.StoredSummary(s.reads)
	end, err := log.ReadHead(s.reads)
	if err != nil {
		return Checkpoint{}, err
	}

	var verifier index.Verifier
	var summary log.Summary
	var earlierPosition int64
	err = log.ScanWhole(ctx, s.reads, end, func(row *log.Row) error {
		verifier.Add(row)
		if row.Seq <= stored.Rows {
			summary.Add(&row.Entry)
		}
		if earlier != nil && row.Seq == earlier.Size {
			earlierPosition = row.Position
		}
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
	origin, err := s.origin(end.Seq)
	if err != nil {
		return Checkpoint{}, err
	}
	now := Checkpoint{Size: end.Seq, Root: verifier.Tree.Root(end.Seq), Position: end.Position, Origin: origin}
	if err := checkExtends(&verifier.Tree, now, earlier, earlierPosition); err != nil {
		return Checkpoint{}, err
	}
	if indexErr == nil && !reflect.DeepEqual(summary, stored) {
		indexErr = fmt.Errorf("%w: they differ from the log in their summary of it", ErrIndexDamaged)
	}
	if indexErr == nil {
		indexErr = verifier.Compare(s.reads)
	}
	if indexErr == nil {
		indexErr = s.verifyDigests()
	}
	if err := errors.Join(indexErr, s.checkFile()); err != nil {
		return Checkpoint{}, err
	}
	return now, s.forgetDamage()
}

// checkExtends is given the position that the log has at the earlier checkpoint's size.
func checkExtends(tree *log.Tree, now Checkpoint, earlier *Checkpoint, position int64) error {
	switch {
	case earlier == nil:
	case earlier.Size > 0 && earlier.Origin != "" && earlier.Origin != now.Origin:
		return fmt.Errorf("%w: that is of the store %s, and this is %s", ErrNotExtended, earlier.Origin, now.Origin)
	case earlier.Size > now.Size:
		return fmt.Errorf("%w: it was cut short, to %d rows and position %d from %d rows and position %d",
			ErrNotExtended, now.Size, now.Position, earlier.Size, earlier.Position)
	case earlier.Root != tree.Root(earlier.Size):
		return fmt.Errorf("%w: something up to position %d was rewritten, or the checkpoint is of another store", ErrNotExtended, position)
	case earlier.Position != 0 && earlier.Position != position:
		return fmt.Errorf("%w: its %d rows end at position %d, not %d", ErrNotExtended, earlier.Size, position, earlier.Position)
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
		return fmt.Errorf("%w: SQLite finds a fault in the file: %s", ErrIndexDamaged, verdict)
	case strays > 0:
		return &Damage{Positions: Range{1, 1}, Cause: "or an earlier one was put before the start of the log"}
	}
	return nil
}
