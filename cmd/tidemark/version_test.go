package main

import (
	"os"
	"strings"
	"testing"

	"tidemark/test/harness"
)

func TestTheChangelogBeginsWithThisRelease(t *testing.T) {
	changelog, err := os.ReadFile("../../CHANGELOG.md")
	harness.Must(t, err)
	if !strings.HasPrefix(string(changelog), "# Changelog\n\n## "+release+"\n") {
		t.Errorf("the changelog's first heading is not %s", release)
	}
}
