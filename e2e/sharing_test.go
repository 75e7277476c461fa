//go:build e2e

package e2e

import (
	"io"
	"net/http"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"
)

func TestTwoLoadsAndAServerShareAStore(t *testing.T) {
	s := newScene(t, 3, 40_000)
	server := serve(t, s.dir)
	var all errgroup.Group
	for range 2 {
		all.Go(command(s.dir, loadRest...).Run)
	}
	for part := range slices.Chunk(s.rest.lines, 3000) {
		server.get(t, "/api/v1/state")
		if !server.post(textOf(t, part)) {
			t.Error("a post failed")
		}
	}
	must(t, all.Wait())
	s.expect("together", s.full)
}

// A reader that holds a transaction open keeps SQLite from ever starting the WAL over.
func TestStalledClientsDoNotPinTheWAL(t *testing.T) {
	s := newScene(t, 4, 120_000)
	server := serve(t, s.dir)
	for _, path := range []string{"/api/v1/events?format=csv", "/api/v1/sizes?step=1m&format=csv", "/api/v1/events/stream?after=0"} {
		reply, err := http.Get(server.address + path)
		must(t, err)
		defer reply.Body.Close()
		_, err = reply.Body.Read(make([]byte, 1))
		must(t, err)
	}
	halfSent, unsent := io.Pipe()
	defer unsent.CloseWithError(io.ErrUnexpectedEOF)
	go func() {
		reply, err := http.Post(server.address+"/api/v1/events", "", halfSent)
		if err == nil {
			reply.Body.Close()
		}
	}()
	_, err := unsent.Write(textOf(t, s.rest.lines[:2])[:700])
	must(t, err)

	tidemark(t, s.dir, loadRest...)
	sqlite(t, s.dir, `busy, _, _ = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
assert not busy, "a reader pins the WAL"`)
	s.expect("beside stalled clients", s.full)
}
