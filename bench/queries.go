package main

import (
	"bufio"
	_ "embed"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

//go:embed peer/warm.py
var peerWarm string

// Short work is run more often than -runs says, for a steady median.
const (
	quickRuns = 21
	manyRuns  = 101
)

type pool struct{ Account, Pool string }

// somePools returns a function that picks one of a store's pools at random.
func (b *bench) somePools(store string) func() pool {
	const sample = "*1" // a tenth is enough, and keeps this process small
	var pools []pool
	check(json.Unmarshal(must(b.command(store, "state", "--pool", sample, "--format", "json").Output()), &pools))
	random := rand.New(rand.NewPCG(b.seed, 3))
	return func() pool { return pools[random.IntN(len(pools))] }
}

// someDay returns a time in the first two months of the fleet.
func someDay() time.Time {
	return time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC).Add(rand.N(55 * 24 * time.Hour)).Truncate(time.Second)
}

func spelled(t time.Time) string { return t.Format("2006-01-02T15:04:05") }

// poolQuestions returns a function that asks for the past state of some pool.
func (b *bench) poolQuestions(store string) func() []string {
	some := b.somePools(store)
	return func() []string { return []string{"state", "--pool", some().Pool, "--at", spelled(someDay())} }
}

// question is one thing to ask, in the words of each side.
type question struct {
	words []string
	sql   string
}

func stateOf(pool string) question {
	at := spelled(someDay())
	q := question{[]string{"state", "--at", at}, fmt.Sprintf("SELECT * FROM sizes WHERE since <= '%s' AND (until > '%[1]s' OR until IS NULL)", at)}
	if pool != "" {
		q.words, q.sql = append(q.words, "--pool", pool), q.sql+fmt.Sprintf(" AND pool = '%s'", pool)
	}
	return q
}

const durationsSQL = "SELECT account, pool, count(*), quantile_disc(duration_ms, [0.5, 0.95, 0.99]) FILTER (outcome = 'Success') FROM resizes %s GROUP BY ALL"

func durationsIn(span time.Duration) question {
	if span == 0 {
		return question{[]string{"durations"}, fmt.Sprintf(durationsSQL, "")}
	}
	day := someDay()
	from, to := spelled(day), spelled(day.Add(span))
	return question{[]string{"durations", "--from", from, "--to", to}, fmt.Sprintf(durationsSQL, fmt.Sprintf("WHERE started_at >= '%s' AND started_at < '%s'", from, to))}
}

const month = 30 * 24 * time.Hour

func usageOfAMonth() question {
	day := someDay()
	from, to := spelled(day), spelled(day.Add(month))
	return question{[]string{"usage", "--from", from, "--to", to}, fmt.Sprintf(
		"SELECT account, pool, sum((dedicated + spot) * epoch(least(coalesce(until, TIMESTAMP '%[2]s'), TIMESTAMP '%[2]s') - greatest(since, TIMESTAMP '%[1]s'))) / 3600 "+
			"FROM sizes WHERE since < '%[2]s' AND (until > '%[1]s' OR until IS NULL) GROUP BY ALL", from, to)}
}

// warm asks a running server, beside DuckDB inside a Python process, which times itself. No question is asked twice.
func (b *bench) warm() {
	store, database := b.stores()
	s, some := b.serve(store), b.somePools(store)
	defer s.stop()
	peer := exec.Command(filepath.Join(b.tools, "python"), "-u", "-c", peerWarm, database)
	toPeer, fromPeer := must(peer.StdinPipe()), bufio.NewReader(must(peer.StdoutPipe()))
	check(peer.Start())

	for _, row := range []struct {
		work string
		make func() question
	}{
		{"one pool at a past time", func() question { return stateOf(some().Pool) }},
		{"the fleet at a past time", func() question { return stateOf("") }},
		{"`durations` by pool, all time", func() question { return durationsIn(0) }},
		{"`durations` by pool, a month", func() question { return durationsIn(month) }},
		{"a month's `usage`", usageOfAMonth},
	} {
		var q question
		costs := alternate(manyRuns,
			func() cost {
				q = row.make()
				return s.ask(q.words...)
			},
			func() cost {
				must(fmt.Fprintln(toPeer, q.sql))
				return cost{time: time.Duration(must(strconv.ParseInt(strings.TrimSpace(must(fromPeer.ReadString('\n'))), 10, 64)))}
			})
		compare("Warm, as Arrow: "+row.work, costs[0], "DuckDB in process", costs[1])
	}
	check(toPeer.Close())
	check(peer.Wait())
}

