// Package aml reads the compute clusters of Azure Machine Learning, from replies and from its log.
package aml

import (
	"cmp"
	"strings"

	"tidemark/eventstore/event"
	"tidemark/ingest/record"
)

// System declares Azure Machine Learning.
var System = record.System{
	Name: event.AML,
	Forms: []record.Form{
		{Matches: isNode, Read: readNode},
		{Matches: isNodeList, Read: readNodeList},
		record.WorkspaceForm(event.AML, "microsoft.machinelearningservices/workspaces"),
		{Matches: isCompute, Read: readCompute},
	},
	LogForms: []record.LogForm{{Matches: isClusterEvent, Read: readClusterEvent}, {Matches: isJobEvent, Read: readJobEvent}},
	OwnsAccount: func(account string) bool {
		return strings.Contains(account, "/providers/microsoft.machinelearningservices/")
	},
}

var (
	fComputeType        = record.Named("computeType")
	fClusterName        = record.Named("ClusterName")
	fCurrentNodes       = record.Named("currentNodeCount")
	fTargetNodes        = record.Named("targetNodeCount")
	fNodeStateCounts    = record.Named("nodeStateCounts")
	fVMPriority         = record.Optional("vmPriority", "tier")
	fOSType             = record.Named("osType")
	fComputeLocation    = record.Named("computeLocation")
	fSize               = record.Optional("size")
	fIdleTime           = record.Optional("nodeIdleTimeBeforeScaleDown", "NodeIdleTimeSecondsBeforeScaleDown", "idle_time_before_scale_down")
	fClusterErrorCodes  = record.Optional("ClusterErrorCodes")
	fCreatedOn          = record.Optional("createdOn")
	fProvisioningErrors = record.Optional("provisioningErrors")
	fStateCounts        = []*record.Field{
		event.Preparing: record.Named("preparingNodeCount"),
		event.Idle:      record.Named("idleNodeCount"),
		event.Running:   record.Named("runningNodeCount"),
		event.Leaving:   record.Named("leavingNodeCount"),
		event.Preempted: record.Named("preemptedNodeCount"),
		event.Unusable:  record.Named("unusableNodeCount"),
	}
)

func isCompute(o *record.Object) bool {
	return o.Contains(record.Type, "workspaces/computes") || o.Contains(record.Type, "amlcompute") || o.Contains(record.ID, "/computes/") ||
		o.Has(fComputeType, fNodeStateCounts, fCurrentNodes, fTargetNodes) || o.Has(fStateCounts...)
}

// readCompute reads an ARM reply, az's flat one, the SDK's status, or bare NodeStateCounts.
func readCompute(r *record.Reader, o *record.Object) {
	compute := o.ChildOrSelf(record.Properties)
	kind := compute.Word(fComputeType)
	if kind == "" && !o.Contains(record.Type, "/") {
		kind = o.Word(record.Type)
	}
	subject := o.ARMSubject(event.AML, "computes")
	if kind != "" && kind != "amlcompute" {
		r.NoteReply(subject)
		r.NoteMember(subject.Pool) // it is no pool, but it shows whose list this is
		return
	}
	cluster := compute.ChildOrSelf(record.Properties)
	e := readCluster(cluster.ChildOrSelf(record.Status), compute)
	const what = "an Azure ML reply"
	r.DateSnapshot(&e, what)
	if e.Extra.Readings != nil {
		r.RequirePollTime(what) // readings hold at the time of the poll
	}
	if e.Extra.Definition.VMSize == "" && kind != "" {
		e.Extra.Definition.VMSize = cluster.Text(fSize)
	}
	addPlatform(&e.Extra.Definition, o, compute, cluster)
	record.AddLabels(&e.Extra.Definition, o.Labels(record.Tags))
	e.Extra.Created = compute.Time(fCreatedOn)
	r.EmitMember(subject, &e, o.Kept())
}

// addPlatform adds what a reply says of where a cluster runs, which need not be its workspace's region, and on which system.
func addPlatform(definition *event.Definition, reply, compute, cluster *record.Object) {
	settings := record.Settings(definition.Settings)
	settings.Text(event.SettingOS, cluster.Word(fOSType))
	settings.Text(event.SettingRegion, cmp.Or(strings.ReplaceAll(compute.Word(fComputeLocation), " ", ""), reply.Region()))
	definition.Settings = settings.Sorted()
}

