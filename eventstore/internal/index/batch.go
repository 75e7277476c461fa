package index

import (
	"strings"

	"tidemark/eventstore/event"
	"tidemark/eventstore/internal/log"
)

const (
	// maxSegmentEntries bounds what a read by time must decode beyond what it wants, at each end.
	maxSegmentEntries = 2048
	// maxBatchBytes bounds the memory of a Batch, should its events be very large.
	maxBatchBytes = 64 << 20
)

// Batch is what one commit adds to the index. Its entries are encoded as they are added.
type Batch struct {
	streams  map[streamID]*pendingStream
	accounts map[event.Subject]*pendingAccount
	shards   [StoredShards]*pendingShard
	spans    []span

	events, bytes int
	// last is the position of the last event.
	last    int64
	scratch [16]byte
}

// pendingShard is a batch's part of one shard. In its segments, a section's Stream is an index into streams.
type pendingShard struct {
	streams []*pendingStream
	full    []segment
	// The segment that is being filled has its sections in the streams' writers.
	bounds Bounds
	count  int
}

type pendingStream struct {
	shard   *pendingShard
	account *pendingAccount
	writer  sectionWriter
	Stream
}

// pendingAccount is the stream of an account's contacts, with the run that is not written yet.
type pendingAccount struct {
	stream *pendingStream
	run    contactRun
}

// NewBatch returns an empty batch.
func NewBatch() *Batch {
	return &Batch{streams: map[streamID]*pendingStream{}, accounts: map[event.Subject]*pendingAccount{}}
}

// Len returns the number of events in the batch.
func (b *Batch) Len() int { return b.events }

// Large reports whether the batch takes so much memory that it should be written.
func (b *Batch) Large() bool { return b.bytes >= maxBatchBytes }

// AddRow adds the events of a row of the log, each with its placement. Rows must be added in order.
func (b *Batch) AddRow(row *log.Entry, events []log.Event, placements []Placement) {
	if len(events) == 0 {
		return
	}
	b.spans = append(b.spans, spanOf(row.Seq, placements))
	streams := make([]*pendingStream, len(events))
	for i := range events {
		streams[i] = b.stream(&events[i].Subject, &placements[i])
	}
	first := row.Positions()[0]
	for i, stream := range streams {
		b.addContact(stream.account, first+int64(i), &placements[i].contact)
	}
	e := Entry{Import: row.Import}
	for i, stream := range streams {
		e.Positions[0] = first + int64(i)
		e.Positions[1] = e.Positions[0]
		e.Milli = placements[i].Newest.Milli()
		e.Payload = events[i].Fact
		b.add(stream, &e)
	}
	b.events += len(events)
	b.last = row.Position
}

// PlaceRow returns the placements of a stored row's events.
// A fact that cannot be decoded counts as an undated pool event, and reading it reports the fault.
func PlaceRow(row *log.Row) []Placement {
	placements := make([]Placement, len(row.Events))
	var decoder event.Decoder
	for i := range row.Events {
		var e event.Event
		if decoder.Decode(row.Events[i].Fact, &e) != nil {
			e = event.Event{}
		}
		placements[i] = Place(&row.Events[i].Subject, &e)
	}
	return placements
}

func (b *Batch) stream(subject *event.Subject, p *Placement) *pendingStream {
	stream := b.streams[p.stream]
	if stream == nil {
		stream = b.newStream(*subject, p.Shard)
		stream.account = b.account(subject)
		b.streams[p.stream] = stream
	}
	return stream
}

func (b *Batch) newStream(subject event.Subject, shard Shard) *pendingStream {
	if b.shards[shard] == nil {
		b.shards[shard] = new(pendingShard)
	}
	subject.Pool = strings.Clone(subject.Pool)
	stream := &pendingStream{shard: b.shards[shard], Stream: Stream{Subject: subject}}
	stream.shard.streams = append(stream.shard.streams, stream)
	return stream
}

func (b *Batch) account(subject *event.Subject) *pendingAccount {
	key := event.Subject{System: subject.System, Account: subject.Account}
	account := b.accounts[key]
	if account == nil {
		account = &pendingAccount{stream: b.newStream(key, ContactShard(key.System, key.Account))}
		b.accounts[key] = account
	}
	return account
}

func (b *Batch) add(stream *pendingStream, e *Entry) {
	before := len(stream.writer.body)
	stream.writer.add(e)
	b.bytes += len(stream.writer.body) - before
	stream.add(1, int64(len(e.Payload)), e.Positions)

	shard := stream.shard
	shard.bounds.extend(e)
	shard.count++
	if shard.count == maxSegmentEntries {
		shard.cut()
	}
}

func (b *Batch) addContact(account *pendingAccount, position int64, contact *event.Contact) {
	run := &account.run
	if run.contact == *contact && run.positions[1] == position-1 && run.positions[0] != 0 {
		run.positions[1] = position
		return
	}
	b.endRun(account)
	run.contact = *contact
	run.positions[0] = position
	run.positions[1] = position
}

func (b *Batch) endRun(account *pendingAccount) {
	if account.run.positions[0] == 0 {
		return
	}
	e := Entry{Positions: account.run.positions, Milli: account.run.contact.At.Milli()}
	e.Payload = appendContact(b.scratch[:0], &account.run.contact)
	b.add(account.stream, &e)
	account.run = contactRun{}
}

// cut ends the segment that is being filled, if it has any entries.
func (s *pendingShard) cut() {
	if s.count == 0 {
		return
	}
	filled := segment{bounds: s.bounds}
	for number, stream := range s.streams {
		if stream.writer.count > 0 {
			filled.sections = append(filled.sections, stream.writer.section(number, s.bounds))
			stream.writer = sectionWriter{}
		}
	}
	s.full = append(s.full, filled)
	s.bounds = Bounds{}
	s.count = 0
}
