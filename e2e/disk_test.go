//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"tidemark/test/harness"
)

// TestEachWriteFailsInTurn runs each command again and again under testdata/failwrite.c, which
// fails the nth write or sync of SQLite, until the command has no nth.
func TestEachWriteFailsInTurn(t *testing.T) {
	shim := filepath.Join(t.TempDir(), "failwrite.so")
	output(t, "", "cc", "-shared", "-fPIC", "-o", shim, "testdata/failwrite.c", "-ldl")
	base := newScene(t, 5, 200)
	for _, work := range works {
		ready := base.prepared(t, work.prepare)
		for _, mode := range []string{"once", "onward"} {
			t.Run(work.args[0]+"/"+mode, func(t *testing.T) {
				t.Parallel()
				for n := 1; ; n++ {
					s := ready.copied(t)
					faulty := []string{"LD_PRELOAD=" + shim, fmt.Sprint("FAIL_AT=", n), "FAIL=" + mode, binary}
					said, status := attempt(t, s.dir, "env", append(faulty, work.args...)...)
					if !strings.Contains(said, "injected") {
						if n == 1 {
							t.Fatal("no write failed")
						}
						return
					}
					if status != 0 && (status != 1 || !strings.Contains(said, "disk")) {
						t.Fatalf("write %d: status %d: %s", n, status, said)
					}
					work.check(s, status == 0)
					if t.Failed() {
						t.Fatalf("after write %d failed: %s", n, said)
					}
				}
			})
		}
	}
}

// A limit on the size of files stands in for a full disk, since it also stops Go's own writes and can be lifted.
func TestWorkGoesOnOnceThereIsRoom(t *testing.T) {
	s := newScene(t, 6, 20_000)
	const room = 200 << 10
	cramped := func(args ...string) {
		said, status := attempt(t, s.dir, "prlimit", append([]string{"--fsize=" + strconv.Itoa(room), binary}, args...)...)
		if status != 1 || !strings.Contains(said, "file too large") {
			t.Errorf("%s: status %d: %s", args, status, said)
		}
	}
	write(t, s.dir, "out.csv", "old")
	cramped("resizes", "-o", "out.csv")
	kept, _ := os.ReadFile(filepath.Join(s.dir, "out.csv"))
	if string(kept) != "old" {
		t.Error("-o left half a file")
	}
	cramped("export", "lake")
	cramped("backup", "copy.db")
	cramped(loadRest...)
	left, _ := filepath.Glob(filepath.Join(s.dir, "*[cC]opy*"))
	if len(left) > 0 {
		t.Errorf("the backup left %s", left)
	}

	// Neither a client nor a live source may be told that something is stored.
	must(t, os.Mkdir(filepath.Join(s.dir, "watched"), 0o700))
	server := serve(t, s.dir, "--watch", "watched", "--interval", "20ms")
	halves := slices.Collect(slices.Chunk(s.rest.lines, len(s.rest.lines)/2+1))
	setRoom := func(bytes uint64) {
		must(t, unix.Prlimit(server.cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil))
	}
	setRoom(room)
	if server.post(textOf(t, halves[0])) {
		t.Error("a post was acknowledged")
	}
	write(t, s.dir, "watched/log.jsonl", textOf(t, halves[1]))
	harness.Eventually(t, "a failing source", func() bool { return server.status(t).Sources[0].Failing })
	setRoom(unix.RLIM_INFINITY)
	if !server.post(textOf(t, halves[0])) {
		t.Error("a post failed with room to spare")
	}
	harness.Eventually(t, "recovery", func() bool { return !server.status(t).Sources[0].Failing })
	s.expect("with room again", s.full)
}
