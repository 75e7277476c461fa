package ingest_test

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/ingest"
	"tidemark/test/harness"
)

const (
	farm      = "farm.westus.batch.azure.com"
	farmID    = "/subscriptions/s/resourcegroups/g/providers/microsoft.batch/batchaccounts/farm"
	labID     = "/subscriptions/s/resourcegroups/g/providers/microsoft.machinelearningservices/workspaces/lab"
	sparkID   = "/subscriptions/s/resourcegroups/g/providers/microsoft.synapse/workspaces/w"
	location  = "projects/7/locations/eu"
	noPools   = `{"odata.metadata":"https://` + farm + `/$metadata#pools","value":[]}`
	noNodes   = `{"odata.metadata":"https://` + farm + `/$metadata#nodes","value":[]}`
	emptyPage = `{"value":[]}`
)

// stored returns every record of the log.
func stored(site *harness.Site) (all []eventstore.Record) {
	view := must(site.Store.Present(nil))
	for row := range view.RowsFrom(1) {
		all = append(all, must(view.Records(row, eventstore.WithText, func(*eventstore.Record) bool { return true }))...)
	}
	return all
}

// storedLists spells each list as its system, scope, first and last minute, and record.
func storedLists(site *harness.Site) (lists []string) {
	for _, r := range stored(site) {
		if r.Kind != event.List {
			continue
		}
		if r.Pool != "" || r.Seen != r.At {
			site.Errorf("a list is stored as %+v", r)
		}
		lists = append(lists, fmt.Sprintf("%s %s %s-%s %s", r.System, r.Account, r.Began.UTC().Format("04"), r.At.UTC().Format("04"), r.Text))
	}
	return lists
}

func listOf(system event.System, scope string, pools int) string {
	return fmt.Sprintf(`%s %s 00-00 {"pools":%d}`, system, scope, pools)
}

func poolIn(host, name string) string {
	return fmt.Sprintf(`{"id":%q,"url":"https://%s/pools/%[1]s","allocationState":"steady",`+
		`"allocationStateTransitionTime":"2026-03-01T09:00:00Z","currentDedicatedNodes":2}`, name, host)
}

func pool(name string) string { return poolIn(farm, name) }

func resource(name string) string {
	return fmt.Sprintf(`{"name":"%s/persistentResources/%s","resourcePools":[{"id":"a","replicaCount":"1"},{"id":"b"}]}`, location, name)
}

func compute(name, kind string) string {
	return fmt.Sprintf(`{"id":"%s/computes/%s","properties":{"computeType":%q,"properties":{"currentNodeCount":1}}}`, labID, name, kind)
}

func array(records ...string) string    { return asArray(records) }
func lastPage(records ...string) string { return `{"value":` + asArray(records) + "}" }
func page(records ...string) string {
	return `{"value":` + asArray(records) + `,"nextLink":"https://example.com/next"}`
}

