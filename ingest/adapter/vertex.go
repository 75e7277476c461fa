package adapter

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"tidemark/eventstore/event"
)

var (
	fResourcePools    = named("resourcePools")
	fMachineSpec      = named("machineSpec")
	fMachineType      = named("machineType")
	fAcceleratorType  = named("acceleratorType")
	fAcceleratorCount = named("acceleratorCount")
	fDiskSpec         = named("diskSpec")
	fDiskType         = named("bootDiskType")
	fDiskSize         = named("bootDiskSizeGb")
	fReplicas         = named("replicaCount")
	fUsedReplicas     = named("usedReplicaCount")
	fAutoscalingSpec  = named("autoscalingSpec")
	fMinReplicas      = named("minReplicaCount")
	fMaxReplicas      = named("maxReplicaCount")
	fCreateTime       = named("createTime")
)

var vertexForms = []form{
	{matches: func(o *object) bool { return o.has(fResourcePools) || o.says(fName, "/persistentresources/") }, read: readPersistentResource},
	{
		matches: func(o *object) bool { return o.has(fMachineSpec, fUsedReplicas, fAutoscalingSpec) },
		read: func(r *Reader, o *object) {
			e := readResourcePool(r, o)
			r.emit(event.Subject{System: event.Vertex, Pool: cmp.Or(o.text(fID), r.given.Pool, defaultPoolID(o))}, &e, o.kept())
		},
	},
}

// The API's enums, by the numbers in which the Python client gives them.
var (
	vertexStates = []string{1: "provisioning", 3: "running", 4: "stopping", 5: "error", 6: "rebooting", 7: "updating"}
	accelerators = []string{
		"accelerator_type_unspecified", "nvidia_tesla_k80", "nvidia_tesla_p100", "nvidia_tesla_v100", "nvidia_tesla_p4", "nvidia_tesla_t4",
		"tpu_v2", "tpu_v3", "nvidia_tesla_a100", "nvidia_a100_80gb", "tpu_v4_pod", "nvidia_l4", "tpu_v5_litepod", "nvidia_h100_80gb",
		"nvidia_h100_mega_80gb", "nvidia_h200_141gb", "nvidia_b200", "nvidia_gb200", "nvidia_rtx_pro_6000",
	}
)

// enum reads a name, or a number that indexes names, in lower case.
func (o *object) enum(f *field, names []string) string {
	word := o.word(f)
	if n, err := strconv.Atoi(word); err == nil && n >= 0 && n < len(names) {
		return names[n]
	}
	return word
}

func readPersistentResource(r *Reader, o *object) {
	account, failure := o.scope(fName), o.child(fError).result()
	var status event.Status
	state := o.enum(fState, vertexStates)
	switch state {
	case "provisioning", "updating":
		status = event.Resizing
	case "stopping":
		status = event.Deleting
	case "running", "rebooting", "error":
		status = event.Steady
	}
	if failure.Code == "0" {
		failure = event.Result{}
	}
	created, provisioning := o.optionalTime(fCreateTime), vertexProvisioning(o, state)
	// Each pool's record has the resource's own fields and that pool's alone.
	shared := o.kept()
	shared = shared[:len(shared)-1]
	if len(shared) > 1 {
		shared = append(shared, ',')
	}

	var names []string
	for _, pool := range o.children(fResourcePools) {
		r.apart(func() {
			name := pool.text(fID)
			if name == "" {
				name = defaultPoolID(pool)
				for n := 2; slices.Contains(names, name); n++ {
					name = fmt.Sprintf("%s-%d", defaultPoolID(pool), n)
				}
				names = append(names, name)
			}
			e := readResourcePool(r, pool)
			e.Status, e.Result = status, failure
			e.Extra.Created, e.Extra.Provisioning = created, provisioning
			r.emit(event.Subject{System: event.Vertex, Account: account, Pool: name}, &e, fmt.Appendf(nil, `%s"resourcePools":[%s]}`, shared, pool.kept()))
		})
	}
	if account != event.ScopeOf(event.Vertex, account) && o.has(fResourcePools) {
		r.noteMember(account)
	}
}

// vertexProvisioning goes by startTime, which a resource gets when it first runs.
func vertexProvisioning(resource *object, state string) event.Provisioning {
	resource.cleaned(fStartTime, asMessage) // so that the stored record shows it
	switch {
	case resource.has(fStartTime):
		return 0
	case state == "provisioning":
		return event.ProvisioningPending
	case state == "error":
		return event.ProvisioningFailed
	}
	return 0
}

func acceleratorOf(machine *object) string {
	if name := machine.enum(fAcceleratorType, accelerators); name != accelerators[0] {
		return name
	}
	return ""
}

// defaultPoolID names a pool that has no id by its machines, which stay the same when the pools change their order.
func defaultPoolID(pool *object) string {
	machine := pool.child(fMachineSpec)
	return strings.Trim(machine.text(fMachineType)+"-"+strings.ReplaceAll(acceleratorOf(machine), "_", "-"), "-")
}

func readResourcePool(r *Reader, pool *object) event.Event {
	machine, disk, scaling := pool.child(fMachineSpec), pool.child(fDiskSpec), pool.child(fAutoscalingSpec)
	var s settings
	s.text("accelerator_type", strings.ToUpper(acceleratorOf(machine)))
	s.positive("accelerator_count", machine.count(fAcceleratorCount))
	s.text("boot_disk_type", disk.text(fDiskType))
	s.positive("boot_disk_size_gb", disk.count(fDiskSize))

	e := r.snapshot(0, "a Vertex AI reply")
	e.Current.Total, e.Autoscale = orNone(pool.count(fReplicas)), event.FlagOf(scaling.has(fMinReplicas, fMaxReplicas))
	e.Extra = &event.Extra{Whole: true, Used: orZero(pool.count(fUsedReplicas)), Definition: event.Definition{
		Min: scaling.count(fMinReplicas), Max: scaling.count(fMaxReplicas), VMSize: machine.text(fMachineType), Settings: s.sorted(),
	}}
	return e
}
