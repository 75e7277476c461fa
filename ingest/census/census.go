// Package census counts a pool's nodes by state, from a list of the nodes or from a service's own counts.
package census

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"tidemark/eventstore/event"
	"tidemark/ingest/record"
)

// Census turns the nodes of lists into one event per list. The zero Census is ready to use.
type Census struct {
	lists  []*nodeList
	byPool map[event.Subject]*nodeList
	// spoiled says that a record has been lost, which may have been the first node of any pool.
	spoiled bool
}

// Emit takes the event of a list. Unless the list is whole, its counts may be too low.
type Emit func(found *record.Found, line int64, whole bool)

type nodeList struct {
	first record.Found
	line  int64
	// short says that it may lack a node, and lostLast that a record was lost after its latest node.
	short, lostLast bool
	nodes           []*record.Node
	// seen has the ids of its nodes.
	seen map[string]bool
	// counts, usableSince and undated are by priority. undated says that a usable node has no time, which may be the latest.
	counts      [event.Spot + 1]Counts
	usableSince [event.Spot + 1]event.Time
	undated     [event.Spot + 1]bool
	// errors counts the nodes that have each.
	errors map[event.Result]int
}

func newNodeList(first *record.Found, line int64, short bool) *nodeList {
	return &nodeList{first: *first, line: line, short: short, seen: map[string]bool{}, errors: map[event.Result]int{}}
}

// Add counts a node. A node that comes again begins its pool's next list, and emit then gets the one before.
func (c *Census) Add(found *record.Found, line int64, emit Emit) {
	list := c.byPool[found.Subject]
	switch {
	case list == nil:
		list = newNodeList(found, line, c.spoiled)
		c.addList(list)
	case list.seen[found.Node.ID]:
		list.emitTo(emit)
		*list = *newNodeList(found, line, list.lostLast)
	}
	list.lostLast = false
	if found.Node.State != "" {
		list.add(found.Node)
	}
}

func (c *Census) addList(list *nodeList) {
	if c.byPool == nil {
		c.byPool = map[event.Subject]*nodeList{}
	}
	c.byPool[list.first.Subject] = list
	c.lists = append(c.lists, list)
}

// Spoil notes the loss of a record that may have been a node.
func (c *Census) Spoil() {
	c.spoiled = true
	for _, list := range c.lists {
		list.short = true
		list.lostLast = true
	}
}

// Join takes over the lists of a later census. One that repeats a node is its pool's next list, and emit then gets the one before.
func (c *Census) Join(later *Census, emit Emit) {
	for _, next := range later.lists {
		list := c.byPool[next.first.Subject]
		switch {
		case list == nil:
			c.addList(next)
		case slices.ContainsFunc(next.nodes, func(node *record.Node) bool { return list.seen[node.ID] }):
			list.emitTo(emit)
			*list = *next
		default:
			list.short = list.short || next.short
			for _, node := range next.nodes {
				list.add(node)
			}
		}
	}
}

// Extend takes over the census of the next page. A fault in either spoils both, and so does a node that comes again.
func (c *Census) Extend(page *Census) {
	repeats := false
	c.Join(page, func(*record.Found, int64, bool) { repeats = true })
	if repeats || c.spoiled || page.spoiled {
		c.Spoil()
	}
}

// Close gives emit every list.
func (c *Census) Close(emit Emit) {
	for _, list := range c.lists {
		list.emitTo(emit)
	}
	*c = Census{}
}

func (l *nodeList) emitTo(emit Emit) { emit(l.event(), l.line, !l.short) }

func (l *nodeList) add(node *record.Node) {
	l.nodes = append(l.nodes, node)
	if node.ID != "" {
		l.seen[node.ID] = true
	}
	if l.counts[node.Priority] == nil {
		l.counts[node.Priority] = Counts{}
	}
	l.counts[node.Priority][node.State]++
	for _, result := range node.Errors {
		l.errors[result]++
	}
	if node.State == "idle" || node.State == "running" {
		l.usableSince[node.Priority] = max(l.usableSince[node.Priority], node.Since)
		l.undated[node.Priority] = l.undated[node.Priority] || node.Since == 0
	}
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
		return cmp.Or(
			cmp.Compare(byCode[b.Code], byCode[a.Code]),
			cmp.Compare(a.Code, b.Code),
			cmp.Compare(l.errors[b], l.errors[a]),
			cmp.Compare(a.Message, b.Message))
	})
}

// priorities returns those of the list's nodes. Azure ML's have none.
func (l *nodeList) priorities() []event.Priority {
	var priorities []event.Priority
	for priority, counts := range l.counts {
		if counts != nil {
			priorities = append(priorities, event.Priority(priority))
		}
	}
	if priorities == nil {
		return []event.Priority{l.first.Node.Priority}
	}
	return priorities
}

// storedList is the record of a list of nodes. It has their counts, since a list can have thousands.
type storedList struct {
	Pool  string         `json:"poolId"`
	Nodes []storedCounts `json:"nodes"`
	Error storedError    `json:"commonestError,omitzero"`
}

type storedCounts struct {
	Priority    string          `json:"priority,omitempty"`
	States      json.RawMessage `json:"states"`
	UsableSince string          `json:"usableSince,omitempty"`
}

type storedError struct {
	Code    string `json:"code"`
	Message string `json:"message,omitempty"`
}

func (l *nodeList) event() *record.Found {
	extra := &event.Extra{NodeError: l.commonestError()}
	stored := storedList{Pool: l.first.Subject.Pool, Error: storedError(extra.NodeError)}
	for _, priority := range l.priorities() {
		reading := l.counts[priority].Reading()
		reading.Priority = priority
		if !l.undated[priority] {
			reading.UsableSince = l.usableSince[priority]
		}
		extra.Readings = append(extra.Readings, reading)

		counts := storedCounts{Priority: priority.String(), States: json.RawMessage(reading.Native)}
		if reading.UsableSince != 0 {
			counts.UsableSince = reading.UsableSince.String()
		}
		stored.Nodes = append(stored.Nodes, counts)
	}
	found := l.first
	found.Event.Extra = extra
	found.Record.Own, _ = json.Marshal(stored) // these types always marshal
	return &found
}
