package batch

import (
	"bytes"
	"cmp"
	"net/url"
	"strconv"
	"strings"

	"tidemark/eventstore/event"
	"tidemark/ingest/record"
)

// Log Analytics flattens a nested object into its record, and so gives each of its fields a second name.
var (
	fNodeInfo        = record.Named("nodeInfo")
	fTaskPool        = record.Named("poolId", "nodeInfo_poolId")
	fTaskNode        = record.Named("nodeId", "nodeInfo_nodeId")
	fExecution       = record.Named("executionInfo", "executionInformation")
	fRunStart        = record.Named("startTime", "executionInfo_startTime")
	fRunEnd          = record.Named("endTime", "executionInfo_endTime")
	fExitCode        = record.Named("exitCode", "executionInfo_exitCode")
	fRetries         = record.Named("retryCount", "executionInfo_retryCount")
	fRequeues        = record.Named("requeueCount", "executionInfo_requeueCount")
	fRunResult       = record.Named("result", "executionInfo_result")
	fFailure         = record.Named("failureInfo", "schedulingError")
	fFlatFailureCode = record.Named("executionInfo_schedulingError_code", "schedulingError_code")
	fMultiInstance   = record.Named("multiInstanceSettings")
	fInstances       = record.Named("numberOfInstances", "multiInstanceSettings_numberOfInstances")
	fRequiredSlots   = record.Named("requiredSlots")
	fTaskName        = record.Named("taskName")
	fTaskType        = record.Named("taskType")
	fDependsOn       = record.Named("dependsOn")
	fDependedIDs     = record.Named("taskIds")
	fDependedRanges  = record.Named("taskIdRanges")
	fPoolInfo        = record.Named("poolInfo", "poolInformation")
)

// kindOfTaskOperation returns the kind of task event that an operation in lower case names, or 0.
// Microsoft does not say what the operations of a requeue and of a special task are called.
func kindOfTaskOperation(operation string, body *record.Object) event.Kind {
	switch {
	case operation == "taskstartevent":
		return event.TaskStart
	case operation == "taskcompleteevent" || operation == "taskfailevent":
		return event.TaskEnd
	case operation == "taskschedulefailevent":
		return event.TaskWait
	case strings.Contains(operation, "task") && strings.Contains(operation, "requeue"):
		return event.TaskRequeue
	case body.Has(fTaskName), operation == "" && isTaskEvent(body):
		return kindOfTaskBody(body)
	}
	return 0
}

// kindOfTaskBody tells the kind of a task event by its keys. A requeue that has an end cannot be told from a complete event.
func kindOfTaskBody(body *record.Object) event.Kind {
	run := body.ChildOrSelf(fExecution)
	switch {
	case run.Has(fRunEnd):
		return event.TaskEnd
	case run.Has(fRequeues, fRunResult):
		return event.TaskRequeue
	case body.Has(fFailure, fFlatFailureCode):
		return event.TaskWait
	}
	return event.TaskStart
}

func isTaskEvent(o *record.Object) bool {
	return o.Has(record.JobID) && o.Has(record.ID) || o.Has(fTaskName) && o.Has(fTaskType)
}

// readBareTaskEvent reads the body of a task event without its envelope, which leaves a start or a wait undated.
func readBareTaskEvent(r *record.Reader, o *record.Object) {
	e := event.TaskEvent{Kind: kindOfTaskBody(o)}
	subject := event.Subject{System: event.Batch}
	readTaskBody(o, &subject, &e)
	if e.At == 0 && e.Kind == event.TaskRequeue {
		e.At = r.PollTime("a requeue without its envelope")
	}
	r.EmitTask(subject, &e)
}

func readLoggedTaskEvent(r *record.Reader, l record.Logged, subject *event.Subject, operation string) {
	kind := kindOfTaskOperation(operation, l.Body)
	if kind == 0 {
		return
	}
	e := &event.TaskEvent{Kind: kind}
	readTaskBody(l.Body, subject, e)
	e.Failed = e.Failed || operation == "taskfailevent"
	if e.At == 0 {
		l.Envelope.BindRequiredTime(&e.At, record.LogTime)
	}
	r.Conclude(func() { r.EmitTask(*subject, e) })
}

// readTaskBody reads the body of a logged event into one that has its kind.
func readTaskBody(body *record.Object, subject *event.Subject, e *event.TaskEvent) {
	readTask(body, subject, e)
	body.BindBorrowed(&e.Job, record.JobID)
	e.Logged = true
	if !body.Has(fTaskName) {
		body.BindBorrowed(&e.Name, record.ID)
		return
	}
	body.BindBorrowed(&e.Name, fTaskName)
	e.Type = typeOfSpecialTask(body.Word(fTaskType))
	e.Slots = 0
}

func typeOfSpecialTask(name string) event.TaskType {
	switch {
	case strings.Contains(name, "prep"):
		return event.JobPreparation
	case strings.Contains(name, "rel"):
		return event.JobRelease
	}
	return event.StartTask
}

// readTask reads what events and replies have in common. The event's time stays unknown unless a run ended then.
func readTask(o *record.Object, subject *event.Subject, e *event.TaskEvent) {
	node := o.ChildOrSelf(fNodeInfo)
	run := o.ChildOrSelf(fExecution)
	e.Slots = cmp.Or(o.Count(fRequiredSlots), event.CountOf(1))
	instances := o.ChildOrSelf(fMultiInstance).Count(fInstances)
	if instances.Int() > 1 {
		e.Nodes = instances
	}
	e.Retries = run.Count(fRetries)
	e.Requeues = run.Count(fRequeues)
	if e.Kind == event.TaskWait { // the node and the times that it may have are those of its last run
		e.Error = failureCode(o)
	} else {
		node.BindBorrowed(&e.Node, fTaskNode)
		run.BindTime(&e.Started, fRunStart)
	}
	if e.Kind == event.TaskEnd || e.Kind == event.TaskRequeue {
		readEndOfRun(run, e)
	}
	node.BindText(&subject.Pool, fTaskPool)
}

