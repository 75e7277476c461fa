package acceptance

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"tidemark/ingest"
	"tidemark/internal/simulate"
	"tidemark/test/harness"
)

func eachSeed(t *testing.T, test func(t *testing.T, seed uint64)) { harness.EachSeed(t, 2, test) }

// delivery is what one load brings: records of a Batch log, polls, or a file of the demo's five systems.
type delivery struct {
	records []simulate.Record
	// undated takes the envelope off the start events. The records must then be of one account.
	undated bool
	polls   []simulate.Poll
	path    string
}

func (d delivery) loadInto(site *harness.Site) ingest.Summary {
	site.Helper()
	var summary ingest.Summary
	switch {
	case d.path != "":
		summary = site.LoadPath(d.path, ingest.Options{At: "name"})
	case d.undated:
		summary = site.Pipe(d.log(), ingest.Options{Account: d.records[0].Account})
	case len(d.polls) > 0:
		dir := site.TempDir()
		harness.Must(site, (&simulate.Run{Records: d.records, Polls: d.polls}).Write(dir))
		summary = site.LoadPath(dir, ingest.Options{At: "name"})
	default:
		summary = site.Load(d.log(), ingest.Options{})
	}
	if summary.Rejected > 0 {
		site.Fatal(summary.Rejections)
	}
	return summary
}

func (d delivery) log() string {
	var text strings.Builder
	for _, record := range d.records {
		if d.undated && record.Operation == simulate.ResizeStart {
			fmt.Fprintln(&text, record.Body())
		} else {
			fmt.Fprintln(&text, record)
		}
	}
	return text.String()
}

// siteWith returns a new store with the loads in it.
func siteWith(t *testing.T, loads ...delivery) *harness.Site {
	site := harness.New(t)
	for _, load := range loads {
		load.loadInto(site)
	}
	return site
}

// inOrder returns loads by the numbers of their imports.
func inOrder(imports map[int64]delivery) (loads []delivery) {
	for _, id := range slices.Sorted(maps.Keys(imports)) {
		loads = append(loads, imports[id])
	}
	return loads
}

func whole(run *simulate.Run) delivery { return delivery{records: run.Records, polls: run.Polls} }

// flagsOf spells a window.
func flagsOf(window simulate.Period) string {
	return " --from " + stamp(window.From) + " --to " + stamp(window.To)
}

// number reads a column, in which null counts as 0.
func number(tb testing.TB, row harness.Row, column string) float64 {
	tb.Helper()
	if row.Pick(column) == "-" {
		return 0
	}
	n, err := strconv.ParseFloat(row.Pick(column), 64)
	harness.Must(tb, err)
	return n
}

func shuffle[T any](random *rand.Rand, items []T) {
	random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
}
