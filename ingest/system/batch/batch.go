// Package batch reads Azure Batch: the events of its service log, and replies about its pools, nodes, jobs and tasks.
package batch

import (
	"net/url"
	"strings"

	"tidemark/eventstore/event"
	"tidemark/ingest/record"
)

// System declares Azure Batch.
var System = record.System{
	Name: event.Batch,
	Forms: []record.Form{
		{Matches: isEmptyList, Read: readEmptyList},
		{Matches: isOtherJobReply, Read: record.Skip},
		{Matches: isTaskReply, Read: readTaskReply},
		{Matches: isJobReply, Read: readJobReply},
		{Matches: isNodeCounts, Read: readNodeCounts},
		{Matches: isNode, Read: readNode},
		{Matches: isARMPool, Read: readARMPool},
		{Matches: isRESTPool, Read: readRESTPool},
		{Matches: isAccount, Read: readAccount},
		{Matches: isSizes, Read: readSizes},
		{Matches: isTaskEvent, Read: readBareTaskEvent},
		{Matches: isBareEvent, Read: readBareEvent},
	},
	LogForms: []record.LogForm{{Matches: isNoMetric, Read: readLoggedEvent}},
	OwnsAccount: func(account string) bool {
		return strings.Contains(account, "/providers/microsoft.batch/") || strings.HasSuffix(account, ".batch.azure.com")
	},
}

var (
	fURL      = record.Named("url")
	fMetadata = record.Named("odata.metadata")
)

func isEmptyList(o *record.Object) bool { return o.Len() == 0 && o.Context() != "" }

// readEmptyList notes an empty list of pools. It counts no nodes, if it is told whose list that is.
func readEmptyList(r *record.Reader, o *record.Object) {
	if isListedAs(o, "pools") {
		r.NoteReply(restSubject(o))
		r.Reply.NoPools = true
	}
	if isListedAs(o, "nodes") && r.GivenPool() != "" {
		r.EmitNode(restSubject(o), &record.Node{Priority: event.Dedicated})
	}
}

// isListedAs reports whether the reply's odata.metadata says that it holds the given kind of thing.
func isListedAs(o *record.Object, kind string) bool {
	_, fragment, _ := strings.Cut(o.Context(), "#")
	return strings.EqualFold(fragment, kind) || o.Has(fMetadata) && o.Contains(fMetadata, "#"+kind+"/")
}

var subjectsByURL = record.NewCache[event.Subject]()

// restSubject takes the account, and perhaps the pool, from the first URL that a REST reply has.
func restSubject(o *record.Object) event.Subject {
	own := o.Bytes(fURL)
	metadata := o.Bytes(fMetadata)
	address := own
	if len(address) == 0 {
		address = metadata
	}
	if len(address) == 0 {
		address = []byte(o.Context())
	}
	return subjectsByURL.Get(o, address, func() event.Subject { return subjectOfURL(validText(string(address))) })
}

// subjectOfURL finds the account in the host or, in the portal's copy of a reply, in an ARM id.
func subjectOfURL(text string) event.Subject {
	const accounts = "/batchaccounts/"
	subject := event.Subject{System: event.Batch}
	address, err := url.Parse(text)
	if err != nil {
		return subject
	}
	subject.Account = strings.ToLower(address.Hostname())
	path := validText(address.Path)
	start := strings.Index(record.LowerASCII(path), accounts)
	if start >= 0 {
		name, _, _ := strings.Cut(path[start+len(accounts):], "/")
		end := start + len(accounts) + len(name)
		subject.Account = event.NormalAccount(path[:end])
		path = path[end:]
	}
	parts := strings.Split(path, "/")
	if len(parts) > 2 && strings.EqualFold(parts[1], "pools") {
		subject.Pool = parts[2]
	}
	return subject
}

func validText(text string) string { return strings.ToValidUTF8(text, "\ufffd") }
