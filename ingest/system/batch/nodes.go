package batch

import (
	"cmp"
	"encoding/json"
	"slices"

	"tidemark/eventstore/event"
	"tidemark/ingest/record"
)

var (
	fDedicated     = record.Named("dedicated")
	fLowPriority   = record.Named("lowPriority")
	fIsDedicated   = record.Named("isDedicated")
	fStartTaskInfo = record.Named("startTaskInfo")
	fFailureInfo   = record.Named("failureInfo")
)

// nodeStates maps Batch's node states, in their normal spelling, to ours. Any other is event.Other.
var nodeStates = map[string]event.NodeState{
	"creating": event.Preparing, "starting": event.Preparing, "rebooting": event.Preparing, "reimaging": event.Preparing,
	"waitingforstarttask": event.Preparing, "upgradingos": event.Preparing,
	"idle": event.Idle, "running": event.Running, "preempted": event.Preempted,
	"leavingpool": event.Leaving, "deallocating": event.Leaving,
	"unusable": event.Unusable, "starttaskfailed": event.Unusable,
}

// stateSpellings restores the states whose normal spelling is not Batch's own.
var stateSpellings = map[string]string{
	"waitingforstarttask": "waitingForStartTask",
	"upgradingos":         "upgradingOS",
	"leavingpool":         "leavingPool",
	"starttaskfailed":     "startTaskFailed",
}

// nativeCounts has nodes by Batch's own states, in their normal spelling, and perhaps their total.
type nativeCounts map[string]int64

func (n nativeCounts) reading() event.Reading {
	var counts [event.NodeStates]int64
	spelled := map[string]int64{}
	unlisted := n["total"]
	for name, count := range n {
		if name == "total" || count == 0 {
			continue
		}
		state, known := nodeStates[name]
		if !known {
			state = event.Other
		}
		counts[state] += count
		unlisted -= count
		spelled[cmp.Or(stateSpellings[name], name)] = count
	}
	counts[event.Other] += max(0, unlisted)

	native, _ := json.Marshal(spelled) // a map of numbers always marshals, with its keys sorted
	reading := event.Reading{Deallocated: event.CountOf(n["deallocated"]), Native: string(native)}
	for state, count := range counts {
		reading.States[state] = event.CountOf(count)
	}
	return reading
}

func isNodeCounts(o *record.Object) bool {
	return o.Child(fDedicated).Exists() || o.Child(fLowPriority).Exists()
}

func readNodeCounts(r *record.Reader, o *record.Object) {
	subject := restSubject(o)
	subject.Pool = o.Text(fPoolID)
	e := r.Snapshot(0, "a count of nodes")
	readings := make([]event.Reading, 0, 2)
	readings = appendReading(readings, o.Child(fDedicated), event.Dedicated)
	e.Extra.Readings = appendReading(readings, o.Child(fLowPriority), event.Spot)
	r.Emit(subject, &e, o.Kept())
}

var readingsByJSON = record.NewCache[event.Reading]()

func appendReading(readings []event.Reading, counts *record.Object, priority event.Priority) []event.Reading {
	if !counts.Exists() {
		return readings
	}
	counts.KeepScalars()
	reading := readingsByJSON.Get(counts, counts.JSON(), func() event.Reading {
		native := nativeCounts{}
		for state, count := range counts.Counts() {
			if count.Int() > 0 {
				native[state] += count.Int()
			}
		}
		return native.reading()
	})
	reading.Priority = priority
	return append(readings, reading)
}

func isNode(o *record.Object) bool {
	return o.Contains(fURL, "/nodes/") || isListedAs(o, "nodes") || o.Has(fIsDedicated) && o.Has(record.State)
}

// readNode passes one node of a list on to the Census.
func readNode(r *record.Reader, o *record.Object) {
	if o.Contains(fMetadata, "@element") {
		return // one node, fetched alone, says nothing of how many there are
	}
	node := &record.Node{
		ID:       o.Text(record.ID),
		State:    record.NormalKey(o.Text(record.State)),
		Since:    o.Time(fStateTransition),
		Priority: event.Dedicated,
	}
	if o.Flag(fIsDedicated) == event.No {
		node.Priority = event.Spot
	}
	if node.State == "" {
		r.Failf("state is missing")
	}
	node.Errors = nodeErrors(o)
	r.EmitNode(restSubject(o), node)
}

// nodeErrors leaves out the errors' details, which quote command lines.
func nodeErrors(node *record.Object) []event.Result {
	failures := node.OptionalChildren(record.Errors)
	for _, task := range node.OptionalChildren(fStartTaskInfo) {
		failures = append(failures, task.OptionalChildren(fFailureInfo)...)
	}
	var results []event.Result
	for _, failure := range failures {
		result := failure.BriefResult()
		if result.Code != "" && !slices.Contains(results, result) {
			results = append(results, result)
		}
	}
	return results
}
