package adapter

import (
	"cmp"
	"strings"

	"tidemark/eventstore/event"
)

var (
	fComputeType        = named("computeType")
	fClusterName        = named("ClusterName")
	fCurrentNodes       = named("currentNodeCount")
	fTargetNodes        = named("targetNodeCount")
	fNodeStateCounts    = named("nodeStateCounts")
	fVMPriority         = named("vmPriority", "tier")
	fSize               = named("size")
	fIdleTime           = named("nodeIdleTimeBeforeScaleDown", "NodeIdleTimeSecondsBeforeScaleDown", "idle_time_before_scale_down")
	fClusterErrorCodes  = named("ClusterErrorCodes")
	fCreatedOn          = named("createdOn")
	fProvisioningErrors = named("provisioningErrors")
	fStateCounts        = []*field{
		event.Preparing: named("preparingNodeCount"), event.Idle: named("idleNodeCount"), event.Running: named("runningNodeCount"),
		event.Leaving: named("leavingNodeCount"), event.Preempted: named("preemptedNodeCount"), event.Unusable: named("unusableNodeCount"),
	}
)

var amlForms = []form{{
	matches: func(o *object) bool {
		return o.says(fType, "workspaces/computes") || o.says(fType, "amlcompute") || o.says(fID, "/computes/") ||
			o.has(fComputeType, fNodeStateCounts, fCurrentNodes, fTargetNodes) || o.has(fStateCounts...)
	},
	read: readCompute,
}}

// readCompute reads an ARM reply, az's flat one, the SDK's status, or bare NodeStateCounts.
func readCompute(r *Reader, o *object) {
	compute := o.childOrSelf(fProperties)
	kind := compute.word(fComputeType)
	if kind == "" && !o.says(fType, "/") {
		kind = o.word(fType)
	}
	subject := armSubject(event.AML, o, "computes")
	if kind != "" && kind != "amlcompute" {
		r.noteReply(&subject)
		r.noteMember(subject.Pool) // it is no pool, but it shows whose list this is
		return
	}
	cluster := compute.childOrSelf(fProperties)
	e := readCluster(cluster.childOrSelf(fStatus), compute, r.given.At, func() event.Time { return r.pollTime("an Azure ML reply") })
	if d := &e.Extra.Definition; d.VMSize == "" && kind != "" {
		d.VMSize = cluster.text(fSize)
	}
	e.Extra.Created = compute.optionalTime(fCreatedOn)
	r.emitMember(subject, &e, o.kept())
}

// isClusterEvent tells the rows of AmlComputeClusterEvent from those of the workspace's other tables.
func isClusterEvent(body *object) bool {
	return body.has(fClusterName) && (body.has(fCurrentNodes, fTargetNodes, fAllocationState) || body.has(fStateCounts...))
}

func readClusterEvent(r *Reader, l logged) {
	logged := l.requiredTime()
	e := readCluster(l.body, l.body, logged, func() event.Time { return logged })
	e.Logged = true
	if codes := strings.Trim(l.body.text(fClusterErrorCodes), `[]" `); codes != "" {
		e.Result.Code = strings.ReplaceAll(codes, `"`, "")
	}
	workspace, _, _ := strings.Cut(l.envelope.scope(fResource), "/computes/")
	r.emit(event.Subject{System: event.AML, Account: workspace, Pool: l.body.text(fClusterName)}, &e, l.stored())
}

// readCluster reads a cluster's state. seen is the poll's time, if known; needTime insists on it.
func readCluster(cluster, compute *object, seen event.Time, needTime func() event.Time) event.Event {
	var priority event.Priority
	switch normalKey(cluster.text(fVMPriority)) {
	case "dedicated":
		priority = event.Dedicated
	case "lowpriority":
		priority = event.Spot
	}
	size := func(f *field) event.Size {
		count := cluster.count(f)
		if !count.Known() || priority == 0 {
			return event.Size{Total: count}
		} else if priority == event.Spot {
			return event.Split(event.CountOf(0), count)
		}
		return event.Split(count, event.CountOf(0))
	}
	scale := cluster.childOrSelf(fScaleSettings)
	var s settings
	s.seconds("idle_seconds_before_scale_down", scale.span(fIdleTime, event.Second))

	e := event.Event{
		Kind: event.Snapshot, Seen: seen, Began: cluster.time(fAllocationTransition), Status: allocationStatus(cluster),
		Current: size(fCurrentNodes), Target: size(fTargetNodes), Result: firstError(cluster.children(fErrors)),
		Extra: &event.Extra{Definition: event.Definition{
			Min: scale.count(fMinNodes), Max: scale.count(fMaxNodes), VMSize: cluster.text(fVMSize), Priority: priority, Settings: s.sorted(),
		}},
	}
	if d := &e.Extra.Definition; d.Min.Known() && d.Max.Known() {
		e.Autoscale = event.FlagOf(d.Min < d.Max)
	}
	e.At = e.Began
	if compute.word(fProvisioningState) == "deleting" {
		e.Status, e.At = event.Deleting, 0
	}

	reading, counts := event.Reading{Priority: priority}, cluster.childOrSelf(fNodeStateCounts)
	for state, f := range fStateCounts {
		reading.States[state] = counts.count(f)
	}
	if reading.States.Total().Known() {
		e.Extra.Readings = []event.Reading{reading}
	}
	hasNodes := e.Current.Total.Int() > 0 || reading.States.Total().Int() > 0
	if compute.word(fProvisioningState) == "failed" && !hasNodes {
		e.Extra.Provisioning = event.ProvisioningFailed
		e.Result = cmp.Or(provisioningError(compute), e.Result)
		e.At = 0 // no transition time dates the failure
	}
	if e.At == 0 || e.Extra.Readings != nil {
		e.At = cmp.Or(e.At, needTime())
	}
	return e
}

// provisioningError reads ARM's list of errors, or the bare code that a flattened reply has in its place.
func provisioningError(compute *object) event.Result {
	errors := compute.optionalChildren(fProvisioningErrors)
	if len(errors) > 0 || compute.says(fProvisioningErrors, "[") {
		return firstError(errors)
	}
	return event.Result{Code: compute.cleaned(fProvisioningErrors, asMessage)}
}
