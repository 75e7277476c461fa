//go:build e2e

package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"strings"
	"testing"
)

// inflating returns a gzip file that holds head, and then 6 GB of one byte.
func inflating(t *testing.T, head string, filler byte) string {
	member := func(data []byte) string {
		var out bytes.Buffer
		w := gzip.NewWriter(&out)
		_, err := w.Write(data)
		must(t, err)
		must(t, w.Close())
		return out.String()
	}
	return member([]byte(head)) + strings.Repeat(member(bytes.Repeat([]byte{filler}, 16<<20)), 384)
}

func TestPastALimitTheRefusalNamesItWithin2GB(t *testing.T) {
	good := string(textOf(t, fleetLines(1, 2, 1)[:1]))
	aliases := "a0: &a0 [x, x, x]\n"
	for i := 1; i < 15; i++ {
		aliases += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	capped := func(dir string, args ...string) (string, int) {
		return attempt(t, dir, "prlimit", append([]string{"--data=2000000000", binary}, args...)...)
	}
	for _, test := range []struct{ name, input, want string }{
		{"brackets", strings.Repeat("[", 5<<20), "limit of 300 levels"},
		{"a deep line among good ones", strings.Repeat(`{"a":`, 1<<20) + "\n" + good, "1 event accepted, 1 record rejected"},
		{"deep XML", strings.Repeat("<a>", 2<<20), "limit of 300 levels"},
		{"deep YAML", "a: " + strings.Repeat("[", 5<<20), "limit of 300 levels"},
		{"aliases", aliases, "aliases expand to more than the limit of 64 MiB"},
		{"a 6 GB record", inflating(t, `{"id":"`, 'a'), "limit of 64 MiB"},
		{"a 6 GB line", inflating(t, "", 'a'), "limit of 64 MiB"},
		{"6 GB of empty lines", inflating(t, "", '\n'), "limit of 500 times"},
		{"a million bad lines", strings.Repeat("{\"id\": 1, oops\n", 1e6) + good, "1 event accepted, 1,000,000 records rejected"},
		{"a million lines that nest", strings.Repeat("{\"id\":\n", 1e6) + good, "1 event accepted, 1,000,000 records rejected"},
	} {
		dir := t.TempDir()
		write(t, dir, "input", test.input)
		said, status := capped(dir, "ingest", "input")
		if status != 3 || !strings.Contains(said, test.want) || strings.Count(said, "\n") > 25 {
			t.Errorf("%s: status %d, want 3 and %q in few lines:\n%.2000s", test.name, status, test.want, said)
		}
	}

	dir := loaded(t, fleetLines(1, 100, 2))
	for _, table := range []string{"sizes", "totals"} {
		said, status := capped(dir, table, "--step", "1s", "--from", "2017-01-01", "--to", "2027-01-01")
		if status != 2 || !strings.Contains(said, "the limit is 1000000") {
			t.Errorf("%s: status %d: %s", table, status, said)
		}
	}
}
