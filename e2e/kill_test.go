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
	"tidemark/test/harness"
)

var kills = flag.Int("kills", 30, "how many processes TestKills kills")

// TestKills sends SIGKILL at random moments. Only a kill that finds its process running counts.
func TestKills(t *testing.T) {
	const perScene = 10 // of each kind
	left := *kills
	for seed := harness.FirstSeed(); left > 0 && !t.Failed(); seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			base := newMixedScene(t, seed, 12_000)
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

// upload is the body of one post, and the time of the poll that it is, if any.
type upload struct{ text, at string }

func (in input) uploads(t *testing.T) (uploads []upload) {
	for lines := range slices.Chunk(in.lines, 100) {
		uploads = append(uploads, upload{text: string(textOf(t, lines))})
	}
	for tasks := range slices.Chunk(in.tasks, 100) {
		uploads = append(uploads, upload{text: strings.Join(tasks, "\n")})
	}
	for _, poll := range in.polls {
		uploads = append(uploads, upload{text: poll.String(), at: poll.At.UTC().Format(time.RFC3339)})
	}
	return uploads
}

// killServer kills a server while clients post to it, and then loads only what was not acknowledged.
func (s *scene) killServer(random *rand.Rand) {
	uploads := s.rest.uploads(s.T)
	random.Shuffle(len(uploads), func(i, j int) { uploads[i], uploads[j] = uploads[j], uploads[i] })
	acknowledged := make([]bool, len(uploads))
	server := serve(s.T, s.dir)
	var clients errgroup.Group
	clients.SetLimit(4)
	for i, u := range uploads[:1+random.IntN(len(uploads))] {
		clients.Go(func() error {
			acknowledged[i] = server.postWith("at="+u.at, []byte(u.text))
			return nil
		})
	}
	time.Sleep(time.Duration(random.IntN(3000)) * time.Microsecond)
	server.stop(syscall.SIGKILL)
	must(s, clients.Wait())
	site := harness.At(s, filepath.Join(s.dir, "tidemark.db"))
	unacknowledged := map[string]string{}
	for i, u := range uploads {
		if !acknowledged[i] {
			unacknowledged[u.at] += u.text + "\n"
		}
	}
	for at, text := range unacknowledged {
		site.Load(text, ingest.Options{At: at})
	}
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
	_, err = stdin.Write(textOf(t, s.rest.lines[:1]))
	must(t, err)
	harness.Eventually(t, "the first line", func() bool { return len(ask(t, s.dir, "events")) > before })
	p.stop(syscall.SIGINT)
	if cmd.ProcessState.ExitCode() != 1 || !strings.Contains(p.output(), "interrupted after storing 1 event") {
		t.Errorf("%s: %s", cmd.ProcessState, p.output())
	}
	works[0].check(s, false)
}
