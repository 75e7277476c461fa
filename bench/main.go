// Command bench times Tidemark beside DuckDB on generated fleets, in alternating runs, and prints
// the medians as Markdown. docs/performance.md gives the method and the current figures.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// bench is the set-up of one run. A failure of any part ends it, since a figure without it would mean nothing.
type bench struct {
	tidemark, tools, dir string
	events, pools, runs  int
	seed                 uint64
	// log, if set, replaces the generated standard fleet.
	log string
}

// part is a group of measurements that -only can pick.
type part struct {
	name string
	run  func(*bench)
}

var parts = []part{
	{"load", (*bench).standardLoad},
	{"shapes", (*bench).shapes},
	{"containers", (*bench).containers},
	{"upkeep", (*bench).upkeep},
	{"warm", (*bench).warm},
	{"cold", (*bench).cold},
	{"known", (*bench).knownAt},
	{"single", (*bench).single},
	{"during", (*bench).duringLoad},
	{"lake", (*bench).lake},
	{"pages", (*bench).pages},
	{"large", (*bench).large},
	// These are last, since they make this process large.
	{"accuracy", (*bench).accuracy},
	{"kafka", (*bench).kafka},
}

func main() {
	log.SetFlags(0)
	if described := os.Getenv(generateVariable); described != "" {
		var in input
		check(json.Unmarshal([]byte(described), &in))
		in.write()
		return
	}
	var b bench
	flag.StringVar(&b.tidemark, "tidemark", "bin/tidemark", "the binary to time")
	flag.StringVar(&b.tools, "tools", ".tools/conda/bin", "the folder with duckdb and python")
	flag.IntVar(&b.events, "events", 2_000_000, "events in the standard fleet; the other inputs scale with it")
	flag.IntVar(&b.pools, "pools", 2000, "pools in the standard fleet")
	flag.IntVar(&b.runs, "runs", 3, "runs of each side")
	flag.Uint64Var(&b.seed, "seed", rand.Uint64N(1e6), "seed of the fleets")
	flag.StringVar(&b.log, "log", "", "a log to use instead of the standard fleet")
	only := flag.String("only", "", "run only these parts, with commas between")
	flag.Parse()

	b.tidemark, b.tools = must(filepath.Abs(b.tidemark)), must(filepath.Abs(b.tools))
	b.dir = must(os.MkdirTemp("", "tidemark-bench-"))
	defer func() { check(os.RemoveAll(b.dir)) }()
	fmt.Printf("Seed %d, median of %d runs.\n\n| Work | Tidemark | Compared with | Ratio |\n|---|---|---|---|\n", b.seed, b.runs)
	for _, p := range parts {
		if *only == "" || slices.Contains(strings.Split(*only, ","), p.name) {
			p.run(&b)
		}
	}
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }
