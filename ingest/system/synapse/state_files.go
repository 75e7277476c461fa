package synapse

import (
	"strings"

	"tidemark/eventstore/event"
	"tidemark/ingest/record"
)

var (
	fTerraform    = record.Named("terraform_version", "format_version")
	fPlan         = record.Named("planned_values", "resource_changes")
	fResources    = record.Named("resources")
	fInstances    = record.Named("instances")
	fAttributes   = record.Named("attributes", "values")
	fRootModule   = record.Named("root_module")
	fChildModules = record.Named("child_modules")
	fMode         = record.Named("mode")

	fDeployment = record.Named("deployment", "checkpoint")
	fLatest     = record.Named("latest")
	fOutputs    = record.Named("outputs", "inputs")
	fModified   = record.Named("modified", "created")
	fDelete     = record.Named("delete")
)

func isTerraform(o *record.Object) bool { return o.Has(fTerraform) }

// readTerraform reads a state file, or what "terraform show -json" prints of one.
func readTerraform(r *record.Reader, o *record.Object) {
	if o.Has(fPlan) {
		r.Failf("this is a Terraform plan, which says what may be and not what was: load the state instead")
		return
	}
	readModule(r, o.ChildOrSelf(fAttributes).ChildOrSelf(fRootModule))
}

func readModule(r *record.Reader, module *record.Object) {
	for _, resource := range module.Children(fResources) {
		if !resource.Contains(record.Type, "azurerm_synapse_spark_pool") || resource.Contains(fMode, "data") {
			continue
		}
		instances := resource.Children(fInstances)
		if !resource.Has(fInstances) {
			instances = []*record.Object{resource}
		}
		for _, instance := range instances {
			r.Apart(func() { readInstance(r, instance) })
		}
	}
	for _, child := range module.Children(fChildModules) {
		readModule(r, child)
	}
}

func readInstance(r *record.Reader, instance *record.Object) {
	pool := instance.Child(fAttributes)
	e := r.Snapshot(0, "a Terraform state")
	readPool(pool, &e)
	subject := readSubject(pool)
	r.Emit(subject, &e, pool.Kept())
}

func deploymentOf(o *record.Object) *record.Object { return o.Child(fDeployment).ChildOrSelf(fLatest) }

func isPulumi(o *record.Object) bool { return deploymentOf(o).Has(fResources) }

// readPulumi reads what "pulumi stack export" prints.
func readPulumi(r *record.Reader, o *record.Object) {
	for _, resource := range deploymentOf(o).Children(fResources) {
		isPool := resource.Contains(record.Type, ":sparkpool") || resource.Contains(record.Type, ":bigdatapool")
		if isPool && resource.Contains(record.Type, "synapse") {
			r.Apart(func() { readPulumiResource(r, resource) })
		}
	}
}

func readPulumiResource(r *record.Reader, resource *record.Object) {
	if resource.Flag(fDelete) == event.Yes {
		return // it has been replaced, and waits to be removed
	}
	pool := resource.Child(fOutputs)
	e := r.Snapshot(resource.Time(fModified), "a Pulumi resource without modified")
	readPool(pool, &e)
	subject := readSubject(resource)
	if !strings.Contains(subject.Account, "/") {
		subject = readSubject(pool)
	}
	r.Emit(subject, &e, resource.Kept())
}
