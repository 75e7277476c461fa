//go:build e2e

package e2e

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"tidemark/ingest/live"
)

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
	return start(t, command(dir, append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...), true)
}

func (p *process) get(t *testing.T, path string) string {
	t.Helper()
	reply, err := http.Get(p.address + path)
	must(t, err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	must(t, err)
	return string(body)
}

type serverStatus struct {
	Position int
	Sources  []live.Status
}

func (p *process) status(t *testing.T) (s serverStatus) {
	must(t, json.Unmarshal([]byte(p.get(t, "/api/v1/status")), &s))
	return s
}

// post reports whether the server acknowledged the text.
func (p *process) post(text []byte) bool { return p.postWith("", text) }

// postWith is post with the options of a load, as a query.
func (p *process) postWith(query string, text []byte) bool {
	reply, err := http.Post(p.address+"/api/v1/events?"+query, "application/x-ndjson", bytes.NewReader(text))
	return err == nil && reply.Body.Close() == nil && reply.StatusCode == http.StatusOK
}
