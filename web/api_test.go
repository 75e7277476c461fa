package web_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"database/sql"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"

	"tidemark/ingest"
	"tidemark/internal/simulate"
	"tidemark/projections/tables"
	"tidemark/test/harness"
	"tidemark/web"
)

func TestLoadAndAsk(t *testing.T) {
	s := start(t, web.Config{})
	s.expect(200, `{"rows":[],"position":0,"next":null}`, "GET /api/v1/state", "")
	s.expect(200, `{"accepted":1,"duplicates":0,"skipped":0,"rejected":0,"import":1,"position":1}`,
		"POST /api/v1/events?account=farm", complete("=1+1", 1))
	s.expect(422, `"line":2,"cause":"the JSON is cut off`, "POST /api/v1/events", complete("web", 2)+"{")
	s.expect(422, `"cause":"it is empty`, "POST /api/v1/events", "")
	s.expect(422, `the reply is partial`, "POST /api/v1/events", `{"value":[],"nextLink":"more"}`)
	s.expect(200, `"accepted":0`, "POST /api/v1/events", "[]")
	s.expect(200, `"account":"farm","pool":"=1+1"`, "GET /api/v1/state?account=FARM&at=2026-03-02", "")
	s.expect(200, `did you mean \"web\"`, "GET /api/v1/state?pool=wep", "")
	s.expect(200, ",'=1+1,", "GET /api/v1/pools", "", "Accept: application/json;q=0.5, text/csv")
	s.expect(200, `{"rows":[`, "GET /api/v1/pools", "", "Accept: text/html, text/plain, */*")
	r := s.expect(200, "PAR1", "GET /api/v1/resizes?format=parquet&known_at=1", "")
	if r.header.Get("Tidemark-Position") != "1" {
		t.Errorf("headers: %v", r.header)
	}
	for _, line := range []string{`tidemark_ingest_records_total{outcome="rejected"} 2`,
		`tidemark_pool_size{account="",pool="web",system="batch",unit="nodes"} 2`,
		`tidemark_open_findings{kind="short_of_target",severity="warning"} 2`, "tidemark_lag_seconds"} {
		s.expect(200, line, "GET /metrics", "")
	}
}

func TestErrorsNameTheParameter(t *testing.T) {
	s := start(t, web.Config{})
	for request, parameter := range map[string]string{
		"GET /api/v1/state?at=soon": "at", "GET /api/v1/state?pol=x": "pol", "GET /api/v1/state?at=1h&at=2h": "at",
		"GET /api/v1/usage?by=colour": "by", "GET /api/v1/usage?prices=/etc/passwd": "prices", "GET /api/v1/pools?known_at=5": "known_at",
		"GET /api/v1/pools?format=xml": "format", "GET /api/v1/pools?cursor=x": "cursor", "GET /api/v1/pools?limit=0": "limit",
		"GET /api/v1/pools?sort=chart": "sort", "GET /api/v1/sizes?step=1s&from=2000-01-01&to=2020-01-01&format=csv": "step",
		"POST /api/v1/events?at=soon": "at", "POST /api/v1/events?acount=x": "acount", "GET /api/v1/events/stream?after=9": "after",
	} {
		r := s.expect(400, `"parameter":"`+parameter+`"`, request, "")
		if r.header.Get("Content-Type") != "application/problem+json" {
			t.Errorf("%s has the type %s", request, r.header.Get("Content-Type"))
		}
	}
	s.expect(404, `"status":404`, "GET /api/v1/nothing", "")
}

