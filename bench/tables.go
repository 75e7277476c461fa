package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow/go/v15/arrow/ipc"

	"tidemark/internal/simulate"
	"tidemark/projections/output"
	"tidemark/projections/tables"
)

// mixedStore is a store of a mixed fleet.
type mixedStore struct {
	*pollStore
	fleet mixedInput
	// day is the start of the one that questions ask about.
	day time.Time
}

// tables times every table for a day and for all of a year, in one store of a fleet with a log, polls and tasks.
func (b *bench) tables() {
	defer remove(b.path("mixed-"))
	s := b.newMixedStore()
	s.timeEvents()
	s.timeFormats()
	lakeTimes := s.timeExports()
	s.timeWatch()

	// These come before the server's, since reading its replies makes this process large.
	commandTimes := map[string][]string{}
	for _, t := range tables.All {
		for _, question := range s.questionsOf(t) {
			took := s.askCommand(append(question, "--format", "arrow")...)
			commandTimes[t.Name] = append(commandTimes[t.Name], took.String())
		}
	}

	s.serve()
	defer s.stop()
	beginTable("Table: a day / the year", "Rows", "Command line", "Over HTTP", "In the first `export`")
	cell := func(values []string) string { return strings.Join(values, " / ") }
	for _, t := range tables.All {
		var rows, serverTimes []string
		for _, question := range s.questionsOf(t) {
			count, took := s.askServer(question)
			rows = append(rows, fmt.Sprint(count))
			serverTimes = append(serverTimes, took.String())
		}
		printCells("`"+t.Name+"`", cell(rows), cell(commandTimes[t.Name]), cell(serverTimes), cell(lakeTimes[t.Name]))
	}
}

func (b *bench) newMixedStore() *mixedStore {
	fleet := mixedInput{Seed: b.seed, Account: b.account, Pools: b.mixedPools, Days: b.yearDays(), Path: b.path("mixed-input")}
	generate(job{Mixed: &fleet})
	s := &mixedStore{
		pollStore: b.pollStore("mixed-store", history{later: fleet.holdBack(b.path("mixed-later"), b.laterPolls())}),
		fleet:     fleet,
		day:       fleetStart.Add(time.Duration(fleet.Days*3/5) * day),
	}
	took := run(s.command("ingest", fleet.Path, "--at", "name"))
	for kind, text := range map[string]string{"prices": simulate.DemoPrices, "labels": "pool,team\nscaling-*,imaging\n"} {
		file := b.path("mixed-" + kind + ".csv")
		check(os.WriteFile(file, []byte(text), 0o600))
		run(s.command(kind, "load", file))
	}
	work := fmt.Sprintf("A mixed fleet: load %d days of %d pools and their short-lived ones, once", fleet.Days, fleet.Pools)
	note(work, "%s; %d events", took, b.position(s.path))
	return s
}

// questionsOf returns one about a day and one about all time or, for a table that takes no time, only one.
func (s *mixedStore) questionsOf(t *tables.Table) [][]string {
	takes := func(name string) bool {
		return slices.ContainsFunc(t.Params, func(p *tables.Param) bool { return p.Name == name })
	}
	whole := []string{t.Name}
	if t.Prose != nil { // sentences are about one pool
		whole = append(whole, "--pool", simulate.ScaledPool)
	}
	switch {
	case takes("from"):
		return [][]string{slices.Concat(whole, s.window(day)), whole}
	case takes("at"):
		return [][]string{slices.Concat(whole, []string{"--at", spelled(s.day)}), whole}
	}
	return [][]string{whole}
}

func (s *mixedStore) window(length time.Duration) []string {
	return []string{"--from", spelled(s.day), "--to", spelled(s.day.Add(length))}
}

// repeatShort runs work once or, while that has taken little time, up to -runs times.
func (b *bench) repeatShort(work func() cost) cost {
	deadline := time.Now().Add(time.Second)
	more := func(done int) bool { return done == 0 || done < b.runs && time.Now().Before(deadline) }
	return alternateWhile(more, []func() cost{work})[0]
}

func (s *mixedStore) askCommand(words ...string) cost {
	return s.bench.repeatShort(func() cost { return run(s.command(words...)) })
}

// askServer reads the reply as a client would.
func (s *mixedStore) askServer(words []string) (rows int64, took cost) {
	took = s.bench.repeatShort(func() cost {
		return s.server.read(http.MethodGet, pathOf(words), "", func(reply io.Reader) { rows = countRows(reply) })
	})
	return rows, took
}

func countRows(stream io.Reader) (rows int64) {
	batches := must(ipc.NewReader(stream))
	defer batches.Release()
	for batches.Next() {
		rows += batches.Record().NumRows()
	}
	check(batches.Err())
	return rows
}

func (s *mixedStore) timeEvents() {
	const pool = "scaling-0" // it is in every poll
	whole := []string{"events", "--pool", pool, "--format", "arrow"}
	growth("There, `events --pool` for all time", s.askCommand(whole...), "a day", s.askCommand(slices.Concat(whole, s.window(day))...))
}

// timeFormats takes a table of long texts, and one of small numbers.
func (s *mixedStore) timeFormats() {
	for _, question := range []struct {
		name  string
		words []string
	}{
		{"a week of `events`", append([]string{"events"}, s.window(7*day)...)},
		{"a month of `nodes`", append([]string{"nodes"}, s.window(month)...)},
	} {
		var times []string
		for _, format := range output.Names() {
			took := s.askCommand(slices.Concat(question.words, []string{"--format", format})...)
			times = append(times, fmt.Sprint(format, " ", cost{time: took.time}))
		}
		note("There, "+question.name+" by format", "%s", strings.Join(times, ", "))
	}
}
