package ingest_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"tidemark/ingest"
	"tidemark/test/harness"
)

// complete is a bare resize complete event that ends at the given minute.
func complete(minute int) string {
	return fmt.Sprintf(`{"id":"web","currentDedicatedNodes":2,"targetDedicatedNodes":2,`+
		`"startTime":"2026-03-01T10:00:00Z","endTime":"2026-03-01T10:%02d:00Z","resultCode":"Success"}`, minute)
}

func TestABadRecordIsRejectedAndItsNeighboursStored(t *testing.T) {
	edit := func(from, to string) string { return strings.Replace(complete(2), from, to, 1) }
	layouts := map[string]string{
		"lines":   "%s\n%s\n%s\n",
		"windows": "%s\r\n%s\r\n%s",
		"array":   "[%s,\n%s,\n%s]",
		"records": `{"records":[%s,` + "\n%s,\n%s]}",
	}
	const malformed = "the JSON is cut off or malformed"
	for _, test := range []struct{ cause, bad string }{
		{malformed, complete(2)[:40]},
		{malformed, `{"id":"web","currentDedicatedNodes":`},
		{malformed, edit(`"Success"}`, `{"a":1}`)},
		{"not a JSON object", "WARNING: something"},
		{malformed, edit(":2,", ":002,")},
		{"as Python prints it", strings.ReplaceAll(complete(2), `"`, "'")},
		{"has a year outside the range", edit("2026-03-01T10:00", "1026-03-01T10:00")},
		{"no pool id", edit(`"id":"web",`, "")},
		{"currentDedicatedNodes is negative", edit(":2,", ":-2,")},
		{"currentDedicatedNodes is not a whole number", edit(":2,", ":2.5,")},
		{"currentDedicatedNodes is not a number", edit(":2,", `:"two",`)},
		{"currentDedicatedNodes is too large", edit(":2,", ":3e9,")},
		{"currentDedicatedNodes is missing", edit(`"currentDedicatedNodes":2,`, "")},
		{"decimal mark or a thousands separator", edit(":2,", `:"2.000",`)},
		{`startTime "yesterday" is not a readable time`, edit("2026-03-01T10:00:00Z", "yesterday")},
		{"is before startTime", edit("T10:00", "T11:00")},
		{"id is an object or a list", edit(`"web"`, `{"password":"hunter2"}`)},
		{"longer than the limit of 1024", edit("web", strings.Repeat("w", 2000))},
	} {
		for name, layout := range layouts {
			t.Run(test.cause+"/"+name, func(t *testing.T) {
				t.Parallel()
				s := harness.New(t).Load(fmt.Sprintf(layout, complete(1), test.bad, complete(3)), ingest.Options{})
				if s.Accepted != 2 || s.Rejected != 1 || s.Rejections[0].Line != 2 || !strings.Contains(s.Rejections[0].Cause, test.cause) {
					t.Errorf("got %+v", s)
				}
			})
		}
	}
}

func TestRecoveryWithinPrettyPrintedAndJoinedDocuments(t *testing.T) {
	pretty := func(record string) string {
		return strings.NewReplacer("{", "{\n  ", `,"`, ",\n  \"", "}", "\n}\n").Replace(record)
	}
	for name, test := range map[string]struct {
		input string
		line  int64
	}{
		"cut between members": {pretty(complete(1)) + "{\n  \"id\": \"web\",\n" + pretty(complete(3)), 9},
		"cut at the end":      {pretty(complete(1)) + pretty(complete(3)) + "{\n  \"id\": \"we", 17},
		"on one line":         {`{"records":[` + complete(1) + "," + complete(2)[:50] + "," + complete(3) + "]}", 1},
		"no newline after it": {complete(1) + "\n" + complete(2)[:30] + complete(3) + "\n" + complete(3), 2},
		"list never closed":   {"[" + complete(1) + ",\n" + complete(3), 2},
	} {
		s := harness.New(t).Load(test.input, ingest.Options{})
		if s.Accepted != 2 || s.Rejected != 1 || s.Rejections[0].Line != test.line {
			t.Errorf("%s: got %+v", name, s)
		}
	}
}

