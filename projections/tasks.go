package projections

import (
	"slices"
	"strings"

	"tidemark/eventstore/event"
	"tidemark/projections/coverage"
	"tidemark/projections/fleet"
	"tidemark/projections/history"
	"tidemark/projections/table"
	"tidemark/projections/work"
)

// JobFilter has names or globs, of which a job must match one unless there are none. Case does not matter.
type JobFilter []string

func (f JobFilter) selects(job string) bool {
	matches := func(pattern string) bool { return matchName(strings.ToLower(pattern), strings.ToLower(job)) }
	return len(f) == 0 || slices.ContainsFunc(f, matches)
}

// TasksQuestion asks for the tasks that started in a window. One that has not goes by its submission.
type TasksQuestion struct {
	Filter
	Window
	Jobs JobFilter
	// Types is empty for only the user's tasks, and Outcomes for all.
	Types    []event.TaskType
	Outcomes []work.Outcome
}

func (q *TasksQuestion) wantsType(t event.TaskType) bool {
	return slices.Contains(q.Types, t) || len(q.Types) == 0 && t == event.UserTask
}

// TaskRow is a task of a pool.
type TaskRow struct {
	Pool *fleet.Folded
	*work.Task
}

// Tasks gives each pool's tasks in the order of their starts.
func (v *View) Tasks(question TasksQuestion) (*Answer[TaskRow], error) {
	q := v.newQuery(question.Filter, question.Window)
	source, err := perWorkingPool(q, func(dst []TaskRow, f *fleet.Folded, workload *fleet.Workload) ([]TaskRow, error) {
		first := len(dst)
		_, err := workload.Demand(f, func(t *work.Task) {
			if q.From <= t.At() && t.At() < q.To && question.wantsType(t.Type) && question.Jobs.selects(t.Job) {
				dst = append(dst, TaskRow{f, t})
			}
		})
		rows := slices.DeleteFunc(dst[first:], func(r TaskRow) bool { return !wanted(question.Outcomes, r.Outcome) })
		slices.SortStableFunc(rows, func(a, b TaskRow) int { return work.Compare(a.Task, b.Task) })
		return dst[:first+len(rows)], err
	})
	return newAnswer(q, source, err)
}

// perWorkingPool returns a source that has the rows of each selected pool with tasks in turn.
func perWorkingPool[R any](
	q *query, appendRows func(dst []R, f *fleet.Folded, workload *fleet.Workload) ([]R, error),
) (table.Source[R], error) {
	return perWorkingPoolAt(q, history.Sizes, appendRows)
}

// perWorkingPoolAt is perWorkingPool with histories of a given depth.
func perWorkingPoolAt[R any](
	q *query, depth history.Depth, appendRows func(dst []R, f *fleet.Folded, workload *fleet.Workload) ([]R, error),
) (table.Source[R], error) {
	workload, err := q.fleet.Workload(coverage.Span{Since: q.From, Until: q.To})
	if err != nil {
		return table.Source[R]{}, err
	}
	need := workload.Need()
	need.Depth = depth
	return perPoolOfWorkload(q, workload, need, appendRows)
}

func perPoolOfWorkload[R any](
	q *query, workload *fleet.Workload, need fleet.Need, appendRows func(dst []R, f *fleet.Folded, workload *fleet.Workload) ([]R, error),
) (table.Source[R], error) {
	pools, err := q.workingPools(workload)
	appendPool := func(dst []R, unit int) ([]R, error) {
		folded, err := q.fleet.Fold(pools[unit], need)
		if err != nil {
			return dst, err
		}
		return appendRows(dst, folded, workload)
	}
	weight := func(unit int) int64 { return pools[unit].Work() + workload.Weight(pools[unit]) }
	return table.Source[R]{Units: len(pools), Weight: weight, Append: appendPool}, err
}

const noTasks = "no tasks are known: they come from Batch's service log, from polls of its jobs, and from Azure ML's job events"

// workingPools returns, in order, the selected pools that may have tasks.
func (q *query) workingPools(workload *fleet.Workload) ([]*fleet.Pool, error) {
	pools, err := workload.Pools(q.plainNames())
	pools = slices.DeleteFunc(pools, func(p *fleet.Pool) bool { return !q.selects(p) })
	if err != nil || len(pools) > 0 {
		return pools, err
	}
	q.note(noTasks)
	return nil, q.noteUnknownNames()
}