// isClusterEvent tells the rows of AmlComputeClusterEvent from those of the workspace's other tables.
func isClusterEvent(l record.Logged) bool {
	body := l.Body
	return body.Has(fClusterName) && (body.Has(fCurrentNodes, fTargetNodes, record.AllocationState) || body.Has(fStateCounts...))
}

func readClusterEvent(r *record.Reader, l record.Logged) {
	logged := l.Envelope.RequiredTime(record.LogTime)
	e := readCluster(l.Body, l.Body)
	e.Seen = logged
	e.At = cmp.Or(e.At, logged)
	e.Logged = true
	codes := strings.Trim(l.Body.Text(fClusterErrorCodes), `[]" `)
	if codes != "" {
		e.Result.Code = strings.ReplaceAll(codes, `"`, "")
	}
	r.Emit(clusterOf(l), &e, l.Stored())
}

func clusterOf(l record.Logged) event.Subject {
	workspace, _, _ := strings.Cut(l.Envelope.Account(record.Resource), "/computes/")
	return event.Subject{System: event.AML, Account: workspace, Pool: l.Body.Text(fClusterName)}
}

// readCluster reads a cluster's state. The event has no time if the record does not say when that state began.
func readCluster(cluster, compute *record.Object) event.Event {
	priority := readPriority(cluster)
	scale := cluster.ChildOrSelf(record.ScaleSettings)
	var settings record.Settings
	settings.Seconds("idle_seconds_before_scale_down", scale.Duration(fIdleTime, event.Second))

	e := event.Event{
		Kind:    event.Snapshot,
		Began:   cluster.Time(record.AllocationTime),
		Status:  cluster.AllocationStatus(),
		Current: sizeOf(cluster.Count(fCurrentNodes), priority),
		Target:  sizeOf(cluster.Count(fTargetNodes), priority),
		Result:  record.FirstError(cluster.Children(record.Errors)),
	}
	definition := event.Definition{
		Min:      scale.Count(record.MinNodes),
		Max:      scale.Count(record.MaxNodes),
		VMSize:   cluster.Text(record.VMSize),
		Priority: priority,
		Settings: settings,
	}
	e.Extra = &event.Extra{Definition: definition}
	if definition.Min.Known() && definition.Max.Known() {
		e.Autoscale = event.FlagOf(definition.Min < definition.Max)
	}
	e.At = e.Began
	provisioning := compute.Word(record.ProvisioningState)
	if provisioning == "deleting" {
		e.Status = event.Deleting
		e.At = 0 // no transition time dates the deletion
	}

	reading := event.Reading{Priority: priority}
	counts := cluster.ChildOrSelf(fNodeStateCounts)
	for state, f := range fStateCounts {
		reading.States[state] = counts.Count(f)
	}
	if reading.States.Total().Known() {
		e.Extra.Readings = []event.Reading{reading}
	}
	hasNodes := e.Current.Total.Int() > 0 || reading.States.Total().Int() > 0
	if provisioning == "failed" && !hasNodes {
		e.Extra.Provisioning = event.ProvisioningFailed
		e.Result = cmp.Or(provisioningError(compute), e.Result)
		e.At = 0 // no transition time dates the failure
	}
	return e
}

func readPriority(cluster *record.Object) event.Priority {
	switch record.NormalKey(cluster.Word(fVMPriority)) {
	case "dedicated":
		return event.Dedicated
	case "lowpriority":
		return event.Spot
	}
	return 0
}

func sizeOf(count event.Count, priority event.Priority) event.Size {
	switch {
	case !count.Known() || priority == 0:
		return event.Size{Total: count}
	case priority == event.Spot:
		return event.Split(event.CountOf(0), count)
	}
	return event.Split(count, event.CountOf(0))
}

// provisioningError reads ARM's list of errors, or the bare code that a flattened reply has in its place.
func provisioningError(compute *record.Object) event.Result {
	errors := compute.Children(fProvisioningErrors)
	if len(errors) > 0 || compute.Contains(fProvisioningErrors, "[") {
		return record.FirstError(errors)
	}
	return event.Result{Code: compute.FreeText(fProvisioningErrors)}
}
