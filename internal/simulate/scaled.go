package simulate

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

// Scaled describes one Batch pool that scales by a formula, and spreads its tasks. The work follows from the seed alone,
// so a second run with another TasksPerNode gives the true answer to a what-if.
// It moves in ticks and has its formula in Go, so it shares nothing with the model that it is there to check.
type Scaled struct {
	Seed  uint64
	Start time.Time
	Days  int
	// JobsADay jobs come at random, with JobTasks tasks on average.
	JobsADay, JobTasks int
	// The pool asks for a node for each TasksPerNode tasks, up to Cap.
	TasksPerNode, Cap int
}

// ScaledPool is the name of a Scaled's pool.
const ScaledPool = "scaled"

const (
	tick            = 10 * time.Second
	scalingInterval = 5 * time.Minute
)

// Formula returns the pool's formula as Batch would have it.
func (s Scaled) Formula() string {
	return fmt.Sprintf("tasks = max(0, $PendingTasks.GetSample(1));\n$TargetDedicatedNodes = min(ceil(tasks / %d), %d);\n"+
		"$NodeDeallocationOption = taskcompletion;", s.TasksPerNode, s.Cap)
}

// ScaledTruth is what a Scaled's pool really did.
type ScaledTruth struct {
	NodeHours float64
	// Waited adds up the waits of the tasks that Started.
	Waited  time.Duration
	Started int
}

// Write writes, as JSON Lines, the pool's log and a poll of each task once it has completed.
func (s Scaled) Write(out io.Writer) (ScaledTruth, error) {
	buffer := bufio.NewWriterSize(out, 1<<20)
	p := &scaledPool{
		Scaled: s, out: buffer, now: s.Start,
		pool:       &Pool{Name: ScaledPool, Account: BatchAccount("work", "tuning"), Autoscale: true},
		workRandom: rand.New(rand.NewPCG(s.Seed, 1)),
		nodeRandom: rand.New(rand.NewPCG(s.Seed, 2)),
	}
	const created = `{"id":%q,"vmSize":%q,"targetDedicatedNodes":0,"taskSlotsPerNode":%d,"vmFillType":"Spread","enableAutoScale":true}`
	p.log(Create, fmt.Sprintf(created, ScaledPool, vmSize, SlotsPerNode))
	for end := s.Start.AddDate(0, 0, s.Days); p.now.Before(end); p.now = p.now.Add(tick) {
		p.submit()
		p.endTasks()
		p.continueResize()
		p.placeTasks()
		if p.now.Sub(s.Start)%scalingInterval == 0 {
			p.evaluate()
		}
		p.truth.NodeHours += float64(len(p.nodes)) * tick.Hours()
	}
	return p.truth, buffer.Flush()
}

type scaledPool struct {
	Scaled
	pool                   *Pool
	out                    io.Writer
	workRandom, nodeRandom *rand.Rand
	now                    time.Time
	truth                  ScaledTruth

	jobs, allNodes int
	queue          []queuedTask
	nodes          []*scaledNode
	// resize is nil while the pool is steady. Its End is not set while nodes drain.
	resize *Resize
}

type queuedTask struct {
	*Task
	takes time.Duration
}

type scaledNode struct {
	name      string
	readyAt   time.Time
	tasks     []*Task
	isLeaving bool
}

func (p *scaledPool) log(operation Operation, body string) {
	fmt.Fprintln(p.out, Envelope(p.pool.Account, string(operation), p.now, body))
}

// ticksAround returns at least one tick, and usually a time within a third of the given one.
func ticksAround(usual time.Duration, random *rand.Rand) time.Duration {
	return max(tick, time.Duration(float64(usual)*math.Exp(random.NormFloat64()/4)).Round(tick))
}

func (p *scaledPool) submit() {
	if p.workRandom.Float64() >= float64(p.JobsADay)*tick.Hours()/24 {
		return
	}
	p.jobs++
	for i := range 1 + p.workRandom.IntN(2*p.JobTasks) {
		t := &Task{Pool: p.pool, Job: fmt.Sprint("job-", p.jobs), Name: fmt.Sprint("task-", i), Slots: 1, Submitted: p.now}
		p.queue = append(p.queue, queuedTask{t, ticksAround(12*time.Minute, p.workRandom)})
	}
}

func (p *scaledPool) endTasks() {
	for _, n := range p.nodes {
		n.tasks = slices.DeleteFunc(n.tasks, func(t *Task) bool {
			isOver := t.lastRun().End.Equal(p.now)
			if isOver {
				p.log("TaskCompleteEvent", t.body(t.execution(0)))
				fmt.Fprintln(p.out, t.Reply())
			}
			return isOver
		})
	}
}

func (p *scaledPool) placeTasks() {
	for load := 0; load < SlotsPerNode && len(p.queue) > 0; load++ {
		for _, n := range p.nodes {
			if len(p.queue) == 0 || len(n.tasks) != load || n.isLeaving || n.readyAt.After(p.now) {
				continue
			}
			t := p.queue[0]
			p.queue = p.queue[1:]
			t.Runs = []Attempt{{Node: n.name, Start: p.now, End: p.now.Add(t.takes)}}
			n.tasks = append(n.tasks, t.Task)
			p.log("TaskStartEvent", t.body(`"retryCount":0`))
			p.truth.Waited += p.now.Sub(t.Submitted)
			p.truth.Started++
		}
	}
}

func (p *scaledPool) evaluate() {
	pending := len(p.queue)
	for _, n := range p.nodes {
		pending += len(n.tasks)
	}
	target := Nodes{Dedicated: min((pending+p.TasksPerNode-1)/p.TasksPerNode, p.Cap)}
	p.log(Autoscale, fmt.Sprintf(`{"id":%q,"timestamp":%q,"formula":%q,"results":%q}`, ScaledPool, iso(p.now), p.Formula(), results(target)))
	surplus := len(p.nodes) - target.Dedicated
	if p.resize != nil || surplus == 0 {
		return
	}
	p.resize = &Resize{Pool: p.pool, Start: p.now, From: Nodes{Dedicated: len(p.nodes)}, Target: target, To: target, Drains: true}
	p.log(ResizeStart, Line{Resize: p.resize}.Body())
	if surplus < 0 {
		p.resize.End = p.now.Add(ticksAround(3*time.Minute, p.nodeRandom))
		return
	}
	slices.SortStableFunc(p.nodes, func(a, b *scaledNode) int { return len(a.tasks) - len(b.tasks) })
	for _, n := range p.nodes[:surplus] {
		n.isLeaving = true
	}
	p.continueResize()
}

func (p *scaledPool) continueResize() {
	if p.resize == nil || slices.ContainsFunc(p.nodes, func(n *scaledNode) bool { return n.isLeaving && len(n.tasks) > 0 }) {
		return
	}
	if p.resize.End.IsZero() {
		p.resize.End = p.now.Add(ticksAround(time.Minute, p.nodeRandom))
	}
	if p.resize.End.After(p.now) {
		return
	}
	p.nodes = slices.DeleteFunc(p.nodes, func(n *scaledNode) bool { return n.isLeaving })
	for len(p.nodes) < p.resize.To.Dedicated {
		p.allNodes++
		readyAt := p.now.Add(ticksAround(time.Minute, p.nodeRandom))
		p.nodes = append(p.nodes, &scaledNode{name: fmt.Sprint("node-", p.allNodes), readyAt: readyAt})
	}
	p.log(ResizeComplete, Line{Resize: p.resize, Complete: true}.Body())
	p.resize = nil
}
