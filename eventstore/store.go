// Package eventstore keeps events in an append-only, hash-committed log in one SQLite file.
//
// The log is the only source of truth. Beside it stands an index that groups the same events
// by pool; it is written in the same transactions, and can always be rebuilt from the log.
// Any number of processes may read and write one store. docs/storage.md gives the format.
package eventstore

import (
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"sync/atomic"

	"github.com/mattn/go-sqlite3"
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

const logSchema = `
CREATE TABLE log (
	seq         INTEGER PRIMARY KEY,
	kind        TEXT    NOT NULL,
	import      INTEGER NOT NULL,
	position    INTEGER NOT NULL,
	count       INTEGER NOT NULL,
	recorded_at INTEGER NOT NULL,
	newest      INTEGER NOT NULL,
	source      TEXT    NOT NULL,
	note        TEXT    NOT NULL,
	hash        BLOB    NOT NULL,
	facts       BLOB    NOT NULL,
	records     BLOB    NOT NULL
);
CREATE INDEX log_newest ON log (newest);
CREATE INDEX log_imports ON log (import) WHERE kind = 'import';
CREATE INDEX log_retractions ON log (position) WHERE kind = 'retraction';

CREATE TRIGGER log_no_update BEFORE UPDATE ON log BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END;
CREATE TRIGGER log_no_delete BEFORE DELETE ON log BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END;
-- INSERT OR REPLACE would remove a row without firing the trigger above.
CREATE TRIGGER log_no_replace BEFORE INSERT ON log WHEN NEW.seq <= (SELECT max(seq) FROM log)
BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END;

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

	appender               *appender
	indexChecked, lacksWAL atomic.Bool
	olderFormat            atomic.Bool
	commits                broadcast
	scopes                 scopeNames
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
		reads:  connect(resolved, "_query_only=1", 2*runtime.GOMAXPROCS(0)),
		writes: connect(resolved, "_txlock=immediate", 1),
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

// driver limits the size of a WAL that is being reused, for which the DSN has no option.
const driver = "sqlite3-tidemark"

func init() {
	sql.Register(driver, &sqlite3.SQLiteDriver{ConnectHook: func(conn *sqlite3.SQLiteConn) error {
		_, err := conn.Exec("PRAGMA journal_size_limit = 67108864; PRAGMA fullfsync = ON", nil)
		return err
	}})
}

func connect(path, options string, connections int) *sql.DB {
	// The driver's default, NORMAL, can lose acknowledged commits at a power cut. EXTRA is FULL, and also covers a rollback journal.
	const common = "mode=rw&_synchronous=EXTRA&_busy_timeout=60000&_mutex=no&_stmt_cache_size=32&"
	db, _ := sql.Open(driver, "file:"+url.PathEscape(path)+"?"+common+options) // fails only for an unknown driver
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	return db
}

func (s *Store) checkFormat() error {
	var application, version int
	var journal string
	err := s.reads.QueryRow("SELECT * FROM pragma_application_id, pragma_user_version, pragma_journal_mode").Scan(&application, &version, &journal)
	s.lacksWAL.Store(journal != "wal")
	s.olderFormat.Store(version < FormatVersion)
	switch {
	case hasCode(err, sqlite3.ErrNotADB) || err == nil && application != applicationID:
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

func hasCode(err error, code sqlite3.ErrNo) bool {
	var failure sqlite3.Error
	return errors.As(err, &failure) && failure.Code == code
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

// querier is a connection pool or a transaction.
type querier interface {
	Query(query string, args ...any) (*sql.Rows, error)
	QueryRow(query string, args ...any) *sql.Row
}

// queryAll reads every row of a query, through the fields that columns picks.
func queryAll[Row any](db querier, columns func(*Row) []any, query string, args ...any) ([]Row, error) {
	rows, err := db.Query(query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all []Row
	for rows.Next() {
		var row Row
		if err := rows.Scan(columns(&row)...); err != nil {
			return nil, err
		}
		all = append(all, row)
	}
	return all, rows.Err()
}

// blob takes a column without the copy that database/sql makes of a []byte: the driver has already made one.
type blob []byte

// Scan implements sql.Scanner.
func (b *blob) Scan(value any) error {
	var isBlob bool
	if *b, isBlob = value.([]byte); !isBlob && value != nil {
		return fmt.Errorf("a %T is not a blob", value)
	}
	return nil
}
