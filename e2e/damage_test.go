//go:build e2e

package e2e

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"tidemark/test/harness"
)

func TestABitFlippedOnDiskIsReportedAndTheRestGetsOut(t *testing.T) {
	dir := loaded(t, fleetLines(7, 8000, 10))
	all := len(ask(t, dir, "events"))
	path := filepath.Join(dir, "tidemark.db")
	stretch := sqlite(t, dir, `import sys
sys.stdout.buffer.write(db.execute("SELECT substr(records, 1000, 32) FROM log WHERE seq = 3").fetchone()[0])`)
	file, err := os.ReadFile(path)
	must(t, err)
	file[bytes.Index(file, []byte(stretch))] ^= 1
	must(t, os.WriteFile(path, file, 0o600))

	positions := regexp.MustCompile(`damaged at positions (\d+) to (\d+)`)
	var lost int
	for _, args := range [][]string{{"verify"}, {"rebuild"}, {"backup", "copy.db"}, {"events", "-o", "saved.csv"}} {
		said, status := attempt(t, dir, binary, args...)
		match := positions.FindStringSubmatch(said)
		if status != 1 || match == nil {
			t.Fatalf("%s: status %d: %s", args, status, said)
		}
		first, _ := strconv.Atoi(match[1])
		last, _ := strconv.Atoi(match[2])
		lost = last - first + 1
	}
	saved, err := os.ReadFile(filepath.Join(dir, "saved.csv"))
	must(t, err)
	harness.Same(t, "events saved", []string{fmt.Sprint(len(harness.ParseCSV(t, string(saved))))}, []string{fmt.Sprint(all - lost)})
	said, _ := attempt(t, dir, binary, "pools")
	if !strings.Contains(said, "damaged") {
		t.Errorf("a later answer is silent about it: %s", said)
	}
}
