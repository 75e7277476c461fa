package harness

import (
	"cmp"
	"flag"
	"fmt"
	"testing"
)

var (
	simulations = flag.Uint64("simulations", 0, "how many seeds each TestSimulation test runs, if not its usual few")
	firstSeed   = flag.Uint64("seed", 1, "the first seed of TestKills and of each TestSimulation test")
)

// FirstSeed is the one that the flag -seed gives.
func FirstSeed() uint64 { return *firstSeed }

// EachSeed runs a test in parallel for the usual number of seeds, or for as many as the flag -simulations says.
func EachSeed(t *testing.T, usual uint64, test func(t *testing.T, seed uint64)) {
	for i := range cmp.Or(*simulations, usual) {
		seed := FirstSeed() + i
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			test(t, seed)
		})
	}
}
