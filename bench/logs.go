package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"tidemark/internal/simulate"
)

const (
	day   = 24 * time.Hour
	month = 30 * day
)

// fleetStart is when the simulated pools begin.
var fleetStart = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// logInput describes a log of resizes.
type logInput struct {
	Fleet simulate.Fleet
	// Form is a key of forms, or hourlyFiles.
	Form string
	Path string
}

const (
	hourlyFiles = "hourly files"
	fileCount   = 10_000
)

func (b *bench) fleet(events, pools int) simulate.Fleet {
	return simulate.Fleet{Seed: b.seed, Events: events, Pools: pools, Start: fleetStart, Span: 8 * month}
}

// logOf returns the path of a fleet's log, which it writes unless one of that name is there.
func (b *bench) logOf(name string, fleet simulate.Fleet, form string) string {
	path := b.path(name)
	if !exists(path) {
		generate(job{Log: &logInput{Fleet: fleet, Form: form, Path: path}})
	}
	return path
}

// standardLog returns the path of the log that most parts use.
func (b *bench) standardLog() string {
	if b.log == "" {
		b.log = b.logOf("input.jsonl", b.fleet(b.events, b.pools), jsonLines)
	}
	return b.log
}

// fleetEnd is the latest end of any resize. Tidemark rejects events in the future.
var fleetEnd = fleetStart.Add(11 * month)

// linesOf returns a fleet's log. A pool that would run past fleetEnd, as a very busy or very quiet one can, begins that much earlier.
func linesOf(fleet simulate.Fleet) []simulate.Line {
	resizes := fleet.Resizes()
	overrun := map[*simulate.Pool]time.Duration{}
	for _, r := range resizes {
		overrun[r.Pool] = max(overrun[r.Pool], r.End.Sub(fleetEnd))
	}
	for i := range resizes {
		r := &resizes[i]
		r.Start = r.Start.Add(-overrun[r.Pool])
		r.End = r.End.Add(-overrun[r.Pool])
	}
	return simulate.Lines(resizes, fleet.Seed)
}

func (in logInput) write() {
	lines := linesOf(in.Fleet)
	if in.Form != hourlyFiles {
		writeFile(in.Path, lines, forms[in.Form])
		return
	}
	for hour := range fileCount {
		dir := filepath.Join(in.Path, fmt.Sprintf("d=%03d/h=%02d/m=00", hour/24, hour%24))
		check(os.MkdirAll(dir, 0o700))
		from := hour * len(lines) / fileCount
		to := (hour + 1) * len(lines) / fileCount
		writeFile(filepath.Join(dir, "PT1H.json"), lines[from:to], asLines)
	}
}
