// Command bench times Tidemark beside DuckDB on simulated logs and polls, in alternating runs, and prints
// the medians as Markdown. docs/performance.md gives the method and the current figures.
package main

import (
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tidemark/test/isolate"
)

// bench is the set-up of one run. A failure of any part ends it, since a figure without it would mean nothing.
type bench struct {
	tidemark, tools, dir string
	runs                 int
	seed                 uint64

	// events and pools are those of the standard log. log, if set, replaces it.
	events, pools int
	log           string

	// days is the length of the simulated polls. pollsDir and yearDir, if set, replace them.
	days              int
	pollsDir, yearDir string
	account           string
	scrapes           int
	// mixedPools is the size of the fleet that the part tables asks about.
	mixedPools int
}

const defaultDays = 100

// part is a group of measurements that -only can pick.
type part struct {
	name string
	run  func(*bench)
}

var parts = []part{
	{"load", (*bench).standardLoad},
	{"polls", (*bench).polls},
	{"year", (*bench).year},
	{"tasks", (*bench).tasks},
	{"deep", (*bench).deepPool},
	{"shapes", (*bench).shapes},
	{"containers", (*bench).containers},
	{"upkeep", (*bench).upkeep},
	{"warm", (*bench).warm},
	{"cold", (*bench).cold},
	{"known", (*bench).knownAt},
	{"single", (*bench).single},
	{"during", (*bench).duringLoad},
	{"crowd", (*bench).crowd},
	{"lake", (*bench).lake},
	{"pages", (*bench).pages},
	{"tuning", (*bench).tuning},
	{"large", (*bench).large},
	// These are last, since they make this process large.
	{"tables", (*bench).tables},
	{"accuracy", (*bench).accuracy},
	{"kafka", (*bench).kafka},
	{"round", (*bench).round},
}

func main() {
	log.SetFlags(0)
	description := os.Getenv(jobVariable)
	if description != "" {
		runJob(description)
		return
	}
	isolate.Environment()
	var b bench
	flag.StringVar(&b.tidemark, "tidemark", "bin/tidemark", "the binary to time")
	flag.StringVar(&b.tools, "tools", ".tools/conda/bin", "the folder with duckdb and python")
	flag.IntVar(&b.runs, "runs", 3, "runs of each side")
	flag.Uint64Var(&b.seed, "seed", rand.Uint64N(1e6), "seed of the simulations")
	flag.IntVar(&b.events, "events", 2_000_000, "events in the standard log; the other logs scale with it")
	flag.IntVar(&b.pools, "pools", 2000, "pools in the standard log")
	flag.StringVar(&b.log, "log", "", "a log to use instead of the standard one")
	flag.IntVar(&b.days, "days", defaultDays, "days of polls; the short history and the year scale with it")
	flag.StringVar(&b.pollsDir, "polls", "", "a folder of polls, named like 20260301T031000Z.json, to use instead of simulated ones")
	flag.StringVar(&b.yearDir, "year", "", "the same for the part year")
	flag.StringVar(&b.account, "account", "research", "the account of the polls")
	flag.IntVar(&b.scrapes, "scrapes", 8, "scrapes of the year's server")
	flag.IntVar(&b.mixedPools, "mixed-pools", 20, "lasting pools in the year of the part tables")
	only := flag.String("only", "", "run only these parts, with commas between: "+strings.Join(partNames(), ", "))
	flag.Parse()

	wanted := partNames()
	if *only != "" {
		wanted = strings.Split(*only, ",")
	}
	for _, name := range wanted {
		if !slices.Contains(partNames(), name) {
			log.Fatalf("-only: %q is none of %s", name, strings.Join(partNames(), ", "))
		}
	}
	if min(b.runs, b.events, b.pools, b.mixedPools, b.scrapes) < 1 || b.days < 2 {
		log.Fatal("-runs, -events, -pools, -mixed-pools and -scrapes must be at least 1, and -days at least 2")
	}
	b.run(wanted)
}

func partNames() []string {
	var names []string
	for _, p := range parts {
		names = append(names, p.name)
	}
	return names
}

func (b *bench) run(wanted []string) {
	b.tidemark = must(filepath.Abs(b.tidemark))
	b.tools = must(filepath.Abs(b.tools))
	b.dir = must(os.MkdirTemp("", "tidemark-bench-"))
	defer func() { check(os.RemoveAll(b.dir)) }()

	fmt.Printf("Seed %d, median of %d runs, or of more for short work.\n", b.seed, b.runs)
	for _, p := range parts {
		if slices.Contains(wanted, p.name) {
			p.run(b)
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
