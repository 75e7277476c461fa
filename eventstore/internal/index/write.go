package index

import (
	"cmp"
	"database/sql"
	"slices"

	"tidemark/eventstore/event"
	"tidemark/eventstore/internal/log"
	"tidemark/eventstore/internal/wire"
	"tidemark/internal/stencil"
)

const (
	// A commit of fewer than minBulkEvents leaves a shard's segment open, and the next rewrites that with its own entries,
	// until it has maxOpenEntries. So small commits, however many, make few rows, and each costs a bounded amount.
	minBulkEvents  = 16 << 10
	maxOpenEntries = 512
	// maxOverlap is how many of a commit's segments of one shard may, on average, cover the same moment.
	maxOverlap = 4
)

// Write stores the batch, and records that the index covers the log up to end. The log's rows must be in place.
// Nothing may be added to the batch afterwards, but it may be written again if the transaction fails.
func (b *Batch) Write(tx *sql.Tx, end log.Head) error {
	b.finish()
	var shards []Shard
	for shard := range b.shards {
		if len(b.shards[shard].streams) > 0 {
			shards = append(shards, Shard(shard))
		}
	}
	directories, err := readDirectoriesOf(tx, shards)
	if err != nil {
		return err
	}
	w := shardWriter{tx: tx, nextID: b.last * idsPerCommit, bulk: b.events >= minBulkEvents}
	var added tallies
	for _, shard := range shards {
		if directories[shard] == nil {
			added.shards += int64(shard) + 1
		}
		directory, err := directories.Of(shard)
		if err != nil {
			return err
		}
		if err := w.write(shard, &directory, &b.shards[shard]); err != nil {
			return asDamage(err)
		}
	}
	for _, s := range b.spans {
		added.spans += s.tally()
		if err := s.insert(tx); err != nil {
			return asDamage(err)
		}
	}
	return asDamage(advance(tx, end, added))
}

// tallies are what a commit adds to the sums in the table projection.
type tallies struct{ shards, spans int64 }

func advance(tx *sql.Tx, end log.Head, added tallies) error {
	var covered int64
	if err := tx.QueryRow("SELECT log_rows FROM projection").Scan(&covered); err != nil {
		return err
	}
	if err := extendTree(tx, covered, end.Seq); err != nil {
		return err
	}
	const update = "UPDATE projection SET log_rows = ?, position = ?, shard_tally = shard_tally + ?, span_tally = span_tally + ?"
	_, err := tx.Exec(update, end.Seq, end.Position, added.shards, added.spans)
	return err
}

// shardWriter writes the shards of one commit.
type shardWriter struct {
	tx     *sql.Tx
	nextID int64
	bulk   bool
	// encoded and compressed are scratch memory.
	encoded, compressed []byte
}

func (w *shardWriter) write(shard Shard, directory *Directory, pending *pendingShard) error {
	segments := directory.admit(pending)
	var err error
	if tangled(segments) {
		segments, err = regroup(shard, segments)
		if err != nil {
			return err
		}
	}
	if directory.open != 0 && !w.bulk {
		segments, err = w.joinOpen(shard, directory, segments)
		if err != nil {
			return err
		}
	}
	for i := range segments {
		w.encoded = segments[i].encode(w.encoded[:0])
		stored := storedSegment{id: w.nextID, shard: shard, bounds: segments[i].bounds, body: w.compress()}
		if err := stored.insert(w.tx); err != nil {
			return err
		}
		w.nextID++
		directory.tally += stored.bounds.tally()
		directory.NewestMilli = max(directory.NewestMilli, stored.bounds.Millis[1])
	}
	directory.open = 0
	if !w.bulk && segments[len(segments)-1].count() < maxOpenEntries {
		directory.open = w.nextID - 1
	}
	w.encoded = directory.encode(w.encoded[:0])
	stored := storedDirectory{shard: shard, tally: directory.tally, body: w.compress()}
	return stored.replace(w.tx)
}

func (w *shardWriter) compress() []byte {
	w.compressed = wire.Compress(w.compressed[:0], w.encoded)
	return w.compressed
}

