package ingest

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"path/filepath"
	"slices"

	"tidemark/eventstore"
)

// A file that was loaded before, with the same options and by the same version, is not read again.
// The load still holds its events, as it would have by repeating them.

// unchangedRun is files that the store has loaded as they are.
type unchangedRun struct {
	*eventstore.LoadedFiles
	files []*listedFile
}

// findUnchanged yields the files, and each unchanged run as its first file.
func (l *Load) findUnchanged(files iter.Seq[*listedFile]) iter.Seq[*listedFile] {
	return func(yield func(*listedFile) bool) {
		var waiting []*listedFile
		for f := range files {
			waiting = append(waiting, f)
			for len(waiting) > 0 {
				taken := l.matchRun(waiting)
				if taken == 0 {
					break
				}
				if !yield(waiting[0]) {
					return
				}
				waiting = slices.Delete(waiting, 0, taken)
			}
		}
		slices.Values(waiting)(yield)
	}
}

// matchRun returns how many files the first one stands for, or 0 if only later files can tell.
func (l *Load) matchRun(files []*listedFile) int {
	first := files[0]
	if first.stamp == (stamp{}) {
		return 1
	}
	loaded := l.runs.memory.Find(first.stamp.hash, first.stamp.changed)
	if loaded == nil {
		return 1
	}
	count := int(loaded.More) + 1
	if len(files) < count {
		return 0
	}
	var rest uint64
	for _, f := range files[1:count] {
		rest = chainHash(rest, f.stamp.hash)
	}
	if rest != loaded.Rest {
		return 1
	}
	first.unchanged = &unchangedRun{LoadedFiles: loaded, files: slices.Clone(files[:count])}
	return count
}

// queueUnchanged counts a run without reading it, unless a list before it now waits for a page.
func (l *Load) queueUnchanged(run *unchangedRun) error {
	<-l.lastQueued
	first := run.files[0]
	first.unchanged = nil
	if l.runs.current != nil {
		return l.queueFiles(run.files)
	}
	for _, f := range run.files {
		l.bytesRead.Add(f.listing.Size)
	}
	l.update(func(s *Summary) {
		s.Unchanged += int64(len(run.files))
		s.PassedOver += run.PassedOver
		if run.Incomplete {
			s.UnchangedIncomplete++
		}
	})
	l.runs.holdUnchanged(run.LoadedFiles, filepath.Dir(first.Name))
	return nil
}

// errRetractedMeanwhile reports that a load has left out events which no longer stand.
var errRetractedMeanwhile = errors.New("an import was retracted during the load, and some events that this one repeats are withdrawn")

// finishRuns follows the commit of all the load's batches.
func (l *Load) finishRuns() {
	err := l.holdRepeats(l.ctx)
	if err != nil {
		l.fail(err)
		return
	}
	_ = l.runs.memory.Save(l.ctx, l.runs.changed) // without it, the files are read once more
}

func (l *Load) holdRepeats(ctx context.Context) error {
	hold := &l.runs.hold
	store := l.pipeline.store
	if len(hold.Positions) == 0 && hold.Duplicates+hold.Skipped == 0 {
		return nil
	}
	options := l.options
	options.At = ""
	hold.Series = fmt.Sprint(options, " ", hold.Source)
	hold.Positions = eventstore.Union(hold.Positions)
	stored, err := store.Hold(ctx, l.writer, hold)
	if err != nil {
		return err
	}
	l.countStored(&stored)
	l.pipeline.Totals.Skipped.Add(hold.Skipped)
	l.update(func(s *Summary) { s.Skipped += hold.Skipped })
	view, err := store.Present(nil)
	if err == nil && slices.ContainsFunc(hold.Positions, view.AnyWithdrawn) {
		return errRetractedMeanwhile
	}
	return err
}
