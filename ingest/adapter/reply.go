package adapter

import (
	"strings"

	"tidemark/eventstore/event"
)

// Reply describes a record that came from a poll, also one that was rejected or gave no event.
// It is zero for any other record.
type Reply struct {
	System event.System
	// Account is the scope that the record itself names, if any.
	Account string
	// Member is the record's name, if it is what a list of pools holds. Pools is how many it describes.
	Member string
	Pools  int
	// NoPools marks a list that says it is one of pools, and is empty.
	NoPools bool
}

// noteReply takes a subject as the record gives it.
func (r *Reader) noteReply(subject *event.Subject) {
	r.Reply.System, r.Reply.Account = subject.System, r.given.widened(subject)
}

// noteMember follows the events of a record that a list of pools can hold. A nameless one is no member, whatever --pool says.
func (r *Reader) noteMember(name string) {
	r.Reply.Member, r.Reply.Pools = name, len(r.found)
}

// emitMember emits the one event of such a record.
func (r *Reader) emitMember(subject event.Subject, e *event.Event, stored []byte) {
	r.emit(subject, e, stored)
	r.noteMember(subject.Pool)
}

// widened returns a subject's account, or the given full scope of which that is a shorter form.
func (g *Given) widened(subject *event.Subject) string {
	if subject.Account != "" && strings.Contains(g.Account, "/") && !strings.Contains(subject.Account, "/") &&
		event.ShortAccount(subject.System, g.Account) == event.ShortAccount(subject.System, subject.Account) {
		return g.Account
	}
	return subject.Account
}

// Contradicts reports whether the reply is of another account than the given one.
func (r *Reply) Contradicts(given string) bool {
	switch {
	case given == "" || r.Account == "":
		return false
	case r.System == event.Vertex && given == event.ScopeOf(r.System, r.Account):
		return false
	}
	return event.ShortAccount(r.System, given) != event.ShortAccount(r.System, r.Account)
}

// SystemOf tells an account's system by its form. It returns none for a short name.
func SystemOf(account string) event.System {
	switch {
	case strings.HasPrefix(account, "projects/"):
		return event.Vertex
	case strings.Contains(account, "/providers/microsoft.batch/") || strings.HasSuffix(account, ".batch.azure.com"):
		return event.Batch
	case strings.Contains(account, "/providers/microsoft.machinelearningservices/"):
		return event.AML
	case strings.Contains(account, "/providers/microsoft.synapse/"):
		return event.Synapse
	}
	return ""
}
