//go:build e2e

// Package e2e tests the built binary against outside programs. Run it with "make e2e", which installs them.
package e2e

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"tidemark/internal/simulate"
	"tidemark/test/harness"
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

// output runs a command in dir, and returns what it prints.
func output(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	cmd.Stderr = &stderr
	cmd.Env = append(os.Environ(), "PATH="+strings.Join([]string{filepath.Dir(binary), conda, os.Getenv("PATH")}, ":"),
		"JAVA_HOME="+filepath.Join(tools, "conda", "lib", "jvm"), "TIDEMARK_DB=")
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
	must(t, os.WriteFile(filepath.Join(dir, "log.jsonl"), textOf(t, lines), 0o600))
	tidemark(t, dir, "ingest", "log.jsonl")
	return dir
}

// process is a program that runs until it is stopped, or the test ends.
type process struct {
	cmd *exec.Cmd
	// address is the first that it printed.
	address string

	mu      sync.Mutex
	printed strings.Builder
	ended   chan struct{}
}

var printedAddress = regexp.MustCompile(`https?://127\.0\.0\.1:\d+`)

// start runs cmd. If awaitAddress is set, it returns once the program has printed where it listens.
func start(t *testing.T, cmd *exec.Cmd, awaitAddress bool) *process {
	t.Helper()
	reader, writer := io.Pipe()
	cmd.Stdout, cmd.Stderr = writer, writer
	must(t, cmd.Start())
	p := &process{cmd: cmd, ended: make(chan struct{})}
	addresses := make(chan string, 1)
	go func() {
		_ = cmd.Wait() // being killed is how most of them end
		_ = writer.Close()
	}()
	go func() {
		defer close(p.ended)
		for lines := bufio.NewScanner(reader); lines.Scan(); {
			p.mu.Lock()
			p.printed.WriteString(lines.Text() + "\n")
			p.mu.Unlock()
			address := printedAddress.FindString(lines.Text())
			if address != "" && len(addresses) == 0 {
				addresses <- address
			}
		}
	}()
	t.Cleanup(func() { p.stop(syscall.SIGKILL) })
	if awaitAddress {
		select {
		case p.address = <-addresses:
		case <-p.ended:
			t.Fatalf("%s ended:\n%s", cmd, p.output())
		}
	}
	return p
}

func (p *process) output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.printed.String()
}

func (p *process) stop(signal syscall.Signal) {
	_ = p.cmd.Process.Signal(signal) // it may have ended
	<-p.ended
}

// serve starts a server on the default store of dir.
func serve(t *testing.T, dir string, args ...string) *process {
	t.Helper()
	cmd := exec.Command(binary, append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...)
	cmd.Dir = dir
	return start(t, cmd, true)
}
