package ingest_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"tidemark/ingest"
	"tidemark/test/harness"
)

// A batch points into the memory of its piece, which is used again and again.
func TestEachRecordOfALongInputIsStoredAsReceived(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var records, withRepeats []string
	for i := range 12_000 {
		padding := random.IntN(1500)
		if i%3000 == 100 {
			padding = 600 << 10 // more than the reader's window
		}
		record := strings.Replace(complete(1), `"web"`, fmt.Sprintf(`"p%d","note":"%s"`, i, strings.Repeat(fmt.Sprint(i%10), padding)), 1)
		records = append(records, record)
		withRepeats = append(withRepeats, record)
		if random.IntN(20) == 0 {
			withRepeats = append(withRepeats, records[random.IntN(len(records))])
		}
	}
	for form, text := range map[string]string{
		"lines":    strings.Join(withRepeats, "\n"),
		"CRLF":     strings.Join(withRepeats, "\r\n"),
		"one line": strings.Join(withRepeats, ""),
		"a reply":  `{"value":[` + strings.Join(withRepeats, ",\n") + "]}",
	} {
		site := harness.New(t)
		site.Load(text, ingest.Options{})
		harness.Same(t, form, site.Lines("events", "record"), records)
	}
}