func TestHeadGivesTheHeadersOfGet(t *testing.T) {
	s := start(t, web.Config{ReadToken: "secret"})
	s.Load(complete("web", 1), ingest.Options{})
	const token = "Authorization: Bearer secret"
	paths := []string{"/", "/healthz", "/metrics", "/session", "/api/v1/status", "/api/v1/openapi.json", "/api/v1/events/stream"}
	for _, table := range tables.All {
		paths = append(paths, web.APIRoot+table.Name, web.APIRoot+table.Name+"?format=csv", web.APIRoot+table.Name+"?sort=nothing")
	}
	for _, path := range paths {
		get := s.open("GET "+path, nil, token)
		get.Body.Close()
		head := s.expect(get.StatusCode, "", "HEAD "+path, "", token)
		for _, name := range []string{"Content-Type", "Content-Disposition", "Tidemark-Position"} {
			if head.header.Get(name) != get.Header.Get(name) {
				t.Errorf("HEAD %s has the %s %q, and GET %q", path, name, head.header.Get(name), get.Header.Get(name))
			}
		}
	}
	s.expect(401, "", "HEAD /api/v1/state", "")
}

func TestAClientThatReconnectsBeforeItsFirstEventLosesNone(t *testing.T) {
	s := start(t, web.Config{})
	// lastID returns the id that a client has after so many blocks of the stream.
	lastID := func(blocks int, headers ...string) (id string) {
		response := s.open("GET /api/v1/events/stream", nil, headers...)
		defer response.Body.Close()
		lines := bufio.NewScanner(response.Body)
		for blocks > 0 && lines.Scan() {
			value, isID := strings.CutPrefix(lines.Text(), "id: ")
			if isID {
				id = value
			} else if lines.Text() == "" {
				blocks--
			}
		}
		return id
	}
	for position := range 2 {
		id := lastID(1)
		s.Load(complete("web", position), ingest.Options{})
		if id != fmt.Sprint(position) || lastID(2, "Last-Event-ID: "+id) != fmt.Sprint(position+1) {
			t.Errorf("at position %d, a client begins with the id %q", position, id)
		}
	}
}

func TestTheNewestEventsNeedNoOlderRowOfTheLog(t *testing.T) {
	s := start(t, web.Config{})
	const rows = 16 // more than are read ahead
	for pool := range rows {
		s.Load(complete(fmt.Sprint(pool), 1), ingest.Options{})
	}
	s.damageRow("min(seq)")
	s.expect(200, fmt.Sprintf(`"total":%d}`, rows), "GET /api/v1/events?sort=-position&limit=1", "")
	s.expect(500, "damaged", "GET /api/v1/events?sort=-at&limit=1", "")
}

// damageRow changes the row of the log whose number an SQL aggregate gives.
func (s *server) damageRow(aggregate string) {
	db, err := sql.Open("sqlite3", s.Path)
	must(s, err)
	defer db.Close()
	_, err = db.Exec("DROP TRIGGER log_no_update; UPDATE log SET source = 'changed' WHERE seq = (SELECT " + aggregate + " FROM log)")
	must(s, err)
}

func TestAReplyThatFailsMidwayIsCut(t *testing.T) {
	s := start(t, web.Config{})
	s.Load(fleet(t, 1, 6000, 5), ingest.Options{})
	s.damageRow("max(seq)")

	for _, format := range []string{"arrow", "csv", "jsonl"} {
		for _, encoding := range []string{"identity", "gzip"} {
			response := s.open("GET /api/v1/events?format="+format, nil, "Accept-Encoding: "+encoding)
			if _, err := io.ReadAll(response.Body); err == nil && response.StatusCode == http.StatusOK {
				t.Errorf("%s as %s looks whole", format, encoding)
			}
			response.Body.Close()
		}
	}
	s.expect(200, "the log is damaged at positions", "GET /api/v1/state", "")
}

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

func TestCompressionAndTheBodyLimit(t *testing.T) {
	s := start(t, web.Config{MaxBody: 1 << 20})
	s.expect(200, `"rejected":0`, "POST /api/v1/events", gzipped(fleet(t, 1, 200, 2)), "Content-Encoding: gzip")
	r := s.expect(200, "\x1f\x8b", "GET /api/v1/resizes", "", "Accept-Encoding: gzip")
	if r.header.Get("Content-Encoding") != "gzip" {
		t.Errorf("headers: %v", r.header)
	}
	large := strings.Repeat(complete("web", 1), 20_000)
	s.expect(413, "limit of 1048576", "POST /api/v1/events", large, "Expect: 100-continue")
	s.expect(413, "limit of 1048576", "POST /api/v1/events", gzipped(large), "Content-Encoding: gzip")
	s.expect(413, "limit of 1048576", "POST /api/v1/events", gzipped(gzipped(large)))
	s.expect(415, "gzip or zstd", "POST /api/v1/events", "x", "Content-Encoding: br")
}

