//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAnOperatorWalksThePagesInChromium(t *testing.T) {
	demo, empty := t.TempDir(), t.TempDir()
	tidemark(t, demo, "demo", "--db", "tidemark.db")
	for _, token := range []string{"look", "load"} {
		must(t, os.WriteFile(filepath.Join(empty, token), []byte(token+"\n"), 0o600))
	}
	guarded := serve(t, empty, "--read-token-file", "look", "--write-token-file", "load")
	out := output(t, demo, "node", filepath.Join(root, "e2e", "walk.js"), serve(t, demo).address, guarded.address)
	if !strings.Contains(out, "walked") {
		t.Error(out)
	}
}
