package main

import (
	"bufio"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"time"

	"tidemark/internal/simulate"
)

// mixedInput describes a fleet with a log, polls and tasks, as one folder. Its files are named by their times,
// so that a load mixes the feeds as daily collection does.
type mixedInput struct {
	Seed        uint64
	Account     string
	Pools, Days int
	Path        string
}

// dayName is the layout with which the name of each file begins.
const dayName = "20060102"

func (in mixedInput) end() time.Time { return fleetStart.Add(time.Duration(in.Days) * day) }

func (in mixedInput) write() {
	check(os.Mkdir(in.Path, 0o700))
	outage := fleetStart.Add(in.end().Sub(fleetStart) / 3)
	account := simulate.Account{
		Seed:            in.Seed,
		Name:            in.Account,
		Period:          simulate.Period{From: fleetStart, To: in.end()},
		AutoscalePools:  max(1, in.Pools/2),
		FixedPools:      in.Pools / 4,
		AutoPoolsPerDay: in.Pools / 4,
		Log:             true,
		LostShare:       0.005,
		LogGaps:         []simulate.Period{{From: outage, To: outage.Add(day)}},
	}
	in.writeDaily("log", func(yield func(time.Time, string) bool) {
		for _, record := range account.Simulate().Records {
			if !yield(record.Delivered, record.String()) {
				return
			}
		}
	})

	account.PollEvery = pollEvery
	for poll := range account.EachPoll() {
		check(os.WriteFile(filepath.Join(in.Path, poll.At.Format(pollName)), []byte(poll.String()+"\n"), 0o600))
	}

	const endless = 1 << 40
	work := simulate.Work{Seed: in.Seed, Pools: max(1, in.Pools/4), Tasks: endless, JobTasks: 30, Start: fleetStart}
	in.writeDaily("tasks", func(yield func(time.Time, string) bool) {
		for record := range work.Log() {
			if !yield(record.Logged, record.Text) {
				return
			}
		}
	})

	// Only this pool has polled tasks and a formula that they follow, which replay and advise need.
	scaled := simulate.Scaled{Seed: in.Seed, Start: fleetStart, Days: in.Days, JobsADay: 4, JobTasks: 40, TasksPerNode: 1, Cap: 20}
	scaledInput{Scaled: scaled, Path: in.logPath(fleetStart, "scaled")}.write()
}

// holdBack moves the last polls to another folder, to be added one at a time.
func (in mixedInput) holdBack(dir string, polls int) pollFolder {
	names := slices.DeleteFunc(namesIn(in.Path), func(name string) bool { return filepath.Ext(name) != ".json" })
	held := pollFolder{dir: dir, names: names[len(names)-polls:]}
	check(os.Mkdir(dir, 0o700))
	for _, name := range held.names {
		check(os.Rename(filepath.Join(in.Path, name), filepath.Join(dir, name)))
	}
	return held
}

func (in mixedInput) logPath(at time.Time, name string) string {
	return filepath.Join(in.Path, fmt.Sprintf("%sT235959Z-%s.jsonl", at.Format(dayName), name))
}

// writeDaily writes lines that come in order of time into a file for each day, up to the fleet's end.
func (in mixedInput) writeDaily(name string, lines iter.Seq2[time.Time, string]) {
	next, stop := iter.Pull2(lines)
	defer stop()
	at, line, more := next()
	for start := fleetStart; start.Before(in.end()); start = start.Add(day) {
		file := must(os.Create(in.logPath(start, name)))
		buffer := bufio.NewWriter(file)
		for ; more && at.Before(start.Add(day)); at, line, more = next() {
			fmt.Fprintln(buffer, line)
		}
		check(buffer.Flush())
		check(file.Close())
	}
}
