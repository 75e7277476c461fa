package folder

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"tidemark/eventstore"
	"tidemark/ingest"
	"tidemark/ingest/live/internal/objectstore"
)

// recentCount is how many files, and how many folders, a listing leaves to be watched closely.
const recentCount = 256

// recent is where the next change is likely: the files and folders that were changed last.
type recent struct {
	// known has every path that the last listing found, or a glance since.
	known map[string]bool
	// files and folders have the times of modification, by path.
	files, folders map[string]time.Time
}

func newRecent() *recent {
	return &recent{known: map[string]bool{}, files: map[string]time.Time{}, folders: map[string]time.Time{}}
}

// discover reports the files under a folder that are not known yet. They and their folders become recent.
func (r *recent) discover(folder string, store *eventstore.OwnFiles, report func(ingest.File)) {
	isNew := func(path string, entry fs.DirEntry) bool {
		if r.known[path] {
			return false
		}
		r.known[path] = true
		if entry.IsDir() {
			r.folders[path] = modifiedAt(path)
		}
		return true
	}
	// A folder's time is taken before its entries, so that one which is added meanwhile shows as a change.
	r.folders[folder] = modifiedAt(folder)
	for file := range ingest.ChosenFilesUnder(folder, store, isNew) {
		if file.Err == nil {
			r.files[file.Path] = file.Info.ModTime()
		}
		report(file)
	}
}

// modifiedAt returns the zero time for what is gone.
func modifiedAt(path string) time.Time {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// keepLatest forgets all but the files and folders that were changed last.
func (r *recent) keepLatest() {
	r.files = latest(r.files)
	r.folders = latest(r.folders)
}

func latest(times map[string]time.Time) map[string]time.Time {
	type change struct {
		path string
		at   time.Time
	}
	changes := make([]change, 0, len(times))
	for path, at := range times {
		changes = append(changes, change{path, at})
	}
	slices.SortFunc(changes, func(a, b change) int { return b.at.Compare(a.at) })
	kept := map[string]time.Time{}
	for _, c := range changes[:min(len(changes), recentCount)] {
		kept[c.path] = c.at
	}
	return kept
}

// Glance implements objectstore.Glancer. It returns the recent files, and those that are new in a recent folder.
func (f *files) Glance(context.Context) ([]objectstore.Object, error) {
	_, err := os.Stat(f.root)
	if err != nil {
		return nil, err
	}
	for folder, modified := range maps.Clone(f.recent.folders) {
		if !modifiedAt(folder).Equal(modified) {
			f.recent.discover(folder, eventstore.FilesOf(f.storePath), func(ingest.File) {})
		}
	}
	var objects []objectstore.Object
	for _, path := range slices.SortedFunc(maps.Keys(f.recent.files), compareAsWalked) {
		info, err := os.Stat(path)
		objects = appendObject(objects, ingest.File{Path: path, Info: info, Err: err})
	}
	return objects, nil
}

// compareAsWalked puts a/b before a.json, as a listing does.
func compareAsWalked(a, b string) int {
	const separator = string(filepath.Separator)
	return slices.Compare(strings.Split(a, separator), strings.Split(b, separator))
}
