//go:build e2e

package e2e

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v15/arrow/memory"
	"github.com/apache/arrow/go/v15/parquet/pqarrow"

	"tidemark/internal/simulate"
	"tidemark/test/harness"
)

// answers returns what the store in dir says, once it has verified.
func answers(t *testing.T, dir string) []string {
	t.Helper()
	site := harness.At(t, filepath.Join(dir, "tidemark.db"))
	defer site.Close()
	_, err := site.Store.Verify(t.Context(), nil)
	must(t, err)
	// The marks that tasks leave depend on how their log was divided among loads.
	kinds := slices.DeleteFunc(site.Lines("events --records no", "kind"), func(kind string) bool { return kind == "caught_up" })
	return append(site.Tables("resizes", "state", "usage", "nodes", "jobs"), fmt.Sprint(len(kinds), " events"))
}

// filesIn returns the rows of a lake's files, by path.
func filesIn(t *testing.T, dir string) map[string]string {
	paths, err := filepath.Glob(filepath.Join(dir, "*", "*", "*.parquet"))
	must(t, err)
	files := map[string]string{}
	for _, path := range paths {
		content, err := os.ReadFile(path)
		must(t, err)
		table, err := pqarrow.ReadTable(t.Context(), bytes.NewReader(content), nil, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
		must(t, err)
		for column := range int(table.NumCols()) {
			files[strings.TrimPrefix(path, dir)] += fmt.Sprint(table.Column(column).Data().Chunks())
		}
	}
	return files
}

// input is a resize log, and maybe a log of tasks and some polls.
type input struct {
	lines []simulate.Line
	tasks []string
	polls []simulate.Poll
}

// writeTo puts the input in the folder of dir that has the given name.
func (in input) writeTo(t *testing.T, dir, name string) {
	folder := filepath.Join(dir, name)
	write(t, folder, name+".jsonl", string(textOf(t, in.lines))+strings.Join(in.tasks, "\n"))
	must(t, (&simulate.Run{Polls: in.polls}).Write(folder))
}

// loadRest loads what a scene's store lacks, and loadRestAlone loads that into a new store.
var (
	loadRest      = []string{"ingest", "rest", "--at", "name"}
	loadRestAlone = slices.Concat(loadRest, []string{"--db", "copy/tidemark.db"})
)

// scene is a store that holds the first part of an input, and what it would say after each kind of work.
type scene struct {
	*testing.T
	dir  string
	rest input
	// These are the answers after the first part, after both, and after only the rest.
	part, full, restAlone []string
	// pruned has those after the first part is pruned.
	pruned []string
}

// newScene returns one with only a resize log.
func newScene(t *testing.T, seed uint64, events int) *scene {
	lines := fleetLines(seed, events, 20)
	return sceneOf(t, input{lines: lines[:len(lines)/4]}, input{lines: lines[len(lines)/4:]})
}

// newMixedScene returns one that also has tasks and polls, in both parts.
func newMixedScene(t *testing.T, seed uint64, events int) *scene {
	lines := fleetLines(seed, events, 20)
	start := lines[0].Record().At.Truncate(time.Hour)
	var tasks []string
	for record := range (simulate.Work{Seed: seed, Pools: 2, Tasks: events / 12, JobTasks: 40, Start: start}).Log() {
		tasks = append(tasks, record.WithReply())
	}
	polls := simulate.Account{
		Seed: seed, Name: "polled", Period: simulate.Period{From: start, To: start.Add(48 * time.Hour)},
		AutoscalePools: 2, FixedPools: 3, AutoPoolsPerDay: 3, PollEvery: 30 * time.Minute,
	}.Simulate().Polls
	first := input{lines: lines[:len(lines)/4], tasks: tasks[:len(tasks)/2], polls: polls[:len(polls)/2]}
	return sceneOf(t, first, input{lines: lines[len(first.lines):], tasks: tasks[len(first.tasks):], polls: polls[len(first.polls):]})
}

func sceneOf(t *testing.T, first, rest input) *scene {
	s := &scene{T: t, dir: t.TempDir(), rest: rest}
	elsewhere := t.TempDir()
	first.writeTo(t, elsewhere, "first")
	rest.writeTo(t, s.dir, "rest")
	tidemark(t, s.dir, "ingest", filepath.Join(elsewhere, "first"), "--at", "name")
	tidemark(t, elsewhere, "ingest", "first", filepath.Join(s.dir, "rest"), "--at", "name")
	s.part = answers(t, s.dir)
	s.full = answers(t, elsewhere)
	s.pruned = answers(t, s.prepared(t, pruning).dir)
	s.restAlone = answers(t, filepath.Join(s.prepared(t, loadRestAlone).dir, "copy"))
	return s
}

// copied returns the same scene in a folder of its own.
func (s scene) copied(t *testing.T) *scene {
	from := s.dir
	s.T = t
	s.dir = t.TempDir()
	must(t, os.CopyFS(s.dir, os.DirFS(from)))
	return &s
}

// expect verifies the store, and checks that it says one of the wanted things.
func (s *scene) expect(what string, wanted ...[]string) {
	s.Helper()
	got := answers(s.T, s.dir)
	if !slices.ContainsFunc(wanted, func(want []string) bool { return slices.Equal(got, want) }) {
		harness.Same(s, what, got, wanted[0])
	}
}

// works are the commands that a fault can strike. Each check runs after the fault, with whether
// the command said that it was done.
var works = []struct {
	args    []string
	prepare []string
	check   func(s *scene, acknowledged bool)
}{
	{args: loadRest, check: func(s *scene, acknowledged bool) {
		answers(s.T, s.dir) // the store must verify as the fault left it
		if !acknowledged {
			tidemark(s.T, s.dir, loadRest...)
		}
		s.expect("after the load", s.full)
	}},
	{args: loadRestAlone, check: func(s *scene, acknowledged bool) {
		if !acknowledged {
			tidemark(s.T, s.dir, loadRestAlone...)
		}
		harness.Same(s, "the new store", answers(s.T, filepath.Join(s.dir, "copy")), s.restAlone)
	}},
	{args: []string{"rebuild"}, check: func(s *scene, _ bool) { s.expect("after the rebuild", s.part) }},
	{args: []string{"retract", "2", "--reason", "test"}, prepare: loadRest, check: func(s *scene, acknowledged bool) {
		s.expect("all or nothing is retracted", s.part, s.full)
		if !acknowledged {
			attempt(s.T, s.dir, binary, "retract", "2", "--reason", "test")
		}
		s.expect("after the retraction", s.part)
	}},
	{args: []string{"erase", "--import", "2", "--reason", "test"}, prepare: loadRest, check: checkErasure},
	{args: pruning, check: checkPruning},
	{args: []string{"export", "lake"}, check: func(s *scene, acknowledged bool) {
		tidemark(s.T, s.dir, "export", "fresh")
		want := filesIn(s.T, filepath.Join(s.dir, "fresh"))
		for path, content := range filesIn(s.T, filepath.Join(s.dir, "lake")) {
			if content != want[path] {
				s.Errorf("%s is not whole", path)
			}
		}
		if !acknowledged {
			tidemark(s.T, s.dir, "export", "lake")
		}
		got := filesIn(s.T, filepath.Join(s.dir, "lake"))
		if len(got) == 0 || !maps.Equal(got, want) {
			s.Errorf("the lake has %d files, and differs from a fresh one with %d", len(got), len(want))
		}
		s.expect("after the export", s.part)
	}},
	{args: []string{"backup", "copy/tidemark.db"}, check: func(s *scene, acknowledged bool) {
		_, err := os.Stat(filepath.Join(s.dir, "copy", "tidemark.db"))
		if err == nil || acknowledged {
			harness.Same(s, "the copy", answers(s.T, filepath.Join(s.dir, "copy")), s.part)
		}
	}},
}

func (s *scene) prepared(t *testing.T, args []string) *scene {
	s = s.copied(t)
	must(t, os.MkdirAll(filepath.Join(s.dir, "copy"), 0o700))
	if args != nil {
		tidemark(t, s.dir, args...)
	}
	return s
}
