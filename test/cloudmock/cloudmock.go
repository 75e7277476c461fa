// Package cloudmock plays Resource Manager, Batch, Vertex AI and their sign-ins on loopback, for tests and benchmarks of the poller.
//
// It pages its lists, throttles as Resource Manager does, lets tokens expire, and fails the calls that it is told to.
// It notes as a violation whatever a client must never do, such as to send a token to a service that it is not for.
package cloudmock

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// Cloud is all the services. Once a client is running, change its fields only within Change.
type Cloud struct {
	// URL is that of Resource Manager and of Vertex AI.
	URL string
	// Latency delays every reply of a service.
	Latency time.Duration
	// PageSize is the most items in a page. Node counts come ten to a page at most.
	PageSize int
	// Resources has the names of the persistent resources of Vertex AI, in any project and location.
	Resources []string

	mu         sync.Mutex
	servers    []*httptest.Server
	authority  *httptest.Server
	accounts   []*Account
	tokens     map[string]token
	faults     []Fault
	requests   []Request
	violations []string
	reads      *rate.Limiter
}

// Request is a call that a service has received.
type Request struct {
	// Path begins with the account's name if the call is to Batch.
	Path, Filter, Select string
	At                   time.Time
	Status               int
}

// Fault replaces the replies to some calls.
type Fault struct {
	// Path is the end of a Request's Path. With LaterPages, a list's first page is spared.
	Path       string
	LaterPages bool
	// Times is how many calls fail, or 0 for all.
	Times int
	// Status and Code make an error reply, unless there is a Handler.
	Status     int
	Code       string
	RetryAfter int
	Handler    http.HandlerFunc

	spent int
}

// New starts the services. Close stops them.
func New() *Cloud {
	const readsPerSecond, burst = 25, 250
	c := &Cloud{PageSize: 1000, tokens: map[string]token{}, reads: rate.NewLimiter(readsPerSecond, burst)}
	mux := http.NewServeMux()
	c.handleSignIn(mux)
	c.handleManager(mux)
	c.handleVertex(mux)
	c.URL = c.listen(mux).URL
	return c
}

func (c *Cloud) listen(handler http.Handler) *httptest.Server {
	server := httptest.NewServer(handler)
	c.servers = append(c.servers, server)
	return server
}

// Close stops the services.
func (c *Cloud) Close() {
	for _, server := range c.servers {
		server.CloseClientConnections()
		server.Close()
	}
}

// Change runs f while no call is being answered.
func (c *Cloud) Change(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f()
}

// Fail replaces the faults that are in force.
func (c *Cloud) Fail(faults ...Fault) { c.Change(func() { c.faults = slices.Clone(faults) }) }

// TakeRequests returns the calls since it was last called whose paths end so.
func (c *Cloud) TakeRequests(suffix string) (requests []Request) {
	c.Change(func() {
		requests = slices.DeleteFunc(c.requests, func(r Request) bool { return !strings.HasSuffix(r.Path, suffix) })
		c.requests = nil
	})
	return requests
}

// Violations describes what clients have done wrong.
func (c *Cloud) Violations() (violations []string) {
	c.Change(func() { violations = slices.Clone(c.violations) })
	return violations
}

func (c *Cloud) violatef(format string, args ...any) {
	c.violations = append(c.violations, fmt.Sprintf(format, args...))
}

// object is a JSON object of a reply.
type object = map[string]any

// answer is a reply, before it is written.
type answer struct {
	status int
	body   object
}

// api describes one service.
type api struct {
	audience string
	// prefix begins the Path of its Requests.
	prefix string
	// failure returns the body of an error reply.
	failure func(status int, code string) object
}

func (a api) refuse(status int, code string) answer { return answer{status, a.failure(status, code)} }

// handler wraps the answer to a call in all that the services have in common. respond runs with the Cloud locked.
func (c *Cloud) handler(service api, respond func(*http.Request) answer) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c.mu.Lock()
		query := r.URL.Query()
		request := Request{Path: service.prefix + r.URL.Path, Filter: query.Get("$filter"), Select: query.Get("$select"), At: time.Now()}
		fault := c.faultFor(service, r, request.Path)
		reply := service.refuse(fault.Status, fault.Code)
		if fault.Status == 0 {
			reply = respond(r)
		}
		request.Status = reply.status
		c.requests = append(c.requests, request)
		body, _ := json.Marshal(reply.body) // it is made of texts and numbers
		latency := c.Latency
		c.mu.Unlock()

		time.Sleep(latency)
		if fault.Handler != nil {
			fault.Handler(w, r)
			return
		}
		if fault.RetryAfter > 0 {
			w.Header().Set("Retry-After", strconv.Itoa(fault.RetryAfter))
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(reply.status)
		_, _ = w.Write(body) // the client may have gone
	}
}

// faultFor returns the zero Fault for a call that is to be answered.
func (c *Cloud) faultFor(service api, r *http.Request, path string) Fault {
	if r.Method != http.MethodGet {
		c.violatef("%s %s is no read", r.Method, path)
		return Fault{Status: http.StatusMethodNotAllowed, Code: "UnsupportedHttpVerb"}
	}
	if !c.authorizes(service, r) {
		return Fault{Status: http.StatusUnauthorized, Code: "AuthenticationFailed"}
	}
	if service.audience != googleAudience && !r.URL.Query().Has("api-version") {
		return Fault{Status: http.StatusBadRequest, Code: "MissingApiVersionParameter"}
	}
	if service.audience == managerAudience && !c.reads.Allow() {
		c.violatef("%s is over Resource Manager's limit", path)
		return Fault{Status: http.StatusTooManyRequests, Code: "TooManyRequests", RetryAfter: 1}
	}
	for i, fault := range c.faults {
		applies := strings.HasSuffix(path, fault.Path) && (!fault.LaterPages || pageStart(r) > 0)
		if applies && (fault.Times == 0 || fault.spent < fault.Times) {
			c.faults[i].spent++
			return fault
		}
	}
	return Fault{}
}

func pageStart(r *http.Request) int {
	start, _ := strconv.Atoi(r.URL.Query().Get("$skiptoken") + r.URL.Query().Get("pageToken")) // the first page has neither
	return start
}

// pageOf returns the items of the page that is asked for, and where the next begins, or 0.
func pageOf[T any](r *http.Request, items []T, size int, render func(T) object) (page []object, next int) {
	start := min(pageStart(r), len(items))
	end := min(start+size, len(items))
	page = []object{}
	for _, item := range items[start:end] {
		page = append(page, selected(render(item), r.URL.Query().Get("$select")))
	}
	if end == len(items) {
		return page, 0
	}
	return page, end
}

func selected(item object, fields string) object {
	if fields == "" {
		return item
	}
	kept := object{}
	for field := range strings.SplitSeq(fields, ",") {
		if item[field] != nil {
			kept[field] = item[field]
		}
	}
	return kept
}

// azureList answers with a page, whose link to the next has the given key.
func azureList[T any](r *http.Request, items []T, size int, linkKey string, render func(T) object) answer {
	page, next := pageOf(r, items, size, render)
	body := object{"value": page}
	if next > 0 {
		query := r.URL.Query()
		query.Set("$skiptoken", strconv.Itoa(next))
		body[linkKey] = "http://" + r.Host + r.URL.EscapedPath() + "?" + query.Encode()
	}
	return answer{http.StatusOK, body}
}
