package adapter

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-faster/jx"

	"tidemark/eventstore/event"
)

// snapshot starts the event for a reply. since is when what it shows began, if the reply says so;
// if it does not, the poll's time is needed, and what names the reply in the error.
func (r *Reader) snapshot(since event.Time, what string) event.Event {
	if since == 0 {
		since = r.pollTime(what)
	}
	return event.Event{Kind: event.Snapshot, At: since, Seen: r.given.At, Extra: &event.Extra{}}
}

// armSubject splits an ARM id such as …/workspaces/ws/computes/name at the given child type.
func armSubject(system event.System, o *object, childType string) event.Subject {
	id := o.text(fID)
	subject := event.Subject{System: system, Pool: o.text(fName)}
	if i := strings.LastIndex(strings.Map(asciiLower, id), "/"+childType+"/"); i >= 0 {
		subject.Account = event.NormalAccount(id[:i])
		subject.Pool = strings.TrimRight(id[i+len(childType)+2:], "/")
	}
	return subject
}

// asciiLower keeps a text's length, which Unicode's lower case may not.
func asciiLower(r rune) rune {
	if 'A' <= r && r <= 'Z' {
		return r + 'a' - 'A'
	}
	return r
}

// allocationStatus reads the allocation state of Batch and Azure ML.
func allocationStatus(o *object) event.Status {
	switch o.word(fAllocationState) {
	case "steady":
		return event.Steady
	case "resizing":
		return event.Resizing
	case "stopping":
		return event.Stopping
	}
	return 0
}

// settings collects what has no column of its own. A value that is unknown is left out.
type settings []event.Setting

func (s *settings) add(name, json string) { *s = append(*s, event.Setting{Name: name, JSON: json}) }

func (s *settings) text(name, value string) {
	if value != "" {
		var w jx.Writer
		w.Str(value)
		s.add(name, string(w.Buf))
	}
}

func (s *settings) count(name string, value event.Count) {
	if value.Known() {
		s.add(name, strconv.FormatInt(value.Int(), 10))
	}
}

// positive is count for a setting in which 0 means that it is off.
func (s *settings) positive(name string, value event.Count) {
	if value.Int() > 0 {
		s.count(name, value)
	}
}

// on notes a feature only if it is on, since tools differ in whether they mention one that is off.
func (s *settings) on(name string, value bool) {
	if value {
		s.add(name, "true")
	}
}

func (s *settings) seconds(name string, value event.Duration) {
	s.positive(name, event.CountOf(int64(value/event.Second)))
}

func (s settings) sorted() []event.Setting {
	slices.SortFunc(s, func(a, b event.Setting) int { return cmp.Compare(a.Name, b.Name) })
	return s
}

var fStatus = named("status")

// replyForms name the error replies of the services, which a poll saves like any other.
var replyForms = []form{{
	matches: func(o *object) bool {
		return !o.has(fID, fName, fTimestamp) && (o.child(fError).has(fCode, fMessage) || o.has(fCode) && o.has(fMessage))
	},
	read: func(r *Reader, o *object) {
		// The message is left out, since it can repeat the request with its secrets.
		reply := o.childOrSelf(fError)
		r.fail("this is an error reply from the service (%s), not a pool", quote(strings.TrimSpace(reply.text(fCode)+" "+reply.text(fStatus))))
	},
}}
