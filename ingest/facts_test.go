package ingest_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/ingest"
	"tidemark/test/harness"
)

// firstStored loads an input that must have no fault, and returns its first event.
func firstStored(t *testing.T, input string) eventstore.Record {
	t.Helper()
	site := harness.New(t)
	defer site.Close()
	s := site.Load(input, polled)
	if s.Rejected != 0 || s.Accepted == 0 {
		t.Fatalf("%s: %+v", input, s)
	}
	first := stored(site)[0]
	first.Extra = cmp.Or(first.Extra, &event.Extra{})
	return first
}

// with adds members to an object.
func with(object, members string) string { return "{" + members + "," + object[1:] }

func cluster(outer, inner string) string {
	return `{"id":"` + labID + `/computes/a","properties":{"computeType":"AmlCompute",` + outer + `,"properties":{` + inner + `}}}`
}

func node(id int, members string) string {
	return fmt.Sprintf(`{"id":"n%d","url":"https://%s/pools/a/nodes/n%[1]d","state":"unusable",%[3]s}`, id, farm, members)
}

func TestWhatIsReadOfARecord(t *testing.T) {
	const made = `"2026-03-01T08:00:00Z"`
	a, job := pool("a"), `{"Id":4,"Owner":"me","State":"Running","ChangeTime":"3/13/2026 9:00"}`
	armPool := func(members string) string { return `{"id":"` + farmID + `/pools/a","properties":{` + members + `}}` }
	failed := `"provisioningState":"Failed","provisioningErrors":[{"error":{"code":"Quota","message":"none"}}]`
	since := `"allocationStateTransitionTime":"2026-03-01T09:00:00Z"`
	withValues := `"resizeErrors":[{"code":"C","message":"m","values":[{"name":"Description","value":"full"},{"name":"N","value":2}]}]`
	withDetails := `"resizeOperationStatus":{"errors":[{"code":"C","details":[{"code":"Reason","message":"full"}]}]}`
	type record = eventstore.Record
	for _, aspect := range []struct {
		read  func(record) any
		wants map[string]string
	}{
		{func(r record) any { return fmt.Sprint(r.AutoPool, r.Logged) }, map[string]string{
			with(complete(1), `"isAutoPool":true`):                               "true false",
			with(complete(1), `"isAutoPool":false`):                              "false false",
			`{"id":"a","vmSize":"small","isAutoPool":"True"}`:                    "true false",
			`{"id":"a","currentDedicated":0,"targetDedicated":1,"isAutoPool":1}`: "true false",
			recordsOf(t, "aml")[0]:                                               "false true",
			recordsOf(t, "aml")[1]:                                               "false false",
		}},
		{func(r record) any { return r.Extra.Created.UTC().Format(time.DateOnly) }, map[string]string{
			with(a, `"creationTime":`+made):                               "2026-03-01",
			cluster(`"createdOn":`+made, ""):                              "2026-03-01",
			with(resource("x"), `"createTime":`+made):                     "2026-03-01",
			`{"name":"p","nodeSize":"Small","creationDate":` + made + "}": "2026-03-01",
			with(job, `"SubmitTime":`+made):                               "2026-03-01",
			with(job, `"CreateTime":"3/4/2026 8:00"`):                     "1970-01-01",
			with(a, `"creationTime":"last week"`):                         "1970-01-01",
			with(a, `"creationTime":{"ticks":5}`):                         "1970-01-01",
		}},
		{func(r record) any { return fmt.Sprint(r.Current.Total.Int(), r.Current.Spot.Known()) }, map[string]string{
			a:                                      "2 false",
			with(a, `"currentLowPriorityNodes":3`): "5 true",
			strings.Replace(a, "currentDedicatedNodes", "currentDedicated", 1): "2 true",
			complete(1): "2 true",
		}},
		{func(r record) any { return fmt.Sprint(r.Extra.Provisioning, r.Result, r.At == r.Seen) }, map[string]string{
			with(resource("x"), `"state":"PROVISIONING"`):                        "1 { } true",
			with(resource("x"), `"state":5,"error":{"code":8,"message":"full"}`): "2 {8 full} true",
			with(resource("x"), `"state":"ERROR","startTime":`+made):             "0 { } true",
			cluster(failed, since):                         "2 {Quota none} true",
			cluster(failed, since+`,"currentNodeCount":1`): "0 { } false",
		}},
		{func(r record) any { return r.Result }, map[string]string{
			with(a, `"resizeError":{"code":"Stopped","message":"m"}`): "{Stopped m}",
			with(a, `"resizeError":"[none"`):                          "{ }",
			with(a, withValues):                                       "{C m; Description: full; N: 2}",
			armPool(withDetails):                                      "{C Reason: full}",
		}},
		{func(r record) any { return r.Extra.Decision.Deallocation + r.Extra.Decision.Error.Message }, map[string]string{
			with(a, `"autoScaleRun":{"results":"$TargetDedicatedNodes=0;$NodeDeallocationOption=Requeue"}`):       "requeue",
			with(a, `"autoScaleRun":{"error":{"code":"C","message":"m","values":[{"name":"Line","value":"3"}]}}`): "m; Line: 3",
		}},
		{func(r record) any { return r.Extra.Definition.Formula }, map[string]string{
			with(a, `"enableAutoScale":true,"autoScaleFormula":"x = 1;"`):  "x = 1;",
			with(a, `"enableAutoScale":false,"autoScaleFormula":"x = 1;"`): "",
			armPool(`"scaleSettings":{"autoScale":{"formula":"x = 2;"}}`):  "x = 2;",
		}},
		{func(r record) any {
			return fmt.Sprint(r.Extra.NodeError, strings.Contains(r.Text, r.Extra.NodeError.Code))
		}, map[string]string{
			array(node(1, `"errors":[{"code":"B"}]`), node(2, `"errors":[{"code":"A","message":"m"}]`)): "{A m} true",
			array(node(1, `"errors":[{"code":"A"}]`), node(2, `"errors":[{"code":"B","message":"y"}]`),
				node(3, `"startTaskInfo":{"failureInfo":{"code":"B","message":"x"}}`)): "{B x} true",
		}},
		{func(r record) any { return r.Account + " " + r.Pool }, map[string]string{
			`{"url":"` + strings.ToUpper(farmID) + `/pools/a","allocationState":"steady"}`:         farmID + " a",
			`{"url":"https://management.azure.com` + farmID + `/pools/a/nodes/n1","state":"idle"}`: farmID + " a",
		}},
	} {
		for input, want := range aspect.wants {
			got := fmt.Sprint(aspect.read(firstStored(t, input)))
			if got != want {
				t.Errorf("%s:\n got %s\nwant %s", input, got, want)
			}
		}
	}
}

