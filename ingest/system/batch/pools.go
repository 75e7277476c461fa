package batch

import (
	"cmp"

	"tidemark/eventstore/event"
	"tidemark/ingest/record"
)

var (
	fCreationTime           = record.Optional("creationTime")
	fStateTransition        = record.Named("stateTransitionTime")
	fProvisioningTransition = record.Named("provisioningStateTransitionTime")
	fResizeStatus           = record.Named("resizeOperationStatus")
	fFixedScale             = record.Named("fixedScale")
	fAutoScaleRun           = record.Optional("autoScaleRun")
	fRunTime                = record.Optional("timestamp", "evaluationTime")
	fEvaluationInterval     = record.Optional("autoScaleEvaluationInterval", "evaluationInterval")
	fTaskSlots              = record.Optional("taskSlotsPerNode", "maxTasksPerNode", "MaxTasksPerComputeNode")
	fSchedulingPolicy       = record.Optional("taskSchedulingPolicy")
	fFillType               = record.Optional("nodeFillType", "vmFillType", "ComputeNodeFillType")
	fAutoScaleFormula       = record.Named("autoScaleFormula")
	fResizeError            = record.Optional("resizeError")
	// fOldCounts marks a reply from before Spot nodes existed.
	fOldCounts = record.Named("currentDedicated", "targetDedicated")
)

// poolStates are in the order of .NET's enum, whose numbers PowerShell writes.
var poolStates = []string{"active", "deleting"}

// fillTypes are in the order of .NET's enum too.
var fillTypes = []string{"spread", "pack"}

func isARMPool(o *record.Object) bool {
	return o.Contains(record.Type, "batchaccounts/pools") || o.Contains(record.ID, "/batchaccounts/") && o.Contains(record.ID, "/pools/")
}

func readARMPool(r *record.Reader, o *record.Object) {
	subject := o.ARMSubject(event.Batch, "pools")
	e := readPool(r, o, o.ChildOrSelf(record.Properties))
	r.EmitMember(subject, &e, o.Kept())
}

func isRESTPool(o *record.Object) bool {
	return o.Contains(fURL, "/pools/") || isListedAs(o, "pools") || o.Has(record.AllocationState, record.AllocationTime) ||
		o.Has(record.State, fCreationTime) && o.Has(record.VMSize, fCurrentDedicated, fTargetDedicated)
}

func readRESTPool(r *record.Reader, o *record.Object) {
	subject := restSubject(o)
	subject.Pool = cmp.Or(o.Text(fPoolID), subject.Pool)
	e := readPool(r, o, o)
	r.EmitMember(subject, &e, o.Kept())
}

// readPool reads a pool as REST, ARM, az or PowerShell gives it. ARM keeps in blocks what REST has beside the counts.
func readPool(r *record.Reader, reply, pool *record.Object) event.Event {
	resize := pool.ChildOrSelf(fResizeStatus)
	scale := pool.Child(record.ScaleSettings)
	fixed := scale.Child(fFixedScale)
	auto := scale.Child(record.AutoScale)

	status := pool.AllocationStatus()
	transition := pool.Time(record.AllocationTime)
	since := transition
	if pool.Enum(record.State, poolStates) == "deleting" || pool.Word(record.ProvisioningState) == "deleting" {
		status = event.Deleting
		since = max(transition, pool.Time(fStateTransition), pool.Time(fProvisioningTransition))
	}
	e := r.Snapshot(since, "a pool reply without allocationStateTransitionTime")
	e.Status = status
	e.Began = transition
	e.Deallocation = resize.Word(fDeallocation)
	e.Result = cmp.Or(record.FirstError(resize.Children(record.Errors)), record.FirstError(resize.Children(fResizeError)))
	e.Extra.Created = pool.Time(fCreationTime)

	size := event.Split
	if pool.Has(fOldCounts) {
		size = sizeWithSpot
	}
	e.Current = size(pool.Count(fCurrentDedicated), pool.Count(fCurrentSpot))
	e.Target = size(
		cmp.Or(resize.Count(fTargetDedicated), fixed.Count(fTargetDedicated)),
		cmp.Or(resize.Count(fTargetSpot), fixed.Count(fTargetSpot)))

	e.Autoscale = pool.Flag(fEnableAutoScale)
	if fixed.Exists() || auto.Exists() {
		e.Autoscale = event.FlagOf(auto.Exists())
	}
	timeout := cmp.Or(fixed.Duration(fResizeTimeout, event.Millisecond), resize.Duration(fResizeTimeout, event.Millisecond))
	interval := cmp.Or(pool.Duration(fEvaluationInterval, event.Millisecond), auto.Duration(fEvaluationInterval, event.Millisecond))
	e.Extra.Definition = readDefinition(pool, timeout, interval)
	record.AddLabels(&e.Extra.Definition, pool.Labels(record.Metadata), reply.Labels(record.Tags))
	if e.Autoscale != event.No { // a pool keeps its formula and last run after autoscale is switched off
		readLastRun(pool.Child(fAutoScaleRun), &e)
		e.Extra.Definition.Formula = cmp.Or(pool.Formula(fAutoScaleFormula), auto.Formula(fFormula))
	}
	return e
}

func readLastRun(run *record.Object, e *event.Event) {
	e.EvaluatedAt = run.EvaluatedAt(fRunTime)
	e.Extra.Decision = readDecision(run)
	run.FreeText(fResults) // they repeat the formula's strings
}

func readDefinition(pool *record.Object, timeout, interval event.Duration) event.Definition {
	var settings record.Settings
	settings.Text(event.SettingOS, readOS(pool))
	settings.Count("task_slots", pool.Count(fTaskSlots))
	settings.Text("node_fill_type", pool.ChildOrSelf(fSchedulingPolicy).Enum(fFillType, fillTypes))
	settings.Seconds("resize_timeout_seconds", timeout)
	settings.Seconds("autoscale_interval_seconds", interval)
	return event.Definition{VMSize: pool.Text(record.VMSize), Timeout: timeout, Interval: interval, Settings: settings.Sorted()}
}
