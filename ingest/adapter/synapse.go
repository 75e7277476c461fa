package adapter

import (
	"cmp"
	"strings"

	"tidemark/eventstore/event"
)

var (
	fNodeCount        = named("nodeCount")
	fNodeSize         = named("nodeSize")
	fNodeSizeFamily   = named("nodeSizeFamily")
	fEnabled          = named("enabled")
	fAutoPause        = named("autoPause")
	fPauseDelay       = named("delayInMinutes")
	fCacheSize        = named("cacheSize")
	fIsolation        = named("isComputeIsolationEnabled", "computeIsolationEnabled")
	fDynamicExecutors = named("dynamicExecutorAllocation")
	fDynamicEnabled   = named("dynamicExecutorAllocationEnabled")
	fMinExecutors     = named("minExecutors")
	fMaxExecutors     = named("maxExecutors")
	fSparkVersion     = named("sparkVersion")
	fLastSucceeded    = named("lastSucceededTimestamp")
	fWorkspaceID      = named("synapseWorkspaceId")
	fCreationDate     = named("creationDate")

	fTerraform    = named("terraform_version", "format_version")
	fPlan         = named("planned_values", "resource_changes")
	fResources    = named("resources")
	fInstances    = named("instances")
	fAttributes   = named("attributes", "values")
	fRootModule   = named("root_module")
	fChildModules = named("child_modules")
	fMode         = named("mode")

	fDeployment = named("deployment", "checkpoint")
	fLatest     = named("latest")
	fOutputs    = named("outputs", "inputs")
	fModified   = named("modified", "created")
	fDelete     = named("delete")
)

var synapseForms = []form{
	{matches: func(o *object) bool { return o.has(fTerraform) }, read: readTerraform},
	{matches: func(o *object) bool { return o.child(fDeployment).childOrSelf(fLatest).has(fResources) }, read: readPulumi},
	{
		matches: func(o *object) bool {
			return o.says(fType, "bigdatapools") || o.says(fID, "/bigdatapools/") || o.childOrSelf(fProperties).has(fNodeSize, fNodeSizeFamily)
		},
		read: func(r *Reader, o *object) {
			pool := o.childOrSelf(fProperties)
			var since event.Time
			state := pool.word(fProvisioningState)
			if state == "succeeded" { // in any other state the time is that of an earlier edit
				since = pool.time(fLastSucceeded)
			}
			e := readSparkPool(pool, r.snapshot(since, "a Spark pool without a lastSucceededTimestamp that is current"))
			e.Extra.Created = pool.optionalTime(fCreationDate)
			if state == "deleting" {
				e.Status = event.Deleting
			}
			r.emitMember(sparkSubject(o), &e, o.kept())
		},
	},
}

func sparkSubject(o *object) event.Subject {
	subject := armSubject(event.Synapse, o, "bigdatapools")
	if subject.Account == "" {
		subject.Account = o.scope(fWorkspaceID)
	}
	return subject
}

// isOn reads a block that ARM always sends with "enabled", and that Terraform and Pulumi leave out when it is off.
func isOn(block *object) bool { return len(block.members) > 0 && block.flag(fEnabled) != event.No }

// sparkNodes has the vCores and gigabytes of each node size.
var sparkNodes = map[string][2]int64{
	"small": {4, 32}, "medium": {8, 64}, "large": {16, 128}, "xlarge": {32, 256}, "xxlarge": {64, 432}, "xxxlarge": {80, 504},
}

// readSparkPool fills a snapshot with a pool's definition, in the spelling of any of the tools.
func readSparkPool(pool *object, e event.Event) event.Event {
	var s settings
	s.text("node_size_family", pool.text(fNodeSizeFamily))
	s.text("spark_version", pool.text(fSparkVersion))
	s.positive("cache_size", pool.count(fCacheSize))
	s.on("compute_isolation", pool.flag(fIsolation) == event.Yes)
	if node, known := sparkNodes[pool.word(fNodeSize)]; known {
		s.count("node_vcores", event.CountOf(node[0]))
		s.count("node_memory_gb", event.CountOf(node[1]))
	}
	if pause := pool.child(fAutoPause); isOn(pause) {
		s.on("auto_pause", true)
		s.count("auto_pause_minutes", pause.count(fPauseDelay))
	}
	if executors := pool.childOrSelf(fDynamicExecutors); cmp.Or(executors.flag(fEnabled), pool.flag(fDynamicEnabled)) == event.Yes {
		s.on("dynamic_executors", true)
		s.positive("min_executors", executors.count(fMinExecutors))
		s.positive("max_executors", executors.count(fMaxExecutors))
	}

	d := event.Definition{Configured: true, VMSize: pool.text(fNodeSize), Settings: s.sorted()}
	scale := pool.child(fAutoScale)
	if e.Autoscale = event.FlagOf(isOn(scale)); e.Autoscale == event.Yes {
		e.Current.Total, d.Min, d.Max = event.None, scale.count(fMinNodes), scale.count(fMaxNodes)
	} else {
		e.Current.Total = orNone(pool.count(fNodeCount))
	}
	e.Status, e.Extra = event.Steady, &event.Extra{Whole: true, Definition: d}
	return e
}

// readTerraform reads a state file, or what "terraform show -json" prints of one.
func readTerraform(r *Reader, o *object) {
	if o.has(fPlan) {
		r.fail("this is a Terraform plan, which says what may be and not what was: load the state instead")
		return
	}
	var readModule func(*object)
	readModule = func(module *object) {
		for _, resource := range module.children(fResources) {
			if !resource.says(fType, "azurerm_synapse_spark_pool") || resource.says(fMode, "data") {
				continue
			}
			instances := resource.children(fInstances)
			if !resource.has(fInstances) {
				instances = []*object{resource}
			}
			for _, instance := range instances {
				r.apart(func() {
					pool := instance.child(fAttributes)
					e := readSparkPool(pool, r.snapshot(0, "a Terraform state"))
					r.emit(sparkSubject(pool), &e, pool.kept())
				})
			}
		}
		for _, child := range module.children(fChildModules) {
			readModule(child)
		}
	}
	readModule(o.childOrSelf(fAttributes).childOrSelf(fRootModule))
}

// readPulumi reads what "pulumi stack export" prints.
func readPulumi(r *Reader, o *object) {
	for _, resource := range o.child(fDeployment).childOrSelf(fLatest).children(fResources) {
		if !resource.says(fType, "synapse") || !resource.says(fType, ":sparkpool") && !resource.says(fType, ":bigdatapool") {
			continue
		}
		r.apart(func() {
			if resource.flag(fDelete) == event.Yes {
				return // it has been replaced, and waits to be removed
			}
			pool := resource.child(fOutputs)
			e := readSparkPool(pool, r.snapshot(resource.time(fModified), "a Pulumi resource without modified"))
			subject := sparkSubject(resource)
			if !strings.Contains(subject.Account, "/") {
				subject = sparkSubject(pool)
			}
			r.emit(subject, &e, resource.kept())
		})
	}
}
