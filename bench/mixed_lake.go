package main

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// timeExports compares with a store of only the last day. It returns, by table, the times in each store's first export.
func (s *mixedStore) timeExports() map[string][]string {
	b := s.bench
	short := b.pollStore("mixed-day", s.history)
	lastDay := must(filepath.Glob(filepath.Join(s.fleet.Path, s.fleet.end().Add(-day).Format(dayName)+"*")))
	run(short.command(append([]string{"ingest", "--at", "name"}, lastDay...)...))

	shortFirst, shortTables := firstExport(short)
	longFirst, longTables := firstExport(s.pollStore)
	growth("There, the first `export`, once", longFirst, "a store of a day", shortFirst)
	later := alternate(b.runs, s.laterExport, short.laterExport)
	growth("There, `export` after one more poll", later[0], "a store of a day", later[1])
	remove(s.lake())

	times := map[string][]string{}
	for name, took := range longTables {
		times[name] = []string{shortTables[name].String(), took.String()}
	}
	return times
}

// firstExport also returns the time that each table took.
// They are written in turn, so their files' times tell, to a few milliseconds.
func firstExport(s *pollStore) (whole cost, byTable map[string]cost) {
	previous := time.Now()
	whole = s.export()
	var manifest struct{ Files map[string]struct{} }
	manifests := must(filepath.Glob(filepath.Join(s.lake(), "_manifest-*")))
	check(json.Unmarshal(must(os.ReadFile(manifests[0])), &manifest))

	writtenAt := map[string]time.Time{}
	for path := range manifest.Files {
		name, _, _ := strings.Cut(path, "/")
		modified := must(os.Stat(filepath.Join(s.lake(), path))).ModTime()
		if modified.After(writtenAt[name]) {
			writtenAt[name] = modified
		}
	}
	byTable = map[string]cost{}
	for _, name := range slices.SortedFunc(maps.Keys(writtenAt), func(a, b string) int { return writtenAt[a].Compare(writtenAt[b]) }) {
		byTable[name] = cost{time: writtenAt[name].Sub(previous)}
		previous = writtenAt[name]
	}
	return whole, byTable
}
