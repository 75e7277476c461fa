package ingest_test

import (
	"fmt"
	"strings"
	"testing"

	"tidemark/eventstore/event"
	"tidemark/ingest"
	"tidemark/test/harness"
)

func TestAReplyCutDownByAQueryIsNoEvent(t *testing.T) {
	a, b := `{"id":"a"}`, `{"id":"b"}`
	const steady = `{"id":"a","currentDedicatedNodes":2,"targetDedicatedNodes":2}`
	const sized = `{"id":"a","vmSize":"standard_f4s","targetDedicatedNodes":2}`
	var many, log []string
	for i := range 20_000 {
		many = append(many, fmt.Sprintf(`{"id":"p%d"}`, i))
	}
	for i := range 9000 {
		log = append(log, fmt.Sprintf(`{"id":"p%d%s"}`, i, strings.Repeat("x", 150)))
	}
	for name, test := range map[string]struct {
		input              string
		accepted, rejected int64
	}{
		"ids":                  {array(a, b), 0, 2},
		"a list of one":        {array(a), 0, 1},
		"in a reply":           {lastPage(a, b), 0, 2},
		"in YAML":              {asYAML(array(a, b)), 0, 2},
		"as lines":             {asLines([]string{a, b}), 0, 2},
		"very many":            {asLines(many), 0, 20_000},
		"before node counts":   {array(a, b) + array(nodeCounts), 1, 2},
		"counts":               {array(steady), 0, 1},
		"sizes and targets":    {array(sized), 0, 1},
		"a size and a count":   {`{"id":"a","vmSize":"standard_f4s","currentDedicatedNodes":2}`, 0, 1},
		"one body":             {a, 1, 0},
		"among other bodies":   {array(a, complete(1), b), 3, 0},
		"pieces before a body": {asLines(append(log, complete(1))), 9001, 0},
		"starts":               {array(strings.Replace(steady, "}", `,"nodeDeallocationOption":"invalid"}`, 1)), 1, 0},
	} {
		s := harness.New(t).Pipe(test.input, ingest.Options{Account: "farm"})
		if s.Accepted != test.accepted || s.Rejected != test.rejected || s.Rejected > 0 && !strings.Contains(s.Rejections[0].Cause, "--query") {
			t.Errorf("%s: %d accepted and %d rejected, as in %.1q", name, s.Accepted, s.Rejected, s.Rejections[:min(1, len(s.Rejections))])
		}
	}
}

func nodeIn(pool, id string) string {
	return fmt.Sprintf(`{"id":%q,"url":"https://%s/pools/%s/nodes/%[1]s","state":"idle"}`, id, farm, pool)
}

// loadFiles loads a folder whose files are polled at the same time.
func loadFiles(site *harness.Site, texts []string) ingest.Summary {
	files := map[string]string{}
	for i, text := range texts {
		files[fmt.Sprintf("%d.json", i)] = text
	}
	return site.LoadPath(writeFiles(site, files), ingest.Options{At: polled.At, Account: "farm", Pool: "a"})
}

func TestNodesAreCountedOnlyFromAWholeList(t *testing.T) {
	x, y := nodeIn("a", "x"), nodeIn("a", "y")
	z, other := nodeIn("a", "z"), nodeIn("b", "x")
	bad := strings.Replace(y, `"idle"`, "null", 1)
	mlPage := func(id, link string) string {
		return fmt.Sprintf(`{"nodes":[{"nodeId":%q,"nodeState":"idle"}],"nextLink":%s}`, id, link)
	}
	for name, test := range map[string]struct {
		files      []string
		want       string
		incomplete bool
	}{
		"whole":                  {[]string{array(x, y)}, "a 2", false},
		"a rejected node":        {[]string{array(x, bad, z)}, "", true},
		"a rejected first one":   {[]string{array(bad, x)}, "", true},
		"a rejected line":        {[]string{asLines([]string{x, bad, z})}, "", true},
		"a broken one":           {[]string{"[\n" + x + ",\n{\"id\":,\n" + z + "\n]"}, "", true},
		"one of no known kind":   {[]string{array(x, `{"nodeId":"y"}`)}, "", false},
		"cut off":                {[]string{"[" + x + ","}, "", true},
		"an error":               {[]string{`{"value":` + array(x) + `,"error":{"code":13}}`}, "", true},
		"another list's fault":   {[]string{array(other) + array(x, bad) + array(nodeIn("c", "x"))}, "b 1, c 1", true},
		"an earlier poll's":      {[]string{asLines([]string{x, bad, z, x, z})}, "a 2", true},
		"a new first node":       {[]string{array(x) + array(y, x)}, "a 1, a 2", false},
		"pages in a file":        {[]string{page(x) + lastPage(y)}, "a 2", false},
		"pages in files":         {[]string{page(x), page(y), lastPage(z)}, "a 3", false},
		"an empty last page":     {[]string{page(x, y), emptyPage}, "a 2", false},
		"no last page":           {[]string{page(x), lastPage(other)}, "b 1", true},
		"a lost page":            {[]string{page(x), "<html>Bad gateway</html>", lastPage(z)}, "", true},
		"a bad first page":       {[]string{page(bad), lastPage(z)}, "", true},
		"a cut first page":       {[]string{`{"value":[` + x + ",", lastPage(z)}, "", true},
		"the poll restarts":      {[]string{page(x), page(x), lastPage(y)}, "a 2", true},
		"Azure ML's pages":       {[]string{mlPage("x", `"more"`), mlPage("y", "null")}, "a 2", false},
		"Azure ML's first page":  {[]string{mlPage("x", `"more"`)}, "", true},
		"Azure ML's, one broken": {[]string{`{"nodes":[{"nodeId":"x","nodeState":"idle"},{"nodeId":"y"}]}`}, "", true},
	} {
		site := harness.New(t)
		s := loadFiles(site, test.files)
		var counts []string
		for _, r := range stored(site) {
			counts = append(counts, fmt.Sprint(r.Pool, " ", r.Extra.Readings[0].States[event.Idle].Int()))
		}
		got := strings.Join(counts, ", ")
		if got != test.want || s.Incomplete() != test.incomplete || got == "" && !s.Incomplete() && len(s.Warnings) == 0 {
			t.Errorf("%s: got %q and %+v, want %q", name, got, s, test.want)
		}
	}
}

