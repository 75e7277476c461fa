package eventstore

import (
	"bytes"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"tidemark/eventstore/event"
	"tidemark/eventstore/internal/index"
	"tidemark/eventstore/internal/sqlite"
)

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func openAt(tb testing.TB, path string) *Store {
	tb.Helper()
	s, err := OpenOrCreate(path)
	must(tb, err)
	tb.Cleanup(func() { _ = s.Close() })
	return s
}

func newStore(tb testing.TB) *Store { return openAt(tb, filepath.Join(tb.TempDir(), "a store?#%.db")) }

// batchOf has one event of pool for each of the seconds.
func batchOf(pool string, seconds ...int) *Batch {
	b := NewBatch("test")
	for _, second := range seconds {
		e := event.Event{Kind: event.ResizeStart, At: event.Time(second) * event.Time(event.Second)}
		b.Add(&event.Subject{System: event.Batch, Pool: pool}, &e, fmt.Appendf(nil, "%s at %d", pool, second), int64(second))
	}
	return b
}

func tryAppend(s *Store, b *Batch) (Stored, error) {
	receipt := s.Append(&ImportWriter{Origin: "test"}, b)
	s.Flush()
	return receipt.Wait()
}

func appendTo(tb testing.TB, s *Store, pool string, seconds ...int) Stored {
	tb.Helper()
	stored, err := tryAppend(s, batchOf(pool, seconds...))
	must(tb, err)
	return stored
}

func present(tb testing.TB, s *Store) *View {
	tb.Helper()
	v, err := s.Present(nil)
	must(tb, err)
	return v
}

// secondsOf returns the times of a pool's standing events, by position.
func secondsOf(tb testing.TB, v *View, pool string) (seconds []int) {
	tb.Helper()
	streams, err := v.Streams(ShardOf(pool))
	must(tb, err)
	for _, stream := range streams {
		events, err := stream.AppendEvents(nil, 0, event.Forever, nil)
		must(tb, err)
		for _, e := range events {
			if stream.Pool == pool {
				seconds = append(seconds, int(e.At/event.Time(event.Second)))
			}
		}
	}
	return seconds
}

func expectSeconds(tb testing.TB, v *View, want ...int) {
	tb.Helper()
	if got := secondsOf(tb, v, "web"); !slices.Equal(got, want) {
		tb.Fatalf("the pool has %v, want %v", got, want)
	}
}

// tamper runs SQL on a closed store, as someone who has the file could.
func tamper(tb testing.TB, path, statements string) {
	tb.Helper()
	db := sqlite.Connect(path, "", 1)
	_, err := db.Exec("DROP TRIGGER IF EXISTS log_no_update; DROP TRIGGER IF EXISTS log_no_delete; " + statements)
	must(tb, errors.Join(err, db.Close()))
}

func TestSQLiteRefusesToChangeTheLog(t *testing.T) {
	s := newStore(t)
	appendTo(t, s, "web", 1)
	for _, statement := range []string{
		"UPDATE log SET source = 'x'", "DELETE FROM log", "INSERT OR REPLACE INTO log SELECT * FROM log WHERE seq = 2",
	} {
		if _, err := s.writes.Exec(statement); err == nil || !strings.Contains(err.Error(), "append-only") {
			t.Errorf("%s gives %v", statement, err)
		}
	}
}

func TestCommitsAreSynced(t *testing.T) {
	const extra = 3 // SQLite's number for the level EXTRA
	var level int
	must(t, newStore(t).writes.QueryRow("PRAGMA synchronous").Scan(&level))
	if level != extra {
		t.Errorf("synchronous is %d", level)
	}
}

func TestOpenCreatesNothingAndCreateIsPrivate(t *testing.T) {
	dir := t.TempDir()
	if _, err := Open(filepath.Join(dir, "x.db")); !errors.Is(err, ErrNoStore) {
		t.Errorf("got %v", err)
	}
	files, err := os.ReadDir(dir)
	must(t, err)
	if len(files) > 0 {
		t.Errorf("Open made %v", files)
	}
	appendTo(t, openAt(t, filepath.Join(dir, "x.db")), "web", 1)
	files, err = os.ReadDir(dir)
	must(t, err)
	for _, file := range files {
		info, err := file.Info()
		must(t, err)
		if info.Mode().Perm() != 0o600 {
			t.Errorf("%s has mode %v", file.Name(), info.Mode())
		}
	}
}

func TestOtherFilesAreRefusedUntouched(t *testing.T) {
	newer := newStore(t)
	must(t, newer.Close())
	tamper(t, newer.path, fmt.Sprint("PRAGMA user_version = ", FormatVersion+1))

	foreign, text := filepath.Join(t.TempDir(), "foreign.db"), filepath.Join(t.TempDir(), "notes.txt")
	db, err := sql.Open("sqlite3", foreign)
	must(t, err)
	_, err = db.Exec("CREATE TABLE log (line TEXT)")
	must(t, errors.Join(err, db.Close(), os.WriteFile(text, []byte("some notes\n"), 0o600)))

	for path, want := range map[string]error{newer.path: ErrNewer, foreign: ErrNotAStore, text: ErrNotAStore} {
		before, err := os.ReadFile(path)
		must(t, err)
		if _, err := OpenOrCreate(path); !errors.Is(err, want) {
			t.Errorf("%s gives %v, want %v", path, err, want)
		}
		after, err := os.ReadFile(path)
		must(t, err)
		if !bytes.Equal(before, after) {
			t.Errorf("%s was changed", path)
		}
	}
}

