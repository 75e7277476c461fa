package poll_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"tidemark/eventstore/event"
	"tidemark/ingest/live/internal/livetest"
	"tidemark/ingest/live/poll"
	"tidemark/test/cloudmock"
	"tidemark/test/harness"
)

func TestARoundStoresEveryAccountUnderItsFullScope(t *testing.T) {
	s := newScene(t)
	lab := s.add(cloudmock.ML, "lab", "gpu1", "gpu2", "gpu3")
	spark := s.add(cloudmock.Synapse, "spark", "s")
	s.farm.Pools[1].Unusable = 1
	s.round()
	s.expectSaid()

	scope := func(a *cloudmock.Account) string { return event.NormalAccount(a.ID()) }
	s.Expect("state --sort pool", "pool size account",
		"a 3 "+scope(s.farm), "b 3 "+scope(s.farm), "c 3 "+scope(s.farm),
		"gpu1 3 "+scope(lab), "gpu2 3 "+scope(lab), "gpu3 3 "+scope(lab), "r 3 "+scope(s.render), "s 3 "+scope(spark))
	nodeLists := s.cloud.TakeRequests("/nodes")
	if len(nodeLists) != 2 || nodeLists[0].Path != "farm/pools/b/nodes" {
		t.Errorf("only the two pages of b's nodes are needed, not %v", nodeLists)
	}
	all := strings.Join(s.Lines("events", "record"), "\n")
	for text, wanted := range map[string]bool{"DiskFull": true, "westeurope": true, "Standard_D8s_v3": true, cloudmock.Secret: false} {
		if strings.Contains(all, text) != wanted {
			t.Errorf("whether %s is stored: %t", text, !wanted)
		}
	}
}

func TestTheScopeThatWasAskedForOutranksAReplysOwn(t *testing.T) {
	s := newScene(t)
	const pools = `{"value":[{"id":"r","url":"https://gateway.example/pools/r","state":"active"}]}`
	s.cloud.Fail(cloudmock.Fault{Path: "render/pools", Handler: replying(pools)})
	s.round()
	s.Expect("state --pool r", "account", event.NormalAccount(s.render.ID()))
}

func TestLaterRoundsFindWhatCameAndWent(t *testing.T) {
	s := newScene(t)
	s.round()
	s.add(cloudmock.Batch, "later", "l")
	s.farm.Pools = s.farm.Pools[1:]
	s.render.Pools = nil
	s.round()
	s.expectPools("a deleted", "b steady", "c steady", "l steady", "r deleted")

	s.farm.Deleted = true
	s.round()
	s.expectPools("a deleted", "b deleted", "c deleted", "l steady", "r deleted")
	s.cloud.TakeRequests("")
	s.round()
	if asked := s.cloud.TakeRequests("/farm"); len(asked) > 0 {
		t.Errorf("a deleted account is still asked for: %v", asked)
	}
}

func TestProfilesAreStoredWhenTheyChange(t *testing.T) {
	s := newScene(t)
	for _, step := range []struct{ cores, profiles, sizeCalls int }{{0, 4, 2}, {0, 4, 0}, {64, 5, 0}} {
		s.farm.Cores = step.cores
		s.round()
		calls := len(s.cloud.TakeRequests("/virtualMachineSkus"))
		if s.count("profile") != step.profiles || calls != step.sizeCalls {
			t.Errorf("got %d profiles and %d calls for sizes, want %+v", s.count("profile"), calls, step)
		}
	}
}

func TestAllRoundsAreOneImportThatCanBeRetracted(t *testing.T) {
	s := newScene(t)
	s.round()
	s.Restart()
	s.round()
	s.Expect("imports", "import source", "1 azure sub")

	_, err := s.Store.Retract(t.Context(), 1, "the wrong subscription")
	harness.Must(t, err)
	s.expectPools()
	s.round()
	s.Expect("imports", "import source", "1 azure sub", "2 azure sub")
	if s.count("profile") != 4 {
		t.Errorf("%d profiles stand after polling again", s.count("profile"))
	}
}

func TestOnlyAccountSparesTheCalls(t *testing.T) {
	s := newScene(t)
	s.options.OnlyAccount = "ren*"
	s.options.Partial = true // which is for a server's other sources
	s.round()
	s.expectPools("r steady")
	if len(s.cloud.TakeRequests("farm/pools")) > 0 || s.count("list") != 1 {
		t.Error("farm was polled, or render's list was not stored")
	}
}

