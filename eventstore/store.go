// Package eventstore keeps events in an append-only, hash-committed log in one SQLite file.
//
// The log is the only source of truth. Beside it stands an index that groups the same events
// by pool and time; it is written in the same transactions, and can always be rebuilt from the log.
// Any number of processes may read and write one store. docs/storage.md gives the format.
package eventstore

import (
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"

	"tidemark/eventstore/internal/sqlite"
)

// FormatVersion numbers the layout of the log.
const FormatVersion = 2

// applicationID marks a SQLite file as a store: "TDMK".
const applicationID = 0x54444d4b

// The reasons for which a store is not opened.
var (
	ErrNoStore   = errors.New("no store")
	ErrNotAStore = errors.New("not a Tidemark store")
	ErrNewer     = errors.New("written by a newer Tidemark")
)

// ErrFilesChanged reports that the store's files were removed, moved or replaced while a process had them open.
// That process then neither reads nor writes, and no other opens the store until it has ended.
var ErrFilesChanged = sqlite.ErrFilesChanged

// schema creates what the format has besides the log.
const schema = `
CREATE TABLE places (source TEXT PRIMARY KEY, place TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE damage (seq INTEGER PRIMARY KEY, first INTEGER NOT NULL, last INTEGER NOT NULL, cause TEXT NOT NULL);
`

// pageSize suits rows of kilobytes, and still keeps a one-event commit small.
const pageSize = 16 << 10

// Store is an open store. It is safe for concurrent use.
type Store struct {
	path  string
	files *sqlite.Files
	lock  *writeLock
	// temporaryDir, if not empty, holds the copy that is read in the place of path.
	temporaryDir string
	// reads cannot write, and is only used in short statements, which do not pin the WAL.
	reads *sql.DB
	// writes has one connection, and is only used under the write lock.
	writes *sql.DB

	appender  *appender
	commits   broadcast
	closeOnce func() error
	// unrecorded is damage that could not be noted in the store.
	unrecorded atomic.Pointer[Damages]
	// removals is nil until some are read.
	removals atomic.Pointer[[]Removal]

	indexChecked, lacksWAL, olderFormat atomic.Bool
}

// Open opens the store at path. If there is none, it returns ErrNoStore and creates nothing.
func Open(path string) (*Store, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) || err == nil && info.Mode().IsRegular() && info.Size() == 0:
		return nil, fmt.Errorf("%w at %s", ErrNoStore, path)
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is %w", path, ErrNotAStore)
	}
	// Every name of the file must lead to the same lock.
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}

	s, err := openFile(resolved, false)
	if err != nil {
		return nil, err
	}
	if s.ReadOnly() {
		return s.withUsableIndex()
	}
	s.resumeScrub()
	return s, nil
}

func openFile(path string, readOnly bool) (*Store, error) {
	files, err := sqlite.Watch(path, readOnly)
	if err != nil {
		return nil, err
	}
	s := &Store{
		path:  path,
		files: files,
		lock:  newWriteLock(path),
		// The system caches the file anyway, and filling a larger cache in each connection takes a seventh of a short command.
		reads:  files.Connect("_query_only=1&_cache_size=-512", 2*runtime.GOMAXPROCS(0)),
		writes: files.Connect("_txlock=immediate", 1),
	}
	s.appender = newAppender(s)
	s.closeOnce = sync.OnceValue(s.close)
	if err := s.checkFormat(); err != nil {
		return nil, errors.Join(fmt.Errorf("%s %w", path, err), s.Close())
	}
	if err := files.Pin(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Path returns the name of the store's file.
func (s *Store) Path() string { return s.path }

// Close finishes the appends that are under way and closes the store.
func (s *Store) Close() error { return s.closeOnce() }

func (s *Store) close() error {
	s.appender.close()
	return errors.Join(s.files.Close(s.reads, s.writes), os.RemoveAll(s.temporaryDir))
}

func (s *Store) checkFormat() error {
	var application, version int
	var journal string
	const pragmas = "SELECT * FROM pragma_application_id, pragma_user_version, pragma_journal_mode"
	err := s.reads.QueryRow(pragmas).Scan(&application, &version, &journal)
	s.lacksWAL.Store(journal != "wal")
	s.olderFormat.Store(version < FormatVersion)
	switch {
	case sqlite.NotADatabase(err) || err == nil && application != applicationID:
		return fmt.Errorf("is %w", ErrNotAStore)
	case err != nil:
		return fmt.Errorf("cannot be read: %w", err)
	case version > FormatVersion:
		return fmt.Errorf("was %w (format %d; this one reads up to %d): upgrade Tidemark", ErrNewer, version, FormatVersion)
	}
	return nil
}

// markFormat goes with the first events that are added to a store of an older format. Its rows
// stay valid as they are, but the release that wrote them would misread the new ones.
func (s *Store) markFormat(tx *sql.Tx) error {
	if !s.olderFormat.Load() {
		return nil
	}
	_, err := tx.Exec(fmt.Sprintf("PRAGMA user_version = %d", FormatVersion))
	return err
}

// useWAL gives a backup, which SQLite writes without one, the WAL that lets readers and a writer work side by side.
func (s *Store) useWAL() error {
	if s.lacksWAL.Load() {
		if _, err := s.writes.Exec("PRAGMA journal_mode = WAL"); err != nil {
			return err
		}
		s.lacksWAL.Store(false)
	}
	return s.files.Pin()
}

// transact runs change in a write transaction, during which it may read. The caller holds the write lock.
// No request's context reaches it, since cancelling one statement would undo everyone's work.
func (s *Store) transact(change func(*sql.Tx) error) error {
	if err := s.checkWritable(); err != nil {
		return err
	}
	if err := s.useWAL(); err != nil {
		return err
	}
	tx, err := s.writes.Begin()
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it does nothing after a commit
	if err := change(tx); err != nil {
		return err
	}
	if err := tx.Commit(); err != nil {
		return err
	}
	s.commits.notify()
	return s.files.Check()
}
