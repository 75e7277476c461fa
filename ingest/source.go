package ingest

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/ingest/container"
	"tidemark/ingest/record"
)

// input describes one file, stream or message.
type input struct {
	Part
	// blocks says that reading can wait for ever.
	blocks bool
	// stream says that the input cannot be loaded again, and that it is being polled now.
	stream bool
}

// source is an input that is being loaded. It takes the parsed pieces in order, and decides what needs more than one in view.
type source struct {
	input
	load  *Load
	given record.Given
	// order is the date order that the pieces queued so far have shown.
	order atomic.Uint32

	// The rest belongs to the piece whose turn it is.
	pieces     int
	recognised bool
	// unknown describes the first record of no known kind.
	unknown string
	// explained counts the rejections that the log explains.
	explained int
	// waiting has the records whose date order is in doubt.
	waiting []*piece
	doubts  doubts
	lister  lister
	// taskHours are those since the last marks.
	taskHours taskHours
}

// ending is how an input ended.
type ending struct {
	// whole says that it was read to its end, or as far as it can ever be.
	whole bool
	// found says what the input was, if it is in no form that holds records.
	found   string
	offsets []eventstore.SourceOffset
}

func (l *Load) newSource(in input) *source {
	s := &source{input: in, load: l, given: l.given}
	s.lister = lister{source: s, accounts: map[event.System]string{}}
	s.given.At, s.given.NoTime = l.options.pollTime(in.Name, in.Modified, cmp.Or(l.given.At, in.Sent))
	if in.Polled != nil {
		s.given = record.Given{Origin: record.Origin{Account: in.Polled.Account, Pool: in.Polled.Pool, Asked: true}, At: in.Sent}
	}
	return s
}

// isComplete and isPartial report whether the user or the poller says so of the input's lists.
func (s *source) isComplete() bool {
	return s.load.options.Complete || s.Polled != nil && s.Polled.Complete
}

func (s *source) isPartial() bool {
	return s.load.options.Partial || s.Polled != nil && !s.Polled.Complete
}

func (s *source) containerConfig() container.Config {
	return container.Config{Line: s.LinesBefore + 1, IsColumn: record.IsColumn, MaxBytes: s.load.MaxBytes}
}

// endOfInput takes the outcome of reading a container to its end. It gives a fault to the sink.
func endOfInput(err error, sink container.Sink) ending {
	unknown, isUnknown := errors.AsType[*container.UnknownError](err)
	if isUnknown {
		return ending{whole: true, found: unknown.Found}
	}
	fault, isFault := errors.AsType[*container.Fault](err)
	if isFault {
		sink.Reject(fault.Line, fault.Error()+"; the rest of the input is not read")
	}
	return ending{whole: true}
}

func (s *source) dateOrder() record.DateOrder { return record.DateOrder(s.order.Load()) }

// queue hands a parsed piece to the log, with whatever it settles. end is set for the last.
func (s *source) queue(p *parser, end *ending) {
	s.pieces++
	if s.pieces == 1 {
		s.load.runs.begin(&s.Part)
	}
	s.load.notePartial(p.partial...)
	s.releaseHeld(p)
	s.lister.follow(p)
	s.settleDoubts(p, end != nil)
	s.recognised = s.recognised || p.recognised
	s.unknown = cmp.Or(s.unknown, p.unknown)
	if p.waiting != nil {
		s.waiting = append(s.waiting, p.waiting)
	}
	s.order.Or(uint32(p.evidence))
	s.taskHours.join(&p.taskHours)
	// Where a piece gets full depends on how the input is read, and the same input must give the same marks.
	marksAreDue := end != nil || !p.full()

	whole := end != nil && end.whole
	if whole && !s.recognised {
		s.judgeUnrecognised(p, end.found)
	}
	if whole || s.dateOrder().Settled() {
		for _, pc := range s.waiting {
			s.append(p)
			p = pc.parse(cannotWait)
			s.releaseHeld(p)
			s.taskHours.join(&p.taskHours)
			s.lister.countLateNodes(p)
			s.settleDoubts(p, end != nil)
		}
		s.waiting = nil
	}
	if marksAreDue {
		s.taskHours.moveMarksTo(p.batch)
	}
	if end != nil {
		s.lister.close(p, whole)
	}
	if whole { // half a list of nodes would be a wrong count
		s.lister.closeNodes(p)
		p.batch.Offsets = append(p.batch.Offsets, end.offsets...)
	}
	s.append(p)
	if end != nil {
		s.load.runs.end(whole, s.load.pages.anyWaiting())
	}
}

func (s *source) append(p *parser) {
	b := p.batch
	s.load.warn(p.warnings...)
	if p.logged != nil {
		s.load.feed.logs.note(b, p.logged)
	}
	b.Rejections = b.Rejections[:min(len(b.Rejections), maxExplained-s.explained)]
	s.explained += len(b.Rejections)
	b.RepeatsAreHeld = slices.ContainsFunc(p.steps, func(s step) bool { return s.reply.System.Traits().ListsEndedPools })
	if !b.Empty() || len(b.Rejections) > 0 {
		s.load.append(b)
	}
}

// releaseHeld adds a piece's held events to its batch, or to its nodes. The lister must not have followed the piece yet.
func (s *source) releaseHeld(p *parser) {
	for i := range p.held {
		held := &p.held[i]
		if held.Unscoped {
			held.Subject.Account = cmp.Or(s.lister.accounts[held.Subject.System], held.Subject.Account)
		}
		switch {
		case !p.wants(&held.Found):
		case held.Node != nil:
			p.nodes = append(p.nodes, *held)
		default:
			p.add(&held.Found, held.line)
		}
	}
}

// dataExtensions mark the files of a folder that are meant to be read, so that finding nothing in one is an error.
var dataExtensions = []string{
	".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".yaml", ".yml", ".xml", ".avro", ".gz", ".zst", ".tfstate",
	".zip", ".tar", ".tgz", ".7z", ".bz2", ".xz", ".xlsx", ".parquet",
}

// judgeUnrecognised passes over, or rejects, an input in which no record was of a known kind.
func (s *source) judgeUnrecognised(p *parser, found string) {
	b := p.batch
	found = cmp.Or(found, s.unknown)
	isData := slices.Contains(dataExtensions, strings.ToLower(path.Ext(s.Name)))
	switch {
	case found == container.Nothing && s.load.feed != nil: // the rest may be on its way
	case s.InFolder && s.pieces == 1 && !isData && (found != "" || b.Rejected > 0):
		b.Skipped = 0
		b.Rejected = 0
		b.Rejections = []eventstore.Rejection{{Cause: "passed over: found " + cmp.Or(found, "no record that can be read")}}
	case found == container.Nothing:
		s.rejectWhole(p, "it is empty: the command that wrote it may have failed")
	case found != "" && s.LinesBefore == 0:
		s.rejectWhole(p, "nothing in it is a pool event or snapshot of a known system: found "+found)
	}
}

func (s *source) rejectWhole(p *parser, cause string) {
	p.batch.Skipped = 0
	p.Reject(0, cause)
	s.lister.addFault()
	s.load.update(func(summary *Summary) { summary.Unrecognised++ })
}
