package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"tidemark/internal/simulate"
)

const (
	pollEvery   = 5 * time.Minute
	pollsPerDay = int(day / pollEvery)
	// pollName is the layout of a poll's file name.
	pollName = "20060102T150405Z.json"
	// simulatedPolls names the folder that the simulator fills.
	simulatedPolls = "simulated-polls"
)

// pollInput describes the polls of one account with 50 pools.
type pollInput struct {
	Seed    uint64
	Account string
	Polls   int
	Path    string
}

func (in pollInput) write() {
	account := simulate.Account{
		Seed:           in.Seed,
		Name:           in.Account,
		Period:         simulate.Period{From: fleetStart, To: fleetStart.Add(time.Duration(in.Polls) * pollEvery)},
		AutoscalePools: 48,
		FixedPools:     1, // and every account has a standing pool
		Lasting:        true,
		PollEvery:      pollEvery,
	}
	check(os.Mkdir(in.Path, 0o700))
	for poll := range account.EachPoll() {
		check(os.WriteFile(filepath.Join(in.Path, poll.At.Format(pollName)), []byte(poll.Full()), 0o600))
	}
}

// pollFolder is a folder of polls, and some of its files' names in order of time.
type pollFolder struct {
	dir   string
	names []string
}

// pollFolder lists the given folder or, if that is "", one of so many simulated polls.
func (b *bench) pollFolder(given string, polls int) pollFolder {
	folder := pollFolder{dir: given}
	if given == "" {
		folder.dir = b.path(simulatedPolls)
		generate(job{Polls: &pollInput{Seed: b.seed, Account: b.account, Polls: polls, Path: folder.dir}})
	}
	folder.names = namesIn(folder.dir)
	for _, name := range folder.names {
		timeOfPoll(name)
	}
	return folder
}

func timeOfPoll(name string) time.Time {
	at, err := time.Parse(pollName, name)
	if err != nil {
		check(fmt.Errorf("%q is not the name of a poll, such as 20260301T031000Z.json", name))
	}
	return at
}

// history is the first polls of a folder. Those after them are there to be added one at a time.
type history struct {
	// dir has the first polls alone.
	dir         string
	first, last time.Time
	polls       pollFolder
	later       pollFolder
}

// history puts the first n polls of a folder into a folder of their own.
func (b *bench) history(name string, all pollFolder, n int) history {
	if n < 1 || len(all.names)-n < b.laterPolls() {
		check(fmt.Errorf("%d polls are too few", len(all.names)))
	}
	h := history{
		dir:   b.path(name),
		first: timeOfPoll(all.names[0]),
		last:  timeOfPoll(all.names[n-1]),
		polls: pollFolder{all.dir, all.names[:n]},
		later: pollFolder{all.dir, all.names[n:]},
	}
	check(os.Mkdir(h.dir, 0o700))
	for _, name := range h.polls.names {
		linkOrCopy(filepath.Join(all.dir, name), filepath.Join(h.dir, name))
	}
	return h
}

func linkOrCopy(from, to string) {
	err := os.Link(from, to)
	if err != nil { // as between file systems
		check(os.WriteFile(to, must(os.ReadFile(from)), 0o600))
	}
}

// laterPolls is how many polls are held back from a history: enough for three rows that add one in each run.
func (b *bench) laterPolls() int { return max(3*b.mostRuns(), b.scrapes) }

func (h history) String() string {
	return fmt.Sprintf("%.3g days", (h.last.Sub(h.first)+pollEvery).Hours()/24)
}
