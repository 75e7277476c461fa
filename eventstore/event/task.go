package event

import "github.com/go-faster/jx"

// Task is what an event of the family Tasks says of a task, or of a job.
type Task struct {
	Job, Name, Node string
	// JobPool is the pool that a job's own event names. The subject of that event has none.
	JobPool string
	// Submitted is when the task or job was created. Started is when the run that the event speaks of began.
	Submitted, Started Time
	// Slots is what it takes on each of its nodes. Nodes is unknown if it takes one.
	Slots, Nodes      Count
	Retries, Requeues Count
	// ExitCode means nothing unless Exited is set.
	ExitCode int32
	Type     TaskType
	Exited   bool
	Failed   bool
	// Dependent says that it waits for other tasks before it waits for a node.
	Dependent bool
	// Error is the code of a failure.
	Error string
	// Labels are those of a job, in its own event.
	Labels Labels
	// Sums is all that an event of the kind TaskSums says, as JSON.
	Sums string
}

// TaskEvent is an Event of the family Tasks, in a form that is cheap to read by the million.
type TaskEvent struct {
	Position int64
	// At is unknown only in a start or a wait that came without its envelope.
	At   Time
	Kind Kind
	// Logged says that it came from the service's log, and not from a poll.
	Logged bool
	Task
}

// IsOfJob reports whether the kind is about a job as a whole.
func (k Kind) IsOfJob() bool { return k == JobActive || k == JobEnd }

// TaskType says what a task is for. The numbers are stored.
type TaskType uint8

// The types of task. Only a UserTask takes a slot.
const (
	UserTask TaskType = iota
	StartTask
	JobPreparation
	JobRelease
)

// TaskTypeNames is indexed by TaskType.
var TaskTypeNames = []string{UserTask: "user", StartTask: "start", JobPreparation: "job_preparation", JobRelease: "job_release"}

func (t TaskType) String() string { return TaskTypeNames[t] }

// LongRun is the length beyond which a run is kept apart in the index. So any other is found within that of a time when it ran.
const LongRun = Day

// IsLong reports whether a task event is undated, or ends a run of more than LongRun.
func (e *Event) IsLong() bool {
	started := e.Extra.Task.Started
	return e.At == 0 || started != 0 && e.At.Sub(started) > LongRun
}

// The parts of the number that holds a task's type and flags.
const (
	taskTypeMask = 0x3
	exitedBit    = 1 << 2
	failedBit    = 1 << 3
	dependentBit = 1 << 4
)

func bitIf(set bool, bit uint64) uint64 {
	if set {
		return bit
	}
	return 0
}

// task writes the fields that follow the kind. Those that seldom differ come together, so that they compress as one.
func (w writer) task(t *Task, at Time) writer {
	flags := bitIf(t.Exited, exitedBit) | bitIf(t.Failed, failedBit) | bitIf(t.Dependent, dependentBit)
	w = w.number(uint64(t.Type) | flags).number(uint64(t.Slots)).number(uint64(t.Nodes))
	w = w.number(uint64(t.Retries)).number(uint64(t.Requeues)).number(uint64(uint32(t.ExitCode)))
	w = w.text(t.Error).text(t.JobPool).text(t.Job).text(t.Name).text(t.Node)
	return w.number(nearTime(t.Started, at)).number(nearTime(t.Submitted, at)).text(string(t.Labels)).text(t.Sums)
}

func (r *reader) task(t *Task, h header) {
	r.taskHead(t)
	t.Name = r.text()
	t.Node = r.text()
	r.taskTail(t, &h)
}

// A task's head is its kind and what taskHead reads: so many numbers, and then so many texts.
const taskHeadNumbers, taskHeadTexts = 7, 3

func (r *reader) taskHead(t *Task) {
	flags := r.number()
	t.Type = TaskType(flags & taskTypeMask)
	t.Exited = flags&exitedBit != 0
	t.Failed = flags&failedBit != 0
	t.Dependent = flags&dependentBit != 0
	t.Slots = Count(r.number())
	t.Nodes = Count(r.number())
	t.Retries = Count(r.number())
	t.Requeues = Count(r.number())
	t.ExitCode = int32(r.number())
	t.Error = r.text()
	t.JobPool = r.text()
	t.Job = r.text()
}

func (r *reader) taskTail(t *Task, h *header) {
	t.Started = r.nearTime(h.milli, h.fine[1])
	t.Submitted = r.nearTime(h.milli, h.fine[2])
	t.Labels = Labels(r.text())
	t.Sums = r.text()
}

// JSON spells what is known of the task. It stands in for the record, which is not stored.
func (t *Task) JSON() string {
	if t.Sums != "" {
		return t.Sums
	}
	const usualSize = 320
	var e jx.Encoder
	e.Grow(usualSize)
	text := func(name, value string) {
		if value != "" {
			e.FieldStart(name)
			e.Str(value)
		}
	}
	instant := func(name string, value Time) {
		if value != 0 {
			text(name, value.String())
		}
	}
	count := func(name string, value Count) {
		if value.Known() {
			e.FieldStart(name)
			e.Int64(value.Int())
		}
	}
	flag := func(name string, value bool) {
		if value {
			e.FieldStart(name)
			e.Bool(true)
		}
	}
	e.ObjStart()
	text("job", t.Job)
	text("pool", t.JobPool)
	text("task", t.Name)
	if t.Type != UserTask {
		text("type", t.Type.String())
	}
	text("node", t.Node)
	instant("submitted_at", t.Submitted)
	instant("started_at", t.Started)
	count("slots", t.Slots)
	count("nodes", t.Nodes)
	count("retries", t.Retries)
	count("requeues", t.Requeues)
	if t.Exited {
		e.FieldStart("exit_code")
		e.Int32(t.ExitCode)
	}
	flag("failed", t.Failed)
	text("error_code", t.Error)
	flag("dependent", t.Dependent)
	if t.Labels != "" {
		e.FieldStart("labels")
		e.RawStr(string(t.Labels))
	}
	e.ObjEnd()
	return e.String()
}
