package adapter

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"tidemark/eventstore/event"
)

var (
	fPoolID           = named("id", "poolId")
	fCurrentDedicated = named("currentDedicatedNodes", "currentDedicated", "currentDedicatedComputeNodes")
	fTargetDedicated  = named("targetDedicatedNodes", "targetDedicated", "targetDedicatedComputeNodes")
	fCurrentSpot      = named("currentLowPriorityNodes", "currentLowPriority", "currentLowPriorityComputeNodes")
	fTargetSpot       = named("targetLowPriorityNodes", "targetLowPriority", "targetLowPriorityComputeNodes")
	fDeallocation     = named("nodeDeallocationOption")
	fEnableAutoScale  = named("enableAutoScale")
	fIsAutoPool       = named("isAutoPool")
	fResultCode       = named("resultCode", "result")
	fResultMessage    = named("resultMessage", "resizeError")
	fResizeTimeout    = named("resizeTimeout")
	fTimestamp        = named("timestamp", "evaluationTime")
	fFormula          = named("formula")
	fResults          = named("results")
	fErrorCode        = named("error_code")
	fErrorMessage     = named("error_message")
	fJobID            = named("jobId")
)

// batchKind returns the kind of pool event that an operation in lower case names, or 0.
func batchKind(operation string) event.Kind {
	switch operation {
	case "poolresizestartevent":
		return event.ResizeStart
	case "poolresizecompleteevent":
		return event.ResizeComplete
	case "poolcreateevent":
		return event.Create
	case "poolautoscaleevent":
		return event.Autoscale
	case "pooldeletestartevent":
		return event.DeleteStart
	case "pooldeletecompleteevent":
		return event.DeleteComplete
	}
	return 0
}

// batchEventForms read the body of an event without its envelope.
var batchEventForms = []form{
	{matches: func(o *object) bool { return o.has(fJobID) && o.has(fID) }, read: skip}, // a task event
	{
		matches: func(o *object) bool { return bareKind(o) != 0 },
		read: func(r *Reader, o *object) {
			e := event.Event{Kind: bareKind(o)}
			readBatchEvent(o, &e)
			if e.At == 0 && e.Kind != event.ResizeStart {
				e.At = r.pollTime("a " + e.Kind.String() + " event without its envelope")
			}
			r.emit(event.Subject{System: event.Batch, Pool: o.text(fPoolID)}, &e, r.record)
		},
	},
}

func skip(*Reader, *object) {}

// bareKind tells the kind of a body by its keys.
func bareKind(o *object) event.Kind {
	counts := o.has(fCurrentDedicated, fTargetDedicated, fCurrentSpot, fTargetSpot, fDeallocation)
	switch {
	case counts && o.has(fEndTime, fStartTime, fResultCode):
		return event.ResizeComplete
	case o.has(fVMSize) && (counts || o.has(fIsAutoPool)):
		return event.Create
	case counts:
		return event.ResizeStart
	case !o.has(fPoolID):
		return 0
	case o.has(fFormula, fResults) && o.has(fTimestamp):
		return event.Autoscale
	case len(o.members) == 3 && o.has(fStartTime) && o.has(fEndTime):
		return event.DeleteComplete
	case len(o.members) == 1 && !o.says(fPoolID, "/"):
		return event.DeleteStart
	}
	return 0
}

func readBatchLog(r *Reader, l logged) {
	operation := l.envelope.word(fOperation)
	kind := batchKind(operation)
	if operation == "" && r.row && l.body.has(fPoolID) {
		kind = bareKind(l.body) // a query that projected the name away
	}
	if kind == 0 || l.envelope.word(fCategory) == "auditlog" {
		return
	}
	account := l.envelope.scope(fResource)
	if ofOtherProvider(account, "microsoft.batch/batchaccounts") {
		return
	}
	e := event.Event{Kind: kind}
	readBatchEvent(l.body, &e)
	switch {
	case e.At == 0 && (kind != event.ResizeStart || l.envelope.has(fLogTime)):
		e.At = l.requiredTime()
	case r.row:
		// The event has its own time, so a fault here costs nothing, and the two may settle the file's date order.
		_, _ = l.time(e.At)
	}
	r.emit(event.Subject{System: event.Batch, Account: account, Pool: l.body.name(fPoolID)}, &e, l.stored())
}

