package eventstore

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"tidemark/eventstore/event"
)

func TestAWaiterNamesTheHolderAndGivesUpAtItsLimit(t *testing.T) {
	holder := newStore(t)
	holder.SetPatience(Patience{Command: "tidemark ingest"})
	waiter := openAt(t, holder.path)
	waiter.SetPatience(Patience{Limit: 20 * time.Millisecond})
	before := event.Now() - 1
	must(t, holder.exclusively(t.Context(), func() error {
		_, appendErr := tryAppend(waiter, batchOf("web", 1))
		_, askErr := present(t, waiter).AtTime(event.Now())
		for _, err := range []error{appendErr, askErr, waiter.Rebuild(t.Context())} {
			busy, isBusy := errors.AsType[*BusyError](err)
			if !isBusy || busy.PID != os.Getpid() || busy.Command != "tidemark ingest" {
				t.Errorf("got %v", err)
			}
		}
		_, err := present(t, waiter).AtTime(before) // nothing of this turn can be that early
		return err
	}))
	appendTo(t, waiter, "web", 1)
}

func TestAViewAtATimeHasTheRowsThatWereOnlyStampedByThen(t *testing.T) {
	writer := newStore(t)
	for i, reader := range []*Store{writer, openAt(t, writer.path)} {
		// Without a flush, the commit lingers for more batches.
		receipt := writer.Append(&ImportWriter{Origin: "test"}, batchOf("web", i+1))
		answers := map[event.Time]int64{}
		for len(answers) == 0 || present(t, reader).Position() == int64(i) {
			now := event.Now()
			view, err := present(t, reader).AtTime(now)
			must(t, err)
			answers[now] = view.Position()
		}
		_, err := receipt.Wait()
		must(t, err)
		for at, first := range answers {
			view, err := present(t, reader).AtTime(at)
			must(t, err)
			if view.Position() != first {
				t.Fatalf("%s gave position %d, and now gives %d", at, first, view.Position())
			}
		}
	}
}

func TestALockFileThatIsRemovedFailsOnlyTheTurnThatHeldIt(t *testing.T) {
	s := newStore(t)
	busy, err := s.writes.Begin() // which holds the commit back
	must(t, err)
	receipt := s.Append(&ImportWriter{Origin: "test"}, batchOf("web", 1))
	s.Flush()
	for s.lock.holder().PID == 0 {
		time.Sleep(time.Millisecond)
	}
	must(t, errors.Join(os.Remove(s.lock.path), busy.Rollback()))
	if _, err := receipt.Wait(); err == nil || !strings.Contains(err.Error(), "-lock was removed") {
		t.Errorf("got %v", err)
	}
	appendTo(t, s, "web", 2)
	expectSeconds(t, present(t, s), 2)
}

func TestAStoreIsCreatedWhereALinkLeads(t *testing.T) {
	dir := t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	must(t, os.MkdirAll(in("disk/deep"), 0o700))
	links := map[string]string{
		"relative": "disk/a.db", "absolute": in("disk/b.db"), "chain": "disk/next", "disk/next": "c.db",
		"folder": "disk/deep", "upward": "folder/../d.db", "nowhere": "unmounted/e.db", "loop": "loop",
	}
	for link, target := range links {
		must(t, os.Symlink(target, in(link)))
	}
	for link, file := range map[string]string{"relative": "a.db", "absolute": "b.db", "chain": "c.db", "upward": "d.db"} {
		appendTo(t, openAt(t, in(link)), "web", 1)
		expectSeconds(t, present(t, openAt(t, in("disk/"+file))), 1)
	}
	for _, link := range []string{"nowhere", "loop"} {
		if _, err := OpenOrCreate(in(link)); err == nil {
			t.Errorf("%s gives a store", link)
		}
	}
	for link := range links {
		_, err := os.Readlink(in(link))
		must(t, err)
	}
}