func TestWhatIsACompleteList(t *testing.T) {
	a, b := pool("a"), pool("b")
	job := `{"Id":4,"Owner":"me","State":"Running"}`
	unscoped := `{"id":"a","allocationState":"steady"}`
	bad := strings.Replace(b, ":2}", ":-2}", 1)
	resources := `{"persistentResources":` + array(resource("x"), resource("y")) + "}"
	vouched := ingest.Options{Account: "farm", Complete: true}
	two, none := listOf(event.Batch, farm, 2), ""
	for name, test := range map[string]struct {
		input   string
		options ingest.Options
		want    string
	}{
		"an array":            {input: array(a, b), want: two},
		"a reply":             {input: pretty(lastPage(a, b)), want: two},
		"a null next link":    {input: `{"nextLink":null,"error":{},"value":` + array(a, b) + "}", want: two},
		"a YAML sequence":     {input: asYAML(array(a, b)), want: two},
		"with node counts":    {input: array(a, b) + array(nodeCounts), want: two},
		"after a warning":     {input: "WARNING: preview\n" + array(a, b), want: two},
		"two scopes":          {input: array(a, poolIn("east", "a"), b), want: two + ", " + listOf(event.Batch, "east", 1)},
		"ARM":                 {input: lastPage(`{"id":"` + farmID + `/pools/a","properties":{}}`), want: listOf(event.Batch, farmID, 1)},
		"a full scope given":  {array(a), ingest.Options{Account: farmID}, listOf(event.Batch, farmID, 1)},
		"a short name given":  {array(unscoped), ingest.Options{Account: "Farm"}, listOf(event.Batch, "farm", 1)},
		"Azure ML":            {input: lastPage(compute("a", "AmlCompute"), compute("b", "AKS")), want: listOf(event.AML, labID, 1)},
		"no clusters":         {input: lastPage(compute("b", "AKS")), want: listOf(event.AML, labID, 0)},
		"Vertex":              {input: resources, want: listOf(event.Vertex, location, 4)},
		"Synapse":             {input: array(`{"id":"` + sparkID + `/bigDataPools/p","nodeCount":3}`), want: listOf(event.Synapse, sparkID, 1)},
		"HPC Pack":            {array(job), ingest.Options{Account: "head"}, listOf(event.HPC, "head", 1)},
		"one wanted account":  {array(a, poolIn("east", "a"), b), ingest.Options{OnlyAccount: "farm"}, two},
		"a wanted location":   {array(resource("x")), ingest.Options{OnlyAccount: location}, listOf(event.Vertex, location, 2)},
		"one wanted resource": {array(resource("x"), resource("y")), ingest.Options{OnlyAccount: "x"}, none},

		"no scope":          {input: array(unscoped)},
		"no name":           {array(`{"idleNodeCount":1}`), ingest.Options{Account: "lab", Pool: "a"}, none},
		"filtered":          {array(a, b), ingest.Options{Partial: true}, none},
		"one reply":         {input: a},
		"lines":             {input: asLines([]string{a, b})},
		"records":           {input: `{"records":` + array(a, b) + "}"},
		"node counts":       {array(nodeCounts), vouched, none},
		"events":            {array(complete(1)), vouched, none},
		"a pool and more":   {input: array(a, complete(1))},
		"an unknown record": {input: array(a, `{"colour":"red"}`)},
		"a pool twice":      {input: array(a, b, pool("A"))},
		"lists in a list":   {input: array(array(a), array(b))},
		"a rejected record": {input: array(a, bad)},
		"cut off":           {input: strings.TrimSuffix(array(a, b), "]")},
		"cut after its end": {input: strings.TrimSuffix(lastPage(a, b), "}")},
		"an error":          {input: `{"value":` + array(a) + `,"error":{"code":13}}`},
		"a next link":       {input: page(a)},
		"a snake's token":   {input: `{"persistent_resources":` + array(resource("x")) + `,"next_page_token":"t"}`},
		"no resource pools": {input: array(resource("x"), `{"name":"`+location+`/persistentResources/y"}`)},
		"a state file":      {array(recordsOf(t, "synapse")...), vouched, none},
		"allocations":       {array(recordsOf(t, "hpc")[1]), vouched, none},

		"empty":                 {"[]", ingest.Options{Account: "farm"}, none},
		"empty, vouched for":    {"[]", vouched, listOf("", "farm", 0)},
		"an empty reply":        {emptyPage, ingest.Options{Account: labID, Complete: true}, listOf(event.AML, labID, 0)},
		"Vertex's empty reply":  {"{}\n", ingest.Options{Account: location, Complete: true}, listOf(event.Vertex, location, 0)},
		"empty, of a host":      {"[]", ingest.Options{Account: farm, Complete: true}, listOf(event.Batch, farm, 0)},
		"empty, of its own":     {noPools, vouched, listOf(event.Batch, farm, 0)},
		"empty, of nodes":       {noNodes, vouched, none},
		"empty, and unwanted":   {"[]", ingest.Options{Account: "farm", Complete: true, OnlyAccount: "east"}, none},
		"empty, after pools":    {array(a, b) + "[]", vouched, two},
		"empty, with a fault":   {"[]\nERROR: denied\n", vouched, none},
		"empty, with more":      {page(), vouched, none},
		"an empty file":         {"\n", vouched, none},
		"loose":                 {asLines([]string{a, nodeCounts, b}), vouched, two},
		"loose rows":            {asCSV([]string{a, b}, ','), vouched, two},
		"loose documents":       {"---\n" + asYAML(a) + "---\n" + asYAML(b), vouched, two},
		"loose, with a fault":   {asLines([]string{a, bad}), vouched, none},
		"loose, and one twice":  {asLines([]string{a, b, a}), vouched, none},
		"loose, and an unknown": {asLines([]string{a, `{"colour":"red"}`}), vouched, none},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			site := harness.New(t)
			test.options.At = polled.At
			first := site.Load(test.input, test.options)
			harness.Same(t, "lists", []string{strings.Join(storedLists(site), ", ")}, []string{test.want})
			if int(first.Accepted) != len(stored(site)) || site.Load(test.input, test.options).Accepted != 0 {
				t.Errorf("the summary is %+v, or a second load added events", first)
			}
		})
	}
}

func TestAListNeedsThePollsTime(t *testing.T) {
	site := harness.New(t)
	site.Load(array(pool("a")), ingest.Options{})
	site.Load(array(compute("a", "AKS")), ingest.Options{At: "2999-01-01"})
	for at, cause := range map[string]string{"": "--at", "2999-01-01": "in the future"} {
		s := site.Load("[]", ingest.Options{Account: "farm", Complete: true, At: at})
		if s.Rejected != 1 || !strings.Contains(s.Rejections[0].Cause, cause) {
			t.Errorf("at %q: %+v", at, s)
		}
	}
	harness.Same(t, "lists", storedLists(site), nil)
}

