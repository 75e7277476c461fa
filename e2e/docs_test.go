//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var (
	// example is a block that is marked to be run, with a text that it must print.
	example = regexp.MustCompile("(?s)<!-- prints: ([^\n]*) -->\n```(sh|python|sql)\n(.*?)```")
	link    = regexp.MustCompile(`\]\(([^):#]+)[)#]`)

	interpreters = map[string]string{"sh": "bash -euo pipefail", "python": "python", "sql": "duckdb"}
)

func docPages(t *testing.T) []string {
	pages, err := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	must(t, err)
	nested, err := filepath.Glob(filepath.Join(root, "docs", "*", "*.md"))
	must(t, err)
	return append(append(pages, nested...), filepath.Join(root, "README.md"))
}

// TestTheDocs runs each page's examples in order, on a demo store with a server, and follows its links.
func TestTheDocs(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	languages := map[string]bool{}
	for _, page := range docPages(t) {
		text, err := os.ReadFile(page)
		must(t, err)
		for _, target := range link.FindAllStringSubmatch(string(text), -1) {
			_, err := os.Stat(filepath.Join(filepath.Dir(page), target[1]))
			if err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
		examples := example.FindAllStringSubmatch(string(text), -1)
		if len(examples) == 0 {
			continue
		}
		t.Run(filepath.Base(page), func(t *testing.T) {
			dir := t.TempDir()
			tidemark(t, dir, "demo", "--db", "tidemark.db")
			write(t, dir, "PT1H.json", textOf(t, fleetLines(1, 20, 2)))
			server := serve(t, dir)
			for _, match := range examples {
				want, language := match[1], match[2]
				code := strings.ReplaceAll(match[3], "http://127.0.0.1:8080", server.address)
				languages[language] = true
				said := output(t, dir, "bash", "-c", interpreters[language]+` -c "$0"`, code)
				if !strings.Contains(said, want) {
					t.Errorf("%s\nprints no %q:\n%s", code, want, said)
				}
			}
		})
	}
	if len(languages) < 3 {
		t.Errorf("examples ran only in %v", languages)
	}
}
