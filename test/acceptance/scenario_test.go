package acceptance

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"tidemark/eventstore/event"
	"tidemark/ingest"
	"tidemark/projections"
	"tidemark/test/harness"
)

// A scenario file is a list of commands, each with its indented lines:
//
//	scenario NAME [in order]   begins with an empty store
//	load [--OPTION VALUE]...   loads the lines as one file; pipe loads them as standard input
//	labels                     loads the lines as a file of label rules, and prices as one of prices
//	retract IMPORT             withdraws a load
//	end POOL TIME              records that a pool is gone
//	prune TIME [tasks]         drops the history before a time, or only the tasks; something must go
//	counts A D S R             the last load's accepted, duplicates, skipped and rejected
//	ask TABLE [--FLAG VALUE]   expects the columns on the first line, and the rows after it
//
// A line to load is JSON, or the shorthand that expand reads; with "every=SPAN until=TIME" it is repeated. A time of day
// is on the first of March 2026, a Sunday, and 9@10:00 is on the ninth. Unless a scenario says "in order",
// it also runs with each load reversed and repeated, and then after a rebuild.
func TestScenarios(t *testing.T) {
	files, _ := filepath.Glob("../../testdata/scenarios/*.txt")
	if len(files) == 0 {
		t.Fatal("no scenarios")
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		harness.Must(t, err)
		for _, scenario := range strings.Split("\n"+string(text), "\nscenario ")[1:] {
			name, body, _ := strings.Cut(scenario, "\n")
			t.Run(filepath.Base(file)+"/"+name, func(t *testing.T) {
				t.Parallel()
				play(t, body, false)
				if !strings.HasSuffix(name, "in order") {
					t.Run("disturbed", func(t *testing.T) { play(t, body, true) })
				}
			})
		}
	}
}

var timeOfDay = regexp.MustCompile(`(^|[\s"=])(?:(\d+)@)?(\d\d:\d\d)(:\d\d(?:\.\d+)?)?\b`)

// withDates turns 10:05 into 2026-03-01T10:05:00Z.
func withDates(line string) string {
	return timeOfDay.ReplaceAllStringFunc(line, func(found string) string {
		m := timeOfDay.FindStringSubmatch(found)
		return fmt.Sprintf("%s2026-03-%02sT%s%sZ", m[1], cmp.Or(m[2], "1"), m[3], cmp.Or(m[4], ":00"))
	})
}

func play(t *testing.T, body string, disturbed bool) {
	site := harness.New(t)
	var last ingest.Summary
	asked := false
	for _, command := range regexp.MustCompile(`(?m)^[a-z].*(\n +.*)*`).FindAllString(body, -1) {
		lines := strings.Split(command, "\n")
		for i := range lines {
			lines[i] = strings.Join(strings.Fields(lines[i]), " ")
			if !strings.Contains(lines[i], " UTC") {
				lines[i] = withDates(lines[i])
			}
		}
		verb, rest, _ := strings.Cut(lines[0], " ")
		lines = lines[1:]
		switch verb {
		case "load", "pipe":
			last = loadLines(site, verb == "pipe", rest, repeated(t, lines), disturbed)
		case "labels", "prices":
			loadStatements(site, verb, strings.Join(lines, "\n")+"\n")
		case "retract":
			id, err := strconv.ParseInt(rest, 10, 64)
			harness.Must(t, err)
			_, err = site.Store.Retract(t.Context(), id, "wrong")
			harness.Must(t, err)
		case "end":
			endPool(site, rest)
		case "prune":
			when, tasksOnly := strings.CutSuffix(rest, " tasks")
			before, err := time.Parse(time.RFC3339, when)
			harness.Must(t, err)
			if site.Prune(before, tasksOnly) == 0 {
				t.Fatal("nothing was pruned")
			}
		case "counts":
			got := fmt.Sprint(last.Accepted, last.Duplicates, last.Skipped, last.Rejected)
			if got != rest {
				t.Fatalf("counts are %s, want %s: %v", got, rest, last.Rejections)
			}
			asked = true
		case "ask":
			if last.Rejected > 0 {
				t.Log(last.Rejections)
			}
			site.Expect(rest, lines[0], lines[1:]...)
			asked = true
		default:
			t.Fatalf("unknown command %q", verb)
		}
	}
	if !asked {
		t.Fatal("the scenario expects nothing")
	}
}

func endPool(site *harness.Site, poolAndTime string) {
	name, when, _ := strings.Cut(poolAndTime, " ")
	at, err := event.ParseTime(when, 0)
	harness.Must(site, err)
	pool, err := site.View().FindPool(name, projections.Filter{})
	harness.Must(site, err)
	_, err = ingest.End(site.Context(), site.Store, pool.Subject(), at, "seen in the portal")
	harness.Must(site, err)
}

var repetition = regexp.MustCompile(`^(\S+)( .*) every=(\S+) until=(\S+)$`)

// repeated writes out the lines that say to be repeated.
func repeated(tb testing.TB, lines []string) (all []string) {
	for _, line := range lines {
		m := repetition.FindStringSubmatch(line)
		if m == nil {
			all = append(all, line)
			continue
		}
		first, firstErr := event.ParseTime(m[1], 0)
		every, everyErr := event.ParseDuration(m[3])
		last, lastErr := event.ParseTime(m[4], 0)
		harness.Must(tb, cmp.Or(firstErr, everyErr, lastErr))
		for at := first; at <= last; at = at.Add(every) {
			all = append(all, at.String()+m[2])
		}
	}
	return all
}

func loadLines(site *harness.Site, piped bool, flags string, lines []string, disturbed bool) ingest.Summary {
	var options ingest.Options
	params := harness.Params(strings.Fields(flags))
	for _, option := range options.Fields() {
		*option.Value = params.Get(option.Name)
	}
	load := site.Load
	if piped {
		load = site.Pipe
	}
	if disturbed {
		slices.Reverse(lines)
	}
	// Polls with a time of their own are loaded apart, since an input has only one.
	var summary ingest.Summary
	var records []string
	for _, line := range lines {
		record, polledAt := expand(site, line)
		if polledAt == "" {
			records = append(records, record)
			continue
		}
		poll := options
		poll.At = polledAt
		summary = load(record, poll)
		if summary.Rejected > 0 {
			site.Fatal(summary.Rejections)
		}
	}
	if len(records) > 0 {
		summary = load(strings.Join(records, "\n"), options)
	}
	if disturbed {
		again := load(strings.Join(records, "\n"), options)
		if again.Accepted != 0 {
			site.Fatalf("loading again accepted %d events", again.Accepted)
		}
		harness.Must(site, site.Store.Rebuild(site.Context()))
		site.Restart()
	}
	return summary
}
