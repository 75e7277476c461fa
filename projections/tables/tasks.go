package tables

import (
	"context"

	"tidemark/eventstore/event"
	"tidemark/projections"
	"tidemark/projections/fleet"
	"tidemark/projections/table"
	"tidemark/projections/work"
)

// Tasks lists the tasks.
var Tasks = &Table{
	Name:    "tasks",
	Summary: "every task: how long it waited, where it ran and how it ended",
	About: "One row per task, from all its events and polls, in the order of their starts, by which the window selects; " +
		"one that has not started goes by its submission. Only polls give a Batch task's submission, and so its wait.",
	Params: withFilters(fromParam, toParam, jobParam, taskOutcomeParam, taskTypeParam),
	Shapes: []Shape{shapeOf(tasksColumns(), askTasks)},

	readsTasks: true,
}

var jobParam = &Param{
	Name: "job", Value: "NAME", Many: true,
	Help: "only this job, or the jobs that match a glob",
	set: func(r *Request, value string) error {
		r.jobs = append(r.jobs, value)
		return nil
	},
}

var taskOutcomeParam = choiceParam("outcome", "only tasks with this outcome", work.OutcomeNames,
	func(r *Request, index int) { r.taskOutcomes = append(r.taskOutcomes, work.Outcome(index)) })

var taskTypeParam = choiceParam("type", "only tasks of this type (default: user)", event.TaskTypeNames,
	func(r *Request, index int) { r.taskTypes = append(r.taskTypes, event.TaskType(index)) })

func askTasks(_ context.Context, r *Request) (*projections.Answer[projections.TaskRow], error) {
	return r.View.Tasks(projections.TasksQuestion{
		Filter:   r.Filter,
		Window:   r.Window,
		Jobs:     r.jobs,
		Types:    r.taskTypes,
		Outcomes: r.taskOutcomes,
	})
}

func lastNodeOf(r *projections.TaskRow) string {
	if len(r.Runs) == 0 {
		return ""
	}
	return r.LastRun().Node
}

func tasksColumns() []table.Column[projections.TaskRow] {
	type row = projections.TaskRow
	return append(poolColumns(func(r *row) *fleet.Folded { return r.Pool }),
		table.Texts("job", "its job's id; for Azure ML, the job's name", func(r *row) string { return r.Job }).Shown(),
		table.Texts("task", "its id", func(r *row) string { return r.Name }).Shown(),
		table.Texts("type", "user, start, job_preparation or job_release", func(r *row) string { return r.Type.String() }),
		table.Texts("node", "the node of its last run", lastNodeOf),
		table.Counts("slots", "the slots that it takes on each of its nodes", func(r *row) event.Count { return r.Slots }),
		table.Counts("nodes", "how many nodes it takes, if that is more than one", func(r *row) event.Count { return r.Nodes }),
		table.Times("submitted_at", "when it was created, where a poll shows that", func(r *row) event.Time { return r.Submitted }),
		table.Times("started_at", "the start of the first of its runs that is known",
			func(r *row) event.Time { return r.Started() }).SplitBy(func(r *row) event.Time { return r.At() }).Shown(),
		table.Times("ended_at", "when it succeeded or failed", func(r *row) event.Time { return r.Ended }),
		millisColumn("wait_ms", "from submission to its first run; null if that run may be missing",
			func(r *row) (event.Duration, bool) { return r.Wait() }).Shown(),
		millisColumn("run_ms", "its runs together, as far as both their ends are known",
			func(r *row) (event.Duration, bool) { return r.RunTime() }).Shown(),
		table.Texts("outcome", "waiting, running, succeeded, failed, or unknown if it is gone and its end was not heard of",
			func(r *row) string { return r.Outcome.String() }).Shown(),
		table.Integers("exit_code", "that of its last run", func(r *row) (int64, bool) { return int64(r.ExitCode), r.Exited }),
		table.Texts("error_code", "the code of its failure, or of the last failure to place it", func(r *row) string { return r.Error }).Shown(),
		table.Counts("retries", "how often it was run again after it failed", func(r *row) event.Count { return r.Retries }),
		table.Counts("requeues", "how often it lost its node and had to wait again", func(r *row) event.Count { return r.Requeues }),
		table.Flags("dependent", "whether a poll shows that it depends on other tasks, for which it may have waited",
			func(r *row) event.Flag { return event.FlagOf(r.Dependent) }),
		table.IDs("last_event", "position of its last event", func(r *row) int64 { return r.Event }),
	)
}
