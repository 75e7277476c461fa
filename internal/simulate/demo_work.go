package simulate

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"
	"time"
)

// The demo's pool with tasks has a common fault: its formula asks for a node for each task, and a node has several slots.
const (
	workflowCap, workflowSlots = 16, 4
	workflowInterval           = 5 * time.Minute
	workflowTick               = 30 * time.Second
)

var workflowFormula = fmt.Sprintf("tasks = max(0, $PendingTasks.GetSample(1));\n"+
	"$TargetDedicatedNodes = min(tasks, %d);\n$NodeDeallocationOption = taskcompletion;", workflowCap)

// workflowJobs come each day, at about these times.
var workflowJobs = []struct {
	name, team string
	at         time.Duration
}{
	{"align", "genomics", 3 * time.Hour},
	{"segment", "imaging", 10 * time.Hour},
	{"variants", "genomics", 17 * time.Hour},
}

// workflow plays a pool that scales with its tasks.
type workflow struct {
	*actor
	// tasks are in the order of their submission. The first started of them have been given a node.
	tasks   []*Task
	started int
	nodes   []*workflowNode
	made    int
	// settled is when the last resize ends.
	settled time.Time
}

type workflowNode struct {
	name string
	// usable is when it can take tasks, and free has when each of its slots can.
	usable time.Time
	free   [workflowSlots]time.Time
}

func (n *workflowNode) busyAt(at time.Time) (tasks int) {
	for _, free := range n.free {
		if free.After(at) {
			tasks++
		}
	}
	return tasks
}

func playWorkflow(a *actor) {
	w := &workflow{actor: a}
	w.submit()
	for offset := workflowTick; offset < a.now.Sub(a.start); offset += workflowTick {
		w.place(a.start.Add(offset))
		if offset%workflowInterval == 0 {
			w.evaluate(offset)
		}
	}
	a.trouble = w.markIdle
	a.hasTasks = true
	a.eachPoll(w.pollSince(a.start))
}

// submit leaves out the jobs that might not be over by now.
func (w *workflow) submit() {
	for date := time.Duration(0); date <= week; date += day {
		for _, job := range workflowJobs {
			at := w.start.Add(date + job.at + time.Duration(w.random.IntN(7200))*time.Second)
			for i := range 12 + w.random.IntN(30) {
				if at.Add(4 * time.Hour).Before(w.now) {
					name := job.name + at.Format("-0102")
					w.tasks = append(w.tasks, &Task{Pool: w.Pool, Job: name, Name: fmt.Sprint("sample-", i), Slots: 1, Submitted: at})
				}
			}
		}
	}
}

// place packs the waiting tasks onto the first nodes with room.
func (w *workflow) place(at time.Time) {
	for _, node := range w.nodes {
		for slot := range node.free {
			if node.usable.After(at) || node.free[slot].After(at) || w.waitingAt(at) == 0 {
				continue
			}
			t := w.tasks[w.started]
			w.started++
			length := time.Duration(float64(30*time.Minute) * math.Exp(0.3*w.random.NormFloat64())).Truncate(time.Millisecond)
			node.free[slot] = at.Add(length)
			t.Runs = []Attempt{{Node: node.name, Start: at, End: node.free[slot]}}
			w.write(w.blob(at), "%s", Envelope(w.Account, "TaskStartEvent", at, t.body(`"retryCount":0`)))
			w.write(w.blob(node.free[slot]), "%s", Envelope(w.Account, "TaskCompleteEvent", node.free[slot], t.body(t.execution(0))))
		}
	}
}

func (w *workflow) waitingAt(at time.Time) (tasks int) {
	for _, t := range w.tasks[w.started:] {
		if t.Submitted.After(at) {
			break
		}
		tasks++
	}
	return tasks
}

// evaluate does what the formula says. A node that leaves first finishes its tasks.
func (w *workflow) evaluate(offset time.Duration) {
	at := w.start.Add(offset)
	pending := w.waitingAt(at)
	for _, node := range w.nodes {
		pending += node.busyAt(at)
	}
	target := min(pending, workflowCap)
	if at.Before(w.settled) || target == len(w.nodes) {
		return
	}
	r := w.resize(offset, Nodes{Dedicated: target})
	took := r.End.Sub(r.Start)
	slices.SortStableFunc(w.nodes, func(a, b *workflowNode) int { return cmp.Compare(b.busyAt(at), a.busyAt(at)) })
	for _, leaving := range w.nodes[min(target, len(w.nodes)):] {
		drained := slices.MaxFunc(leaving.free[:], time.Time.Compare).Add(took)
		r.End = slices.MaxFunc([]time.Time{r.End, drained}, time.Time.Compare)
	}
	w.nodes = w.nodes[:min(target, len(w.nodes))]
	for len(w.nodes) < target {
		w.made++
		w.nodes = append(w.nodes, &workflowNode{name: fmt.Sprintf("tvmps_%04d_d", w.made), usable: r.End})
	}
	w.settled = r.End
}

func (w *workflow) markIdle(at time.Time, dedicated, _ map[string]int) {
	busy := map[string]bool{}
	for _, t := range w.tasks[:w.started] {
		if (Period{t.lastRun().Start, t.lastRun().End}).Contains(at) {
			busy[t.lastRun().Node] = true
		}
	}
	move(dedicated, "idle", max(0, dedicated["running"]-len(busy)))
}

// pollSince returns a poll of the pool, and of the tasks that have completed since the last one, each after its job.
func (w *workflow) pollSince(last time.Time) func(at time.Time, file string) {
	const pool = `{"id":%q,"url":"%s/pools/%[1]s","state":"active","vmSize":%[3]q,"taskSlotsPerNode":%d,` +
		`"taskSchedulingPolicy":{"nodeFillType":"pack"},"enableAutoScale":true,"autoScaleFormula":%q,"autoScaleEvaluationInterval":"PT5M"}`
	const job = `{"id":%q,"url":"%s/jobs/%[1]s","creationTime":%[3]q,"state":"active","poolInfo":{"poolId":%q},` +
		`"metadata":[{"name":"team","value":%q}]}`
	host := batchHost(path.Base(w.Account))
	return func(at time.Time, file string) {
		w.write(file, pool, w.Name, host, w.vmSize, workflowSlots, workflowFormula)
		var listed string
		for _, t := range w.tasks[:w.started] {
			if !(Period{last, at}).Contains(t.lastRun().End) {
				continue
			}
			if t.Job != listed {
				w.write(file, job, t.Job, host, iso(t.Submitted), w.Name, teamOf(t.Job))
				listed = t.Job
			}
			w.write(file, "%s", t.Reply())
		}
		last = at
	}
}

func teamOf(job string) string {
	for _, kind := range workflowJobs {
		if strings.HasPrefix(job, kind.name) {
			return kind.team
		}
	}
	return ""
}