func TestAFormThatIsPrintedForPeopleIsNamed(t *testing.T) {
	const toJSON = "ConvertTo-Json"
	for _, test := range []struct{ input, form, instead string }{
		{"\r\nId              : web\r\nAutoScaleRun    : \r\nAllocationState : Steady\r\n", "Format-List", toJSON},
		{"\x1b[32;1mId    : \x1b[0mweb\n\x1b[32;1mState : \x1b[0mActive\n", "Format-List", toJSON},
		{utf16("\nId  State\n--  -----\nweb Active\n", unicode.LittleEndian), "Format-Table", toJSON},
		{"Name    State\n------  ---------\ngpu     Succeeded\n", "az --output table", "--output json"},
		{"steady\t2026-03-01T10:00:00+00:00\tNone\tweb\n", "az --output tsv", "--output json"},
		{`<Objs Version="1.1.0.1"><Obj RefId="0"/></Objs>`, "Export-Clixml", toJSON},
		{`<Objects><Object><Property Name="Id">web</Property></Object></Objects>`, "ConvertTo-Xml", toJSON},
		{"{'currentNodeCount': 2, 'errors': None}\n", "Python", "json.dumps"},
		{"[{'nodeId': 'a',\n  'nodeState': 'idle'}]\n", "Python", "json.dumps"},
	} {
		s := harness.New(t).Load(test.input, polled)
		if s.Rejected != 1 || !strings.Contains(s.Rejections[0].Cause, test.form) || !strings.Contains(s.Rejections[0].Cause, test.instead) {
			t.Errorf("%q: got %+v", test.input, s)
		}
	}
}

func TestARowOfOneValueDeletesNoPool(t *testing.T) {
	const table = "Id,AllocationState,CurrentDedicatedNodes\nweb,Steady,2\n"
	const reply = `{"tables":[{"columns":[{"name":"id"},{"name":"allocationState"}],"rows":[["web","steady"],["db",null]]}]}`
	for _, input := range []string{table + "Total,,\n", table + "(1 row affected)\n", table + "db", reply} {
		site := harness.New(t)
		s := site.Load(input, ingest.Options{At: polled.At, Account: "farm", Complete: true})
		if s.Accepted != 1 || s.Skipped != 1 {
			t.Errorf("%s: got %+v", input, s)
		}
		site.Expect("state", "pool status", "web steady")
	}
}

func TestOldSpellingsAreTheSameEvent(t *testing.T) {
	site := harness.New(t)
	s := site.Load(`
{"id":"web","nodeDeallocationOption":"Invalid","currentDedicatedNodes":4,"targetDedicatedNodes":4,`+
		`"currentLowPriorityNodes":0,"targetLowPriorityNodes":0,"enableAutoScale":false,`+
		`"startTime":"2026-03-01T10:00:00.5Z","endTime":"2026-03-01T10:01:00Z",`+
		`"resultCode":"Success","resultMessage":"The operation succeeded"}
{"poolId":"web","nodeDeallocationOption":"invalid","currentDedicated":"4","targetDedicatedComputeNodes":4.0,`+
		`"ENABLEAUTOSCALE":"False","startTime":"2026-03-01 10:00:00.500","endTime":"2026-03-01T11:01:00+01:00",`+
		`"result":"success","resizeError":"The operation \u0073ucceeded"}`,
		ingest.Options{})
	if s.Accepted != 1 || s.Duplicates != 1 {
		t.Errorf("got %+v", s)
	}
	site.Expect("resizes", "duration_ms outcome error_code to_spot", "59500 succeeded - 0")
}

func TestALogEventIsStoredAsReceived(t *testing.T) {
	site := harness.New(t)
	record := strings.Replace(complete(1), ",", " ,\n\t\"note\" : [1, {}],", 1)
	site.Load("\n\n"+record, ingest.Options{})
	site.Expect("events", "position line source record", "1 3 input "+record)
}
