//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"tidemark/projections/tables"
)

func TestPyarrowReadsEveryTableInEveryFormat(t *testing.T) {
	dir := loaded(t, fleetLines(1, 40_000, 30)) // several record batches
	tidemark(t, dir, "demo", "--db", "demo.db")
	args := []string{serve(t, dir).address}
	for _, table := range tables.All {
		args = append(args, table.Name)
	}
	out := python(t, dir, "read_arrow.py", args...)
	if strings.Count(out, "agree\n") != 2*len(tables.All) {
		t.Error(out)
	}
}
