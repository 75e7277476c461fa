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

// schema creates what the format has besides the log.
const schema = `
CREATE TABLE places (source TEXT PRIMARY KEY, place TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE damage (seq INTEGER PRIMARY KEY, first INTEGER NOT NULL, last INTEGER NOT NULL, cause TEXT NOT NULL);
`

// pageSize suits rows of kilobytes, and still keeps a one-event commit small.
const pageSize = 16 << 10

// Store is an open store. It is safe for concurrent use.
type Store struct {
	path string
	// reads cannot write, and is only used in short statements, which do not pin the WAL.
	reads *sql.DB
	// writes has one connection, and is only used under the write lock.
	writes *sql.DB

	appender *appender
	commits  broadcast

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

	s := &Store{
		path:   resolved,
		reads:  sqlite.Connect(resolved, "_query_only=1", 2*runtime.GOMAXPROCS(0)),
		writes: sqlite.Connect(resolved, "_txlock=immediate", 1),
	}
	s.appender = newAppender(s)
	if err := s.checkFormat(); err != nil {
		return nil, errors.Join(fmt.Errorf("%s %w", path, err), s.Close())
	}
	return s, nil
}

// Path returns the name of the store's file.
func (s *Store) Path() string { return s.path }

// Close finishes the appends that are under way and closes the store.
func (s *Store) Close() error {
	s.appender.close()
	return errors.Join(s.reads.Close(), s.writes.Close())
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
func (s *Store) useWAL() (err error) {
	if s.lacksWAL.Load() {
		_, err = s.writes.Exec("PRAGMA journal_mode = WAL")
		s.lacksWAL.Store(err != nil)
	}
	return err
}

// transact runs change in a write transaction, during which it may read. The caller holds the write lock.
// No request's context reaches it, since cancelling one statement would undo everyone's work.
func (s *Store) transact(change func(*sql.Tx) error) error {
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
	return nil
}
