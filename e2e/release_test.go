//go:build e2e

package e2e

import (
	"debug/buildinfo"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestAFreshCloneInstallsAndPacks(t *testing.T) {
	dir := t.TempDir()
	output(t, dir, "bash", "-euc", `
		mkdir origin unpacked elsewhere
		tar -C "$0" -c --exclude .git --exclude .tools --exclude node_modules --exclude ./bin --exclude ./dist . | tar -C origin -x
		git -C origin init -q && git -C origin add -A
		git -C origin -c user.name=test -c user.email=test@example.com commit -qm test
		git clone -q "file://$PWD/origin" clone
		GOBIN="$PWD/installed" make -C clone install dist
		(cd clone/dist && sha256sum -c SHA256SUMS)
		tar -C unpacked -xf clone/dist/"tidemark-$1"-*.tar.gz --strip-components 1
		unzip -q clone/dist/*.zip && mv "tidemark-$1-windows-amd64" windows
		rm -rf origin clone`, root, release(t))

	expectLicenses(t, filepath.Join(dir, "unpacked"), "tidemark")
	expectLicenses(t, filepath.Join(dir, "windows"), "tidemark.exe", "mingw-w64/copyright")
	t.Run("under Wine", func(t *testing.T) { useUnderWine(t, filepath.Join(dir, "windows", "tidemark.exe")) })

	elsewhere := filepath.Join(dir, "elsewhere")
	t.Setenv("TMPDIR", elsewhere)
	for _, from := range []string{"installed", "unpacked"} {
		program := filepath.Join(dir, from, "tidemark")
		for want, args := range map[string][]string{
			release(t):          {"version"},
			"Try next":          {"demo"},
			"3 events accepted": {"ingest", "--db", from + ".db", filepath.Join(root, "testdata", "inputs", "batch.jsonl")},
			"resizes":           {"__complete", "res"},
		} {
			said := output(t, elsewhere, program, args...)
			if !strings.Contains(said, want) {
				t.Errorf("%s %s: %s", from, args, said)
			}
		}
		server := start(t, exec.Command(program, "serve", "--listen", "127.0.0.1:0", "--db", filepath.Join(elsewhere, from+".db")), true)
		page := server.get(t, "/")
		rows := server.get(t, "/api/v1/pools")
		if !strings.Contains(page, "app.js") || !strings.Contains(rows, "größe") {
			t.Errorf("%s serves %s%s", from, page, rows)
		}
	}
}

// release returns the version in the changelog's first heading.
func release(t *testing.T) string {
	changelog, err := os.ReadFile(filepath.Join(root, "CHANGELOG.md"))
	must(t, err)
	_, entries, _ := strings.Cut(string(changelog), "\n## ")
	return strings.Fields(entries)[0]
}

// expectLicenses takes the modules from the binary itself, and so not from the list that packed their licences.
func expectLicenses(t *testing.T, archive, program string, patterns ...string) {
	info, err := buildinfo.ReadFile(filepath.Join(archive, program))
	must(t, err)
	scripts, err := os.ReadDir(filepath.Join(root, "web", "static", "vendor"))
	must(t, err)
	if len(info.Deps) == 0 {
		t.Fatalf("%s lists no modules", program)
	}

	patterns = append(patterns, "go/LICENSE", "sqlite/NOTICE", "github.com/klauspost/compress/s2/LICENSE")
	for _, module := range info.Deps {
		patterns = append(patterns, module.Path+"/[Ll][Ii][Cc][Ee][Nn]*")
	}
	for _, script := range scripts {
		library := script.Name()[:strings.IndexAny(script.Name(), ".-")]
		patterns = append(patterns, "web/"+library+".LICENSE.txt")
	}
	for _, pattern := range patterns {
		const shortestLicense = 200
		var text []byte
		found, _ := filepath.Glob(filepath.Join(archive, "licenses", pattern))
		if found != nil {
			text, _ = os.ReadFile(found[0])
		}
		if len(text) < shortestLicense {
			t.Errorf("the archive of %s has %q for licenses/%s", program, text, pattern)
		}
	}
}

func TestABuildWithoutCgoSaysWhy(t *testing.T) {
	said, status := attempt(t, root, "env", "CGO_ENABLED=0", "go", "build", "./eventstore")
	if status == 0 || !strings.Contains(said, "needs cgo for SQLite") {
		t.Errorf("status %d: %s", status, said)
	}
}
