package main

import (
	_ "embed"
	"fmt"
	"os"
	"strings"
	"time"

	"tidemark/internal/simulate"
)

//go:embed peer/load.sql
var peerLoad string

var fleetStart = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func (b *bench) fleet(events, pools int) []simulate.Line {
	return simulate.Lines(simulate.Fleet{Seed: b.seed, Events: events, Pools: pools, Start: fleetStart, Span: 240 * 24 * time.Hour}.Resizes(), b.seed)
}

func writeLog(path string, lines []simulate.Line) string {
	file := must(os.Create(path))
	check(simulate.WriteLines(file, lines))
	check(file.Close())
	return path
}

// standardLog returns the path of the fleet that most parts use.
func (b *bench) standardLog() string {
	if b.log == "" {
		b.log = writeLog(b.path("standard.jsonl"), b.fleet(b.events, b.pools))
	}
	return b.log
}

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

func (b *bench) compareLoads(work, name, input, glob string) {
	costs := alternate(b.runs,
		func() cost { return b.loadOurs(b.path(name+".db"), input) },
		func() cost { return b.loadPeer(b.path(name+".duckdb"), glob) })
	compare(work, costs[0], "DuckDB", costs[1])
}

func (b *bench) standardLoad() {
	input := b.standardLog()
	b.compareLoads("Load to first answer", "standard", input, input)
	store := sizeOf(b.path("standard.db"))
	fmt.Printf("| Store, for %s of input | %s (%.0f%%) | DuckDB, without originals: %s | |\n",
		megabytes(sizeOf(input)), megabytes(store), 100*float64(store)/float64(sizeOf(input)), megabytes(sizeOf(b.path("standard.duckdb"))))
}
