package index

import (
	"strings"

	"tidemark/eventstore/event"
	"tidemark/eventstore/internal/log"
	"tidemark/eventstore/internal/wire"
	"tidemark/internal/grow"
	"tidemark/internal/stencil"
)

const (
	// maxSegmentEntries bounds what a read by time must decode beyond what it wants, at each end.
	// The entries of tasks are so short that as few would leave much of a page empty.
	maxSegmentEntries, maxTaskSegmentEntries = 2048, 8192
	// maxSegmentBytes does the same for polls, whose facts are long. It counts them before they are made deltas.
	maxSegmentBytes = 256 << 10
	// maxBatchBytes bounds the memory of a Batch, should its events be very large.
	maxBatchBytes = 64 << 20
)

func (s Shard) segmentEntries() int {
	if s.holdsTasks() {
		return maxTaskSegmentEntries
	}
	return maxSegmentEntries
}

// Batch is what one commit adds to the index. Its entries are encoded as they are added,
// in the order of their arrival, and are sorted into their sections when it is written.
type Batch struct {
	streams  map[streamID]*pendingStream
	accounts map[event.Subject]*pendingAccount
	shards   [StoredShards]pendingShard
	sections []pendingSection
	spans    []span

	// encoded has the entries one after another, and arrivals says whose each is.
	encoded  []byte
	arrivals []arrival

	events int
	// last is the position of the last event.
	last    int64
	scratch [16]byte
	differ  wire.Differ
}

type arrival struct {
	section, size int32
}

// pendingShard is a batch's part of one shard. In its segments, a section's Stream is an index into streams.
type pendingShard struct {
	// bounds, count and bytes are those of the segment that is being filled, which is not yet among segments.
	bounds       Bounds
	count, bytes int
	segments     []segment
	streams      []*pendingStream
}

type pendingStream struct {
	// shard is the batch's part of the shard at place.
	shard   *pendingShard
	place   Shard
	account *pendingAccount
	// number is its index in the shard's streams. Its entries go to section, which is in the shard's segment with that index.
	number, section, segment int32
	encoder                  entryEncoder
	Stream
}

// pendingSection says where a section belongs.
type pendingSection struct {
	stream  *pendingStream
	segment int32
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

// Next returns an empty batch, with room for a little more than this one has. It must be called before Write.
func (b *Batch) Next() *Batch {
	next := NewBatch()
	next.encoded = make([]byte, 0, len(b.encoded)*5/4)
	next.arrivals = make([]arrival, 0, len(b.arrivals)*5/4)
	return next
}

// Len returns the number of events in the batch.
func (b *Batch) Len() int { return b.events }

// Large reports whether the batch takes so much memory that it should be written.
func (b *Batch) Large() bool { return len(b.encoded) >= maxBatchBytes }

// AddRow adds the events of a row of the log, each with its placement. Rows must be added in order.
func (b *Batch) AddRow(row *log.Entry, events []log.Draft, placements []Placement) {
	if len(events) == 0 {
		return
	}
	b.spans = append(b.spans, spanOf(row.Seq, placements))
	streams := make([]*pendingStream, len(events))
	for i := range events {
		if !placements[i].removed {
			streams[i] = b.stream(&events[i].Subject, &placements[i])
		}
	}
	first := row.Positions()[0]
	for i, stream := range streams {
		if stream != nil && stream.account != nil {
			b.addContact(stream.account, first+int64(i), &placements[i].contact)
		}
	}
	e := Entry{Import: row.Import}
	for i, stream := range streams {
		if stream == nil {
			continue
		}
		e.Positions[0] = first + int64(i)
		e.Positions[1] = e.Positions[0]
		e.Milli = placements[i].Newest.Milli()
		b.add(stream, &e, events[i].Fact)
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
		if row.Events[i].IsRemoved() {
			placements[i].removed = true
			continue
		}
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
		if p.Shard.givesContacts() {
			stream.account = b.account(subject)
		}
		b.streams[p.stream] = stream
	}
	return stream
}

func (b *Batch) newStream(subject event.Subject, shard Shard) *pendingStream {
	subject.Pool = strings.Clone(subject.Pool)
	pending := &b.shards[shard]
	stream := &pendingStream{shard: pending, number: int32(len(pending.streams)), place: shard, Stream: Stream{Subject: subject}}
	pending.streams = append(pending.streams, stream)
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

// add takes an entry with its payload apart.
func (b *Batch) add(stream *pendingStream, e *Entry, payload stencil.Text) {
	shard := stream.shard
	filling := int32(len(shard.segments))
	if stream.Count == 0 || stream.segment != filling {
		stream.section = int32(len(b.sections))
		stream.segment = filling
		stream.encoder = newEntryEncoder(stream.place)
		b.sections = append(grow.Doubled(b.sections, 1), pendingSection{stream, filling})
	}
	const maxNumberBytes = 64
	before := len(b.encoded)
	b.encoded = stream.encoder.append(grow.Doubled(b.encoded, maxNumberBytes+payload.Len()), e, payload, &b.differ)
	b.arrivals = append(grow.Doubled(b.arrivals, 1), arrival{stream.section, int32(len(b.encoded) - before)})

	stream.add(1, int64(payload.Len()), e.Positions)
	shard.bounds.extend(e)
	shard.count++
	shard.bytes += payload.Len()
	hasLongFacts := shard.bytes >= maxSegmentBytes && !stream.place.holdsTasks()
	if shard.count == stream.place.segmentEntries() || hasLongFacts {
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
	b.add(account.stream, &e, stencil.Plain(appendContact(b.scratch[:0], &account.run.contact)))
	account.run = contactRun{}
}

// cut ends the segment that is being filled, if it has any entries.
func (s *pendingShard) cut() {
	if s.count == 0 {
		return
	}
	s.segments = append(s.segments, segment{bounds: s.bounds})
	s.bounds = Bounds{}
	s.count = 0
	s.bytes = 0
}

// finish gives the shards' segments their sections. A second call does nothing.
func (b *Batch) finish() {
	for _, account := range b.accounts {
		b.endRun(account)
	}
	for i := range b.shards {
		b.shards[i].cut()
	}
	type extent struct{ count, size, end int }
	extents := make([]extent, len(b.sections))
	for _, a := range b.arrivals {
		extents[a.section].count++
		extents[a.section].size += int(a.size)
	}
	bodies := make([]byte, len(b.encoded))
	from := 0
	for i, pending := range b.sections {
		x := &extents[i]
		s := &pending.stream.shard.segments[pending.segment]
		section := Section{Stream: int(pending.stream.number), Count: x.count, bounds: s.bounds, body: bodies[from : from+x.size]}
		section.ofTasks = pending.stream.place.holdsTasks()
		s.sections = append(s.sections, section)
		x.end = from
		from += x.size
	}
	rest := b.encoded
	for _, a := range b.arrivals {
		x := &extents[a.section]
		x.end += copy(bodies[x.end:], rest[:a.size])
		rest = rest[a.size:]
	}
	b.sections = nil
	b.arrivals = nil
	b.encoded = nil
}
