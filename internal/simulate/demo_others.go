package simulate

import (
	"strings"
	"time"
)

// aml writes a portal export of AmlComputeClusterEvent, for a cluster that trains every morning.
func (d *demo) aml() {
	// Its length depends on the time of day. This name loads it after Batch's log, whose positions the manual cites.
	const file = "ml-cluster-events.csv"
	workspace := strings.ToLower(Subscription + "/resourceGroups/ml/providers/Microsoft.MachineLearningServices/workspaces/vision")
	d.write(file, "TimeGenerated [UTC],ClusterName,VmSize,VmPriority,MinimumNodeCount,MaximumNodeCount,"+
		"AllocationState,AllocationStateTransitionTime,"+
		"CurrentNodeCount,TargetNodeCount,PreparingNodeCount,RunningNodeCount,IdleNodeCount,_ResourceId")
	row := func(at, since time.Time, state string, current, target, preparing, running int) {
		if at.Before(d.now) {
			d.write(file, "%s,train-a100,standard_nc24ads_a100_v4,Dedicated,0,8,%s,%s,%d,%d,%d,%d,%d,%s",
				iso(at), state, iso(since), current, target, preparing, running, current-preparing-running, workspace)
		}
	}
	for n := range 8 {
		nodes := 4 + n*3%5
		start := d.start.Add(time.Duration(n)*day + 7*time.Hour)
		grown := start.Add(time.Duration(200+17*n) * time.Second)
		done := start.Add(time.Duration(5+n%3) * time.Hour)
		row(start.Add(10*time.Second), start, "Resizing", 0, nodes, 0, 0)
		row(grown.Add(10*time.Second), grown, "Steady", nodes, nodes, nodes, 0)
		for at := grown.Add(4 * time.Minute); at.Before(done); at = at.Add(pollEvery) {
			row(at, grown, "Steady", nodes, nodes, 0, nodes)
		}
		row(done, grown, "Steady", nodes, nodes, 0, 0)
		shrink := done.Add(30 * time.Minute)
		row(shrink.Add(10*time.Second), shrink, "Resizing", nodes, 0, 0, 0)
		row(shrink.Add(2*time.Minute), shrink.Add(95*time.Second), "Steady", 0, 0, 0, 0)
	}
}

// vertex polls two resources, each by its name. One of them stops answering, and nothing says why.
func (d *demo) vertex() {
	const reply = `{"name":"projects/100200300400/locations/europe-west4/persistentResources/%s","state":"RUNNING",` +
		`"resourcePools":[{"id":%q,"machineSpec":{"machineType":%q,"acceleratorType":%q,"acceleratorCount":1},` +
		`"replicaCount":"%d","usedReplicaCount":"%d"}]}`
	d.eachPoll(func(at time.Time, file string) {
		age := at.Sub(d.start)
		replicas := 4
		if age > 4*day {
			replicas = 6
		}
		d.write(file, reply, "serving", "l4-workers", "g2-standard-8", "NVIDIA_L4", replicas, min(replicas, 1+at.Hour()/4))
		if age > 3*day && age < 5*day+16*time.Hour {
			d.write(file, reply, "tuning", "trial", "a2-highgpu-1g", "NVIDIA_TESLA_A100", 3, 3)
		}
	})
}

func (d *demo) synapse() {
	const (
		id    = Subscription + "/resourceGroups/data/providers/Microsoft.Synapse/workspaces/lake/bigDataPools/nightly-etl"
		reply = `{"id":%q,"properties":{"nodeSize":"Medium","nodeSizeFamily":"MemoryOptimized","provisioningState":"Succeeded",` +
			`"lastSucceededTimestamp":%q,%s,"autoPause":{"enabled":true,"delayInMinutes":%d}}}`
		scaling = `"nodeCount":0,"autoScale":{"enabled":true,"minNodeCount":3,"maxNodeCount":20}`
		fixed   = `"nodeCount":12,"autoScale":{"enabled":false}`
		file    = "synapse-pools.jsonl"
	)
	d.write(file, reply, id, iso(d.start), scaling, 15)
	d.write(file, reply, id, iso(d.start.Add(3*day+10*time.Hour)), fixed, 5)
}

// hpc writes the polls of a job whose owner sets a cap beyond its range.
func (d *demo) hpc() {
	d.eachPoll(func(at time.Time, file string) {
		age := at.Sub(d.start) - 5*day
		if age < 0 {
			return
		}
		target := 96
		if age > day {
			target = 512
		}
		const reply = `{"Id":4711,"State":"Running","UnitType":"Core","MinCores":16,"MaxCores":256,` +
			`"TargetResourceCount":%d,"CurrentAllocation":%d}`
		d.write(file, reply, target, min(96, 16+16*int(age/(3*time.Hour))))
	})
}