func TestAViewDoesNotSeeLaterWrites(t *testing.T) {
	s := newStore(t)
	appendTo(t, s, "web", 1, 2)
	old := present(t, s)
	var want []int
	for second := 1; second < 600; second++ { // enough to fill the open segment
		appendTo(t, s, "web", second)
		want = append(want, second)
	}
	expectSeconds(t, old, 1, 2)
	expectSeconds(t, present(t, s), want...)

	var segments int
	must(t, s.reads.QueryRow("SELECT count(*) FROM segments").Scan(&segments))
	must(t, index.Check(s.reads))
	if segments > 4 {
		t.Errorf("the pool and its account have %d segments", segments)
	}
}

func TestWritersInSeveralProcessesStoreEachEventOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "shared.db")
	const events = 60
	var writers sync.WaitGroup
	for seed := range uint64(3) {
		writers.Go(func() {
			s := openAt(t, path) // a Store of its own is as good as another process
			for _, i := range rand.New(rand.NewPCG(seed, 0)).Perm(events) {
				if _, err := tryAppend(s, batchOf("web", i+1)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	v := present(t, openAt(t, path))
	got := slices.Compact(slices.Sorted(slices.Values(secondsOf(t, v, "web"))))
	if len(got) != events || v.Position() != events {
		t.Errorf("%d distinct events at %d positions, want %d", len(got), v.Position(), events)
	}
}

func TestBrokenProjectionsAreRebuiltByThemselves(t *testing.T) {
	for _, statements := range []string{
		"UPDATE projection SET version = version + 1",
		"DROP TABLE segments",
		"DROP TABLE projection",
		"DROP TABLE shards",
		"DELETE FROM projection",
		"DELETE FROM shards WHERE shard < 2048",
		"UPDATE shards SET directory = 'junk'",
		"UPDATE shards SET directory = x'00' WHERE shard >= 2048",
		"UPDATE shards SET tally = tally + 1",
		"DELETE FROM segments WHERE shard < 2048",
		"DELETE FROM segments WHERE shard >= 2048",
		"UPDATE segments SET newest = 0",
		"UPDATE segments SET body = zeroblob(length(body))",
		"UPDATE segments SET sum = 'junk'",
	} {
		for _, first := range []string{"read", "repeat", "append"} {
			t.Run(statements+"/"+first, func(t *testing.T) {
				s := newStore(t)
				appendTo(t, s, "web", 1, 2)
				appendTo(t, s, "web", 3)
				must(t, s.Close())
				tamper(t, s.path, statements)
				s = openAt(t, s.path)
				want := []int{1, 2, 3}
				switch first {
				case "repeat":
					if appendTo(t, s, "web", 2).Duplicates != 1 {
						t.Error("a repeated event was stored")
					}
				case "append":
					appendTo(t, s, "web", 4)
					want = append(want, 4)
				}
				expectSeconds(t, present(t, s), want...)
				contacts, err := onlyAccount(t, present(t, s)).AppendContacts(nil, 0, event.Forever)
				if err != nil || len(contacts) != len(want) {
					t.Errorf("the account has the contacts %v: %v", contacts, err)
				}
			})
		}
	}
}

func TestRepeatsAreFoundHoweverFarBackAndWhateverWasForgotten(t *testing.T) {
	s := newStore(t)
	random := rand.New(rand.NewPCG(5, 6))
	stored := map[string]bool{}
	for step := range 300 {
		pool := fmt.Sprint("pool", random.IntN(3))
		// Mostly near the present, now and then years back. Four steps share a time.
		reach := step >> random.IntN(9)
		stepsBack := random.IntN(1 + reach)
		second := 1 + (step-stepsBack)/4*1_000_000
		id := fmt.Sprint(pool, second)
		if got := appendTo(t, s, pool, second); (got.Duplicates == 1) != stored[id] {
			t.Fatalf("step %d: %s gives %+v", step, id, got)
		}
		stored[id] = true
		must(t, s.exclusively(t.Context(), func() error { // the appender is idle while this has the lock
			if random.IntN(5) == 0 {
				s.appender.admitted = nil
			}
			return nil
		}))
	}
}

func TestAStreamHasItsEventsWhateverIsHeldForOthers(t *testing.T) {
	const accounts = 6
	s, random := newStore(t), rand.New(rand.NewPCG(9, 10))
	accountOf := func(n int) string { return [accounts]string{"", "1", "1.0", "a\x00b", "\xff", "2026-01-01"}[n] }
	for commit := range 3 {
		b := NewBatch("test")
		for account := range accounts { // one name, and so one shard
			e := event.Event{Kind: event.ResizeStart, At: event.Time(1+commit*accounts+account) * event.Time(event.Second)}
			b.Add(&event.Subject{System: event.Batch, Account: accountOf(account), Pool: "web"}, &e, nil, 1)
		}
		_, err := tryAppend(s, b)
		must(t, err)
	}
	streams, err := present(t, s).Streams(ShardOf("web"))
	must(t, err)
	for range 200 {
		var soon []*Stream
		for range random.IntN(3 * accounts) {
			soon = append(soon, &streams[random.IntN(accounts)])
		}
		account := random.IntN(accounts)
		events, err := streams[account].AppendEvents(nil, 0, event.Forever, slices.Values(soon))
		must(t, err)
		if len(events) != 3 || streams[account].Account != accountOf(account) || events[2].Position != int64(1+2*accounts+account) {
			t.Fatalf("account %d has %+v", account, events)
		}
	}
}
