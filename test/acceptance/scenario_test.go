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
	"tidemark/internal/simulate"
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
			if lines[i] = strings.Join(strings.Fields(lines[i]), " "); !strings.Contains(lines[i], " UTC") {
				lines[i] = withDates(lines[i])
			}
		}
		verb, rest, _ := strings.Cut(lines[0], " ")
		switch lines = lines[1:]; verb {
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
			if got := fmt.Sprint(last.Accepted, last.Duplicates, last.Skipped, last.Rejected); got != rest {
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
		if summary = load(record, poll); summary.Rejected > 0 {
			site.Fatal(summary.Rejections)
		}
	}
	if len(records) > 0 {
		summary = load(strings.Join(records, "\n"), options)
	}
	if disturbed {
		if again := load(strings.Join(records, "\n"), options); again.Accepted != 0 {
			site.Fatalf("loading again accepted %d events", again.Accepted)
		}
		harness.Must(site, site.Store.Rebuild(site.Context()))
		site.Restart()
	}
	return summary
}

// expand reads "TIME KIND POOL [CURRENT/TARGET] [NAME=VALUE]...", where a size is "2" or, with
// Spot nodes, "2+1". The time "-" gives a bare body. For a poll, it also returns the poll's time.
// "TIME list REPLY, REPLY..." gives a complete list of pools.
func expand(tb testing.TB, line string) (record, polledAt string) {
	first, rest, _ := strings.Cut(line, " ")
	switch replies, isList := strings.CutPrefix(rest, "list "); {
	case strings.HasPrefix(line, "{") || strings.HasPrefix(line, "["):
		return line, ""
	case strings.HasPrefix(rest, "{") || strings.HasPrefix(rest, "["):
		return rest, first
	case isList:
		var members []string
		for reply := range strings.SplitSeq(replies, ", ") {
			member, _ := expand(tb, first+" "+reply)
			members = append(members, member)
		}
		return "[" + strings.Join(members, ",") + "]", first
	}
	words := strings.Fields(line)
	at, kind, pool := words[0], words[1], words[2]
	if kind == "task" || kind == "job" {
		return expandTask(tb, words), ""
	}
	named := map[string]string{}
	var counts string
	for _, word := range words[3:] {
		if name, value, ok := strings.Cut(word, "="); ok {
			named[name] = value
			continue
		}
		current, target, _ := strings.Cut(word, "/")
		for _, part := range [][2]string{{"current", current}, {"target", target}} {
			if dedicated, spot, _ := strings.Cut(part[1], "+"); dedicated != "" {
				counts += fmt.Sprintf(`,"%sDedicatedNodes":%s,"%[1]sLowPriorityNodes":%[3]s`, part[0], dedicated, cmp.Or(spot, "0"))
			}
		}
	}
	account := cmp.Or(named["account"], "main")
	body := `{"id":` + strconv.Quote(pool) + counts + `,"enableAutoScale":` + cmp.Or(named["auto"], "false")
	body += `,"isAutoPool":` + cmp.Or(named["autopool"], "false")
	if created := named["created"]; created != "" {
		body += `,"creationTime":` + strconv.Quote(created)
	}
	var operation string
	switch kind {
	case "start":
		operation = "PoolResizeStartEvent"
	case "complete":
		operation = "PoolResizeCompleteEvent"
		body += fmt.Sprintf(`,"startTime":%q,"endTime":%q,"resultCode":%q`,
			named["from"], cmp.Or(named["to"], at), cmp.Or(named["result"], "Success"))
	case "create":
		operation = "PoolCreateEvent"
		body += fmt.Sprintf(`,"vmSize":%q,"resizeTimeout":%q,"taskSlotsPerNode":%q`, named["vm"], named["timeout"], named["slots"])
	case "deleting":
		operation = "PoolDeleteStartEvent"
	case "deleted":
		operation = "PoolDeleteCompleteEvent"
		body += fmt.Sprintf(`,"startTime":%q,"endTime":%q`, cmp.Or(named["from"], at), at)
	case "evaluate":
		operation = "PoolAutoScaleEvent"
		body += fmt.Sprintf(`,"timestamp":%q,"results":"$TargetDedicatedNodes=%s;$TargetLowPriorityNodes=0","error":{"code":%q}`,
			at, named["target"], named["error"])
	case "steady", "resizing", "stopping":
		body += fmt.Sprintf(`,"url":"https://%s.%s.batch.azure.com/pools/%s","state":"active","allocationState":%q,`+
			`"allocationStateTransitionTime":%q,"vmSize":%q,"resizeErrors":[{"code":%q}],"taskSlotsPerNode":%q,%s}`,
			account, cmp.Or(named["region"], "westus"), pool, kind, cmp.Or(named["since"], at), named["vm"], named["error"],
			named["slots"], metadata(named))
		return body, at
	case "nodes":
		states := map[bool]string{}
		for name, count := range named {
			state, spot := strings.CutPrefix(name, "spot_")
			states[spot] += fmt.Sprintf(`,%q:%s`, state, count)
		}
		return fmt.Sprintf(`{"poolId":%q,"dedicated":{"offline":0%s},"lowPriority":{"offline":0%s}}`, pool, states[false], states[true]), at
	default:
		tb.Fatalf("unknown kind in %q", line)
	}
	if at == "-" {
		return body + "}", ""
	}
	logged, err := time.Parse(time.RFC3339, at)
	harness.Must(tb, err)
	return simulate.Envelope(simulate.BatchAccount(cmp.Or(named["group"], "rg"), account), operation, logged, body+"}"), ""
}
