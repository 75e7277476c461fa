// Package lake exports a store's tables as Hive-partitioned Parquet. Several stores can share one lake,
// since each writes and removes only files that carry its own id.
//
// The manifest has a digest of each file's rows, and a file is replaced only if that changes.
// Of most tables, a later export reads only the months that the events since the last one can have changed.
package lake

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"tidemark/internal/osfile"
	"tidemark/projections"
	"tidemark/projections/tables"
)

// exported is a table of the lake.
type exported struct {
	*tables.Table
	// monthColumn is the one by whose month the rows are partitioned. Without it, the table is one file.
	monthColumn string
	reach       reach
}

// reach says which months of a table a new event can change.
type reach int

const (
	// anyMonth is for a table that looks at a pool's whole past, as a finding about a habit does.
	anyMonth reach = iota
	// ownMonth is for one whose rows each lie in the month of an event, and of which other events can change only the labels.
	ownMonth
	// laterMonths is for one that View.FirstChange compares.
	laterMonths
	// nearMonths is for a table of tasks. The events and the sizes must be drafted before.
	nearMonths
)

var exportedTables = []exported{
	{tables.Events, "at", ownMonth},
	{tables.Nodes, "at", ownMonth},
	{tables.Resizes, "started_at", laterMonths},
	{tables.Sizes, "since", laterMonths},
	{tables.Findings, "since", anyMonth},
	{tables.Tasks, "started_at", nearMonths},
	{tables.Jobs, "first_at", nearMonths},
	{tables.Demand, "since", nearMonths},
	{tables.Pools, "", anyMonth},
	{tables.Coverage, "", anyMonth},
}

// Result says what an export did.
type Result struct {
	Position  int64 `json:"position"`
	Written   int   `json:"written"`
	Unchanged int   `json:"unchanged"`
	Removed   int   `json:"removed"`
}

// errEmpty reports a store that has nothing to export, and so no id to export it under.
var errEmpty = errors.New("the store is empty")

// export is one run.
type export struct {
	view    *projections.View
	dir     string
	storeID string
	// old is the manifest that the run found, and next the one that it will leave.
	old, next manifest
	// drafted has the paths of the files whose drafts are ready.
	drafted []string
	changes changes
}

// CacheBytes suits the reader of an export, in which five tables need each history.
const CacheBytes = 128 << 20

// Export brings the store's files under dir up to date. version names the program, whose rules may change the rows.
func Export(ctx context.Context, reader *projections.Reader, dir, version string) (Result, error) {
	view, err := reader.Present()
	if err != nil {
		return Result{}, err
	}
	// Findings are judged as of the last load, so that the same log always gives the same files.
	view.Now = view.Log.RecordedAt()
	checkpoint, err := view.Log.Checkpoint()
	if err != nil {
		return Result{}, err
	}
	storeID, err := view.Log.StoreID()
	if err != nil {
		return Result{}, err
	}
	if storeID == "" {
		return Result{}, errEmpty
	}
	lock, err := lockLake(dir, storeID)
	if err != nil {
		return Result{}, err
	}
	defer lock.Close()
	e := &export{view: view, dir: dir, storeID: storeID}
	e.next = manifest{
		Store:      storeID,
		Version:    version,
		Layout:     layout,
		Position:   checkpoint.Position,
		Checkpoint: checkpoint,
		Files:      map[string]file{},
	}
	return e.run(ctx)
}

func lockLake(dir, storeID string) (*flock.Flock, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, "."+storeID+".lock"))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		return nil, errors.New("another export of this store is writing there")
	}
	return lock, err
}

func (e *export) run(ctx context.Context) (Result, error) {
	var err error
	e.old, err = e.readManifest()
	if err != nil {
		return Result{}, err
	}
	isLost := func(path string) bool { return !e.isIntact(path) }
	if e.followsOld() && e.old.Checkpoint == e.next.Checkpoint && !slices.ContainsFunc(e.old.paths(), isLost) {
		return Result{Position: e.next.Position, Unchanged: len(e.old.Files)}, nil
	}
	e.changes, err = e.findChanges(ctx)
	if err != nil {
		return Result{}, err
	}

	e.removeDrafts()
	defer e.removeDrafts()
	for _, t := range exportedTables {
		err := e.draft(ctx, t)
		if err != nil {
			return Result{}, fmt.Errorf("export %s: %w", t.Name, err)
		}
	}
	stale := slices.DeleteFunc(e.old.paths(), e.next.has)
	if err := e.publish(stale); err != nil {
		return Result{}, err
	}
	return Result{Position: e.next.Position, Written: len(e.drafted), Unchanged: len(e.next.Files) - len(e.drafted), Removed: len(stale)}, nil
}

// draft lists a table's files in the next manifest, and writes a draft of each that differs from the old one.
func (e *export) draft(ctx context.Context, t exported) error {
	draftRows := e.draftTable
	if t.reach == nearMonths {
		draftRows = e.draftByMonth
	}
	err := draftRows(ctx, t)
	if err != nil || len(e.next.filesOf(t.Table)) > 0 {
		return err
	}
	return e.draftEmptyFile(ctx, t)
}

// publish moves the drafts into place and removes the stale files. It first lists every file that it may touch
// as unknown, so that after a crash the next run owns them and writes them again.
func (e *export) publish(stale []string) error {
	interim := e.next
	interim.Files = maps.Clone(e.next.Files)
	for _, path := range slices.Concat(e.drafted, stale) {
		interim.Files[path] = file{}
	}
	if err := e.writeManifest(interim); err != nil {
		return err
	}
	for _, path := range e.drafted {
		if err := moveDurably(e.draftOf(path), filepath.Join(e.dir, path)); err != nil {
			return err
		}
	}
	for _, path := range stale {
		path = filepath.Join(e.dir, path)
		err := os.Remove(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		_ = os.Remove(filepath.Dir(path)) // this fails, as it should, if anything else is in the folder
	}
	e.next.Complete = true
	return e.writeManifest(e.next)
}

func moveDurably(from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	return osfile.Rename(from, to)
}
