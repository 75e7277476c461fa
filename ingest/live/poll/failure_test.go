package poll_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"tidemark/ingest/live/poll"
	"tidemark/test/cloudmock"
)

func replying(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }
}

func TestAFailureIsTheAccountsOwnAndShowsInCoverage(t *testing.T) {
	s := newScene(t)
	const refused = "GET /pools: 403 AuthorizationFailed: check that the identity has the role Azure Batch Account Reader"
	fault := cloudmock.Fault{Path: "farm/pools", Status: 403, Code: "AuthorizationFailed"}
	expect := func(want ...string) {
		t.Helper()
		s.Expect("coverage --account farm", "status error", want...)
		s.Expect("coverage --account render", "status error", "covered -")
	}

	s.cloud.Fail(fault)
	s.round("azure sub: batch account farm: " + refused)
	s.round(refused)
	s.expectPools("r steady")
	expect("gap " + refused)

	s.cloud.Fail()
	s.round()
	expect("gap "+refused, "covered -")
	s.cloud.Fail(fault)
	s.round(refused)
	expect("gap "+refused, "covered "+refused)
	if s.count("poll_failure") != 3 {
		t.Errorf("two failures and a recovery are %d events", s.count("poll_failure"))
	}
}

func TestABrokenListEndsNoPool(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was fetched", r.URL) }))
	defer elsewhere.Close()
	redirect := func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, elsewhere.URL, http.StatusFound) }
	loop := func(w http.ResponseWriter, r *http.Request) {
		replying(fmt.Sprintf(`{"value":[],"odata.nextLink":"http://%s%s"}`, r.Host, r.URL))(w, r)
	}
	s := newScene(t)
	s.round()
	for _, test := range []struct {
		want  string
		fault cloudmock.Fault
	}{
		{"500 InternalError", cloudmock.Fault{Status: 500, Code: "InternalError"}},
		{"404 Not Found", cloudmock.Fault{Status: 404}},
		{"302 Found", cloudmock.Fault{Handler: redirect}},
		{"leads to another host", cloudmock.Fault{Handler: replying(`{"value":[],"odata.nextLink":"` + elsewhere.URL + `"}`)}},
		{"its pages do not end", cloudmock.Fault{Handler: loop}},
		{"not a list", cloudmock.Fault{Handler: replying(`{}`)}},
		{"not a list", cloudmock.Fault{Handler: replying(`{"value":[`)}},
		{"not a list", cloudmock.Fault{Handler: replying(`{"value":[],"error":{"code":"Partial"}}`)}},
		{"not a list", cloudmock.Fault{Handler: replying(`<html>Sign in to the proxy</html>`)}},
		{"EOF", cloudmock.Fault{Handler: func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }}},
	} {
		for _, test.fault.LaterPages = range []bool{false, true} {
			test.fault.Path = "farm/pools"
			s.cloud.Fail(test.fault)
			s.farm.Pools[0].Nodes++
			s.round(test.want)
			s.expectPools("a steady", "b steady", "c steady", "r steady")
		}
		s.Expect("state --pool a", "size", fmt.Sprint(s.farm.Pools[0].Nodes)) // the first page is stored
	}
}

func TestHalfAListOfNodesIsNotStored(t *testing.T) {
	s := newScene(t)
	s.farm.Pools[0].Unusable = 1
	s.cloud.Fail(cloudmock.Fault{Path: "/nodes", LaterPages: true, Status: 500})
	s.round("GET /pools/a/nodes: 500")
	if strings.Contains(strings.Join(s.Lines("events", "record"), ""), "DiskFull") {
		t.Error("the first page was stored")
	}
}

func TestRetryAfterIsObeyed(t *testing.T) {
	s := newScene(t)
	s.cloud.Fail(cloudmock.Fault{Path: "render/pools", Times: 1, Status: 429, RetryAfter: 1})
	s.round()
	calls := s.cloud.TakeRequests("render/pools")
	if len(calls) != 2 || calls[1].At.Sub(calls[0].At) < time.Second {
		t.Errorf("got the calls %v", calls)
	}

	// A long wait holds for later processes too, and for no other account.
	s.cloud.Fail(
		cloudmock.Fault{Path: "render/pools", Times: 1, Status: 429, RetryAfter: 3600},
		cloudmock.Fault{Path: "/batchAccounts", Times: 1, Status: 429, RetryAfter: 3600})
	for _, want := range []int{1, 0} {
		s.farm.Pools[0].Nodes++
		s.round("batchAccounts: 429 Too Many Requests: the service asks to wait until", "render: GET /pools: 429")
		s.Expect("state --pool a", "size", fmt.Sprint(s.farm.Pools[0].Nodes))
		calls = s.cloud.TakeRequests("render/pools")
		if len(calls) != want {
			t.Errorf("got the calls %v, want %d", calls, want)
		}
	}
}

func TestKnownAccountsArePolledWhileTheyCannotBeListed(t *testing.T) {
	s := newScene(t)
	s.round()
	s.cloud.Fail(
		cloudmock.Fault{Path: "/batchAccounts", Status: 503},
		cloudmock.Fault{Path: "Synapse/workspaces", Status: 409, Code: "MissingSubscriptionRegistration"})
	s.render.Pools[0].Nodes = 7
	s.round("GET …/Microsoft.Batch/batchAccounts: 503")
	s.Expect("state --pool r", "size", "7")
}

func TestAnAccountThatIsOnlyHiddenKeepsItsPools(t *testing.T) {
	s := newScene(t)
	s.round()
	s.render.Hidden = true
	s.round("render: the subscription no longer lists it")
	s.round("render: the subscription no longer lists it")

	defer func(week time.Duration) { *poll.GiveUpAfter = week }(*poll.GiveUpAfter)
	*poll.GiveUpAfter = 0
	s.round()
	s.round()
	s.expectSaid("render has been refused for a week")
	s.Expect("state --pool r", "status", "steady")
}

func TestAWrongSubscriptionStoresNothing(t *testing.T) {
	s := newScene(t)
	s.config.Subscription = "other"
	const refused = "404 SubscriptionNotFound: check that the identity has the role Reader"
	s.round(refused, refused, refused)
	s.Expect("imports", "import")
}