func TestAnyListIsWholeOnceItsPagesFollow(t *testing.T) {
	task := func(job, id string) string {
		const times = `"creationTime":"2026-03-01T10:00:00Z","stateTransitionTime":"2026-03-01T10:00:00Z"`
		return fmt.Sprintf(`{"id":%q,"url":"https://%s/jobs/%s/tasks/%[1]s","state":"active",%[4]s}`, id, farm, job, times)
	}
	of := func(kind, reply string) string {
		return `{"odata.metadata":"https://` + farm + `/$metadata#` + kind + `",` + reply[1:]
	}
	for name, test := range map[string]struct {
		files   []string
		partial int
	}{
		"node counts":         {[]string{page(nodeCountsOf("a")), page(nodeCountsOf("b")), lastPage(nodeCountsOf("c"))}, 0},
		"in one file":         {[]string{page(nodeCountsOf("a")) + lastPage(nodeCountsOf("b"))}, 0},
		"an empty last page":  {[]string{of("poolnodecounts", page(nodeCountsOf("a"))), of("poolnodecounts", emptyPage)}, 0},
		"an empty first page": {[]string{of("tasks", page()), of("tasks", lastPage(task("j", "1")))}, 0},
		"others in between":   {[]string{page(task("j", "1")), lastPage(pool("a")), lastPage(nodeCountsOf("a")), lastPage(task("j", "2"))}, 0},
		"no last page":        {[]string{page(nodeCountsOf("a")), page(nodeCountsOf("b"))}, 2},
		"another kind's":      {[]string{page(nodeCountsOf("a")), lastPage(task("j", "1"))}, 1},
		"another job's":       {[]string{page(task("j", "1")), lastPage(task("k", "2"))}, 1},
		"another empty list":  {[]string{of("poolnodecounts", page(nodeCountsOf("a"))), noPools}, 1},
		"the poll restarts":   {[]string{page(nodeCountsOf("a")), page(nodeCountsOf("a")), lastPage(nodeCountsOf("b"))}, 1},
	} {
		s := loadFiles(harness.New(t), test.files)
		if len(s.Partial) != test.partial || s.Rejected > 0 {
			t.Errorf("%s: got %+v, want %d partial", name, s, test.partial)
		}
	}
}

func TestTheEmptyLastPageOfNodeCountsDeletesNoPool(t *testing.T) {
	site := harness.New(t)
	site.Load(page(nodeCounts)+emptyPage, ingest.Options{At: polled.At, Account: "farm", Complete: true})
	harness.Same(t, "lists", storedLists(site), nil)
}

func TestALostPageKeepsNoLaterFileFromBeingUnchanged(t *testing.T) {
	site := harness.New(t)
	folder := writeFiles(t, map[string]string{
		"20260314T100000Z.json": page(nodeIn("a", "x")),
		"20260314T120000Z.json": array(nodeCounts),
		"20260314T120500Z.json": array(nodeCounts),
	})
	first := site.LoadPath(folder, ingest.Options{At: "name"})
	again := site.LoadPath(folder, ingest.Options{At: "name"})
	if len(first.Partial) != 1 || again.Unchanged != 3 || again.UnchangedIncomplete != 1 {
		t.Errorf("got %+v, and then %+v", first, again)
	}
}
