//go:build e2e

// Package e2e tests the built binary against outside programs. Run it with "make e2e", which installs them.
package e2e

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"tidemark/internal/simulate"
	"tidemark/test/harness"
	"tidemark/test/isolate"
)

var (
	must = harness.Must
	root = func() string {
		dir, _ := filepath.Abs("..")
		return dir
	}()
	binary = filepath.Join(root, "bin", "tidemark")
	tools  = filepath.Join(root, ".tools")
	conda  = filepath.Join(tools, "conda", "bin")
)

func TestMain(m *testing.M) {
	isolate.Environment()
	m.Run()
}

// output runs a command in dir, and returns what it prints.
func output(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	cmd.Stderr = &stderr
	cmd.Env = append(os.Environ(), "PATH="+strings.Join([]string{filepath.Dir(binary), conda, os.Getenv("PATH")}, ":"),
		"JAVA_HOME="+filepath.Join(tools, "conda", "lib", "jvm"))
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}

func tidemark(t *testing.T, dir string, args ...string) string {
	t.Helper()
	return output(t, dir, binary, args...)
}

func python(t *testing.T, dir, script string, args ...string) string {
	t.Helper()
	return output(t, dir, filepath.Join(conda, "python"), append([]string{filepath.Join(root, "e2e", script)}, args...)...)
}

func fleetLines(seed uint64, events, pools int) []simulate.Line {
	from := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	fleet := simulate.Fleet{Seed: seed, Events: events, Pools: pools, Start: from, Span: 80 * 24 * time.Hour}
	return simulate.Lines(fleet.Resizes(), seed)
}

func textOf(t *testing.T, lines []simulate.Line) []byte {
	var text bytes.Buffer
	must(t, simulate.WriteLines(&text, lines))
	return text.Bytes()
}

// loaded returns a folder whose default store holds the lines.
func loaded(t *testing.T, lines []simulate.Line) string {
	dir := t.TempDir()
	write(t, dir, "log.jsonl", textOf(t, lines))
	tidemark(t, dir, "ingest", "log.jsonl")
	return dir
}

func command(dir string, args ...string) *exec.Cmd {
	cmd := exec.Command(binary, args...)
	cmd.Dir = dir
	return cmd
}

// attempt runs a command in dir, and returns all that it prints and its exit status.
func attempt(t *testing.T, dir, program string, args ...string) (said string, status int) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return string(out), cmd.ProcessState.ExitCode()
}

// ask returns the rows of a table of the store in dir.
func ask(t *testing.T, dir string, args ...string) []harness.Row {
	return harness.ParseCSV(t, tidemark(t, dir, append(args, "--format", "csv")...))
}

// columns returns some columns of a table of the store in dir.
func columns(t *testing.T, dir, table string, names ...string) (lines []string) {
	for _, row := range ask(t, dir, table) {
		lines = append(lines, row.Pick(names...))
	}
	return lines
}

func sqlite(t *testing.T, dir, script string) string {
	return output(t, dir, filepath.Join(conda, "python"), "-c", "import sqlite3\ndb = sqlite3.connect('tidemark.db', timeout=30)\n"+script)
}

// write makes a file in dir, and any folder that its name has.
func write[Text string | []byte](t *testing.T, dir, name string, text Text) {
	t.Helper()
	path := filepath.Join(dir, name)
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(text), 0o600))
}

// expectInNoFile fails if one of the files of the store in dir has a text.
func expectInNoFile(t *testing.T, dir, text string) {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, "tidemark.db*"))
	must(t, err)
	for _, path := range paths {
		content, err := os.ReadFile(path)
		must(t, err)
		if bytes.Contains(content, []byte(text)) {
			t.Errorf("%s has %q", path, text)
		}
	}
}