func TestTheStreamFollowsAndResumes(t *testing.T) {
	s := start(t, web.Config{})
	s.Load(complete("a", 1)+complete("b", 1)+complete("c", 1), ingest.Options{})
	follow := func(request string, headers ...string) (next func() string) {
		response := s.open(request, nil, headers...)
		t.Cleanup(func() { response.Body.Close() })
		lines := bufio.NewScanner(response.Body)
		return func() string {
			var id string
			for lines.Scan() {
				name, value, _ := strings.Cut(lines.Text(), ": ")
				switch name {
				case "id":
					id = value
				case "data":
					e := decode[struct{ Kind, Pool string }](t, value)
					return strings.TrimSpace(id + " " + e.Kind + " " + e.Pool)
				}
			}
			return "end"
		}
	}
	fromStart := follow("GET /api/v1/events/stream?after=0")
	resumed := follow("GET /api/v1/events/stream?after=0", "Last-Event-ID: 2")
	fromNow := follow("GET /api/v1/events", "Accept: text/event-stream")

	other := harness.At(t, s.Path) // as good as another process
	other.Load(complete("d", 1), ingest.Options{})
	_, err := other.Store.Retract(t.Context(), 2, "wrong")
	must(t, err)
	all := []string{"1 resize_complete a", "2 resize_complete b", "3 resize_complete c", "4 resize_complete d", "5 retraction"}
	for skipped, next := range map[int]func() string{0: fromStart, 2: resumed, 3: fromNow} {
		for _, want := range all[skipped:] {
			if got := next(); got != want {
				t.Fatalf("after %d: got %s, want %s", skipped, got, want)
			}
		}
	}
	s.stop()
	if fromNow() != "end" {
		t.Error("the stream outlived the server")
	}
}

func TestOpenAPIIsValidAndDescribesEveryReply(t *testing.T) {
	s := start(t, web.Config{Version: "v1.2.3"})
	dir := t.TempDir()
	must(t, simulate.WriteDemo(dir, time.Now()))
	s.LoadPath(dir, ingest.Options{At: "name"})
	doc, err := openapi3.NewLoader().LoadFromData([]byte(s.expect(200, "", "GET /api/v1/openapi.json", "").body))
	must(t, err)
	must(t, doc.Validate(t.Context()))
	if doc.Info.Version != "v1.2.3" {
		t.Errorf("the version is %q", doc.Info.Version)
	}
	for _, named := range doc.Components.Schemas {
		for _, variant := range append(named.Value.AnyOf, named) {
			if variant.Value.Properties != nil {
				closed := false
				variant.Value.AdditionalProperties.Has = &closed // so that an undescribed member fails
			}
		}
	}
	check := func(status int, request, body string) {
		method, target, _ := strings.Cut(request, " ")
		r := s.expect(status, "", request, body)
		responses := doc.Paths.Value(strings.Split(target, "?")[0]).GetOperation(method).Responses
		described := responses.Default()
		if responses.Status(status) != nil {
			described = responses.Status(status)
		}
		schema := described.Value.Content.Get(r.header.Get("Content-Type")).Schema.Value
		if err := schema.VisitJSON(decode[any](t, r.body)); err != nil {
			t.Errorf("%s: %.600s", request, err)
		}
	}
	check(422, "POST /api/v1/events", "{")
	for _, table := range tables.All {
		check(200, "GET /api/v1/"+table.Name+"?limit=200", "")
	}
	check(200, "GET /api/v1/sizes?step=1d&sort=max", "")
	check(200, "GET /api/v1/status", "")
	check(400, "GET /api/v1/state?at=soon", "")
}