func TestPagesAreOneList(t *testing.T) {
	a, b := pool("a"), pool("b")
	c := pool("c")
	cut := page(a, b)[:len(page(a))+20]
	for name, test := range map[string]struct {
		// pages are polled five minutes apart.
		pages   []string
		want    string
		partial int
	}{
		"three":               {[]string{page(a), page(b), lastPage(c)}, `00-10 {"pools":3}`, 0},
		"in one file":         {[]string{page(a) + lastPage(b)}, `00-00 {"pools":2}`, 0},
		"an empty last one":   {[]string{page(a), emptyPage}, `00-05 {"pools":1}`, 0},
		"an empty object":     {[]string{page(a), "{}"}, `00-05 {"pools":1}`, 0},
		"an empty one inside": {[]string{page(a), page(), lastPage(b)}, `00-10 {"pools":2}`, 0},
		"nodes in between":    {[]string{page(a), noNodes, "[]", lastPage(b)}, `00-15 {"pools":2}`, 0},
		"then another list":   {[]string{page(a), lastPage(b), lastPage(b)}, `00-05 {"pools":2}, 10-10 {"pools":1}`, 0},
		"no last one":         {[]string{page(a), page(b)}, "", 2},
		"the poll restarts":   {[]string{page(a), page(a), lastPage(b)}, `05-10 {"pools":2}`, 1},
		"a bad first one":     {[]string{page(a, `{"id":"x","allocationState":[]}`), lastPage(b)}, "", 0},
		"a mixed first one":   {[]string{page(`{"colour":"red"}`, a), lastPage(b)}, "", 0},
		"a lost middle one":   {[]string{page(a), "<html>Bad gateway</html>", lastPage(c)}, "", 0},
		"a cut one":           {[]string{cut + "\n" + lastPage(c)}, "", 0},
		"a cut one again":     {[]string{page(c), cut, lastPage(a, b)}, "", 0},
		"a poll after a cut":  {[]string{cut, lastPage(c)}, `05-05 {"pools":1}`, 0},
	} {
		files := map[string]string{}
		for i, text := range test.pages {
			files[fmt.Sprintf("20260314T10%02d00Z.json", 5*i)] = text
		}
		site := harness.New(t)
		s := site.LoadPath(writeFiles(t, files), ingest.Options{At: "name"})
		got := strings.ReplaceAll(strings.Join(storedLists(site), ", "), "batch "+farm+" ", "")
		if got != test.want || len(s.Partial) != test.partial {
			t.Errorf("%s: got %q and %+v, want %q and %d partial", name, got, s, test.want, test.partial)
		}
	}
}

func TestALongListSpansPiecesAndFollowsItsMembers(t *testing.T) {
	const pools = 9000
	replies, counts := make([]string, pools), make([]string, 3*pools)
	for i := range replies {
		replies[i] = pool(fmt.Sprint("p", i))
	}
	for i := range counts {
		counts[i] = nodeCountsOf(fmt.Sprint("p", i))
	}
	for form, text := range map[string]string{"JSON": asArray(replies) + asArray(counts), "YAML": asYAML(asArray(replies))} {
		site := harness.New(t)
		site.Load(text, ingest.Options{At: polled.At, Account: "other"})
		harness.Same(t, form, storedLists(site), []string{listOf(event.Batch, farm, pools)})
		for i, r := range stored(site) {
			if r.Account != farm || r.Kind == event.List && i < pools {
				t.Fatalf("%s: record %d is %+v", form, i, r)
			}
		}
	}
}

func TestAPipedListReachesBackToItsFirstMember(t *testing.T) {
	site := harness.New(t)
	reader, writer := io.Pipe()
	load := must(site.Pipeline.Begin(t.Context(), "pipe", ingest.Options{}))
	ended := make(chan error)
	go func() { ended <- load.ReadStream("pipe", reader) }()
	must(io.WriteString(writer, "["+pool("a")+","))
	harness.Eventually(t, "the first member", func() bool { return len(stored(site)) == 1 })
	must(io.WriteString(writer, pool("b")+"]"))
	harness.Must(t, writer.Close())
	harness.Must(t, <-ended)
	must(load.Finish())
	all := stored(site)
	if len(all) != 3 || all[2].Began != all[0].Seen || all[2].At != all[1].Seen || all[2].Began == all[2].At {
		t.Errorf("got %+v", all)
	}
}

func TestARepliesOwnScopeOutranksTheGivenOne(t *testing.T) {
	site := harness.New(t)
	input := []string{
		nodeCountsOf("before"), pool("a"), nodeCountsOf("after"), complete(1),
		`{"id":"x","machineSpec":{}}`, poolIn("east", "b"), nodeCountsOf("last"),
	}
	s := site.Load(asLines(input), ingest.Options{At: polled.At, Account: "given"})
	var got []string
	for _, r := range stored(site) {
		got = append(got, r.Pool+" "+r.Account)
	}
	harness.Same(t, "accounts", got, []string{"before given", "a " + farm, "after " + farm, "web given", "x given", "b east", "last east"})
	if len(s.Warnings) != 1 || s.Warnings[0].Line != 2 || !strings.Contains(s.Warnings[0].Cause, farm) {
		t.Errorf("got %+v", s)
	}

	for account, input := range map[string]string{"FARM": pool("a"), farmID: pool("a"), location: resource("x"), "x": resource("x")} {
		warnings := site.Load(input, ingest.Options{At: polled.At, Account: account}).Warnings
		if warnings != nil {
			t.Errorf("%s: %v", account, warnings)
		}
	}
}
