package main

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"tidemark/internal/simulate"
)

//go:embed peer/tasks.sql
var peerTasks string

// workInput describes a log with task events.
type workInput struct {
	Work simulate.Work
	Path string
}

func (in workInput) write() {
	file := must(os.Create(in.Path))
	check(in.Work.Write(file))
	check(file.Close())
}

// workLog returns the path of a log of 50 pools. Its jobs grow with the tasks, so that its pool events stay about the same.
func (b *bench) workLog(name string, tasks int) string {
	const pools, jobs = 50, 8000
	path := b.path(name)
	work := simulate.Work{Seed: b.seed, Pools: pools, Tasks: tasks, JobTasks: max(1, tasks/jobs), Start: fleetStart}
	generate(job{Work: &workInput{Work: work, Path: path}})
	return path
}

// tasks loads about 5 million task events, with the standard sizes.
func (b *bench) tasks() {
	defer remove(b.path("tasks-"))
	tasks := b.events * 6 / 5
	input := b.workLog("tasks-log", tasks)
	store := b.path("tasks-store")
	prices := b.path("tasks-prices")
	check(os.WriteFile(prices, []byte(simulate.DemoPrices), 0o600))
	costByJob := []string{"usage", "--by", "pool,job", "--prices", prices, "--format", "csv"}
	costs := alternate(b.runs,
		func() cost {
			remove(store)
			return run(b.command(store, "ingest", input)).then(run(b.command(store, costByJob...)))
		},
		func() cost { return b.runScript(b.path("tasks-peer"), peerTasks, "LOG="+input) })
	events := b.position(store)
	compare(fmt.Sprintf("Load %d events, nearly all of tasks, and give cost by job", events), costs[0], "DuckDB", costs[1])
	perEvent := func(path string) string {
		return fmt.Sprintf("%.1f bytes an event", float64(storeSize(path))/float64(events))
	}
	row("That store", perEvent(store), "DuckDB: "+perEvent(b.path("tasks-peer")), "")

	remove(input)
	small := b.path("tasks-small")
	run(b.command(small, "ingest", b.workLog("tasks-log", tasks/10)))
	for _, question := range [][]string{{"state"}, {"findings", "--status", "open"}, {"usage"}, {"jobs"}, {"demand"}} {
		costs := b.alternateBriefly(
			func() cost { return run(b.command(store, question...)) },
			func() cost { return run(b.command(small, question...)) })
		growth("There, `"+strings.Join(question, " ")+"`", costs[0], "a tenth of the tasks", costs[1])
	}
}

// position returns the number of a store's events.
func (b *bench) position(store string) int64 {
	var checkpoint struct{ Position int64 }
	check(json.Unmarshal(must(b.command(store, "checkpoint", "--format", "json").Output()), &checkpoint))
	return checkpoint.Position
}
