//go:build e2e

package e2e

import (
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"tidemark/test/cloudmock"
	"tidemark/test/harness"
)

// mockCloud has the Batch account mybatch, whose lists take several pages. With the variables, no program reaches an outside host.
func mockCloud(t *testing.T) (cloud *cloudmock.Cloud, account *cloudmock.Account, variables []string) {
	cloud = cloudmock.New()
	t.Cleanup(func() {
		harness.Same(t, "violations", cloud.Violations(), nil)
		cloud.Close()
	})
	cloud.PageSize = 2
	pools := []cloudmock.Pool{{Name: "a", Nodes: 1}, {Name: "b", Nodes: 2}, {Name: "c", Nodes: 3, Unusable: 1}}
	account = cloud.Add(cloudmock.Account{Type: cloudmock.Batch, Subscription: "sub", Name: "mybatch", Pools: pools})
	variables, err := cloud.Environment(t.TempDir())
	must(t, err)
	return cloud, account, append(variables, "AZURE_CORE_COLLECT_TELEMETRY=0", "AZURE_CONFIG_DIR="+t.TempDir())
}

func setVariables(t *testing.T, variables []string) {
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
}

// TestAzReadsTheMock shows that the mock speaks Batch's protocol: what az makes of it is what the poller does.
func TestAzReadsTheMock(t *testing.T) {
	cloud, account, variables := mockCloud(t)
	setVariables(t, append(variables, "AZURE_BATCH_ACCOUNT=mybatch", "AZURE_BATCH_ENDPOINT="+account.URL, "AZURE_BATCH_ACCESS_KEY=a2V5"))
	polled, piped := t.TempDir(), t.TempDir()
	tidemark(t, polled, "poll", "--azure-subscription", "sub", "--azure-endpoint", cloud.URL)
	output(t, piped, "bash", "-eo", "pipefail", "-c",
		"(az batch pool list && az batch pool node-counts list && az batch node list --pool-id c) | tidemark ingest -")

	const vmSize = " standard_d4s_v3 "
	for _, dir := range []string{polled, piped} {
		got := columns(t, dir, "state", "pool", "size", "vm_size", "idle", "unusable")
		harness.Same(t, "the state", got, []string{"a 1" + vmSize + "1 0", "b 2" + vmSize + "2 0", "c 3" + vmSize + "2 1"})
		if !strings.Contains(tidemark(t, dir, "events", "--format", "csv"), "DiskFull") {
			t.Error("the nodes' error is missing")
		}
	}
}

func TestServePolls(t *testing.T) {
	cloud, _, variables := mockCloud(t)
	setVariables(t, variables)
	cloud.Add(cloudmock.Account{Type: cloudmock.Batch, Subscription: "sub", Name: "locked"})
	cloud.Fail(cloudmock.Fault{Path: "locked/pools", Status: http.StatusForbidden})
	dir := t.TempDir()
	server := serve(t, dir, "--azure-subscription", "sub", "--azure-endpoint", cloud.URL, "--poll-every", "200ms")
	awaitFailing := func(account, value string) {
		series := "/" + account + `",system="batch"} ` + value
		harness.Eventually(t, "tidemark_poll_failing of "+series, func() bool {
			return regexp.MustCompile(`(?m)^tidemark_poll_failing.*` + regexp.QuoteMeta(series)).MatchString(server.get(t, "/metrics"))
		})
	}
	awaitFailing("locked", "1")
	awaitFailing("mybatch", "0")
	page := output(t, dir, "node", filepath.Join(root, "e2e", "page-text.js"), server.address+"/imports")
	showsFailure := regexp.MustCompile(`locked\s+failing.*\n.*403 Forbidden`).MatchString(page)
	if !showsFailure || !regexp.MustCompile(`mybatch\s+covered`).MatchString(page) {
		t.Errorf("the Imports page shows:\n%s", page)
	}
	cloud.ExpireTokens()
	cloud.Fail()
	awaitFailing("locked", "0")
}
