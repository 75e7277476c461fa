package batch

import (
	"strings"

	"tidemark/eventstore/event"
	"tidemark/ingest/record"
)

var (
	fPoolID           = record.Named("id", "poolId")
	fCurrentDedicated = record.Named("currentDedicatedNodes", "currentDedicated", "currentDedicatedComputeNodes")
	fTargetDedicated  = record.Named("targetDedicatedNodes", "targetDedicated", "targetDedicatedComputeNodes")
	fCurrentSpot      = record.Named("currentLowPriorityNodes", "currentLowPriority", "currentLowPriorityComputeNodes")
	fTargetSpot       = record.Named("targetLowPriorityNodes", "targetLowPriority", "targetLowPriorityComputeNodes")
	fDeallocation     = record.Optional("nodeDeallocationOption")
	fEnableAutoScale  = record.Optional("enableAutoScale", "AutoScaleEnabled")
	fIsAutoPool       = record.Optional("isAutoPool")
	fResultCode       = record.Named("resultCode", "result")
	fResultMessage    = record.Optional("resultMessage", "resizeError")
	fResizeTimeout    = record.Optional("resizeTimeout")
)

// kindOfOperation returns the kind of pool event that an operation in lower case names, or 0.
func kindOfOperation(operation string) event.Kind {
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

// kindOfBody tells the kind of an event by its keys, or returns 0.
func kindOfBody(o *record.Object) event.Kind {
	hasCounts := o.Has(fCurrentDedicated, fTargetDedicated, fCurrentSpot, fTargetSpot, fDeallocation)
	switch {
	case hasCounts && o.Has(record.EndTime, record.StartTime, fResultCode):
		return event.ResizeComplete
	case o.Has(record.VMSize) && (hasCounts || o.Has(fIsAutoPool)):
		return event.Create
	case hasCounts:
		return event.ResizeStart
	case !o.Has(fPoolID):
		return 0
	case o.Has(fFormula, fResults) && o.Has(record.Timestamp):
		return event.Autoscale
	case o.Len() == 3 && o.Has(record.StartTime) && o.Has(record.EndTime):
		return event.DeleteComplete
	case o.Len() == 1 && !o.Contains(fPoolID, "/"):
		return event.DeleteStart
	}
	return 0
}

func isBareEvent(o *record.Object) bool { return kindOfBody(o) != 0 }

// readBareEvent reads the body of an event without its envelope.
func readBareEvent(r *record.Reader, o *record.Object) {
	e := event.Event{Kind: kindOfBody(o)}
	isMarked := o.Has(fDeallocation, fIsAutoPool) // no reply has these beside its counts
	if e.Kind == event.Create && !isMarked && o.Has(fCurrentDedicated, fCurrentSpot) {
		r.Failf("%s", record.TooFewFields) // the event of a new pool has no current size
	}
	readBody(o, &e)
	completeBody(r, &e)
	r.Doubtful = !isMarked && couldBeReply(&e)
	if e.At == 0 && e.Kind != event.ResizeStart {
		e.At = r.PollTime("a " + e.Kind.String() + " event without its envelope")
	}
	r.Emit(event.Subject{System: event.Batch, Pool: o.Text(fPoolID)}, &e, withoutMetadata(r.Text(), o, o.Has(record.Metadata)))
}

// couldBeReply reports whether a reply about a pool at rest has all that the event says.
func couldBeReply(e *event.Event) bool {
	return e.Kind == event.DeleteStart || e.Kind == event.Create || e.Kind == event.ResizeStart && e.Current == e.Target
}

func isNoMetric(l record.Logged) bool { return !l.Envelope.Has(record.MetricName) }

func readLoggedEvent(r *record.Reader, l record.Logged) {
	operation := l.Envelope.Word(record.Operation)
	kind := kindOfOperation(operation)
	if operation == "" && l.IsRow && l.Body.Has(fPoolID) && !isTaskEvent(l.Body) {
		kind = kindOfBody(l.Body) // a query that projected the name away
	}
	subject := &event.Subject{System: event.Batch}
	l.Envelope.BindAccount(&subject.Account, record.Resource)
	if l.Envelope.Word(record.Category) == "auditlog" || !r.Holds(func() bool { return !isOtherResource(subject.Account) }) {
		return
	}
	if kind == 0 {
		readLoggedTaskEvent(r, l, subject, operation)
	} else {
		readLoggedPoolEvent(r, l, subject, kind)
	}
}

func readLoggedPoolEvent(r *record.Reader, l record.Logged, subject *event.Subject, kind event.Kind) {
	e := &event.Event{Kind: kind}
	readBody(l.Body, e)
	switch {
	case e.At == 0 && (kind != event.ResizeStart || l.Envelope.Has(record.LogTime)):
		l.Envelope.BindRequiredTime(&e.At, record.LogTime)
	case l.IsRow:
		// The event has its own time, so a fault here costs nothing, and the two may settle the file's date order.
		_, _ = l.Envelope.TryTime(record.LogTime, e.At)
	}
	l.Body.BindText(&subject.Pool, fPoolID)
	hasMetadata := l.Body.Has(record.Metadata)
	r.Conclude(func() {
		completeBody(r, e)
		r.Emit(*subject, e, withoutMetadata(l.Stored(), l.Envelope, hasMetadata))
	})
}

// withoutMetadata returns a record's whole text or, if its body has metadata, only what was read of it.
func withoutMetadata(whole []byte, o *record.Object, hasMetadata bool) []byte {
	if hasMetadata {
		return o.Kept()
	}
	return whole
}

// isOtherResource reports whether scope is the ARM id of something other than a Batch account.
func isOtherResource(scope string) bool {
	const accountType = "microsoft.batch/batchaccounts"
	withoutName := scope[:max(0, strings.LastIndexByte(scope, '/'))]
	if strings.HasSuffix(withoutName, accountType) {
		return false
	}
	return strings.Contains(scope, "/providers/") && !strings.Contains(scope, accountType)
}

// readBody reads a body into an event that has its kind, and completeBody must follow. Its time stays unknown if the body has none.
func readBody(body *record.Object, e *event.Event) {
	switch e.Kind {
	case event.ResizeStart, event.ResizeComplete:
		body.BindRequiredCount(&e.Current.Dedicated, fCurrentDedicated)
		body.BindCount(&e.Current.Spot, fCurrentSpot)
		body.BindRequiredCount(&e.Target.Dedicated, fTargetDedicated)
		body.BindCount(&e.Target.Spot, fTargetSpot)
		e.Deallocation = body.Word(fDeallocation)
		e.Autoscale = body.Flag(fEnableAutoScale)
		e.AutoPool = body.Flag(fIsAutoPool) == event.Yes
	case event.Create:
		e.Target = sizeWithSpot(body.Count(fTargetDedicated), body.Count(fTargetSpot))
		e.Autoscale = body.Flag(fEnableAutoScale)
		e.AutoPool = body.Flag(fIsAutoPool) == event.Yes
		e.Extra = &event.Extra{Definition: readDefinition(body, body.Duration(fResizeTimeout, event.Millisecond), 0)}
		record.AddLabels(&e.Extra.Definition, body.Labels(record.Metadata))
	case event.Autoscale:
		body.BindTime(&e.At, record.Timestamp)
		decision := readDecision(body)
		e.Target = decision.Target
		e.Result = decision.Error
	}
	if e.Kind == event.ResizeComplete || e.Kind == event.DeleteComplete {
		body.BindRequiredTime(&e.Began, record.StartTime)
		body.BindRequiredTime(&e.At, record.EndTime)
	}
	if e.Kind == event.ResizeComplete {
		e.Result = event.Result{Code: resultCode(body), Message: body.Text(fResultMessage)}
	}
}

// completeBody does what depends on the values that readBody has bound.
func completeBody(r *record.Reader, e *event.Event) {
	if e.Kind == event.ResizeStart || e.Kind == event.ResizeComplete {
		e.Current = sizeWithSpot(e.Current.Dedicated, e.Current.Spot)
		e.Target = sizeWithSpot(e.Target.Dedicated, e.Target.Spot)
	}
	if e.At < e.Began {
		r.Failf("endTime %s is before startTime %s", e.At, e.Began)
	}
}

func resultCode(body *record.Object) string {
	switch body.Word(fResultCode) {
	case "success":
		return event.Success
	case "failure":
		return event.Failure
	}
	return body.Text(fResultCode)
}

// sizeWithSpot joins the counts of an event or of an old reply, which leave out Spot nodes only if there are none.
func sizeWithSpot(dedicated, spot event.Count) event.Size {
	if dedicated.Known() {
		spot = record.OrZero(spot)
	}
	return event.Split(dedicated, spot)
}
