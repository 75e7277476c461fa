//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"tidemark/test/harness"
)

func resizeOf(pool string) string {
	return `{"id":"` + pool + `","currentDedicatedNodes":1,"targetDedicatedNodes":1,` +
		`"startTime":"2026-03-01T03:00:00Z","endTime":"2026-03-01T03:01:00Z","resultCode":"Success"}` + "\n"
}

// withResizes returns a folder with a file POOL.json for each pool. Its store holds the first.
func withResizes(t *testing.T, pools ...string) string {
	dir := t.TempDir()
	for _, pool := range pools {
		must(t, os.WriteFile(filepath.Join(dir, pool+".json"), []byte(resizeOf(pool)), 0o644))
	}
	tidemark(t, dir, "ingest", pools[0]+".json")
	return dir
}

func expectPools(t *testing.T, dir, store string, want ...string) {
	t.Helper()
	tidemark(t, dir, "--db", store, "verify")
	var got []string
	for _, row := range ask(t, dir, "--db", store, "pools") {
		got = append(got, row["pool"])
	}
	harness.Same(t, "the pools of "+store, got, want)
}

// expectUnavailable sends a request, which is a POST if it has a body.
func expectUnavailable(t *testing.T, url, body, want string) {
	t.Helper()
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	must(t, err)
	reply, err := http.DefaultClient.Do(request)
	must(t, err)
	text, err := io.ReadAll(reply.Body)
	must(t, errors.Join(err, reply.Body.Close()))
	if reply.StatusCode != http.StatusServiceUnavailable || !strings.Contains(string(text), want) {
		t.Errorf("%s %s gives %d %s, want 503 with %q", method, url, reply.StatusCode, text, want)
	}
}

func TestFilesChangedUnderAServerLoseNothingAcknowledged(t *testing.T) {
	both := []string{"first", "posted"}
	for _, test := range []struct {
		change string
		// cronLoads says that a load beside the server succeeds, since it has files of its own.
		cronLoads bool
		// stores has the pools that each store must hold in the end.
		stores map[string][]string
	}{
		{"rm tidemark.db-shm", false, map[string][]string{"tidemark.db": both}},
		{"rm tidemark.db-wal", false, map[string][]string{"tidemark.db": both}},
		{"rm tidemark.db-*", false, map[string][]string{"tidemark.db": both}},
		{"cp tidemark.db-shm x && mv x tidemark.db-shm", false, map[string][]string{"tidemark.db": both}},
		{"rm tidemark.db", true, map[string][]string{"tidemark.db": {"cron"}}},
		{"rm tidemark.db*", true, map[string][]string{"tidemark.db": {"cron"}}},
		{"mv tidemark.db moved.db", true, map[string][]string{"tidemark.db": {"cron"}, "moved.db": both}},
		{"mkdir old && mv tidemark.db* old", true, map[string][]string{"tidemark.db": {"cron"}, "old/tidemark.db": both}},
		{"mv backup.db tidemark.db", false, map[string][]string{"tidemark.db": {"first"}}},
		{"cp backup.db tidemark.db", false, nil},
	} {
		t.Run(test.change, func(t *testing.T) {
			t.Parallel()
			dir := withResizes(t, "first", "cron")
			tidemark(t, dir, "backup", "backup.db")
			server := serve(t, dir)
			if !server.post([]byte(resizeOf("posted"))) {
				t.Fatal("the first post failed")
			}
			output(t, dir, "sh", "-c", test.change)
			said, status := attempt(t, dir, binary, "ingest", "cron.json")
			if (status == 0) != test.cronLoads || status != 0 && !strings.Contains(said, "Stop") {
				t.Errorf("a load beside the server gives status %d: %s", status, said)
			}
			expectUnavailable(t, server.address+"/api/v1/events", resizeOf("late"), "Stop all that uses the store")
			expectUnavailable(t, server.address+"/api/v1/pools", "", "Stop all that uses the store")
			expectUnavailable(t, server.address+"/healthz", "", "files were changed")
			harness.Eventually(t, "advice in the log", func() bool { return strings.Contains(server.output(), "Stop all") })
			server.stop(syscall.SIGTERM)
			for store, pools := range test.stores {
				expectPools(t, dir, store, pools...)
			}
			if test.stores == nil {
				output(t, dir, "cmp", "backup.db", "tidemark.db")
			}
		})
	}
}

