//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"tidemark/test/harness"
)

// bootWine makes a Windows of its own for the test, which ends with it.
func bootWine(t *testing.T) {
	prefix := t.TempDir()
	t.Setenv("WINEPREFIX", prefix)
	t.Setenv("WINEDEBUG", "-all")
	t.Setenv("WINEDLLOVERRIDES", "mscoree,mshtml,winemenubuilder.exe=") // or Wine offers to download Mono and Gecko
	t.Setenv("DISPLAY", "")
	t.Setenv("LC_ALL", "C.UTF-8")
	t.Cleanup(func() {
		_ = exec.Command("wineserver", "--kill").Run() // it may have ended
		_ = exec.Command("wineserver", "--wait").Run()
	})
	// Wine's background processes inherit the output of the command that starts them, so that must not be a pipe.
	must(t, exec.Command("wineserver", "--persistent").Run())
	must(t, exec.Command("wine", "wineboot", "--init").Run())
	library := filepath.Join(prefix, "drive_c", "windows", "system32", "bcryptprimitives.dll")
	output(t, root, "x86_64-w64-mingw32-gcc", "-shared", "-o", library, "e2e/testdata/bcryptprimitives.c", "-ladvapi32")
}

// useUnderWine runs the Windows binary, and has the native one check what it wrote.
func useUnderWine(t *testing.T, program string) {
	bootWine(t)
	dir := filepath.Join(t.TempDir(), "größe #1 100%")
	expect := func(want, command string) {
		t.Helper()
		said, status := attempt(t, dir, "wine", append([]string{program}, strings.Fields(command)...)...)
		if status != 0 || !strings.Contains(said, want) {
			t.Fatalf("%s: status %d, and no %q in:\n%s", command, status, want, said)
		}
	}

	write(t, dir, "logs/fleet.jsonl", textOf(t, fleetLines(1, 20_000, 5)))
	write(t, dir, "logs/sub/one.json", resizeOf("one"))
	expect(release(t), "version")
	expect("Try next", "demo")
	expect("events accepted", `ingest .\logs --timezone Europe/Berlin`)
	expect("2 files", `ingest .\logs --timezone Europe/Berlin`)
	expect("", "verify")
	expect("verified the copy", `backup .\copy.db`)
	expect("", "export lake")

	write(t, dir, "logs/sub/one.json", resizeOf("two"))
	expect("1 event accepted", `ingest .\logs --timezone Europe/Berlin`)
	expect("", "export lake")
	write(t, dir, "resizes.csv", "to be replaced")
	expect("", "resizes -o resizes.csv")
	saved, err := os.ReadFile(filepath.Join(dir, "resizes.csv"))
	must(t, err)
	if string(saved) != tidemark(t, dir, "resizes", "--format", "csv") {
		t.Error("the resizes differ from the native binary's")
	}
	tidemark(t, dir, "--db", "copy.db", "verify")
	exported := output(t, dir, filepath.Join(conda, "duckdb"), "-csv", "-noheader", "-c", "SELECT count(*) FROM 'lake/events/*/*.parquet'")
	harness.Same(t, "exported events", strings.Fields(exported), []string{fmt.Sprint(len(ask(t, dir, "events")))})

	write(t, dir, "watched/log.json", resizeOf("watched"))
	cmd := exec.Command("wine", program, "serve", "--listen", "127.0.0.1:0", "--watch", "watched")
	cmd.Dir = dir
	server := start(t, cmd, true)
	await := func(pool string) {
		harness.Eventually(t, "the pool "+pool, func() bool { return strings.Contains(server.get(t, "/api/v1/pools"), `"`+pool+`"`) })
	}
	await("watched")
	must(t, os.Rename(filepath.Join(dir, "watched", "log.json"), filepath.Join(dir, "watched", "log.json.1")))
	write(t, dir, "watched/log.json", resizeOf("rotated"))
	await("rotated")
	write(t, dir, "beside.json", resizeOf("beside"))
	expect("1 event accepted", "ingest beside.json")
	await("beside")
	server.stop(syscall.SIGINT) // Wine makes it a Ctrl+C
	if !cmd.ProcessState.Success() {
		t.Errorf("the server ended with %v:\n%s", cmd.ProcessState, server.output())
	}
	tidemark(t, dir, "verify")
}
