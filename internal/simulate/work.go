package simulate

import (
	"bufio"
	"fmt"
	"io"
	"iter"
	"math"
	"math/rand/v2"
	"path"
	"slices"
	"time"
)

// Work describes Batch pools that each run one job after another. A pool grows for a job, and goes back to no nodes after it.
type Work struct {
	Seed  uint64
	Pools int
	// Tasks is how many all the jobs have together, and JobTasks about how many one has.
	Tasks, JobTasks int
	Start           time.Time
}

// SlotsPerNode is that of every pool of a Work.
const SlotsPerNode = 8

// Task is what a simulated task really did.
type Task struct {
	*Pool
	Job, Name string
	Slots     int
	Submitted time.Time
	// Runs has more than one if the task was requeued.
	Runs     []Attempt
	ExitCode int
}

// Attempt is one time of a task on a node.
type Attempt struct {
	Node       string
	Start, End time.Time
}

// WorkRecord is one record of a Work's log.
type WorkRecord struct {
	Logged time.Time
	Text   string
	// Ends is set in the record that completes a task.
	Ends *Task
}

// WithReply returns the record's line and, if it completes a task, another with what a poll then shows of that.
func (r WorkRecord) WithReply() string {
	if r.Ends == nil {
		return r.Text
	}
	return r.Text + "\n" + r.Ends.Reply()
}

// Write writes the log as JSON Lines.
func (w Work) Write(out io.Writer) error {
	buffer := bufio.NewWriterSize(out, 1<<20)
	for record := range w.Log() {
		fmt.Fprintln(buffer, record.Text)
	}
	return buffer.Flush()
}

// Log yields the records in the order in which they were logged.
func (w Work) Log() iter.Seq[WorkRecord] {
	return func(yield func(WorkRecord) bool) {
		random := rand.New(rand.NewPCG(w.Seed, 0))
		workers := make([]*worker, w.Pools)
		var pending []WorkRecord
		for i := range workers {
			pool := &Pool{Name: fmt.Sprintf("work-%d", i), Account: BatchAccount("work", fmt.Sprintf("team%d", i%3))}
			workers[i] = &worker{Pool: pool, random: random, free: w.Start, records: &pending}
			workers[i].create()
		}
		for left, hour := w.Tasks, w.Start; left > 0 || len(pending) > 0; hour = hour.Add(time.Hour) {
			for _, worker := range workers {
				for left > 0 && worker.free.Before(hour) {
					tasks := min(left, 1+random.IntN(2*w.JobTasks))
					worker.runJob(tasks)
					left -= tasks
				}
			}
			slices.SortStableFunc(pending, func(a, b WorkRecord) int { return a.Logged.Compare(b.Logged) })
			for ; len(pending) > 0 && pending[0].Logged.Before(hour); pending = pending[1:] {
				if !yield(pending[0]) {
					return
				}
			}
		}
	}
}

// worker is one pool of a Work.
type worker struct {
	*Pool
	random  *rand.Rand
	records *[]WorkRecord
	// free is when it has finished its last job.
	free time.Time
	jobs int
}

// around returns a span of whole milliseconds, which is usually within a factor of two of the given one.
func (w *worker) around(usual time.Duration) time.Duration {
	return time.Duration(float64(usual) * math.Exp(w.random.NormFloat64()/2)).Round(time.Millisecond)
}

// log adds an event, whose envelope is dated a moment after it.
func (w *worker) log(operation Operation, at time.Time, body string, ends *Task) {
	logged := at.Add(time.Duration(w.random.Int64N(int64(300 * time.Millisecond))))
	*w.records = append(*w.records, WorkRecord{logged, Envelope(w.Account, string(operation), logged, body), ends})
}

func (w *worker) create() {
	const body = `{"id":%q,"vmSize":%q,"targetDedicatedNodes":0,"taskSlotsPerNode":%d,"vmFillType":"Spread","isAutoPool":false}`
	w.log(Create, w.free, fmt.Sprintf(body, w.Name, vmSize, SlotsPerNode), nil)
}

