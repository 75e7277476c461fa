//go:build e2e

package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"tidemark/ingest"
	"tidemark/internal/simulate"
	"tidemark/test/harness"
)

var (
	kills    = flag.Int("kills", 30, "how many processes TestKills kills")
	killSeed = flag.Uint64("seed", 1, "the first seed of TestKills")
)

// TestKills sends SIGKILL at random moments. Only a kill that finds its process running counts.
func TestKills(t *testing.T) {
	const perScene = 10 // of each kind
	for seed, left := *killSeed, *kills; left > 0 && !t.Failed(); seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			base := newScene(t, seed, 12_000)
			each := min(perScene, 1+left/(len(works)+1))
			for _, work := range works {
				ready := base.prepared(t, work.prepare)
				began := time.Now()
				tidemark(t, ready.copied(t).dir, work.args...)
				span := time.Since(began)
				for killed := 0; killed < each; {
					t.Run(work.args[0], func(t *testing.T) {
						s := ready.copied(t)
						p := start(t, command(s.dir, work.args...), false)
						time.Sleep(time.Duration(random.Int64N(int64(span))))
						p.stop(syscall.SIGKILL)
						if !p.cmd.ProcessState.Exited() {
							killed++
							left--
						}
						work.check(s, p.cmd.ProcessState.Success())
					})
				}
			}
			for range each {
				t.Run("serve", func(t *testing.T) { base.copied(t).killServer(random) })
				left--
			}
		})
	}
}

// killServer kills a server while clients post to it, and then posts only what was not acknowledged.
func (s *scene) killServer(random *rand.Rand) {
	parts := slices.Collect(slices.Chunk(s.rest, 100))
	acknowledged := make([]bool, len(parts))
	server := serve(s.T, s.dir)
	fatal := random.IntN(len(parts))
	delay := time.Duration(random.IntN(3000)) * time.Microsecond
	var clients errgroup.Group
	clients.SetLimit(4)
	for i, part := range parts {
		clients.Go(func() error {
			acknowledged[i] = post(server.address, textOf(s.T, part))
			return nil
		})
		if i == fatal {
			time.Sleep(delay)
			server.stop(syscall.SIGKILL)
			break
		}
	}
	must(s, clients.Wait())
	var unacknowledged []simulate.Line
	for i, part := range parts {
		if !acknowledged[i] {
			unacknowledged = append(unacknowledged, part...)
		}
	}
	site := harness.At(s, filepath.Join(s.dir, "tidemark.db"))
	site.Load(string(textOf(s.T, unacknowledged)), ingest.Options{})
	site.Close()
	s.expect("after the server", s.full)
}

func TestCtrlCSaysHowFarItGot(t *testing.T) {
	s := newScene(t, 2, 2000)
	cmd := command(s.dir, "ingest", "-")
	stdin, err := cmd.StdinPipe() // stays open, so only the signal can end the load
	must(t, err)
	p := start(t, cmd, false)
	before := len(ask(t, s.dir, "events"))
	_, err = stdin.Write(textOf(t, s.rest[:1]))
	must(t, err)
	harness.Eventually(t, "the first line", func() bool { return len(ask(t, s.dir, "events")) > before })
	p.stop(syscall.SIGINT)
	if cmd.ProcessState.ExitCode() != 1 || !strings.Contains(p.output(), "interrupted after storing 1 event") {
		t.Errorf("%s: %s", cmd.ProcessState, p.output())
	}
	works[0].check(s, false)
}
