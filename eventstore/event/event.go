// Package event is the one model onto which every source system is mapped, and its encoding.
//
// The zero value of every field means "not reported", so nothing becomes 0 or false by accident.
package event

import "strings"

// Subject is the pool that a record names, as far as the record names it.
type Subject struct {
	System System
	// Account is in lower case with no trailing slash. It is a full scope, a host name,
	// a short name or empty.
	Account string
	// Pool is spelled as in the record. It is empty in a fact about a whole scope.
	Pool string
}

// NormalAccount spells a scope as Subject.Account holds it.
func NormalAccount(scope string) string {
	scope = strings.ToLower(strings.TrimRight(strings.TrimSpace(scope), "/"))
	if strings.HasPrefix(scope, "subscriptions/") {
		return "/" + scope
	}
	return strings.TrimPrefix(scope, "https://")
}

// Kind says what happened. The numbers are stored. They are also the order of events
// of equal time, which puts ends before starts.
type Kind uint8

// The kinds of event.
const (
	ResizeComplete Kind = iota + 1
	DeleteComplete
	Create
	Autoscale
	ResizeStart
	Snapshot   // what a poll or a state file showed
	Allocation // one core held by an HPC job
	DeleteStart
	// List says that the pools which polls of the scope showed from Began to At were all that it had.
	// Its subject has no pool, and no system if the list was empty and the account does not show one.
	List
	// End is an operator's word that a pool was gone at At. Result.Message has the reason.
	End
	// CaughtUp says that the scope's log was being collected at At: a live source had read all of it, or it had tasks.
	// Its subject has no pool.
	CaughtUp
	// Price is a statement of what some nodes cost an hour. Its document is a price.Rule.
	Price
	// Profile is what a poll showed of an account itself. Its document is an AccountProfile, and its subject has no pool.
	Profile
	// PollFailure says how the part of a scope's polling that Result.Code names is failing or, with no message, that it works again.
	PollFailure
	// Loss says that a live source can no longer give some of the scope's log from Began to At. Its subject has no pool.
	Loss
	// The kinds of the family Tasks. A TaskWait says that the task has had no node since At, and a JobActive that the job was there.
	TaskWait
	TaskRequeue
	TaskStart
	TaskEnd
	JobActive
	JobEnd
	// Acknowledgement is a statement that a finding needs no more attention. Its document names the episode.
	Acknowledgement
	// Label is a statement that some pools or jobs have a label. Its document is a LabelRule.
	Label
	// TaskSums stands for the pruned tasks of one pool and day. It is of the family Tasks.
	TaskSums
	// Heard stands for a pruned record of the scope's polls or, if Logged is set, of its log. Its subject has no pool.
	Heard
)

var kindNames = [...]string{
	ResizeComplete: "resize_complete", DeleteComplete: "delete_complete", Create: "create", Autoscale: "autoscale",
	ResizeStart: "resize_start", Snapshot: "snapshot", Allocation: "allocation", DeleteStart: "delete_start",
	List: "list", End: "end", CaughtUp: "caught_up",
	Price: "price", Profile: "profile", PollFailure: "poll_failure", Loss: "loss", Acknowledgement: "acknowledgement",
	TaskWait: "task_wait", TaskRequeue: "task_requeue", TaskStart: "task_start", TaskEnd: "task_end",
	JobActive: "job_active", JobEnd: "job_end", TaskSums: "task_sums", Heard: "heard", Label: "label",
}

func (k Kind) String() string { return kindNames[k] }

// Status is what a pool is doing. The numbers are stored.
type Status uint8

// The statuses of a pool.
const (
	Steady Status = iota + 1
	Resizing
	Stopping
	Deleting
	Deleted
	// No event has the last two: a history derives them.
	Failed // it could not be provisioned
	Lapsed // it has been silent for longer than its size can be believed
)

// Statuses lists every status.
var Statuses = []Status{Steady, Resizing, Stopping, Deleting, Deleted, Failed, Lapsed}

var statusNames = [...]string{
	Steady: "steady", Resizing: "resizing", Stopping: "stopping", Deleting: "deleting", Deleted: "deleted",
	Failed: "failed", Lapsed: "unknown",
}

func (s Status) String() string { return statusNames[s] }

// Flag is a boolean that may be unknown. The numbers are stored.
type Flag uint8

// The known values of a Flag.
const (
	No Flag = iota + 1
	Yes
)

// FlagOf returns b as a known Flag.
func FlagOf(b bool) Flag {
	if b {
		return Yes
	}
	return No
}

