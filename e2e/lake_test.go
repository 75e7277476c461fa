//go:build e2e

package e2e

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"testing"
)

func TestThreeEnginesReadTwoStoresAsOne(t *testing.T) {
	dir := loaded(t, fleetLines(4, 20_000, 120))
	const polls = `{"poolId":"polled","dedicated":{"idle":1}} {"id":"undated","currentDedicated":0,"targetDedicated":1}`
	write(t, dir, "polls.json", polls)
	for store, accounts := range map[string]string{"one.db": "batch[01]", "two.db": "batch[^01]"} {
		tidemark(t, dir, "--db", store, "ingest", "log.jsonl", "--only-account", accounts)
	}
	for _, store := range []string{"one.db", "tidemark.db"} {
		tidemark(t, dir, "--db", store, "ingest", "polls.json", "--at", "2026-02-01")
	}
	for _, store := range []string{"one.db", "two.db"} {
		tidemark(t, dir, "--db", store, "export", "lake")
	}

	const end = "2026-03-15"
	want := map[string]float64{}
	// The lake cuts sizes at each month, so those are compared by their node-hours.
	for _, table := range []string{"events", "resizes", "nodes", "findings", "pools"} {
		want[table] = float64(len(ask(t, dir, table)))
	}
	want["node_hours"], _ = strconv.ParseFloat(ask(t, dir, "usage", "--by", "system", "--to", end)[0]["node_hours"], 64)

	var engines map[string]map[string]float64
	printed := strings.Split(strings.TrimSpace(python(t, dir, "read_lake.py", "lake", end)), "\n")
	must(t, json.Unmarshal([]byte(printed[len(printed)-1]), &engines))
	for _, engine := range []string{"duckdb", "pyarrow", "spark"} {
		for name, value := range want {
			got := engines[engine][name]
			if value == 0 || math.Abs(got-value) > 1e-3 {
				t.Errorf("%s has %f for %s, want %f", engine, got, name, value)
			}
		}
	}
}