func TestFollowingSaysOnceThatNoAccountIsFound(t *testing.T) {
	s := newScene(t)
	s.options.OnlyAccount = "mistyped"
	runner := s.runner(poll.NewAzure(s.config))
	stop := livetest.Follow(t, runner)
	harness.Eventually(t, "a warning", func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return len(s.said) > 0
	})
	s.cloud.TakeRequests("")
	calls := 0
	harness.Eventually(t, "two more rounds", func() bool {
		calls += len(s.cloud.TakeRequests("/batchAccounts"))
		return calls >= 2
	})
	stop()
	s.expectSaid(poll.NoAccounts)
}

func TestVertexIsStoredUnderTheProjectThatWasAskedFor(t *testing.T) {
	s := newScene(t)
	config := poll.VertexConfig{Location: "my-project/us-central1", Endpoint: s.cloud.URL}
	s.cloud.Resources = []string{"x", "y", "z"}
	s.expectLines(s.once(poll.NewVertex(config)))
	const resources = "projects/my-project/locations/us-central1/persistentresources/"
	s.Expect("state", "account size", resources+"x 2", resources+"y 2", resources+"z 2")
	s.expectSaid()

	s.cloud.Resources = nil
	s.cloud.Fail(cloudmock.Fault{Path: "/persistentResources", Status: 403, Code: "PERMISSION_DENIED"})
	const refused = "403 PERMISSION_DENIED: check that the identity has the permission aiplatform.persistentResources.list"
	s.expectLines(s.once(poll.NewVertex(config)), refused)
	s.Expect("state", "status", "steady", "steady", "steady")
	s.cloud.Fail()
	s.expectLines(s.once(poll.NewVertex(config)))
	s.Expect("state", "status", "deleted", "deleted", "deleted")
}

func TestFollowingOutlastsTokensAndAnAccountThatHangs(t *testing.T) {
	s := newScene(t)
	release := make(chan struct{})
	s.cloud.Fail(cloudmock.Fault{Path: "farm/pools", Handler: func(http.ResponseWriter, *http.Request) { <-release }})
	runner := s.runner(poll.NewAzure(s.config))
	stop := livetest.Follow(t, runner)
	defer close(release)
	defer stop()

	harness.Eventually(t, "render is polled again and again", func() bool { return s.count("list") >= 2 })
	s.cloud.ExpireTokens()
	s.add(cloudmock.Batch, "later", "l")
	harness.Eventually(t, "the new account is polled", func() bool { return len(s.Ask("state")) == 2 })
	if calls := s.cloud.TakeRequests("farm/pools"); len(calls) != 1 {
		t.Errorf("the account that hangs got %d calls", len(calls))
	}
	s.expectSaid()
}

func TestFollowingTellsOfEachFailureOnce(t *testing.T) {
	s := newScene(t)
	s.cloud.Fail(cloudmock.Fault{Path: "/pools", Status: 403, Code: "AuthorizationFailed"})
	s.config.Every = 100 * time.Millisecond
	runner := s.runner(poll.NewAzure(s.config))
	defer livetest.Follow(t, runner)()
	calls := 0
	harness.Eventually(t, "three rounds fail", func() bool {
		calls += len(s.cloud.TakeRequests("/pools"))
		return calls >= 6 && strings.Contains(runner.Status().LastError, "and 1 more")
	})
	s.cloud.Fail()
	harness.Eventually(t, "the source works", func() bool { return !runner.Status().Failing })
	slices.Sort(s.said[:2])
	s.expectSaid("account farm: GET /pools: 403", "account render: GET /pools: 403", "azure sub works again")
}

func TestResourceManagerIsNotAskedFasterThanItAllows(t *testing.T) {
	s := newScene(t)
	s.cloud.PageSize = 1
	var clusters []string
	for i := range 225 {
		clusters = append(clusters, fmt.Sprint("c", i))
	}
	s.add(cloudmock.ML, "lab", clusters...)
	s.round()
	// Whatever the machine's speed, the calls past the burst take their time.
	calls := s.cloud.TakeRequests("/computes")
	if took := calls[len(calls)-1].At.Sub(calls[0].At); took < time.Second {
		t.Errorf("%d calls were made in %s", len(calls), took)
	}
}

func TestBadConfigurationIsRefused(t *testing.T) {
	newScene(t)
	for want, config := range map[string]poll.AzureConfig{
		"not the id of a subscription": {Subscription: "My Subscription"},
		"needs https":                  {Subscription: "s", Endpoint: "http://arm.example"},
		"not a URL":                    {Subscription: "s", Endpoint: "arm.example"},
		"tenant, appId and password":   {Subscription: "s", Credentials: cloudmock.Secret},
	} {
		_, err := poll.NewAzure(config)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), cloudmock.Secret) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	for _, location := range []string{"", "project", "project/other.example/", "project/other.example#"} {
		_, err := poll.NewVertex(poll.VertexConfig{Location: location})
		if err == nil {
			t.Errorf("%q is taken for a location", location)
		}
	}
}
