package main

import (
	_ "embed"
	"fmt"
	"os"
	"strings"
)

//go:embed peer/load.sql
var peerLoad string

// loadOurs times a load into a new store, up to the first answer.
func (b *bench) loadOurs(store, input string) cost {
	remove(store)
	return run(b.command(store, "ingest", input)).then(run(b.command(store, "durations", "--by", "system")))
}

func (b *bench) loadPeer(database, glob string) cost {
	remove(database)
	cmd := b.duckdb(database)
	cmd.Stdin, cmd.Env = strings.NewReader(peerLoad), append(os.Environ(), "LOG="+glob)
	return run(cmd)
}

// stores returns Tidemark's and DuckDB's of the standard fleet, which the caller must not change.
func (b *bench) stores() (ours, peer string) {
	ours, peer = b.path("standard.db"), b.path("standard.duckdb")
	if _, err := os.Stat(ours); err != nil {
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

func (b *bench) compareLoads(work, name, input, glob string) {
	costs := alternate(b.runs,
		func() cost { return b.loadOurs(b.path(name+".db"), input) },
		func() cost { return b.loadPeer(b.path(name+".duckdb"), glob) })
	compare(work, costs[0], "DuckDB", costs[1])
}

func (b *bench) standardLoad() {
	input := b.standardLog()
	b.compareLoads("Load to first answer", "standard", input, input)
	ours, peer := b.stores()
	fmt.Printf("| Store, for %s of input | %s (%.0f%%) | DuckDB, without originals: %s | |\n",
		megabytes(sizeOf(input)), megabytes(sizeOf(ours)), 100*float64(sizeOf(ours))/float64(sizeOf(input)), megabytes(sizeOf(peer)))
}

func (b *bench) manyPoolsLog() string {
	return b.generate("many.jsonl", b.events/2, b.events/10, "JSON Lines")
}

func (b *bench) shapes() {
	for _, shape := range []struct {
		work, glob string
		input      func() string
	}{
		{fmt.Sprintf("%d events in %d pools", b.events/2, b.events/10), "", b.manyPoolsLog},
		{fmt.Sprintf("%d events in 3 pools", b.events*3/10), "", func() string { return b.generate("few.jsonl", b.events*3/10, 3, "JSON Lines") }},
		{fmt.Sprintf("%d hourly files", fileCount), "/**/PT1H.json", func() string { return b.generate("hourly", b.events, b.pools, hourlyFiles) }},
		{"shuffled lines", "", func() string { return b.generate("shuffled.jsonl", b.events, b.pools, "shuffled") }},
		{fmt.Sprintf("%d events in 20 pools", b.events/200), "", func() string { return b.generate("small.jsonl", b.events/200, 20, "JSON Lines") }},
	} {
		input := shape.input()
		b.compareLoads("Load: "+shape.work, "shape", input, input+shape.glob)
		remove(input)
	}
}

// containers loads about 100 MB of each, before any compression.
func (b *bench) containers() {
	for _, c := range []struct {
		form          string
		bytesPerEvent int
	}{
		{"JSON Lines", 610}, {"a pretty-printed array", 720}, {"one records document", 610}, {"gzip", 610}, {"zstd", 610}, {"UTF-16", 1220},
		{"Capture (Avro)", 610}, {"a query reply", 250}, {"portal CSV", 240}, {"YAML", 670}, {"XML", 260},
	} {
		events := b.events * 50 / c.bytesPerEvent
		input := b.generate("container", events, 200, c.form)
		took := alternate(b.runs, func() cost {
			remove(b.path("shape.db"))
			return run(b.command(b.path("shape.db"), "ingest", input))
		})
		note(fmt.Sprintf("Load %s: %d events, %s on disk", c.form, events, megabytes(sizeOf(input))), "%s", took[0])
		remove(input)
	}
}

func (b *bench) upkeep() {
	scratch, input := b.path("scratch.db"), b.standardLog()
	timed := func(args ...string) func() cost { return func() cost { return run(b.command(scratch, args...)) } }
	costs := alternate(b.runs,
		func() cost {
			remove(scratch)
			return timed("ingest", input)()
		},
		timed("ingest", input), timed("rebuild"), timed("verify"),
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
	const times = 10
	input, store := b.generate("large.jsonl", times*b.events, times*b.pools, "JSON Lines"), b.path("large.db")
	costs := alternate(b.runs,
		func() cost { return b.loadOurs(store, cached(input)) },
		func() cost { return b.loadOurs(b.path("scratch.db"), cached(b.standardLog())) })
	took, standard := costs[0], costs[1]
	remove(input)
	fmt.Printf("| Load: %d events in %d pools | %s | a tenth of that: %s | takes %.1f× |\n", times*b.events, times*b.pools, took, standard, float64(took.time)/float64(standard.time))

	small, _ := b.stores()
	asks := [2]func() []string{b.poolQuestions(store), b.poolQuestions(small)}
	cold := alternate(quickRuns, func() cost { return run(b.command(store, asks[0]()...)) }, func() cost { return run(b.command(small, asks[1]()...)) })
	compare("There, one pool from the command line", cold[0], "in a tenth", cold[1])
	servers := [2]*server{b.serve(store), b.serve(small)}
	warm := alternate(manyRuns, func() cost { return servers[0].ask(asks[0]()...) }, func() cost { return servers[1].ask(asks[1]()...) })
	compare("There, one pool over HTTP", warm[0], "in a tenth", warm[1])
	servers[0].stop()
	servers[1].stop()
	remove(store)
}
