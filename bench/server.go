package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"time"
)

// server is a running "tidemark serve".
type server struct {
	cmd    *exec.Cmd
	url    string
	client *http.Client
}

// serve returns once the server has given a first answer.
func (b *bench) serve(store string, args ...string) *server {
	s := &server{
		cmd:    b.command(store, append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...),
		client: &http.Client{Transport: &http.Transport{DisableCompression: true, MaxIdleConnsPerHost: clients}},
	}
	said := bufio.NewReader(must(s.cmd.StderrPipe()))
	check(s.cmd.Start())
	words := strings.Fields(must(said.ReadString('\n')))
	go io.Copy(os.Stderr, said) //nolint:errcheck // it ends with the server
	s.url = words[len(words)-1]
	s.ask("state")
	return s
}

// stop returns the server's peak memory.
func (s *server) stop() int64 {
	s.client.CloseIdleConnections()
	check(s.cmd.Process.Signal(os.Interrupt))
	check(s.cmd.Wait())
	return peakMemory(s.cmd)
}

// do times a request, until the last byte of its reply.
func (s *server) do(method, path, body string, into io.Writer) cost {
	return s.read(method, path, body, func(reply io.Reader) { must(io.Copy(into, reply)) })
}

// read is do for a function that takes the reply.
func (s *server) read(method, path, body string, take func(io.Reader)) cost {
	start := time.Now()
	reply, err := s.client.Do(must(http.NewRequest(method, s.url+path, strings.NewReader(body))))
	check(err)
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		check(fmt.Errorf("%s: %s", path, must(io.ReadAll(reply.Body))))
	}
	take(reply.Body)
	return cost{time: time.Since(start)}
}

// ask gets a table as Arrow. The question is spelled as on the command line.
func (s *server) ask(words ...string) cost {
	return s.do(http.MethodGet, pathOf(words), "", io.Discard)
}

func pathOf(words []string) string {
	params := url.Values{"format": {"arrow"}}
	for i := 1; i < len(words); i += 2 {
		params.Set(strings.ReplaceAll(strings.TrimPrefix(words[i], "--"), "-", "_"), words[i+1])
	}
	return "/api/v1/" + words[0] + "?" + params.Encode()
}

func (s *server) post(body string) cost {
	return s.do(http.MethodPost, "/api/v1/events", body, io.Discard)
}

type serverStatus struct {
	Position int       `json:"position"`
	NewestAt time.Time `json:"newest_at"`
}

func (s *server) status() serverStatus {
	var text strings.Builder
	s.do(http.MethodGet, "/api/v1/status", "", &text)
	var status serverStatus
	check(json.Unmarshal([]byte(text.String()), &status))
	return status
}

// await returns once the log has reached a position.
func (s *server) await(position int) {
	for s.status().Position < position {
		time.Sleep(2 * time.Millisecond)
	}
}

// processorTime is what the server has used so far, by its own metrics.
func (s *server) processorTime() time.Duration {
	var metrics strings.Builder
	s.do(http.MethodGet, "/metrics", "", &metrics)
	_, rest, _ := strings.Cut(metrics.String(), "\nprocess_cpu_seconds_total ")
	var seconds float64
	must(fmt.Sscan(rest, &seconds))
	return time.Duration(seconds * float64(time.Second))
}
