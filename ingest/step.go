package ingest

import (
	"tidemark/ingest/container"
	"tidemark/ingest/record"
)

// step is what a stretch of a piece means for lists. Pieces are parsed apart, and their steps are followed in order.
type step struct {
	kind  stepKind
	line  int64
	reply record.Reply
	end   *container.ListEnd
}

type stepKind uint8

const (
	listBegins stepKind = iota
	listEnds
	pollReply
	// otherRecords are of a known kind, but no replies to a poll.
	otherRecords
	unknownRecords
	// emptyObject is how Vertex AI lists nothing.
	emptyObject
	// fault is a record that was rejected, or a reply that says it is not the whole answer.
	fault
	// putOff is a record that is read once the order of its date is settled.
	putOff
	// nodePageEnds follows a record that is a page of nodes.
	nodePageEnds
)

// repeats reports whether the step adds nothing to the one before it.
func (s *step) repeats(previous *step) bool {
	switch s.kind {
	case otherRecords, unknownRecords, fault, putOff:
		return s.kind == previous.kind
	case pollReply:
		return s.reply.Member == "" && s.reply == previous.reply
	}
	return false
}
