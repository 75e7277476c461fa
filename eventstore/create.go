package eventstore

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// OpenOrCreate opens the store at path, and first creates it, readable by its owner only, if there is none.
func OpenOrCreate(path string) (*Store, error) { return openOrCreate(path, Open) }

// OpenToLoad is OpenOrCreate for a process that only appends. A store that it creates goes without the WAL, through which every
// page is written twice, until the appends pause or another process opens it. A rollback journal keeps those commits just as safe.
func OpenToLoad(path string) (*Store, error) { return openOrCreate(path, openAsItIs) }

func openOrCreate(path string, openNew func(string) (*Store, error)) (*Store, error) {
	s, err := Open(path)
	if !errors.Is(err, ErrNoStore) {
		return s, err
	}
	if err := create(path); err != nil {
		return nil, fmt.Errorf("create a store at %s: %w", path, err)
	}
	return openNew(path)
}

// create builds the store under another name, so that a crash leaves either a whole store or none.
func create(path string) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	lock := newWriteLock(path)
	if err := lock.acquire(nil); err != nil {
		return err
	}
	defer lock.release()
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		return nil // another process was first
	}

	// A WAL or a journal left by a deleted store would be replayed into the new one.
	draft := path + "-new"
	for _, stale := range []string{path + "-wal", path + "-shm", path + "-journal", draft + "-journal"} {
		if err := os.Remove(stale); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := os.WriteFile(draft, nil, 0o600); err != nil {
		return err
	}
	db := connect(draft, "", 1)
	_, err := db.Exec(fmt.Sprintf(
		"PRAGMA page_size = %d; BEGIN; PRAGMA application_id = %d; PRAGMA user_version = %d; %s %s COMMIT;",
		pageSize, applicationID, FormatVersion, logSchema, indexSchema))
	if err := errors.Join(err, db.Close()); err != nil {
		return errors.Join(err, os.Remove(draft))
	}
	return renameDurably(draft, path)
}

func renameDurably(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(to))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