// Result says how an operation ended.
type Result struct {
	Code, Message string
}

// Codes with a meaning of their own. Any other code names the error of a failure.
const (
	Success = "Success"
	Failure = "Failure"
)

// Event is one fact about one pool, or about its scope.
type Event struct {
	// Position and Import are given by the log.
	Position, Import int64

	// At is when it happened; for a snapshot, the transition that it shows, or else Seen.
	// Only a ResizeStart or a Profile may lack it.
	At Time
	// Began is the start of the operation or allocation that this event ends. In a snapshot,
	// it is when the pool entered its allocation state, if the reply says so.
	Began Time
	// Seen is the poll's own time.
	Seen Time
	// EvaluatedAt is when the pool's autoscale formula last ran, as a snapshot shows it. Extra has the decision.
	EvaluatedAt Time

	Current, Target Size
	Kind            Kind
	Status          Status
	Autoscale       Flag
	// AutoPool says that Batch made the pool for one job, and deletes it with that job.
	AutoPool bool
	// Logged marks a snapshot that came from the service's log, not from a poll.
	Logged       bool
	Deallocation string
	// Result is that of a resize or an autoscale evaluation; in a snapshot, the standing resize error.
	Result Result

	// Extra is nil for dated resize events, which are most of a log.
	Extra *Extra
}

// Extra holds what snapshots and the rarer kinds add to an event. It has none of the times
// that move on from one poll to the next, so the polls of a quiet pool can share one.
type Extra struct {
	// Token tells events of equal values apart: the file that an undated start came in,
	// or the core of an allocation.
	Token string
	// Node is the machine that an allocated core is on.
	Node string

	Definition Definition
	// Whole says that Definition replaces the previous one instead of adding to it.
	Whole bool

	Used Count
	// Readings hold at Seen, not at At.
	Readings []Reading

	// Decision is that of the last run of the autoscale formula, as a poll shows it.
	Decision Decision

	// Created is when the pool was made. It tells one pool from a later one of the same name.
	Created      Time
	Provisioning Provisioning
	// NodeError is the commonest error of the nodes that Readings count.
	NodeError Result

	// Document is what an event of a rare kind says, as JSON. The kind gives its shape.
	Document string
	// Task is all that an event of the family Tasks says, besides its kind and time.
	Task *Task
}

// Provisioning marks a reply about a resource that, as far as the reply shows, has never run. The numbers are stored.
type Provisioning uint8

// The states of provisioning. Result has the error of a failure.
const (
	ProvisioningPending Provisioning = iota + 1
	ProvisioningFailed
)

// Definition is how a pool is set up.
type Definition struct {
	Min, Max Count
	// Unit is what sizes count. Empty means nodes.
	Unit string
	// Configured says that the size is a setting, not a number of running machines.
	Configured bool
	// Capped says that the target is only an upper limit, and counts only within Min and Max.
	Capped bool
	VMSize string
	// Priority is set where all of a pool's nodes have the same one.
	Priority Priority
	// Timeout bounds a resize, and Interval is the time between autoscale evaluations.
	Timeout, Interval Duration
	// Formula is the autoscale formula.
	Formula string
	// Settings have no column of their own. They are sorted by name.
	Settings []Setting
}

// Setting is a named JSON value.
type Setting struct {
	Name, JSON string
}

// The names of the settings that prices depend on. A pool has a region of its own only if that may differ from its account's.
const (
	SettingOS     = "os"
	SettingRegion = "region"
)

// The values of SettingOS.
const (
	Linux   = "linux"
	Windows = "windows"
)

// Evaluation is one run of an autoscale formula.
type Evaluation struct {
	At Time
	Decision
}

// Decision is what a run of an autoscale formula came to.
type Decision struct {
	Target Size
	Error  Result
	// Deallocation is the option that the formula chose, in lower case.
	Deallocation string
}

// Evaluation returns the run of a formula that the event tells of. Its At is 0 if there is none.
func (e *Event) Evaluation() Evaluation {
	switch {
	case e.Kind == Autoscale:
		return Evaluation{At: e.At, Decision: Decision{Target: e.Target, Error: e.Result}}
	case e.Kind == Snapshot && e.Extra != nil:
		return Evaluation{At: e.EvaluatedAt, Decision: e.Extra.Decision}
	}
	return Evaluation{}
}

// Newest returns the latest time that the event speaks of.
func (e *Event) Newest() Time { return max(e.At, e.Seen) }
