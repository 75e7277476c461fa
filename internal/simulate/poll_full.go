package simulate

import (
	"fmt"
	"hash/fnv"
	"strings"
	"time"
)

// formula is as long as a usual one. A poll repeats it for each autoscale pool.
const formula = `// Follow the queue, and shrink by half once it is empty.
$window = TimeInterval_Minute * 10;
$sampled = $PendingTasks.GetSamplePercent($window);
$queued = $sampled < 60 ? max($PendingTasks.GetSample(1)) : avg($PendingTasks.GetSample($window));
$wanted = $queued > 0 ? ceil($queued / 4) : $CurrentDedicatedNodes / 2;
$TargetDedicatedNodes = min($wanted, 64);
$NodeDeallocationOption = requeue;`

// settings are members of a pool's reply that never change.
const settings = `"resizeTimeout":"PT15M","taskSlotsPerNode":4,"enableInterNodeCommunication":false,`

// Full returns the poll at a real one's size, about 1.5 KB a pool: an array of the pools with their
// settings and formulas, and then an array of their node counts with every state.
func (p Poll) Full() string {
	host := batchHost(p.Account)
	pools := make([]string, len(p.Replies))
	counts := make([]string, len(p.Replies))
	withFormula := settings + fmt.Sprintf(`"autoScaleFormula":%q,`, formula)
	for i, r := range p.Replies {
		if r.Autoscale {
			pools[i] = r.spell(host, withFormula)
		} else {
			pools[i] = r.spell(host, settings)
		}
		slack := r.hasSlack(p.At)
		dedicated := nodeCounts(r.Current.Dedicated, r.Target.Dedicated, r.Resizing, slack)
		spot := nodeCounts(r.Current.Spot, r.Target.Spot, r.Resizing, slack)
		counts[i] = fmt.Sprintf(`{"poolId":%q,"dedicated":%s,"lowPriority":%s}`, r.Name, dedicated, spot)
	}
	return "[" + strings.Join(pools, ",\n") + "]\n[" + strings.Join(counts, ",\n") + "]\n"
}

// hasSlack reports whether the pool has less work than nodes, as it does in about one hour of four.
func (r Reply) hasSlack(at time.Time) bool {
	hash := fnv.New32a()
	fmt.Fprint(hash, at.Truncate(time.Hour).Unix(), r.Name)
	return hash.Sum32()>>30 == 0
}

// nodeCounts spreads the nodes of one priority over Batch's states.
func nodeCounts(current, target int, resizing, slack bool) string {
	var starting, leaving, idle int
	if resizing && target > current {
		starting = current / 2
	}
	if resizing && target < current {
		leaving = current - target
	}
	ready := current - starting - leaving
	if slack {
		idle = ready / 2
	}
	return fmt.Sprintf(`{"creating":0,"idle":%d,"leavingPool":%d,"offline":0,"preempted":0,"rebooting":0,"reimaging":0,"running":%d,`+
		`"starting":%d,"startTaskFailed":0,"unknown":0,"unusable":0,"waitingForStartTask":0,"total":%d}`,
		idle, leaving, ready-idle, starting, current)
}
