//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"tidemark/test/harness"
)

var prometheus = filepath.Join(tools, "prometheus", "usr", "bin")

// loadResize loads a resize of the pool web that ended so many minutes ago.
func loadResize(t *testing.T, dir, result string, minutesAgo time.Duration) {
	end := time.Now().UTC().Add(-minutesAgo * time.Minute)
	write(t, dir, "resize.json", fmt.Sprintf(
		`{"id":"web","currentDedicatedNodes":0,"targetDedicatedNodes":4,"resultCode":%q,"startTime":%q,"endTime":%q}`,
		result, end.Add(-time.Second).Format(time.RFC3339), end.Format(time.RFC3339)))
	tidemark(t, dir, "ingest", "resize.json", "--account", "lab")
}

func startAlertmanager(t *testing.T, dir string) (address string) {
	write(t, dir, "alertmanager.yml", "route: {receiver: none}\nreceivers: [{name: none}]\n")
	cmd := exec.Command(filepath.Join(prometheus, "prometheus-alertmanager"), "--config.file=alertmanager.yml",
		"--storage.path=alertmanager", "--web.listen-address=127.0.0.1:0", "--cluster.listen-address=")
	cmd.Dir = dir
	p := start(t, cmd, false)
	harness.Eventually(t, "Alertmanager listens", func() bool {
		address = regexp.MustCompile(`127\.0\.0\.1:[1-9]\d*`).FindString(p.output())
		return address != ""
	})
	return "http://" + address
}

func TestAlertmanagerTakesAnAlertAndItsEnd(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	alertmanager := startAlertmanager(t, dir)
	var active []struct{ Labels, Annotations map[string]string }
	await := func(count int) {
		harness.Eventually(t, fmt.Sprint(count, " active alerts"), func() bool {
			time.Sleep(time.Second)
			must(t, json.Unmarshal([]byte(output(t, dir, "curl", "-fsS", alertmanager+"/api/v2/alerts")), &active))
			return len(active) == count
		})
	}
	write(t, dir, "url", alertmanager+"\n")
	write(t, dir, "tidemark.yaml", "alert-url-file: url\nalert-format: alertmanager\n")
	server := serve(t, dir, "--config", "tidemark.yaml")
	for ago := range time.Duration(3) {
		loadResize(t, dir, "Failure", 5+ago)
	}
	await(1)
	row := ask(t, dir, "findings", "--severity", "critical")[0]
	got := active[0]
	harness.Same(t, "the alert",
		[]string{got.Labels["id"], got.Labels["pool"], got.Annotations["description"], got.Annotations["next"]},
		[]string{row["id"], "web", row["message"], row["next"]})

	// The finding ends while no server runs.
	server.stop(syscall.SIGTERM)
	loadResize(t, dir, "Success", 1)
	serve(t, dir, "--config", "tidemark.yaml")
	await(0)
}

func TestThePrometheusRules(t *testing.T) {
	promtool := filepath.Join(prometheus, "promtool")
	rules := filepath.Join(root, "deploy", "tidemark.rules.yml")
	output(t, root, promtool, "check", "rules", rules)
	output(t, root, promtool, "test", "rules", filepath.Join(root, "e2e", "rules_test.yml"))

	// The rules' own tests make their series up, so a server must show that the names are real.
	dir := t.TempDir()
	tidemark(t, dir, "demo", "--db", "tidemark.db")
	write(t, dir, "url", startAlertmanager(t, dir))
	server := serve(t, dir, "--watch", t.TempDir(), "--alert-url-file", "url", "--alert-format", "alertmanager")
	metrics := server.get(t, "/metrics")
	text, err := os.ReadFile(rules)
	must(t, err)
	for _, name := range regexp.MustCompile(`tidemark_\w+`).FindAllString(string(text), -1) {
		if !strings.Contains(metrics, "# TYPE "+name+" ") {
			t.Errorf("the server has no metric %s", name)
		}
	}
}
