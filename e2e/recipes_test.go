//go:build e2e

package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"tidemark/test/harness"
)

// blocksOf returns the code blocks of a language in all the docs, by page.
func blocksOf(t *testing.T, language string) map[string][]string {
	block := regexp.MustCompile("(?s)```" + language + "\n(.*?)```")
	blocks := map[string][]string{}
	for _, page := range docPages(t) {
		text, err := os.ReadFile(page)
		must(t, err)
		for _, match := range block.FindAllStringSubmatch(string(text), -1) {
			blocks[filepath.Base(page)] = append(blocks[filepath.Base(page)], match[1])
		}
	}
	return blocks
}

var (
	cronVariable = regexp.MustCompile(`^[A-Z_]+=\S+$`)
	// cronJob has no %, at which cron would end the command.
	cronJob = regexp.MustCompile(`^(?:[\d*/,-]+ ){5}([^%]+)$`)
)

// TestCrontabs runs each as cron would: with sh, in the user's home, and with no variables but its own.
// Only the paths and addresses are replaced, and the machine's identity is the mock's.
func TestCrontabs(t *testing.T) {
	wantedPools := map[string][]string{"collecting.md": {"a", "b", "c"}, "batch.md": {"a", "b", "c"}, "hpc-pack.md": {"4"}}
	crontabs := blocksOf(t, "cron")
	if len(crontabs) != len(wantedPools) {
		t.Errorf("%d pages have a crontab, and %d are expected to", len(crontabs), len(wantedPools))
	}
	for page, blocks := range crontabs {
		t.Run(page, func(t *testing.T) {
			cloud, account, variables := mockCloud(t)
			dir := t.TempDir()
			for name, text := range map[string]string{
				"tidemark.yaml":             "azure-subscription: sub\nazure-endpoint: " + cloud.URL,
				"tidemark-batch.key":        "a2V5\n",
				"hpc/20260313T090000Z.json": `[{"Id":4,"Owner":"me","State":"Running","ChangeTime":"3/13/2026 9:00","CurrentAllocation":8}]`,
			} {
				write(t, dir, name, text)
			}
			here := strings.NewReplacer("/usr/local/bin", filepath.Dir(binary), "/var/lib/tidemark", dir, "/etc", dir, "/mnt", dir,
				"https://mybatch.westeurope.batch.azure.com", account.URL)
			for _, crontab := range blocks {
				runCrontab(t, here.Replace(crontab), variables)
			}
			harness.Same(t, "the pools", columns(t, dir, "state", "pool"), wantedPools[page])
		})
	}
}

// runCrontab fails if a job prints anything, which cron would mail.
func runCrontab(t *testing.T, crontab string, variables []string) {
	home := t.TempDir()
	variables = append(variables, "HOME="+home, "SHELL=/bin/sh", "PATH=/usr/bin:/bin")
	for line := range strings.SplitSeq(strings.TrimSpace(crontab), "\n") {
		if cronVariable.MatchString(line) {
			variables = append(variables, line)
			continue
		}
		job := cronJob.FindStringSubmatch(line)
		if job == nil {
			t.Fatalf("cron would not run this as it is meant: %s", line)
		}
		cmd := exec.CommandContext(t.Context(), "/bin/sh", "-uc", job[1])
		cmd.Dir = home
		cmd.Env = variables
		said, err := cmd.CombinedOutput()
		if err != nil || len(said) > 0 {
			t.Fatalf("%s: %v\n%s", line, err, said)
		}
	}
}

// TestLogAnalyticsRecipes runs them with az, but without its sign-in, against a workspace whose result is cut.
func TestLogAnalyticsRecipes(t *testing.T) {
	const cutResult = `{"tables":[{"name":"PrimaryResult","columns":[{"name":"TimeGenerated"},{"name":"ClusterName"},
		{"name":"CurrentNodeCount"}],"rows":[["2026-03-01T10:00:00Z","gpu",2]]}],"error":{"code":"PartialError","message":"too large"}}`
	workspace := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body struct{ Query, Timespan string }
		err := json.NewDecoder(r.Body).Decode(&body)
		if err != nil || r.Method != http.MethodPost || r.URL.Path != "/v1/workspaces/w/query" || body.Query == "" || body.Timespan == "" {
			t.Errorf("got %s %s with %+v: %v", r.Method, r.URL, body, err)
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, cutResult)
	}))
	defer workspace.Close()
	_, _, variables := mockCloud(t)
	setVariables(t, append(variables, "WORKSPACE_GUID=w"))
	const service = "https://api.loganalytics.io"
	here := strings.NewReplacer("--resource "+service, "--skip-authorization-header", service, workspace.URL)

	recipes := 0
	for page, blocks := range blocksOf(t, "sh") {
		for _, block := range blocks {
			if strings.Contains(block, "log-analytics query") {
				t.Errorf("%s uses a command that drops the sign of a cut result", page)
			}
			if !strings.Contains(block, service) {
				continue
			}
			recipes++
			said := output(t, t.TempDir(), "bash", "-c", "exec 2>&1\n"+here.Replace(block)+`echo "status $?"`)
			if !strings.Contains(said, "1 event accepted") || !strings.Contains(said, "PartialError") || !strings.Contains(said, "status 3") {
				t.Errorf("%s prints:\n%s", page, said)
			}
		}
	}
	if recipes == 0 {
		t.Error("no recipe was found")
	}
}