func (w *worker) resize(start time.Time, from, to int) (end time.Time) {
	end = start.Add(w.around(3 * time.Minute))
	resize := &Resize{Pool: w.Pool, Start: start, End: end, From: Nodes{Dedicated: from}, Target: Nodes{Dedicated: to}}
	resize.To = resize.Target
	w.log(ResizeStart, start, Line{Resize: resize}.Body(), nil)
	w.log(ResizeComplete, end, Line{Resize: resize, Complete: true}.Body(), nil)
	return end
}

// lane is a share of a node that runs one task at a time.
type lane struct {
	node string
	free time.Time
}

func (w *worker) runJob(tasks int) {
	const tasksPerLane = 12
	w.jobs++
	submitted := w.free.Add(w.around(time.Hour))
	slots := 1 << w.random.IntN(3)
	nodes := 1 + tasks*slots/SlotsPerNode/tasksPerLane
	ready := w.resize(submitted.Add(w.around(time.Minute)), 0, nodes)
	var lanes []lane
	for range nodes {
		node := fmt.Sprintf("tvmps_%016x%016x%016x%016x_d", w.random.Uint64(), w.random.Uint64(), w.random.Uint64(), w.random.Uint64())
		lanes = append(lanes, slices.Repeat([]lane{{node, ready}}, SlotsPerNode/slots)...)
	}
	last := ready
	for i := range tasks {
		t := &Task{Pool: w.Pool, Job: fmt.Sprintf("%s-job-%d", w.Name, w.jobs), Name: fmt.Sprintf("task-%d", i), Slots: slots}
		t.Submitted = submitted
		lane := &lanes[i%len(lanes)]
		w.runTask(t, lane)
		if lane.free.After(last) {
			last = lane.free
		}
	}
	w.free = w.resize(last.Add(w.around(5*time.Minute)), nodes, 0)
}

// The shares of runs that go wrong.
const requeuedShare, failedTaskShare = 0.02, 0.03

func (w *worker) runTask(t *Task, l *lane) {
	for isRequeued := true; isRequeued; {
		run := Attempt{Node: l.node, Start: l.free.Add(w.around(time.Second))}
		run.End = run.Start.Add(w.around(4 * time.Minute))
		l.free = run.End
		t.Runs = append(t.Runs, run)
		w.log("TaskStartEvent", run.Start, t.body(`"retryCount":0`), nil)
		isRequeued = w.random.Float64() < requeuedShare
		if isRequeued {
			w.log("TaskRequeueEvent", run.End, t.body(t.execution(len(t.Runs))), nil)
		}
	}
	if w.random.Float64() < failedTaskShare {
		t.ExitCode = 1
		w.log("TaskFailEvent", l.free, t.body(t.execution(len(t.Runs)-1)), nil)
	}
	w.log("TaskCompleteEvent", l.free, t.body(t.execution(len(t.Runs)-1)), t)
}

func (t *Task) lastRun() Attempt { return t.Runs[len(t.Runs)-1] }

func (t *Task) execution(requeues int) string {
	return fmt.Sprintf(`"startTime":%q,"endTime":%q,"exitCode":%d,"retryCount":0,"requeueCount":%d`,
		iso(t.lastRun().Start), iso(t.lastRun().End), t.ExitCode, requeues)
}

func (t *Task) body(execution string) string {
	return fmt.Sprintf(`{"jobId":%q,"id":%q,"taskType":"User","systemTaskVersion":0,"requiredSlots":%d,"nodeInfo":{"poolId":%q,"nodeId":%q},`+
		`"multiInstanceSettings":{"numberOfInstances":1},"constraints":{"maxTaskRetryCount":0},"executionInfo":{%s}}`,
		t.Job, t.Name, t.Slots, t.Pool.Name, t.lastRun().Node, execution)
}

// Reply returns what a poll shows of the task once it has completed.
func (t *Task) Reply() string {
	return fmt.Sprintf(`{"id":%q,"url":"%s/jobs/%s/tasks/%[1]s","creationTime":%[4]q,"state":"completed",`+
		`"stateTransitionTime":%q,"requiredSlots":%d,"executionInfo":{%s},"nodeInfo":{"poolId":%q,"nodeId":%q}}`,
		t.Name, batchHost(path.Base(t.Account)), t.Job, iso(t.Submitted), iso(t.lastRun().End), t.Slots, t.execution(len(t.Runs)-1),
		t.Pool.Name, t.lastRun().Node)
}
