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

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/internal/osfile"
	"tidemark/projections/tables"
)

// layout changes with the rules for which file a row is in, and for its digest.
const layout = 4

// manifest says what one store has written into the lake.
type manifest struct {
	Store      string                `json:"store"`
	Version    string                `json:"version"`
	Layout     int                   `json:"layout"`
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

func (m *manifest) has(path string) bool {
	_, listed := m.Files[path]
	return listed
}

// filesOf returns the paths of a table's files by their months.
func (m *manifest) filesOf(t *tables.Table) map[event.Time]string {
	paths := map[event.Time]string{}
	for path := range m.Files {
		if tableOfPath(path) == t.Name {
			paths[monthOfPath(path)] = path
		}
	}
	return paths
}

// followsOld reports whether the last export was finished, and had the same rules as this one.
func (e *export) followsOld() bool {
	return e.old.Complete && e.old.Version == e.next.Version && e.old.Layout == e.next.Layout
}

// isIntact reports whether a file is there, at the size that the old manifest gives.
func (e *export) isIntact(path string) bool {
	info, err := os.Stat(filepath.Join(e.dir, path))
	return err == nil && info.Size() == e.old.Files[path].Bytes
}

// Readers of a lake pass over names that begin with an underscore or a dot.

func (e *export) manifestPath() string { return filepath.Join(e.dir, "_manifest-"+e.storeID+".json") }

func (e *export) pathOf(t exported, month event.Time) string {
	if t.monthColumn == "" {
		return t.Name + "/" + e.storeID + ".parquet"
	}
	return t.Name + "/month=" + monthName(month) + "/" + e.storeID + ".parquet"
}

func tableOfPath(path string) string {
	name, _, _ := strings.Cut(path, "/")
	return name
}

func monthOfPath(path string) event.Time {
	_, name, _ := strings.Cut(filepath.Dir(path), "month=")
	return parseMonth(name)
}

// draftOf names the hidden file, at the top of the lake, in which the file at path is written.
func (e *export) draftOf(path string) string {
	folder := strings.ReplaceAll(filepath.ToSlash(filepath.Dir(path)), "/", "-")
	return filepath.Join(e.dir, "."+e.storeID+"-"+folder+".draft")
}

// removeDrafts clears up after this run, or one that was killed.
func (e *export) removeDrafts() {
	entries, _ := os.ReadDir(e.dir)
	for _, entry := range entries {
		name := entry.Name()
		if strings.HasPrefix(name, "."+e.storeID+"-") && strings.HasSuffix(name, ".draft") {
			_ = os.Remove(filepath.Join(e.dir, name)) // the next run tries again
		}
	}
}

// readManifest returns an empty one if there is none. Whatever it says, only files with this store's name count as its own.
func (e *export) readManifest() (m manifest, err error) {
	text, err := os.ReadFile(e.manifestPath())
	if errors.Is(err, fs.ErrNotExist) {
		return m, nil
	}
	if err != nil {
		return m, err
	}
	if err := json.Unmarshal(text, &m); err != nil {
		return m, fmt.Errorf("%s is damaged; remove it and the files named %s.parquet: %w", e.manifestPath(), e.storeID, err)
	}
	own := regexp.MustCompile(`^[a-z]+/(month=[\w-]+/)?` + e.storeID + `\.parquet$`)
	maps.DeleteFunc(m.Files, func(path string, _ file) bool { return !own.MatchString(path) })
	return m, nil
}

func (e *export) writeManifest(m manifest) error {
	return osfile.Replace(e.manifestPath(), func(draft *os.File) error {
		encoder := json.NewEncoder(draft)
		encoder.SetIndent("", "  ")
		return encoder.Encode(m)
	})
}