// ofOtherProvider reports whether scope is the ARM id of something other than a resource of the given type.
func ofOtherProvider(scope, resourceType string) bool {
	kind := scope[:max(0, strings.LastIndexByte(scope, '/'))]
	return !strings.HasSuffix(kind, resourceType) && strings.Contains(scope, "/providers/") && !strings.Contains(scope, resourceType)
}

// readBatchEvent reads a body into an event that has its kind. Its time stays unknown if the body has none.
func readBatchEvent(body *object, e *event.Event) {
	kind := e.Kind
	switch kind {
	case event.ResizeStart, event.ResizeComplete:
		e.Current = event.Split(body.requiredCount(fCurrentDedicated), orZero(body.count(fCurrentSpot)))
		e.Target = event.Split(body.requiredCount(fTargetDedicated), orZero(body.count(fTargetSpot)))
		e.Deallocation, e.Autoscale = body.word(fDeallocation), body.flag(fEnableAutoScale)
		e.AutoPool = body.flag(fIsAutoPool) == event.Yes
	case event.Create:
		e.Target, e.Autoscale = sizeWithSpot(body.count(fTargetDedicated), body.count(fTargetSpot)), body.flag(fEnableAutoScale)
		e.AutoPool = body.flag(fIsAutoPool) == event.Yes
		e.Extra = &event.Extra{Definition: batchDefinition(body, body.span(fResizeTimeout, event.Millisecond), 0)}
	case event.Autoscale:
		run := readEvaluation(body)
		e.At, e.Target, e.Result = run.At, run.Target, run.Error
	}
	if kind == event.ResizeComplete || kind == event.DeleteComplete {
		e.Began, e.At = body.requiredTime(fStartTime), body.requiredTime(fEndTime)
		if e.At < e.Began {
			body.r.fail("endTime %s is before startTime %s", e.At, e.Began)
		}
	}
	if kind == event.ResizeComplete {
		e.Result = event.Result{Code: resultCode(body), Message: body.text(fResultMessage)}
	}
}

func resultCode(body *object) string {
	switch body.word(fResultCode) {
	case "success":
		return event.Success
	case "failure":
		return event.Failure
	}
	return body.text(fResultCode)
}

// sizeWithSpot joins the counts of an event or of an old reply, which leave out Spot nodes only if there are none.
func sizeWithSpot(dedicated, spot event.Count) event.Size {
	if dedicated.Known() {
		spot = orZero(spot)
	}
	return event.Split(dedicated, spot)
}

var deallocationOptions = []string{"requeue", "terminate", "taskcompletion", "retaineddata"}

// readEvaluation reads a run of the autoscale formula, from an event or from a pool reply.
func readEvaluation(o *object) event.Evaluation {
	run := event.Evaluation{At: o.time(fTimestamp), Error: o.child(fError).result()}
	if o.has(fErrorCode) {
		run.Error = event.Result{Code: o.cleaned(fErrorCode, asMessage), Message: o.cleaned(fErrorMessage, asMessage)}
	}
	if run.Error.Code != "" {
		return run
	}
	var dedicated, spot event.Count
	for assignment := range strings.SplitSeq(o.word(fResults), ";") {
		name, value, _ := strings.Cut(assignment, "=")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		if name == "$nodedeallocationoption" && slices.Contains(deallocationOptions, value) {
			run.Deallocation = value
			continue
		}
		n, err := strconv.ParseFloat(value, 64)
		if err != nil || math.IsNaN(n) {
			continue
		}
		count := event.CountOf(int64(min(max(n, 0), event.MaxCount))) // formulas compute in floating point
		switch name {
		case "$targetdedicatednodes", "$targetdedicated":
			dedicated = count
		case "$targetlowprioritynodes":
			spot = count
		}
	}
	return event.Evaluation{At: run.At, Target: event.Split(dedicated, spot), Deallocation: run.Deallocation}
}