func quoted(text string) string { return string(must(json.Marshal(text))) }

func TestCausesComeWithoutSecrets(t *testing.T) {
	for _, text := range []string{
		"cannot get https://store.example.com/in/a.zip?sv=2024&code=SECRET now",
		"cannot clone https://me:SECRET@SECRET@example.com/repo",
		"AccountName=a;AccountKey=SECRET+/==;Suffix=b",
		"sv=1&sig=SECRET",
		"Password = 'two SECRET words'",
		"aws_secret_access_key: SECRET",
		"Authorization: Basic SECRET",
		"with Bearer SECRET.a.b",
		"login --password SECRET",
		"got eyJhbGciOi.eyJSECRET.x",
		"got SECRET" + strings.Repeat("a", 80) + "==",
	} {
		failure := fmt.Sprintf(`{"code":"Failed","message":%s,"values":[{"name":"Reason","value":%[1]s},{"name":"CommandLine","value":"SECRET"},`+
			`{"name":"sasUrl","value":"SECRET"},{"name":"Nested","value":{"a":"SECRET"}},{"name":"Shown","value":"yes"}]}`, quoted(text))
		formula := fmt.Sprintf("// %s\nnote = \"%[1]s\"; /* %[1]s */ $token = \"SECRET\";", text)
		for _, input := range []string{
			with(pool("a"), `"resizeErrors":[`+failure+"]"),
			with(pool("a"), `"autoScaleRun":{"error":`+failure+"}"),
			with(pool("a"), `"autoScaleFormula":`+quoted(formula)+`,"autoScaleRun":{"results":`+quoted("$note="+text)+"}"),
			with(resource("x"), `"error":`+failure),
			cluster(`"provisioningState":"Failed","provisioningErrors":[{"error":`+failure+"}]", ""),
			node(1, `"errors":[`+failure+"]"),
		} {
			r := firstStored(t, input)
			all := fmt.Sprint(r.Result, *r.Extra, r.Text)
			if strings.Contains(all, "SECRET") || !strings.Contains(all, text[:2]) || !json.Valid([]byte(r.Text)) {
				t.Errorf("%s is stored as %s", input, all)
			}
		}
	}
}

func TestOrdinaryTextIsKeptWithinItsBounds(t *testing.T) {
	const formula = "// See https://example.com/docs#formulas. Is the key metric right? Tasks pass by.\n" +
		"$token = 5; $key = $token == 5 ? 1 : 2;\n$start = time(\"Thu, 06 Nov 2014 00:20:00 GMT\"); // don't change\n" +
		"$NodeDeallocationOption = requeue;"
	const message = "AuthorizationFailed: the key vault's design=old cannot be reached.\nRequestId:1"
	r := firstStored(t, with(pool("a"), `"autoScaleFormula":`+quoted(formula)+`,"resizeError":{"code":"C","message":`+quoted(message)+"}"))
	harness.Same(t, "texts", []string{r.Extra.Definition.Formula, r.Result.Message}, []string{formula, message})

	long := quoted(strings.Repeat("é ", 1<<20))
	r = firstStored(t, with(pool("a"), `"autoScaleFormula":`+long+`,"resizeError":{"code":"C","message":`+long+"}"))
	if len(r.Extra.Definition.Formula) > 16<<10 || len(r.Result.Message) > 2<<10 || len(r.Text) > 20<<10 {
		t.Errorf("%d, %d and %d bytes are stored", len(r.Extra.Definition.Formula), len(r.Result.Message), len(r.Text))
	}
}

func TestAnEventInTheFutureIsRejected(t *testing.T) {
	ending := func(ahead time.Duration) string {
		return strings.Replace(complete(1), "2026-03-01T10:01:00Z", time.Now().Add(ahead).Format(time.RFC3339), 1)
	}
	s := harness.New(t).Load(asLines([]string{ending(23 * time.Hour), ending(25 * time.Hour)}), ingest.Options{})
	if s.Accepted != 1 || s.Rejected != 1 || s.Rejections[0].Line != 2 || !strings.Contains(s.Rejections[0].Cause, "a day in the future") {
		t.Errorf("got %+v", s)
	}
	s = harness.New(t).Load(pool("a"), ingest.Options{At: event.Now().Add(event.Week).String()})
	if s.Accepted != 0 || s.Rejected != 1 {
		t.Errorf("a poll next week: %+v", s)
	}
}
