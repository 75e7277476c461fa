// Package lake exports a store's tables as Hive-partitioned Parquet. Several stores can share one lake,
// since each writes and removes only files that carry its own id.
package lake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"tidemark/eventstore"
	"tidemark/projections"
	"tidemark/projections/tables"
)

// exported is a table of the lake, and the column by whose month it is partitioned.
type exported struct {
	*tables.Table
	timeColumn string
}

var exportedTables = []exported{
	{tables.Events, "at"},
	{tables.Resizes, "started_at"},
	{tables.Sizes, "since"},
	{tables.Nodes, "at"},
	{tables.Findings, "since"},
	{Table: tables.Pools},
	{Table: tables.Coverage},
}

// Result says what an export did.
type Result struct {
	Position  int64 `json:"position"`
	Written   int   `json:"written"`
	Unchanged int   `json:"unchanged"`
	Removed   int   `json:"removed"`
}

// ErrEmpty reports a store that has nothing to export, and so no id to export it under.
var ErrEmpty = errors.New("the store is empty")

// export is one run.
type export struct {
	ctx  context.Context //nolint:containedctx // it lives for one call of Export
	view *projections.View
	dir  string
	id   string
}

// Export brings the store's files under dir up to date. version names the program, whose rules may change the rows.
func Export(ctx context.Context, reader *projections.Reader, dir, version string) (Result, error) {
	view, err := reader.Present()
	if err != nil {
		return Result{}, err
	}
	// Findings are judged as of the last load, so that the same log always gives the same files.
	view.Now = view.Log.RecordedAt()
	e := &export{ctx: ctx, view: view, dir: dir}
	checkpoint, err := view.Log.Checkpoint()
	if err != nil {
		return Result{}, err
	}
	if e.id, err = view.Log.StoreID(); err != nil || e.id == "" {
		return Result{}, cmp.Or(err, ErrEmpty)
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return Result{}, err
	}
	lock := flock.New(filepath.Join(dir, "."+e.id+".lock"))
	if locked, err := lock.TryLock(); !locked {
		return Result{}, cmp.Or(err, errors.New("another export of this store is writing there"))
	}
	defer lock.Close()
	return e.run(checkpoint, version)
}

func (e *export) run(checkpoint eventstore.Checkpoint, version string) (Result, error) {
	result := Result{Position: checkpoint.Position}
	old, err := e.readManifest()
	if err != nil {
		return result, err
	}
	intact := func(path string) bool {
		info, err := os.Stat(filepath.Join(e.dir, path))
		return err == nil && info.Size() == old.Files[path].Bytes
	}
	if old.Complete && old.Checkpoint == checkpoint && old.Version == version && !slices.ContainsFunc(old.paths(), func(path string) bool { return !intact(path) }) {
		result.Unchanged = len(old.Files)
		return result, nil
	}

	e.removeDrafts()
	defer e.removeDrafts()
	next := manifest{Store: e.id, Version: version, Position: checkpoint.Position, Checkpoint: checkpoint, Files: map[string]file{}}
	var changed []string
	for _, t := range exportedTables {
		// If nothing is there to compare with, the digests come with the writing.
		var wanted []string
		if len(old.Files) > 0 {
			digests, err := e.digests(t)
			if err != nil {
				return result, err
			}
			for part, f := range digests {
				if path := e.pathOf(t, part); old.Files[path].Digest == f.Digest && intact(path) {
					next.Files[path] = old.Files[path]
				} else {
					wanted = append(wanted, part)
				}
			}
			if wanted == nil {
				continue
			}
		}
		written, err := e.writeDrafts(t, wanted)
		if err != nil {
			return result, fmt.Errorf("export %s: %w", t.Name, err)
		}
		maps.Copy(next.Files, written)
		changed = slices.AppendSeq(changed, maps.Keys(written))
	}
	result.Written, result.Unchanged = len(changed), len(next.Files)-len(changed)
	result.Removed, err = e.publish(old, next, changed)
	return result, err
}

// publish moves the drafts into place and removes what is stale. It first notes every file that
// it may touch as unknown, so that after a crash the next run owns them and writes them again.
func (e *export) publish(old, next manifest, changed []string) (removed int, err error) {
	interim := next
	interim.Files = maps.Clone(next.Files)
	stale := slices.DeleteFunc(old.paths(), func(path string) bool { return next.Files[path].Digest != "" })
	for _, path := range slices.Concat(changed, stale) {
		interim.Files[path] = file{}
	}
	if err := e.writeManifest(interim); err != nil {
		return 0, err
	}
	folders := map[string]bool{}
	for _, path := range changed {
		path = filepath.Join(e.dir, path)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return 0, err
		}
		if err := os.Rename(e.draftOf(path), path); err != nil {
			return 0, err
		}
		folders[filepath.Dir(path)] = true
	}
	for _, path := range stale {
		path = filepath.Join(e.dir, path)
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return 0, err
		}
		_ = os.Remove(filepath.Dir(path)) // this fails, as it should, if anything else is in it
	}
	for folder := range folders {
		if err := syncFolder(folder); err != nil {
			return 0, err
		}
	}
	next.Complete = true
	return len(stale), e.writeManifest(next)
}

func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