func TestASuspendedWriterIsNamedAndAServerGivesUp(t *testing.T) {
	t.Parallel()
	dir := withResizes(t, "first", "cron")
	server := serve(t, dir)
	write(t, dir, "log.jsonl", textOf(t, fleetLines(1, 100_000, 5)))
	load := start(t, command(dir, "ingest", "log.jsonl"), false)
	harness.Eventually(t, "the load's turn", func() bool {
		holder, _ := os.ReadFile(filepath.Join(dir, "tidemark.db-lock"))
		return strings.Contains(string(holder), "ingest")
	})
	must(t, load.cmd.Process.Signal(syscall.SIGSTOP))
	name := fmt.Sprintf("process %d (tidemark ingest)", load.cmd.Process.Pid)

	cron := start(t, command(dir, "ingest", "cron.json"), false)
	for range 5 { // only the first waits
		expectUnavailable(t, server.address+"/api/v1/events", resizeOf("posted"), name)
	}
	server.get(t, "/api/v1/pools")
	for _, waiter := range []*process{cron, server} {
		if strings.Count(waiter.output(), "waiting: "+name) != 1 {
			t.Errorf("%s says: %s", waiter.cmd, waiter.output())
		}
	}
	must(t, load.cmd.Process.Signal(syscall.SIGCONT))
	<-cron.ended
	if !cron.cmd.ProcessState.Success() || !server.post([]byte(resizeOf("posted"))) {
		t.Errorf("the writers do not go on: %s", cron.output())
	}
}

// unprivileged is a folder that belongs to a user whom permissions bind, with a copy of the binary that this user can reach.
type unprivileged struct {
	*testing.T
	dir string
}

func newUnprivileged(t *testing.T) unprivileged {
	u := unprivileged{t, withResizes(t, "first", "second", "third")}
	must(t, os.Chmod(filepath.Dir(u.dir), 0o755))
	output(t, u.dir, "cp", binary, filepath.Join(root, "testdata", "stores", "format-1.db"), ".")
	t.Cleanup(func() { _ = exec.Command("chmod", "-R", "u+w", u.dir).Run() })
	return u
}

// shell runs a script that must succeed, and returns all that it prints.
func (u unprivileged) shell(script string) string {
	u.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = u.dir
	cmd.Env = []string{"PATH=" + u.dir + ":/usr/bin:/bin", "TMPDIR=" + filepath.Join(u.dir, "tmp")}
	if os.Getuid() == 0 {
		const nobody = 65534
		output(u.T, u.dir, "chown", "-R", fmt.Sprint(nobody), ".")
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	said, err := cmd.CombinedOutput()
	if err != nil {
		u.Fatalf("%s: %v\n%s", script, err, said)
	}
	return string(said)
}

func TestAReadOnlyStoreIsVerifiedAskedAndRestoredAndLeftAsItWas(t *testing.T) {
	for kind, fill := range map[string]string{
		"a backup":            "tidemark ingest second.json; tidemark backup safe/s.db",
		"a closed store":      "tidemark ingest second.json; cp tidemark.db safe/s.db",
		"a store of format 1": "cp format-1.db safe/s.db",
		"a snapshot":          "for end in '' -wal -shm; do cp tidemark.db$end safe/s.db$end; done",
		"a snapshot, no -shm": "for end in '' -wal; do cp tidemark.db$end safe/s.db$end; done",
	} {
		for _, protect := range []string{"chmod a-w safe/*", "chmod a-w safe", "chmod -R a-w safe"} {
			t.Run(kind+"/"+protect, func(t *testing.T) {
				t.Parallel()
				u := newUnprivileged(t)
				if strings.HasPrefix(kind, "a snapshot") {
					server := serve(t, u.dir)
					if !server.post([]byte(resizeOf("second"))) {
						t.Fatal("the post failed")
					}
					server.stop(syscall.SIGKILL)
				}
				u.shell("mkdir safe tmp; " + fill + "; cp -R safe writable; " + protect)
				const ask, list = " resizes --format csv", "cksum safe/*; ls -A safe tmp"
				want := u.shell("tidemark --db writable/s.db" + ask)
				before := u.shell(list)

				u.shell("export TIDEMARK_DB=safe/s.db; tidemark verify; tidemark checkpoint; tidemark backup restored.db")
				got := []string{u.shell("tidemark --db safe/s.db" + ask), u.shell("tidemark --db restored.db" + ask)}
				harness.Same(t, "the answers", got, slices.Repeat([]string{want}, 2))
				said := u.shell("! tidemark --db safe/s.db ingest third.json")
				if !strings.Contains(said, "read-only") {
					t.Errorf("a load says: %s", said)
				}
				harness.Same(t, "the files", []string{u.shell(list)}, []string{before})
				u.shell("tidemark --db restored.db ingest third.json; chmod -R u+w safe; tidemark --db safe/s.db ingest third.json")
			})
		}
	}
}