func (b *bench) cold() {
	store, database := b.stores()
	some := b.somePools(store)
	var q question
	costs := alternate(quickRuns,
		func() cost {
			q = stateOf(some().Pool)
			return run(b.command(store, q.words...))
		},
		func() cost { return run(b.duckdb("-readonly", database, q.sql)) })
	compare("Command line: one pool at a past time", costs[0], "DuckDB", costs[1])

	// DuckDB's own table of resizes is narrower, so it also gets a copy of Tidemark's.
	wide := b.path("wide.duckdb")
	run(b.command(store, "resizes", "-o", b.path("wide.parquet")))
	run(b.duckdb(wide, fmt.Sprintf("CREATE TABLE resizes AS FROM '%s'", b.path("wide.parquet"))))
	for _, extension := range []string{"parquet", "csv"} {
		file := b.path("resizes." + extension)
		copyFrom := func(database string) func() cost {
			return func() cost {
				remove(file)
				return run(b.duckdb("-readonly", database, fmt.Sprintf("COPY resizes TO '%s'", file)))
			}
		}
		costs := alternate(b.runs, func() cost {
			remove(file)
			return run(b.command(store, "resizes", "-o", file))
		}, copyFrom(database), copyFrom(wide))
		compare("All resizes to ."+extension+", 27 columns", costs[0], "DuckDB, its 10 columns", costs[1])
		compare("All resizes to ."+extension+", 27 columns", costs[0], "DuckDB, the same 27", costs[2])
	}

	for _, command := range []string{"pools", "state", "durations --by system,direction", "usage", "usage --by day", "sizes --step 1d", "totals", "findings",
		"explain " + some().Pool, "events --pool " + some().Pool, "imports", "checkpoint"} {
		note("`"+command+"`", "%s", alternate(b.runs, func() cost { return run(b.command(store, strings.Fields(command)...)) })[0])
	}
}

func (b *bench) knownAt() {
	store, ask := b.scratchStore(), b.poolQuestions(b.path("standard.db"))
	then := func() []string { return []string{"--known-at", strconv.Itoa(b.events/2 + rand.IntN(b.events/4))} }
	costs := alternate(quickRuns,
		func() cost { return run(b.command(store, append(ask(), then()...)...)) },
		func() cost { return run(b.command(store, ask()...)) })
	compare("`--known-at`, one pool", costs[0], "the plain query", costs[1])
	costs = alternate(b.runs,
		func() cost { return run(b.command(store, append([]string{"state"}, then()...)...)) },
		func() cost { return run(b.command(store, "rebuild")) })
	compare("`--known-at`, the fleet", costs[0], "`rebuild`", costs[1])

	s := b.serve(store)
	defer s.stop()
	costs = alternate(manyRuns, func() cost { return s.ask(append(ask(), then()...)...) }, func() cost { return s.ask(ask()...) })
	compare("`known_at` over HTTP, one pool", costs[0], "the plain query, warm", costs[1])
}

func (b *bench) lake() {
	store, dir := b.scratchStore(), b.path("lake")
	export := func() cost { return run(b.command(store, "export", dir)) }
	late := b.newEvents(store)
	costs := alternate(b.runs,
		func() cost {
			remove(dir)
			return export()
		},
		export,
		func() cost {
			cmd := b.command(store, "ingest", "-")
			cmd.Stdin = strings.NewReader(late(someDay()).String())
			run(cmd)
			return export()
		})
	compare("`export` with nothing new", costs[1], "the first", costs[0])
	compare("`export` after one late event", costs[2], "the first", costs[0])
	remove(dir)
}

// pages times each page in Chromium, from the request until its charts are drawn.
func (b *bench) pages() {
	standard, _ := b.stores()
	many := b.path("many.db")
	b.loadOurs(many, b.manyPoolsLog())
	for _, store := range []string{standard, many} {
		s, p := b.serve(store), b.somePools(store)()
		paths := []string{"/", "/pool?system=batch&account=" + p.Account + "&pool=" + p.Pool, "/findings", "/usage", "/imports"}
		millis := strings.Fields(string(must(exec.Command("node", append([]string{"e2e/time-pages.js", s.url}, paths...)...).Output())))
		s.stop()
		note(fmt.Sprintf("Pages with %d pools: fleet, pool, findings, usage, imports", map[string]int{standard: b.pools, many: b.events / 10}[store]), "%s ms", strings.Join(millis, ", "))
	}
	remove(many)
}