// admit adds the pending streams to the directory, and returns the pending segments with the directory's numbers for them.
func (d *Directory) admit(pending *pendingShard) []segment {
	known := make(map[event.Subject]int, len(d.Streams))
	for number := range d.Streams {
		known[d.Streams[number].Subject] = number
	}
	numbers := make([]int, len(pending.streams))
	for i, stream := range pending.streams {
		number, isKnown := known[stream.Subject]
		if !isKnown {
			number = len(d.Streams)
			d.Streams = append(d.Streams, Stream{Subject: stream.Subject})
		}
		d.Streams[number].add(stream.Count, stream.Bytes, stream.Positions)
		numbers[i] = number
	}
	segments := slices.Clone(pending.segments)
	for i := range segments {
		sections := slices.Clone(segments[i].sections)
		for j := range sections {
			sections[j].Stream = numbers[sections[j].Stream]
		}
		segments[i].sections = sections
	}
	return segments
}

// joinOpen takes the shard's open segment out of the index, and returns segments with its entries in the first.
// If they do not fit there, it leaves that segment as it is.
func (w *shardWriter) joinOpen(shard Shard, directory *Directory, segments []segment) ([]segment, error) {
	if segments[0].count()+maxOpenEntries > maxSegmentEntries {
		return segments, nil
	}
	open, err := querySegments(w.tx, selectSegments+"WHERE id = ?", directory.open)
	if err != nil {
		return nil, err
	}
	if len(open) == 0 {
		return nil, ErrDamaged
	}
	if _, err := w.tx.Exec("DELETE FROM segments WHERE id = ?", directory.open); err != nil {
		return nil, err
	}
	directory.tally -= open[0].bounds.tally()
	joined, err := regroup(shard, []segment{open[0], segments[0]})
	return append(joined, segments[1:]...), err
}

// tangled reports whether segments overlap so much in time that a read of any moment would need many of them.
func tangled(segments []segment) bool {
	hull := segments[0].bounds.Millis
	var covered int64
	for i := range segments {
		millis := segments[i].bounds.Millis
		hull = hull.Hull(millis)
		covered += millis[1] - millis[0]
	}
	return covered > maxOverlap*(hull[1]-hull[0])
}

// streamEntry is an entry with the number of its stream.
type streamEntry struct {
	stream int
	Entry
}

// regroup returns the entries of some segments in as few as they fit in, cut by time.
func regroup(shard Shard, segments []segment) ([]segment, error) {
	entries, err := entriesOf(segments)
	if err != nil {
		return nil, err
	}
	if len(entries) > shard.segmentEntries() {
		slices.SortFunc(entries, func(a, b *streamEntry) int { return cmp.Compare(a.Milli, b.Milli) })
	}
	var regrouped []segment
	for chunk := range slices.Chunk(entries, shard.segmentEntries()) {
		regrouped = append(regrouped, segmentOf(shard, chunk))
	}
	return regrouped, nil
}

func entriesOf(segments []segment) ([]*streamEntry, error) {
	var entries []*streamEntry
	for _, s := range segments {
		decoded := make([]streamEntry, 0, s.count())
		for _, section := range s.sections {
			err := section.Each(Everything, func(e *Entry) error {
				kept := streamEntry{section.Stream, *e}
				kept.Payload = slices.Clone(e.Payload)
				decoded = append(decoded, kept)
				return nil
			})
			if err != nil {
				return nil, err
			}
		}
		for i := range decoded {
			entries = append(entries, &decoded[i])
		}
	}
	return entries, nil
}

func segmentOf(shard Shard, entries []*streamEntry) segment {
	slices.SortFunc(entries, func(a, b *streamEntry) int {
		return cmp.Or(cmp.Compare(a.stream, b.stream), cmp.Compare(a.Positions[0], b.Positions[0]))
	})
	var s segment
	for _, e := range entries {
		s.bounds.extend(&e.Entry)
	}
	var encoder entryEncoder
	var differ wire.Differ
	for i, e := range entries {
		if i == 0 || entries[i-1].stream != e.stream {
			s.sections = append(s.sections, Section{Stream: e.stream, bounds: s.bounds, ofTasks: shard.holdsTasks()})
			encoder = newEntryEncoder(shard)
		}
		section := &s.sections[len(s.sections)-1]
		section.body = encoder.append(section.body, &e.Entry, stencil.Plain(e.Payload), &differ)
		section.Count++
	}
	return s
}
