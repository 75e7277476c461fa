package main

import (
	_ "embed"
	"fmt"
	"os"
	"strings"

	"tidemark/internal/simulate"
)

//go:embed peer/load.sql
var peerLoad string

// loadOurs times a load into a new store, up to the first answer.
func (b *bench) loadOurs(store, input string) cost {
	remove(store)
	return b.loadMore(store, input)
}

func (b *bench) loadMore(store, input string) cost {
	return run(b.command(store, "ingest", input)).then(run(b.command(store, "durations", "--by", "system")))
}

func (b *bench) loadPeer(database, glob string) cost {
	return b.runScript(database, peerLoad, "LOG="+glob)
}

// runScript times DuckDB making a new database, with one more variable in its environment.
func (b *bench) runScript(database, script, variable string) cost {
	remove(database)
	cmd := b.duckdb(database)
	cmd.Stdin = strings.NewReader(script)
	cmd.Env = append(os.Environ(), variable)
	return run(cmd)
}

// stores returns Tidemark's and DuckDB's of the standard log, which the caller must not change.
func (b *bench) stores() (ours, peer string) {
	ours = b.path("standard.db")
	peer = b.path("standard.duckdb")
	if !exists(ours) {
		b.loadOurs(ours, b.standardLog())
		b.loadPeer(peer, b.standardLog())
	}
	return ours, peer
}

// scratchStore returns a copy of the standard store.
func (b *bench) scratchStore() string {
	store, _ := b.stores()
	scratch := b.path("scratch.db")
	remove(scratch)
	run(b.command(store, "backup", scratch))
	return scratch
}

func (b *bench) standardLoad() {
	input := b.standardLog()
	otherFleet := b.fleet(b.events/200, 20)
	otherFleet.Seed++
	earlier := b.logOf("earlier.jsonl", otherFleet, jsonLines)
	costs := alternate(b.runs,
		func() cost { return b.loadOurs(b.path("standard.db"), input) },
		func() cost { return b.loadPeer(b.path("standard.duckdb"), input) },
		func() cost {
			b.loadOurs(b.path("scratch.db"), earlier)
			return b.loadMore(b.path("scratch.db"), input)
		})
	compare("Load to first answer", costs[0], "DuckDB", costs[1])
	compare(fmt.Sprintf("The same into a store that has %d events", otherFleet.Events), costs[2], "DuckDB, into a new one", costs[1])

	ours, peer := b.stores()
	share := 100 * float64(storeSize(ours)) / float64(sizeOf(input))
	row("Store, for "+megabytes(sizeOf(input))+" of input", fmt.Sprintf("%s (%.0f%%)", megabytes(storeSize(ours)), share),
		"DuckDB, without originals: "+megabytes(storeSize(peer)), "")
}

func (b *bench) manyPools() simulate.Fleet { return b.fleet(b.events/2, b.events/10) }

func (b *bench) shapes() {
	for _, shape := range []struct {
		fleet simulate.Fleet
		form  string
	}{
		{b.manyPools(), jsonLines},
		{b.fleet(b.events*3/10, 3), jsonLines},
		{b.fleet(b.events, b.pools), hourlyFiles},
		{b.fleet(b.events, b.pools), "shuffled"},
		{b.fleet(b.events/200, 20), jsonLines},
	} {
		input := b.logOf("shape-input", shape.fleet, shape.form)
		glob := input
		if shape.form == hourlyFiles {
			glob += "/**/PT1H.json"
		}
		costs := alternate(b.runs,
			func() cost { return b.loadOurs(b.path("shape.db"), input) },
			func() cost { return b.loadPeer(b.path("shape.duckdb"), glob) })
		compare(fmt.Sprintf("Load: %d events in %d pools, %s", shape.fleet.Events, shape.fleet.Pools, shape.form), costs[0], "DuckDB", costs[1])
		remove(input)
	}
}

// containers loads about 100 MB of each, before any compression.
func (b *bench) containers() {
	for _, c := range []struct {
		form          string
		bytesPerEvent int
	}{
		{jsonLines, 610},
		{"a pretty-printed array", 720},
		{"one records document", 610},
		{"gzip", 610},
		{"zstd", 610},
		{"UTF-16", 1220},
		{"Capture (Avro)", 610},
		{"a query reply", 250},
		{"portal CSV", 240},
		{"YAML", 670},
		{"XML", 260},
	} {
		events := b.events * 50 / c.bytesPerEvent
		input := b.logOf("container", b.fleet(events, 200), c.form)
		took := alternate(b.runs, func() cost {
			remove(b.path("shape.db"))
			return run(b.command(b.path("shape.db"), "ingest", input))
		})
		note(fmt.Sprintf("Load %s: %d events, %s on disk", c.form, events, megabytes(sizeOf(input))), "%s", took[0])
		remove(input)
	}
}

func (b *bench) upkeep() {
	scratch := b.path("scratch.db")
	input := b.standardLog()
	timed := func(args ...string) func() cost { return func() cost { return run(b.command(scratch, args...)) } }
	costs := alternate(b.runs,
		func() cost {
			remove(scratch)
			return timed("ingest", input)()
		},
		timed("ingest", input),
		timed("rebuild"),
		timed("verify"),
		func() cost {
			defer remove(b.path("backup.db"))
			return timed("backup", b.path("backup.db"))()
		})
	for i, work := range []string{"The same input again", "`rebuild`", "`verify`", "`backup`"} {
		compare(work, costs[i+1], "the first `ingest`", costs[0])
	}
}

// large takes 12 GB of input.
func (b *bench) large() {
	fleet := b.fleet(10*b.events, 10*b.pools)
	input := b.logOf("large.jsonl", fleet, jsonLines)
	large := b.path("large.db")
	costs := alternate(b.runs,
		func() cost { return b.loadOurs(large, cached(input)) },
		func() cost { return b.loadOurs(b.path("scratch.db"), cached(b.standardLog())) })
	remove(input)
	growth(fmt.Sprintf("Load: %d events in %d pools", fleet.Events, fleet.Pools), costs[0], "a tenth of that", costs[1])

	small, _ := b.stores()
	askLarge := b.poolQuestions(large)
	askSmall := b.poolQuestions(small)
	costs = alternate(quickRuns,
		func() cost { return run(b.command(large, askLarge()...)) },
		func() cost { return run(b.command(small, askSmall()...)) })
	growth("There, one pool from the command line", costs[0], "in a tenth", costs[1])

	largeServer := b.serve(large)
	smallServer := b.serve(small)
	costs = alternate(manyRuns,
		func() cost { return largeServer.ask(askLarge()...) },
		func() cost { return smallServer.ask(askSmall()...) })
	growth("There, one pool over HTTP", costs[0], "in a tenth", costs[1])
	largeServer.stop()
	smallServer.stop()
	remove(large)
}
