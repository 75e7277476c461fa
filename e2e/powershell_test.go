//go:build e2e

package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"tidemark/test/harness"
)

func TestPowerShell(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	output(t, dir, "env", "POWERSHELL_TELEMETRY_OPTOUT=1", "POWERSHELL_UPDATECHECK=Off", "HOME="+dir, "TZ=Asia/Kolkata",
		filepath.Join(conda, "pwsh"), "-NoProfile", "-NonInteractive", "-File", filepath.Join(root, "e2e", "export-pools.ps1"))
	exported := func(folder string, want int) []string {
		files, _ := filepath.Glob(filepath.Join(dir, folder, "*"))
		if len(files) != want {
			t.Fatalf("pwsh wrote %q", files)
		}
		return files
	}

	for _, file := range exported("read", 25) {
		store := file + ".db"
		tidemark(t, dir, "ingest", file, "--db", store)
		var got []string
		for _, row := range ask(t, dir, "state", "--db", store) {
			got = append(got, row.Pick("account", "pool", "since", "status", "dedicated", "spot", "target", "autoscale", "vm_size", "details"))
		}
		const settings = ` 3 2 1202 false standard_f4s {"resize_timeout_seconds":93630}`
		harness.Same(t, filepath.Base(file), got, []string{
			"farm größe 2026-03-04T00:05:06Z steady" + settings,
			"farm web 2026-03-21T21:48:01Z resizing" + settings,
		})
	}

	// Each of these is named as the message must name its form.
	for _, file := range exported("refused", 5) {
		said, status := attempt(t, dir, binary, "ingest", file, "--db", file+".db")
		_, cause, _ := strings.Cut(said, " found ")
		if status == 0 || !strings.Contains(cause, filepath.Base(file)) {
			t.Errorf("status %d: %s", status, said)
		}
	}
}
