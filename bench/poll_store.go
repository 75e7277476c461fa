package main

import (
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"tidemark/internal/simulate"
)

// pollStore is a store of one history. Its methods each time one piece of work.
// A write is timed up to the answer after it, so that work which a store puts off is counted too.
type pollStore struct {
	history
	bench *bench
	path  string
	// server is set between serve and stop.
	server *server
	// busiest is set by the first call of busiestPool.
	busiest string
	// lateImports has the imports of the late events that are not retracted yet.
	lateImports []int
	// oldPollsRetracted counts the calls of retractOldPoll.
	oldPollsRetracted int
}

func (b *bench) pollStore(name string, h history) *pollStore {
	return &pollStore{history: h, bench: b, path: b.path(name + ".db")}
}

func (s *pollStore) command(args ...string) *exec.Cmd { return s.bench.command(s.path, args...) }

func (s *pollStore) ingest(path string) cost {
	return run(s.command("ingest", path, "--at", "name", "--account", s.bench.account))
}

// loadFolder makes the store anew, with one import.
func (s *pollStore) loadFolder() cost {
	remove(s.path)
	return s.ingest(s.dir).then(s.state())
}

// loadEach makes the store anew, with an import for each poll. They go through a server, since a process for each would take too long.
func (s *pollStore) loadEach() cost {
	remove(s.path)
	s.serve()
	var total cost
	for _, name := range s.polls.names {
		total = total.then(s.post(filepath.Join(s.dir, name)))
	}
	total.memory = s.stop()
	return total.then(s.state())
}

func (s *pollStore) serve() { s.server = s.bench.serve(s.path) }

// stop returns the server's peak memory.
func (s *pollStore) stop() int64 { return s.server.stop() }

func (s *pollStore) post(path string) cost {
	params := url.Values{"name": {filepath.Base(path)}, "at": {"name"}, "account": {s.bench.account}}
	return s.server.do(http.MethodPost, "/api/v1/events?"+params.Encode(), string(must(os.ReadFile(path))), io.Discard)
}

// nextPoll returns the path of the first poll that the store does not have.
func (s *pollStore) nextPoll() string {
	name := s.later.names[0]
	s.later.names = s.later.names[1:]
	return filepath.Join(s.later.dir, name)
}

func (s *pollStore) state() cost { return run(s.command("state")) }

func (s *pollStore) usageByMonth() cost { return run(s.command("usage", "--by", "pool,month")) }

func (s *pollStore) openFindings() cost { return run(s.command("findings", "--status", "open")) }

func (s *pollStore) lastDaysUsage() cost {
	return run(s.command("usage", "--from", spelled(s.last.Add(-day)), "--to", spelled(s.last)))
}

func (s *pollStore) oneMorePoll() cost { return s.ingest(s.nextPoll()).then(s.state()) }

// scrape times /metrics just after a poll, so that nothing computed for the last scrape is still current.
func (s *pollStore) scrape() cost {
	s.post(s.nextPoll())
	return s.server.do(http.MethodGet, "/metrics", "", io.Discard)
}

func (s *pollStore) export() cost { return run(s.command("export", s.lake())) }

func (s *pollStore) lake() string { return strings.TrimSuffix(s.path, ".db") + ".lake" }

func (s *pollStore) laterExport() cost {
	s.ingest(s.nextPoll())
	return s.export()
}

// lateEvent adds the end of a resize, between two of the first polls, to a size that no poll shows.
func (s *pollStore) lateEvent() cost {
	end := s.first.Add(time.Duration(len(s.lateImports))*pollEvery + pollEvery/2)
	size := simulate.Nodes{Dedicated: 999}
	resize := simulate.Resize{Pool: &simulate.Pool{Name: s.busiestPool()}, Start: end.Add(-time.Minute), End: end, Target: size, To: size}

	var reply strings.Builder
	cmd := s.command("ingest", "-", "--account", s.bench.account, "--format", "json")
	cmd.Stdin = strings.NewReader(simulate.Line{Resize: &resize, Complete: true}.Body())
	cmd.Stdout = &reply
	took := run(cmd).then(s.state())

	var summary struct{ Import int }
	check(json.Unmarshal([]byte(reply.String()), &summary))
	s.lateImports = append(s.lateImports, summary.Import)
	return took
}

// busiestPool names the pool with the most resizes. A late event changes its history only up to the next of them.
func (s *pollStore) busiestPool() string {
	if s.busiest == "" {
		var pools []pool
		check(json.Unmarshal(must(s.command("pools", "--sort", "-resizes", "--format", "json").Output()), &pools))
		s.busiest = pools[0].Pool
	}
	return s.busiest
}

// retractLateEvent withdraws one that lateEvent has added.
func (s *pollStore) retractLateEvent() cost {
	id := s.lateImports[0]
	s.lateImports = s.lateImports[1:]
	return s.retract(id)
}

// retractOldPoll is for a store that loadEach made. It takes every other poll from the start, which leaves no long gap.
func (s *pollStore) retractOldPoll() cost {
	s.oldPollsRetracted++
	return s.retract(2 * s.oldPollsRetracted)
}

func (s *pollStore) retract(id int) cost {
	return run(s.command("retract", strconv.Itoa(id), "--reason", "benchmark")).then(s.state())
}
