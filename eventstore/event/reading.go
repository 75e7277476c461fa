package event

// Priority tells dedicated nodes from those that can be taken away. The numbers are stored.
type Priority uint8

// The priorities of a node.
const (
	Dedicated Priority = iota + 1
	Spot
)

var priorityNames = [...]string{Dedicated: "dedicated", Spot: "spot"}

func (p Priority) String() string { return priorityNames[p] }

// NodeState is one of Azure ML's six node states, or Other. The numbers are stored.
type NodeState int

// The states of a node.
const (
	Preparing NodeState = iota
	Idle
	Running
	Leaving
	Preempted
	Unusable
	Other
	NodeStates // the number of states
)

var nodeStateNames = [NodeStates]string{"preparing", "idle", "running", "leaving", "preempted", "unusable", "other"}

func (s NodeState) String() string { return nodeStateNames[s] }

// StateCounts has the number of nodes in each state.
type StateCounts [NodeStates]Count

// Total adds up the known counts. It is unknown if none is known.
func (c StateCounts) Total() Count {
	var total int64
	var known bool
	for _, count := range c {
		total += count.Int()
		known = known || count.Known()
	}
	if !known {
		return 0
	}
	return CountOf(total)
}

// Reading counts a pool's nodes of one priority by state, at the time of a poll.
type Reading struct {
	Priority Priority
	States   StateCounts
	// Deallocated nodes are among Other, and are not billed.
	Deallocated Count
	// UsableSince is when the last of the idle and running nodes entered its state.
	UsableSince Time
	// Native is a JSON object of the service's own counts, where its states differ from ours.
	Native string
}