func readEndOfRun(run *record.Object, e *event.TaskEvent) {
	run.BindTime(&e.At, fRunEnd)
	// A code of Windows may be written with or without its sign.
	exitCode, err := strconv.ParseFloat(string(run.Bytes(fExitCode)), 64)
	e.Exited = err == nil
	e.ExitCode = int32(int64(exitCode))
	e.Error = failureCode(run)
	result := run.Word(fRunResult)
	e.Failed = result == "failure" || result != "success" && (e.ExitCode != 0 || e.Error != "")
}

// failureCode tests the code, since an empty schedulingError can be there on success.
func failureCode(o *record.Object) string {
	if o.Has(fFlatFailureCode) {
		return o.FreeText(fFlatFailureCode)
	}
	return o.Child(fFailure).FreeText(record.Code)
}

// isUnderJobs is false for the nodes of a pool that is named jobs.
func isUnderJobs(o *record.Object) bool {
	return o.Contains(fURL, "/jobs/") && !o.Contains(fURL, "/pools/jobs/")
}

func isTaskReply(o *record.Object) bool {
	return isUnderJobs(o) && o.Contains(fURL, "/tasks/") || isListedAs(o, "tasks")
}

// readTaskReply dates the event by the task's last change, so that polls which show nothing new store nothing.
func readTaskReply(r *record.Reader, o *record.Object) {
	var e event.TaskEvent
	state := o.Enum(record.State, taskStates)
	switch state {
	case "active":
		e.Kind = event.TaskWait
	case "preparing", "running":
		e.Kind = event.TaskStart
	case "completed":
		e.Kind = event.TaskEnd
	default:
		r.Failf("the task's state is %s, not one of %s", record.Quote(state), strings.Join(taskStates, ", "))
	}
	address := jobOfURL(o)
	if address.job == "" {
		r.Failf("the task has no url, and nothing else names its job: add url to the fields that are selected")
	}
	e.Job = address.job
	e.Submitted = o.Time(fCreationTime)
	e.Dependent = o.Child(fDependsOn).HasFilledList(fDependedIDs) || o.Child(fDependsOn).HasFilledList(fDependedRanges)
	e.Name = o.Text(record.ID)
	subject := event.Subject{System: event.Batch, Account: address.account}
	readTask(o, &subject, &e)
	if e.Kind == event.TaskStart {
		e.At = e.Started
	}
	if e.At == 0 {
		e.At = o.RequiredTime(fStateTransition)
	}
	r.EmitTask(subject, &e)
}

// The states are in the order of the SDK's enumerations, which PowerShell writes as numbers.
var (
	taskStates = []string{"active", "preparing", "running", "completed"}
	jobStates  = []string{"active", "disabling", "disabled", "enabling", "terminating", "completed", "deleting"}
)

// isOtherJobReply matches job schedules and counts of tasks, which hold no event.
func isOtherJobReply(o *record.Object) bool {
	return o.Contains(fURL, "/jobschedules/") || o.Contains(fMetadata, "#taskcounts")
}

func isJobReply(o *record.Object) bool { return isUnderJobs(o) || isListedAs(o, "jobs") }

// readJobReply dates an active job by the day of the poll, so that each day has it once, however long it lives.
func readJobReply(r *record.Reader, o *record.Object) {
	run := o.Child(fExecution)
	e := event.TaskEvent{Kind: event.JobEnd}
	e.Job = o.Text(record.ID)
	e.JobPool = cmp.Or(run.Text(fTaskPool), o.Child(fPoolInfo).Text(fTaskPool), r.GivenPool())
	e.Submitted = o.Time(fCreationTime)
	e.Labels = o.Labels(record.Metadata)
	e.At = cmp.Or(run.Time(fRunEnd), o.Time(fStateTransition), e.Submitted)
	if e.At == 0 {
		e.At = r.PollTime("a job without creationTime")
	}
	state := o.Enum(record.State, jobStates)
	if state != "terminating" && state != "completed" && state != "deleting" {
		e.Kind = event.JobActive
		e.At = max(e.At, r.Given().At.Truncate(event.Day))
	}
	r.EmitTask(event.Subject{System: event.Batch, Account: restSubject(o).Account}, &e)
}

type jobAddress struct{ account, job string }

var jobsByURL = record.NewCache[jobAddress]()

// jobOfURL returns the account and the job that a task's address names.
func jobOfURL(task *record.Object) jobAddress {
	address := task.Bytes(fURL)
	folder := address[:bytes.LastIndexByte(address, '/')+1] // which a job's tasks share
	return jobsByURL.Get(task, folder, func() jobAddress {
		text := validText(string(folder))
		parts := strings.Split(text, "/") // …, "jobs", the job, "tasks", ""
		if len(parts) < 4 {
			return jobAddress{}
		}
		job, _ := url.PathUnescape(parts[len(parts)-3]) // a bad escape leaves the job unnamed, which is reported
		return jobAddress{account: subjectOfURL(text).Account, job: validText(job)}
	})
}
