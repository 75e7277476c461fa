package adapter

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"tidemark/eventstore/event"
)

// batchStates maps Batch's node states, in their normal spelling, to ours. Any other is event.Other.
var batchStates = map[string]event.NodeState{
	"creating": event.Preparing, "starting": event.Preparing, "rebooting": event.Preparing, "reimaging": event.Preparing,
	"waitingforstarttask": event.Preparing, "upgradingos": event.Preparing,
	"idle": event.Idle, "running": event.Running, "preempted": event.Preempted,
	"leavingpool": event.Leaving, "deallocating": event.Leaving,
	"unusable": event.Unusable, "starttaskfailed": event.Unusable,
}

// batchSpellings restores the states whose normal spelling is not Batch's own.
var batchSpellings = map[string]string{
	"waitingforstarttask": "waitingForStartTask", "upgradingos": "upgradingOS", "leavingpool": "leavingPool", "starttaskfailed": "startTaskFailed",
}

// nativeCounts has nodes by Batch's own states, in their normal spelling, and perhaps their total.
type nativeCounts map[string]int64

func (n nativeCounts) reading(priority event.Priority) event.Reading {
	reading := event.Reading{Priority: priority, Deallocated: event.CountOf(n["deallocated"])}
	var counts [event.NodeStates]int64
	own, unlisted := map[string]int64{}, n["total"]
	for name, count := range n {
		if name == "total" || count == 0 {
			continue
		}
		state, known := batchStates[name]
		if !known {
			state = event.Other
		}
		counts[state], unlisted = counts[state]+count, unlisted-count
		own[cmp.Or(batchSpellings[name], name)] = count
	}
	counts[event.Other] += max(0, unlisted)
	for state, count := range counts {
		reading.States[state] = event.CountOf(count)
	}
	text, _ := json.Marshal(own) // a map of numbers always marshals, with its keys sorted
	reading.Native = string(text)
	return reading
}

// Node is one entry of a list of nodes. The zero Node stands for an empty list.
type Node struct {
	id, state string
	since     event.Time
	priority  event.Priority
	errors    []event.Result
}

// Census turns the nodes of lists into one reading per list.
type Census struct {
	lists []*nodeList
	index map[event.Subject]*nodeList
}

type nodeList struct {
	first  Found
	line   int64
	seen   map[string]bool
	counts [event.Spot + 1]nativeCounts
	usable [event.Spot + 1]event.Time
	// errors counts the nodes that have each.
	errors map[event.Result]int
}

// Add counts a node. If that shows an earlier list of its pool to be complete, emit gets that list's event.
func (c *Census) Add(found *Found, line int64, emit func(found *Found, line int64)) {
	node, list := found.Node, c.index[found.Subject]
	if list == nil {
		if list = new(nodeList); c.index == nil {
			c.index = map[event.Subject]*nodeList{}
		}
		c.index[found.Subject], c.lists = list, append(c.lists, list)
	} else if list.seen[node.id] {
		emit(list.event(), list.line)
		*list = nodeList{}
	}
	if list.seen == nil {
		*list = nodeList{first: *found, line: line, seen: map[string]bool{}, errors: map[event.Result]int{}}
	}
	if node.state == "" {
		return
	}
	if list.seen[node.id] = node.id != ""; list.counts[node.priority] == nil {
		list.counts[node.priority] = nativeCounts{}
	}
	list.counts[node.priority][node.state]++
	for _, result := range node.errors {
		list.errors[result]++
	}
	if slices.Contains([]string{"idle", "running"}, node.state) {
		list.usable[node.priority] = max(list.usable[node.priority], node.since)
	}
}

// Close gives emit the event of every list.
func (c *Census) Close(emit func(found *Found, line int64)) {
	for _, list := range c.lists {
		emit(list.event(), list.line)
	}
	*c = Census{}
}

// commonestError goes by the code first, since one fault can have another message on each node.
func (l *nodeList) commonestError() event.Result {
	if len(l.errors) == 0 {
		return event.Result{}
	}
	byCode := map[string]int{}
	for result, nodes := range l.errors {
		byCode[result.Code] += nodes
	}
	return slices.MinFunc(slices.Collect(maps.Keys(l.errors)), func(a, b event.Result) int {
		return cmp.Or(byCode[b.Code]-byCode[a.Code], cmp.Compare(a.Code, b.Code), l.errors[b]-l.errors[a], cmp.Compare(a.Message, b.Message))
	})
}

// event stores the counts, not the nodes, of which a list can have thousands.
func (l *nodeList) event() *Found {
	type part struct {
		Priority    string          `json:"priority"`
		States      json.RawMessage `json:"states"`
		UsableSince string          `json:"usableSince,omitempty"`
	}
	type failure struct {
		Code    string `json:"code"`
		Message string `json:"message,omitempty"`
	}
	record := struct {
		Pool  string  `json:"poolId"`
		Nodes []part  `json:"nodes"`
		Error failure `json:"commonestError,omitzero"`
	}{Pool: l.first.Subject.Pool}
	found := l.first
	found.Event.Extra.NodeError = l.commonestError()
	record.Error = failure(found.Event.Extra.NodeError)
	for _, priority := range []event.Priority{event.Dedicated, event.Spot} {
		if l.counts[priority] == nil && (priority == event.Spot || l.counts[event.Spot] != nil) {
			continue
		}
		reading := l.counts[priority].reading(priority)
		p := part{Priority: priority.String(), States: json.RawMessage(reading.Native)}
		if reading.UsableSince = l.usable[priority]; reading.UsableSince != 0 {
			p.UsableSince = reading.UsableSince.String()
		}
		found.Event.Extra.Readings, record.Nodes = append(found.Event.Extra.Readings, reading), append(record.Nodes, p)
	}
	found.Record, _ = json.Marshal(record) // these types always marshal
	return &found
}
