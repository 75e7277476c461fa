package lake

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"tidemark/eventstore"
)

// manifest says what one store has written into the lake.
type manifest struct {
	Store      string                `json:"store"`
	Version    string                `json:"version"`
	Position   int64                 `json:"position"`
	Checkpoint eventstore.Checkpoint `json:"checkpoint"`
	// Complete is false while files are being moved into place.
	Complete bool `json:"complete"`
	// Files are by their paths in the lake.
	Files map[string]file `json:"files"`
}

type file struct {
	Rows   int64  `json:"rows"`
	Bytes  int64  `json:"bytes"`
	Digest string `json:"digest"`
}

func (m *manifest) paths() []string { return slices.Sorted(maps.Keys(m.Files)) }

// Readers of a lake pass over names that begin with an underscore or a dot.

func (e *export) manifestPath() string { return filepath.Join(e.dir, "_manifest-"+e.id+".json") }

func (e *export) pathOf(t exported, part string) string {
	if t.timeColumn == "" {
		return t.Name + "/" + e.id + ".parquet"
	}
	return t.Name + "/month=" + part + "/" + e.id + ".parquet"
}

// draftOf names the hidden file, at the top of the lake, in which a file is written.
func (e *export) draftOf(path string) string {
	folder, _ := filepath.Rel(e.dir, filepath.Dir(path))
	return filepath.Join(e.dir, "."+e.id+"-"+strings.ReplaceAll(folder, "/", "-")+".draft")
}

// removeDrafts clears up after this run, or one that was killed.
func (e *export) removeDrafts() {
	entries, _ := os.ReadDir(e.dir)
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, "."+e.id+"-") && strings.HasSuffix(name, ".draft") {
			_ = os.Remove(filepath.Join(e.dir, name)) // the next run tries again
		}
	}
}

// readManifest returns an empty one if there is none. Whatever it says, only files with this store's name count as its own.
func (e *export) readManifest() (m manifest, err error) {
	text, err := os.ReadFile(e.manifestPath())
	if errors.Is(err, fs.ErrNotExist) {
		return m, nil
	} else if err != nil {
		return m, err
	}
	if err := json.Unmarshal(text, &m); err != nil {
		return m, fmt.Errorf("%s is damaged; remove it and the files named %s.parquet: %w", e.manifestPath(), e.id, err)
	}
	own := regexp.MustCompile(`^[a-z]+/(month=[\w-]+/)?` + e.id + `\.parquet$`)
	maps.DeleteFunc(m.Files, func(path string, _ file) bool { return !own.MatchString(path) })
	return m, nil
}

func (e *export) writeManifest(m manifest) error {
	text, _ := json.MarshalIndent(m, "", "  ") // these types always marshal
	if err := renameio.WriteFile(e.manifestPath(), append(text, '\n'), 0o666, renameio.WithTempDir(e.dir)); err != nil {
		return err
	}
	return syncFolder(e.dir)
}
